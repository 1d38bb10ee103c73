"""Finding whether features move between the cases, and each case's place if they do."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid, instant
from jaxsurr.field._products import squared_norms
from jaxsurr.field.mean._curves import Spline
from jaxsurr.field.mean._kriging import LOG_NOISE_BOUNDS, Kriging, ThinPlate, search
from jaxsurr.field.mean.motion._cloud import Cloud
from jaxsurr.field.mean.motion._following import (
    IN_SPACE,
    IN_TIME,
    PLACE_KERNEL,
    layout,
    shifted_cases,
)
from jaxsurr.field.mean.motion._on_grids import is_grid
from jaxsurr.field.mean.motion._registration import (
    Stage,
    Step,
    register,
    stage_in_space,
    stage_in_time,
)
from jaxsurr.field.mean.motion._timeline import Timeline

# Past these, features move little between cases, or their slopes would take too much memory.
MOST_CASES = 128
MOST_VALUES = 2**24
# With fewer rows, a displacement could redraw the field.
FEWEST_POINTS = 48
FEWEST_TIMES = 12
# Nothing is gained once a case left out is missed by this share of its squared difference from a
# neighbour, since reading between points is no more exact than that.
RESOLVED = 3e-4
# Displacements are smooth, so they are fitted on so many points, and principal components of the
# columns: the channels, or in time the cells.
FITTED_POINTS = 2_000
COMPONENTS = {IN_SPACE: 3, IN_TIME: 16}
SAMPLED_COLUMNS = 256
# The pairs that differ most are fitted first. Motion must leave at most this share of what a
# linear change does: a feature that moves less than its width is interpolated well in place.
PROBED_PAIRS = 2
MOST_UNEXPLAINED = 0.5
# Only the points that hold all but this share of the squared error are followed, and no more than
# make so many readings when each case is left out.
NEGLECTED = 1e-8
MOST_READINGS = 5_000_000
# The worst points hold all but this share of it.
BESIDE_THE_WORST = 0.01
# Where no pair fixes a displacement, each counts this much beside the firmest.
LEAST_EVIDENCE = 1e-4
# Kriging needs so many cases to interpolate their places.
FEWEST_FOR_KRIGING = 5


def find_shifts(
    u: Float[np.ndarray, "cases d"],
    values: Float[np.ndarray, "cases cells"],
    grid: Grid,
    sqrt_weights: Float[np.ndarray, " cells"],
    misses: Float[np.ndarray, " cells"],
    *,
    few: bool = False,
) -> dict[str, dict[str, Any]]:
    """The settings of `Following`, for each of time and space in which features seem to move.

    Args:
        misses: each cell's weighted squared error in place, summed over the cases left out.
        few: the cases are too few to judge two ways of moving, so a grid keeps to its own.
    """
    if len(u) > MOST_CASES or values.size > MOST_VALUES:
        return {}
    pairs, changes = changes_between(u, values, sqrt_weights)
    if misses.sum() <= RESOLVED * len(u) * changes.mean():
        return {}
    pairs = pairs[np.argsort(-changes, kind="stable")]
    found = {}
    if grid.transient and grid.shape[0] >= FEWEST_TIMES:
        found[IN_TIME] = _in_time(u, pairs, values * sqrt_weights, grid)
    if not found.get(IN_TIME) and not (few and is_grid(instant(grid))):
        found[IN_SPACE] = _in_space(u, pairs, values, grid, sqrt_weights, misses)
    return {name: settings for name, settings in found.items() if settings}


def changes_between(u: Floats, values: Floats, sqrt_weights: Floats) -> tuple[Indices, Floats]:
    """Pairs of neighbouring cases, and the weighted squared difference of each."""
    pairs = _neighbours(u)
    return pairs, squared_norms(_differences(pairs, len(u)), values, sqrt_weights)


def _differences(pairs: Indices, cases: int) -> Float[np.ndarray, "pairs cases"]:
    return np.eye(cases)[pairs[:, 1]] - np.eye(cases)[pairs[:, 0]]


def _in_time(u: Floats, pairs: Indices, weighted: Floats, grid: Grid) -> dict[str, Any] | None:
    times, cells = layout(IN_TIME, grid)
    stage = stage_in_time(Timeline(times))
    places = _places(u, pairs, stage, _components(weighted, cells, COMPONENTS[IN_TIME]))
    return places and places | {"active": np.arange(len(cells)), "basis": stage.basis}


def _in_space(
    u: Floats, pairs: Indices, values: Floats, grid: Grid, sqrt_weights: Floats, misses: Floats
) -> dict[str, Any] | None:
    points, cells = layout(IN_SPACE, grid)
    if len(cells) < FEWEST_POINTS or not np.ptp(points, axis=1).any():
        return None
    errors = misses[cells].sum(axis=1)
    order = np.argsort(-errors, kind="stable")
    rest = 1 - (np.cumsum(errors[order]) - errors[order]) / (errors.sum() or 1.0)
    active = order[rest > NEGLECTED][: MOST_READINGS // (len(u) * shifted_cases(u))]
    worst = order[rest > BESIDE_THE_WORST]

    # About half of the fitted points are among the worst. The draw is by position, not by row.
    odds = np.ones(len(cells))
    odds[worst] += len(cells) / len(worst)
    draws = np.random.default_rng(0).random(len(cells))[np.lexsort(points).argsort()]
    fitted = np.argsort(draws / odds)[:FITTED_POINTS]
    coarse = Cloud(points[:, fitted], frame=points)
    stage = stage_in_space(coarse)
    # Channels are scaled as in a norm, but a cell's size must not draw a pattern of its own.
    scales = sqrt_weights[cells].mean(axis=0)
    images = _components(values, cells[fitted], COMPONENTS[IN_SPACE], scales)
    if not (places := _places(u, pairs, stage, images)):
        return None

    cloud = Cloud(points)
    active = np.sort(active)
    # A point that coincides with another could not be read back, so it stays in place.
    active = active[cloud.is_distinct(active)]
    nearest = coarse.nearest(cloud.points[:, active])
    offsets = cloud.points[:, active] - coarse.points[:, nearest]
    slopes = coarse.slopes(stage.basis.T)[:, nearest]
    basis = stage.basis[:, nearest] + np.einsum("an,anf->fn", offsets, slopes)
    return places | {"active": active, "basis": basis} if len(active) else None


def _components(values: Floats, cells: Indices, most: int, scales: Floats | float = 1.0) -> Floats:
    """The cases as (cases, rows, c), in the leading principal components of some columns."""
    columns = np.random.default_rng(0).permutation(cells.shape[1])[:SAMPLED_COLUMNS]
    images = values[:, cells[:, columns]] * np.broadcast_to(scales, cells.shape[1])[columns]
    images -= images.mean(axis=(0, 1))
    flat = images.reshape(-1, len(columns))
    return np.asarray(images @ np.linalg.eigh(flat.T @ flat)[1][:, -most:])


def _neighbours(u: Float[np.ndarray, "cases d"]) -> Int[np.ndarray, "pairs 2"]:
    """Pairs that join all the cases; over several conditions, also each case's nearest three."""
    distances = cdist(u, u)
    is_pair = minimum_spanning_tree(distances).toarray() > 0
    if u.shape[1] > 1:
        np.put_along_axis(is_pair, distances.argsort(axis=1, kind="stable")[:, 1:4], True, 1)
    return np.argwhere(np.triu(is_pair | is_pair.T))


def _places(u: Floats, pairs: Indices, stage: Stage, images: Floats) -> dict[str, Any] | None:
    """The cases' places, and how to interpolate them; or None if motion explains too little."""
    steps: list[Step] = []
    for pair in pairs:
        steps.append(register(stage, *images[pair]))
        if len(steps) in (PROBED_PAIRS, len(pairs)):
            _, _, linear, moved = zip(*steps, strict=True)
            if not sum(moved) < MOST_UNEXPLAINED * sum(linear):
                return None
    places = _reconciled(len(u), pairs, steps)
    if len(u) < FEWEST_FOR_KRIGING:
        return {"places": places}
    flat = places.reshape(len(u), -1)
    # Without noise, so that each case stays where it is.
    exact = np.r_[search(PLACE_KERNEL, u, flat, np.ones(flat.shape[1]))[:-1], min(LOG_NOISE_BOUNDS)]
    kriging, spline = (
        np.abs(method.left_out() - flat).sum()
        for method in (
            Kriging(u, flat, PLACE_KERNEL, exact),
            (Spline if u.shape[1] == 1 else ThinPlate)(u, flat),
        )
    )
    return {"places": places} | ({"kriging": exact} if kriging < spline else {})


def _reconciled(cases: int, pairs: Indices, steps: list[Step]) -> Floats:
    """The places (cases, axes, functions) whose differences best fit the steps between pairs."""
    controls = np.array([step.controls for step in steps])
    evidence = np.array([step.evidence / (step.evidence.max() or 1.0) for step in steps])
    differences = _differences(pairs, cases)[:, 1:]
    places = np.zeros((cases, *controls.shape[1:]))  # the first case is the origin
    for function, weights in enumerate(evidence.T + LEAST_EVIDENCE):
        weighted = differences.T * weights
        normal = weighted @ differences
        places[1:, :, function] = np.linalg.solve(normal, weighted @ controls[..., function])
    return places
