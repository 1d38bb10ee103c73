"""A blend of interpolators, weighted in each cell by how well each predicts cases left out.

No one method suits a whole field: a smooth kernel is best where the flow changes gently, and rings
where a shock passes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Mask
from jaxsurr.data import Grid
from jaxsurr.field._products import bands
from jaxsurr.field._traced import Traced
from jaxsurr.field.mean._curves import Monotone, Spline
from jaxsurr.field.mean._interpolators import Interpolator, Linear, Nearest, Point, barycentric
from jaxsurr.field.mean._kriging import LOG_NOISE_BOUNDS, Kriging, ThinPlate, search
from jaxsurr.field.mean._motion import Moving, find_motion, is_borne_out
from jaxsurr.field.mean._thinning import safe_knots

KERNELS = ("matern32", "matern52", "gaussian")
CURVES = {"spline": Spline, "monotone": Monotone}
# With fewer cases, leaving one out says too little to prefer anything to the spline.
FEWEST_TO_BLEND = 5
# A method's share falls as this power of its squared error in a cell × that over all cells.
SHARPNESS = 4.0
# Cases left out do not show ringing between cases, so a method that can ring is handicapped.
RINGING_HANDICAP = 2.0
# The model is asked to interpolate, so a case that the others do not surround counts less.
EXTRAPOLATION_WEIGHT = 0.5
# A method with less than these shares is not worth its time in predicting, or a mention.
LEAST_SHARE = 0.002
LEAST_DESCRIBED = 0.005
# Keeps logarithms and quotients finite where every method is exact.
TINY = 1e-300


class LeftOut(NamedTuple):
    """Each case as the others predict it, and whether they surround it."""

    blend: Float[np.ndarray, "cases cells"]
    spline: Float[np.ndarray, "cases cells"]
    interior: Mask


@dataclass(frozen=True, eq=False)
class Blend(Traced):
    """The methods are rebuilt from these fields on first use."""

    grid: Grid
    u: Float[np.ndarray, "cases d"]
    values: Float[np.ndarray, "cases cells"]
    settings: dict[str, Any]  # what each method fitted, and the "knots" of thinned curves
    shares: dict[str, Floats]  # by method, for each cell

    traced = ("shares", "_methods")

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        first, *rest = (self.shares[name] * m.at(point, xp) for name, m in self._methods.items())
        return sum(rest, first)

    def baselines(self, point: Floats) -> dict[str, AnyArray]:
        names = ("spline", "linear", "nearest") if len(self.u) > 1 else ("nearest",)
        return {name: self.method(name).at(point) for name in names}

    def left_out(self, sqrt_weights: Floats) -> Float[np.ndarray, "cases cells"]:
        """Each case as the others predict it. The fit does not keep these."""
        if len(self.u) == 1:
            return self.values[:0]
        if KERNELS[0] not in self.settings:
            return next(iter(self._methods.values())).left_out()
        methods = list(map(self.method, self.candidates()))
        return _weigh(methods, self.values, sqrt_weights, _interior(self.u))[1]

    @property
    def description(self) -> str:
        means = {name: share.mean() for name, share in self.shares.items()}
        ranked = sorted(means, key=means.__getitem__, reverse=True)
        return ", ".join(f"{means[n]:.0%} {n}" for n in ranked if means[n] > LEAST_DESCRIBED)

    @cached_property
    def kriging(self) -> Kriging:
        """Its variance says how the error grows between cases. A Gaussian kernel's is too small."""
        if "matern52" in self.settings:
            return Kriging(self.u, self.values, "matern52", self.settings["matern52"])
        unfitted = np.r_[np.zeros(2 * self.u.shape[1]), min(LOG_NOISE_BOUNDS)]
        return Kriging(self.u, self.values, "matern32", unfitted)

    def candidates(self) -> list[str]:
        """The methods that the settings allow. With few cases, the first is the default."""
        fitted = [name for name in ("moving spline", *KERNELS) if name in self.settings]
        if self.u.shape[1] > 1:
            return ["linear", "spline", *fitted]
        curves = [f"thinned {name}" if "knots" in self.settings else name for name in CURVES]
        return [*(curves if KERNELS[0] in self.settings else curves[:1]), *fitted]

    def method(self, name: str) -> Interpolator:
        cases = self.u, self.values
        if name in KERNELS:
            return Kriging(*cases, name, self.settings[name])
        if name == "moving spline":
            return Moving(*cases, self.grid, self.settings[name], self.settings.get("knots"))
        if name.startswith("thinned "):
            return CURVES[name.removeprefix("thinned ")](*cases, self.settings["knots"])
        if name == "spline" and self.u.shape[1] > 1:
            return ThinPlate(*cases)
        return {"nearest": Nearest, "linear": Linear, **CURVES}[name](*cases)

    @cached_property
    def _methods(self) -> dict[str, Interpolator]:
        # In one order, so that a loaded model sums them to the same last bit.
        return {name: self.method(name) for name in sorted(self.shares)}


def fit_blend(
    u: Float[np.ndarray, "cases d"],
    values: Float[np.ndarray, "cases cells"],
    grid: Grid,
    sqrt_weights: Float[np.ndarray, " cells"],
    follow_motion: bool | None,
    noise: float,
) -> tuple[Blend, LeftOut | None]:
    """Choose how to interpolate the cases. One case alone has nothing to be left out of.

    Args:
        u: the scaled conditions, distinct and sorted.
        sqrt_weights: multiply the cells before an error is measured.
        follow_motion: True if features are said to move, and None if the cases must show it.
        noise: the weighted norm of a case's known sampling error.
    """
    cases, d = u.shape
    if cases == 1:
        return Blend(grid, u, values, {}, {"nearest": np.ones(1)}), None
    settings: dict[str, Any] = {}
    if (knots := safe_knots(u, values, sqrt_weights, noise, len(grid.channels) or 1)) is not None:
        settings["knots"] = knots
    # Two cases cannot tell motion from a change in place.
    may_move = follow_motion or (follow_motion is None and cases > 2)
    if may_move and (steps := find_motion(u, values, grid)) is not None:
        settings["moving spline"] = steps
    if cases >= max(FEWEST_TO_BLEND, d + 2):
        settings |= {kernel: search(kernel, u, values, sqrt_weights) for kernel in KERNELS}

    blend = Blend(grid, u, values, settings, {})
    methods = {name: blend.method(name) for name in blend.candidates()}
    interior = _interior(u)
    if KERNELS[0] in methods:
        shares, blended = _weigh(list(methods.values()), values, sqrt_weights, interior)
    else:
        folds = [method.left_out() for method in methods.values()]
        is_moving = "moving spline" in methods and is_borne_out(
            *(each * sqrt_weights for each in (values, folds[1], folds[0])),
            is_stated=bool(follow_motion),
        )
        shares = np.eye(len(methods))[:, [int(is_moving)]]
        blended = folds[int(is_moving)]

    is_used = shares.mean(axis=1) > LEAST_SHARE
    shares = (shares[is_used] + TINY) / (shares[is_used] + TINY).sum(axis=0)
    kept = dict(zip(np.compress(is_used, list(methods)).tolist(), shares, strict=True))
    spline = methods.get("spline") or blend.method("spline")
    return replace(blend, shares=kept), LeftOut(blended, spline.left_out(), interior)


def _interior(u: Float[np.ndarray, "cases d"]) -> Mask:
    """Whether each case lies within the hull of the others."""
    others = ~np.eye(len(u), dtype=bool)
    return np.array([barycentric(u[rest], u[case]) is not None for case, rest in enumerate(others)])


def _weigh(
    methods: list[Interpolator], values: Floats, sqrt_weights: Floats, interior: Mask
) -> tuple[Float[np.ndarray, "methods cells"], Float[np.ndarray, "cases cells"]]:
    """Each method's share of each cell; and each case predicted with shares set by the others."""
    cases, cells = values.shape
    parts = list(bands(cases * len(methods), cells))

    def errors(band: slice) -> Float[np.ndarray, "methods cases cells"]:
        return np.array([method.left_out(band) for method in methods]) - values[:, band]

    by_case = sum(errors(band) ** 2 @ sqrt_weights[band] ** 2 for band in parts)
    # An extrapolated case counts no more than a typical one, however large its error.
    size = np.median(by_case, axis=0) + TINY
    votes = np.where(interior, 1.0, EXTRAPOLATION_WEIGHT * np.minimum(1.0, np.median(size) / size))
    overall = (by_case * votes)[..., None]
    handicaps = np.array([RINGING_HANDICAP if method.can_ring else 1.0 for method in methods])

    def share(local: Floats, overall: Floats) -> Floats:
        return softmax(-SHARPNESS * (np.log(local + TINY) + np.log(overall + TINY)), axis=0)

    shares = np.empty((len(methods), cells))
    blended = values.copy()
    for band in parts:
        error = errors(band)
        local = error**2 * votes[:, None] * handicaps[:, None, None]
        shares[:, band] = share(local.sum(axis=1), overall.sum(axis=1))
        of_others = [np.maximum(s.sum(axis=1, keepdims=True) - s, 0) for s in (local, overall)]
        blended[:, band] += np.sum(share(*of_others) * error, axis=0)
    return shares, blended
