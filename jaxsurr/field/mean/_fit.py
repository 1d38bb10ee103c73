"""Choosing how to interpolate the cases: the methods that are tried, and those that are kept."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Mask
from jaxsurr.data import Grid
from jaxsurr.field.mean._blend import KERNELS, Blend
from jaxsurr.field.mean._interpolators import Interpolator
from jaxsurr.field.mean._kriging import search
from jaxsurr.field.mean._thinning import safe_knots
from jaxsurr.field.mean._variance import evening_bend, variance_trend
from jaxsurr.field.mean._weighing import (
    TINY,
    Folds,
    LeftOut,
    Weighing,
    folds,
    interior_cases,
    judged_step,
)
from jaxsurr.field.mean.motion._on_grids import find_motion, is_borne_out
from jaxsurr.field.mean.motion._search import changes_between, find_shifts

# With fewer cases, leaving one out says too little to prefer anything to the spline.
FEWEST_TO_BLEND = 5
# A method with less than this share is not worth its time in predicting.
LEAST_SHARE = 0.002
# Following is slow, so it must bring the best squared error in place down to this share.
MOST_OF_BEST = 0.8
# And over one condition, to this many times what is expected in place between the cases.
MOST_OF_EXPECTED = 5.0
# About so many cells tell how the error changes from case to case.
TREND_CELLS = 2_000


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

    interior = interior_cases(u)
    if cases >= max(FEWEST_TO_BLEND, d + 2):
        settings |= {kernel: search(kernel, u, values, sqrt_weights) for kernel in KERNELS}
        blend = Blend(grid, u, values, settings, {})
        blend, blended = _blended(blend, sqrt_weights, interior, may_move)
        blend = _with_variance_trend(blend, blended, sqrt_weights, interior)
    else:
        if (bend := evening_bend(u)) is not None:
            settings["variance bend"] = np.array(bend)
        blend = Blend(grid, u, values, settings, {})
        blend, blended = _chosen(blend, sqrt_weights, may_move, bool(follow_motion))
    return blend, LeftOut(blended, folds(blend.method("spline").left_out, values), interior)


def _blended(
    blend: Blend, sqrt_weights: Floats, interior: Mask, may_move: bool
) -> tuple[Blend, Folds]:
    """Every method, with its share of each cell."""
    methods = {name: blend.method(name) for name in blend.candidates()}
    weighing = Weighing(list(methods.values()), blend.values, sqrt_weights, interior)
    misses = weighing.by_cell.min(axis=0) * sqrt_weights**2
    found = find_shifts(blend.u, blend.values, blend.grid, sqrt_weights, misses) if may_move else {}
    for name, settings in found.items():
        wider = replace(blend, settings=blend.settings | {name: settings})
        method = wider.method(name)
        trial = replace(weighing, methods=[*weighing.methods, method])
        *in_place, following = trial.by_case.sum(axis=1)
        if following < _most_of_best(blend, sqrt_weights, min(in_place)) * min(in_place):
            blend, weighing = wider, trial
            methods[name] = method

    shares = weighing.shares()
    weighing.forget_cells()
    is_used = shares.mean(axis=1) > LEAST_SHARE
    shares = shares[is_used]
    shares += TINY
    shares /= shares.sum(axis=0)
    kept = dict(zip(np.compress(is_used, list(methods)).tolist(), shares, strict=True))
    return replace(blend, shares=kept), folds(weighing.left_out, blend.values)


def _with_variance_trend(
    blend: Blend, blended: Folds, sqrt_weights: Floats, interior: Mask
) -> Blend:
    some = slice(None, None, judged_step(len(sqrt_weights), TREND_CELLS))
    squares = (blended[:, some] - blend.values[:, some]) ** 2 @ sqrt_weights[some] ** 2
    trend = variance_trend(blend.kriging, squares, interior)
    if trend is None:
        return blend
    return replace(blend, settings=blend.settings | {"variance trend": trend})


def _most_of_best(blend: Blend, sqrt_weights: Floats, best: float) -> float:
    """The share of the `best` squared error in place that following must get under.

    Over one condition, leaving a case out doubles the gap. Halving it again does not help to read
    between points, but it shrinks an error in place about as far as that is below the cases'
    own change.
    """
    if blend.u.shape[1] > 1:
        return MOST_OF_BEST
    changes = changes_between(blend.u, blend.values, sqrt_weights)[1]
    return min(MOST_OF_BEST, MOST_OF_EXPECTED * best / changes.sum())


def _chosen(
    blend: Blend, sqrt_weights: Floats, may_move: bool, is_stated: bool
) -> tuple[Blend, Folds]:
    """For a few cases, one method: the default, unless they bear out a motion."""
    values = blend.values
    default = blend.candidates()[0]
    in_place = blend.method(default)
    tried = {name: each for name, each in blend.settings.items() if name == "moving spline"}
    if may_move and blend.u.shape[1] == 1:
        misses = np.sum((in_place.left_out() - values) ** 2, axis=0) * sqrt_weights**2
        tried = find_shifts(blend.u, values, blend.grid, sqrt_weights, misses, few=True) | tried

    def weighted(method: Interpolator) -> Floats:
        return method.left_out() * sqrt_weights

    for name, settings in tried.items():
        moving = replace(
            blend, settings=blend.settings | {name: settings}, shares={name: np.ones(1)}
        )
        method = moving.method(name)
        known = values * sqrt_weights
        if is_borne_out(known, weighted(method), weighted(in_place), is_stated=is_stated):
            return moving, method.left_out()
    return replace(blend, shares={default: np.ones(1)}), folds(in_place.left_out, values)
