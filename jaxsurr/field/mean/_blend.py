"""A blend of interpolators, weighted in each cell by how well each predicts cases left out.

No one method suits a whole field: a smooth kernel is best where the flow changes gently, and rings
where a shock passes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jaxsurr._types import Array, Floats, Mask
from jaxsurr.data import Grid
from jaxsurr.field._products import bands
from jaxsurr.field.mean._interpolators import Interpolator, Linear, Monotone, Nearest, Spline
from jaxsurr.field.mean._kriging import Kernel, search
from jaxsurr.field.mean._motion import Moving, find_motion, is_borne_out
from jaxsurr.field.mean._thinning import Thinned, safe_knots

KRIGING = ("matern32", "matern52", "gaussian")
# With fewer cases, leaving one out says too little to prefer anything to the spline.
FEWEST_TO_BLEND = 5
# A method's share falls as this power of its squared error in a cell × that over all cells.
SHARPNESS = 4.0
# Cases left out do not show ringing between cases, so a method that can ring is handicapped.
RINGING = 2.0
LEAST_SHARE = 0.002
# Curves that pass through only some of the cases, where others lie too close to them.
THINNED: dict[str, type[Interpolator]] = {"thinned spline": Spline, "thinned monotone": Monotone}


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that a blend is rebuilt from."""

    u: Floats  # (cases, d)
    values: Floats  # (cases, cells)
    settings: dict[str, Array]  # by method, and the "knots" of thinned curves
    shares: dict[str, Floats]  # by method, for each cell


class LeftOut(NamedTuple):
    """Each case as the others predict it, and whether they surround it."""

    blend: Floats
    spline: Floats
    interior: Mask


class Blend:
    def __init__(self, recipe: Recipe, grid: Grid) -> None:
        self.recipe, self._grid = recipe, grid

    def at(self, point: Floats) -> Floats:
        shares = self.recipe.shares
        return np.asarray(
            sum(shares[name] * self._methods[name].at(point) for name in sorted(shares))
        )

    def baselines(self, point: Floats) -> dict[str, Floats]:
        names = ("spline", "linear", "nearest") if len(self.recipe.u) > 1 else ("nearest",)
        return {name: _method(name, self.recipe, self._grid).at(point) for name in names}

    def left_out(self, root: Floats) -> Floats:
        """Each case as the others predict it. The fit does not keep these."""
        recipe = self.recipe
        if len(recipe.u) == 1:
            return recipe.values[:0]
        if KRIGING[0] not in recipe.settings:
            return next(iter(self._methods.values())).left_out(slice(None))
        methods = [_method(name, recipe, self._grid) for name in _candidates(recipe)]
        return _weigh(methods, recipe.values, root, _interior(recipe))[1]

    @property
    def description(self) -> str:
        means = {name: share.mean() for name, share in self.recipe.shares.items()}
        ranked = sorted(means, key=means.__getitem__, reverse=True)
        return ", ".join(f"{means[name]:.0%} {name}" for name in ranked if means[name] > 0.005)

    @cached_property
    def kriging(self) -> Kernel:
        """Its variance says how the error grows between cases. A Gaussian's is too hopeful."""
        u, values, settings = self.recipe.u, self.recipe.values, self.recipe.settings
        if "matern52" in settings:
            return Kernel(u, values, "matern52", settings["matern52"])
        return Kernel(u, values, "matern32", np.r_[np.zeros(2 * u.shape[1]), -30.0])

    @cached_property
    def _methods(self) -> dict[str, Interpolator]:
        return {name: _method(name, self.recipe, self._grid) for name in self.recipe.shares}


def fit_blend(
    u: Floats, values: Floats, grid: Grid, root: Floats, follow_motion: bool | None, noise: float
) -> tuple[Blend, LeftOut | None]:
    """Choose how to interpolate the cases.

    Args:
        u: distinct and sorted.
        root: multiplies the cells before an error is measured.
        follow_motion: True if features are said to move, and None if the cases must show it.
        noise: the size of a case's known sampling error.
    """
    cases, d = u.shape
    if cases == 1:
        return Blend(Recipe(u, values, {}, {"nearest": np.ones(1)}), grid), None
    settings: dict[str, Array] = {}
    if (knots := safe_knots(u, values, root, noise, len(grid.channels) or 1)) is not None:
        settings["knots"] = knots
    # Two cases cannot tell motion from a change in place.
    may_move = follow_motion or (follow_motion is None and cases > 2)
    if may_move and (steps := find_motion(u, values, grid)) is not None:
        settings["moving spline"] = steps
    if cases >= max(FEWEST_TO_BLEND, d + 2):
        settings |= {kernel: search(kernel, u, values, root) for kernel in KRIGING}

    recipe = Recipe(u, values, settings, {})
    names, interior = _candidates(recipe), _interior(recipe)
    methods = [_method(name, recipe, grid) for name in names]
    if KRIGING[0] in names:
        shares, blended = _weigh(methods, values, root, interior)
    else:
        folds = [method.left_out(slice(None)) for method in methods]
        is_moving = "moving spline" in names and is_borne_out(
            values * root, folds[1] * root, folds[0] * root, is_stated=bool(follow_motion)
        )
        shares, blended = np.eye(len(names))[:, [int(is_moving)]], folds[int(is_moving)]

    used = shares.mean(axis=1) > LEAST_SHARE
    shares = (shares[used] + 1e-30) / (shares[used] + 1e-30).sum(axis=0)
    kept = dict(zip(np.compress(used, names).tolist(), shares, strict=True))
    plain = methods[names.index("spline")] if "spline" in names else Spline(u, values)
    left_out = LeftOut(blended, plain.left_out(slice(None)), interior)
    return Blend(Recipe(u, values, settings, kept), grid), left_out


def _candidates(recipe: Recipe) -> list[str]:
    """The methods that the settings allow. With few cases, the first is the default."""
    settings = recipe.settings
    fitted = [name for name in ("moving spline", *KRIGING) if name in settings]
    if recipe.u.shape[1] > 1:
        return ["linear", "spline", *fitted]
    curves = list(THINNED) if "knots" in settings else ["spline", "monotone"]
    return [*(curves if KRIGING[0] in settings else curves[:1]), *fitted]


def _interior(recipe: Recipe) -> Mask:
    hull = Linear(recipe.u, recipe.values)
    return np.array([hull.simplex(point, case) is not None for case, point in enumerate(recipe.u)])


def _weigh(
    methods: list[Interpolator], values: Floats, root: Floats, interior: Mask
) -> tuple[Floats, Floats]:
    """Each method's share of each cell; and each case predicted with shares set by the others."""
    cases, cells = values.shape
    parts = list(bands(cases * len(methods), cells))

    def errors(band: slice) -> Floats:
        return np.array([method.left_out(band) for method in methods]) - values[:, band]

    by_case = sum(errors(band) ** 2 @ root[band] ** 2 for band in parts)
    # An extrapolated case counts no more than a typical one, however large its error.
    size = np.median(by_case, axis=0) + 1e-300
    votes = np.where(interior, 1.0, 0.5 * np.minimum(1.0, np.median(size) / size))
    overall = by_case * votes
    handicaps = np.array([RINGING if method.can_ring else 1.0 for method in methods])

    def share(local: Floats, overall: Floats) -> Floats:
        merit = np.log(local + 1e-300) + np.log(overall + 1e-300)
        return np.asarray(softmax(-SHARPNESS * merit, axis=0))

    shares, blended = np.empty((len(methods), cells)), values.copy()
    for band in parts:
        error = errors(band)
        local = error**2 * votes[:, None] * handicaps[:, None, None]
        shares[:, band] = share(local.sum(axis=1), overall.sum(axis=1, keepdims=True))
        others = [
            np.maximum(s.sum(axis=1, keepdims=True) - s, 0) for s in (local, overall[..., None])
        ]
        blended[:, band] += np.sum(share(*others) * error, axis=0)
    return shares, blended


def _method(name: str, recipe: Recipe, grid: Grid) -> Interpolator:
    u, values = recipe.u, recipe.values
    if name in KRIGING:
        return Kernel(u, values, name, recipe.settings[name])
    if name == "moving spline":
        return Moving(u, values, grid, recipe.settings[name], recipe.settings.get("knots"))
    if name in THINNED:
        return Thinned(u, values, THINNED[name], recipe.settings["knots"])
    if name == "spline" and u.shape[1] > 1:
        return Kernel(u, values, "thinplate", None)
    plain: dict[str, type[Interpolator]] = {
        "nearest": Nearest,
        "linear": Linear,
        "spline": Spline,
        "monotone": Monotone,
    }
    return plain[name](u, values)
