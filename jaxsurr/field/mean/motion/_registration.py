"""Fitting the smooth displacement between two cases, on scattered points or in time."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.sparse.csgraph import dijkstra, laplacian
from scipy.sparse.linalg import splu

from jaxsurr._types import Floats, Indices
from jaxsurr.field.mean.motion._cloud import STENCIL, Cloud
from jaxsurr.field.mean.motion._displacement import ROUNDING, STEP_LENGTH, b_splines
from jaxsurr.field.mean.motion._timeline import Timeline

# A displacement in space has up to so many basis functions, each over at least so many points.
FUNCTIONS = 32
POINTS_PER_FUNCTION = 8
# A function's width, beside the spacing of their centres.
OVERLAP = 0.7
# So many broader functions take up changes of level, which must not pass for motion.
LEVELS = 8
# For each step, the blur as a share of the graph's diameter: the first must see a far feature.
BLURS = (0.15, 0.15, 0.08, 0.08, 0.04, 0.04, 0.015, 0, 0, 0)
# Penalties on a displacement's strain and size, beside a misfit that starts at 1.
STRAIN_PENALTY = 1.0
SIZE_PENALTY = 0.01
# A shift in time has so many B-splines. Its bends are penalised, and its size only slightly.
TIME_FUNCTIONS = 6
TIME_STEPS = 6
BEND_PENALTY = 1.0
DELAY_PENALTY = 1e-3
# Its search starts from the best of straight shifts. At each end of the record they go up to this
# share of it, in so many steps each way, and are judged at so many times.
FURTHEST_SHIFT = 0.4
SHIFT_STEPS = 25
JUDGED_TIMES = 128
# A periodic signal fits as well a period later, so a misfit is raised by this × the shift².
SHIFT_PENALTY = 1.0

type Image = Float[np.ndarray, "points c"]


class Stage(NamedTuple):
    """What the displacements of all pairs of cases are fitted with."""

    domain: Cloud | Timeline
    basis: Float[np.ndarray, "functions points"]
    levels: Float[np.ndarray, "levels points"]
    penalty: Float[np.ndarray, "functions functions"]
    blurs: Sequence[Callable[[Image], Image] | None]  # for each step


class Step(NamedTuple):
    controls: Float[np.ndarray, "axes functions"]  # from the first case to the second
    evidence: Float[np.ndarray, " functions"]  # how firmly the cases fix each of them
    linear_misfit: float  # of the best change that is linear in the displacement
    misfit: float


def stage_in_space(cloud: Cloud) -> Stage:
    """Distances are those along the graph of neighbours, so the sides of a thin body stay apart.

    They are counted in the local spacing, which gives a refined region more functions.
    """
    count = cloud.points.shape[1]
    tails: Indices = np.tile(np.arange(count), STENCIL - 1)
    heads: Indices = cloud.stencils[1:].ravel()
    edges = cloud.points[:, tails] - cloud.points[:, heads]
    gaps = np.linalg.norm(edges, axis=0)
    spacings = cloud.spacings[cloud.stencils].mean(axis=0)
    units = np.maximum(spacings[tails], spacings[heads])
    lengths = gaps / units + ROUNDING
    graph = sparse.csr_array((lengths, (tails, heads)), (count, count))
    graph = graph.maximum(graph.T)

    centres = [int(cloud.points[0].argmin())]
    functions = min(FUNCTIONS, count // POINTS_PER_FUNCTION)
    distances = np.empty((functions, count))
    for row in range(functions):  # each centre is the point furthest from those before
        distances[row] = dijkstra(graph, indices=centres[-1])
        nearest = distances[: row + 1].min(axis=0)
        centres.append(int(nearest.argmax()))
    diameter = distances[np.isfinite(distances)].max()
    distances = np.minimum(distances, 2 * diameter)  # between separate bodies
    basis = _partition(distances)

    overlaps = basis @ basis.T / count
    at = cloud.points[:, centres[:-1]]
    apart = np.sum((at[:, :, None] - at[:, None]) ** 2, axis=0) + cloud.spacings[centres[:-1]] ** 2
    strain = laplacian(overlaps / np.maximum(apart, apart.T))
    penalty = STRAIN_PENALTY * strain + SIZE_PENALTY * np.eye(len(basis)) / len(basis)

    diffusion = laplacian((graph > 0).astype(float))
    mean_square = np.sum(graph.data**2) / count / 2  # a unit of time's spread along one axis

    def blur(share: float) -> Callable[[Image], Image]:
        time = (share * diameter) ** 2 / mean_square / 2
        solve = splu((sparse.eye_array(count) + time * diffusion).tocsc(), "MMD_AT_PLUS_A").solve
        return lambda image: solve(solve(image))

    blurs = {share: blur(share) for share in set(BLURS) if share}
    levels = _partition(distances[: min(LEVELS, len(distances) // 2)])
    return Stage(cloud, basis, levels, penalty, [blurs.get(share) for share in BLURS])


def stage_in_time(timeline: Timeline) -> Stage:
    times = timeline.points[0]
    basis = b_splines(times, TIME_FUNCTIONS).T
    bends = np.diff(np.eye(TIME_FUNCTIONS), 2, axis=0)
    penalty = BEND_PENALTY * bends.T @ bends + DELAY_PENALTY * np.eye(TIME_FUNCTIONS)
    return Stage(timeline, basis, np.ones((1, len(times))), penalty, [None] * TIME_STEPS)


def register(stage: Stage, first: Image, second: Image) -> Step:
    """Gauss-Newton on first(x - d/2) ≈ gain × second(x + d/2) + level(x), for the shift d."""
    domain = stage.domain
    axes, count = domain.points.shape
    penalty = np.kron(np.eye(axes), stage.penalty)
    levels = np.linalg.qr(stage.levels.T)[0]

    def products(images: list[tuple[Image, Floats]], controls: Floats) -> Floats:
        """[J r]ᵀ[J r] for the Jacobian and the residual, with the gain and the levels taken out."""
        half = controls @ stage.basis / 2
        a, a_inside = domain.read(*images[0], np.arange(count), -half)
        b, b_inside = domain.read(*images[1], np.arange(count), half)
        middle = np.asarray(a + b) / 2
        jacobian = domain.slopes(middle).transpose(2, 0, 1)[:, :, None] * stage.basis
        rows = [jacobian.reshape(len(jacobian), -1, count), (b - a).T[:, None], middle.T[:, None]]
        inside = a_inside * b_inside
        columns = np.concatenate(rows, axis=1) * inside
        known = np.linalg.qr(levels * inside[:, None])[0]
        explained = columns @ known
        each = columns @ columns.mT - explained @ explained.mT
        energy = np.maximum(each[:, -1:, -1:], floor)
        gains = each[:, :-1, -1:] / np.sqrt(energy)
        return np.sum(each[:, :-1, :-1] - gains * gains.mT, axis=0)

    def prepared(blur: Callable[[Image], Image] | None) -> tuple[list[tuple[Image, Floats]], float]:
        a, b = (blur(each) if blur else each for each in (first, second))
        change = b - a - levels @ (levels.T @ (b - a))
        return [(each, domain.slopes(each)) for each in (a, b)], np.sum(change**2) + floor

    floor = np.sqrt(ROUNDING) * (np.sum(first**2) or 1.0)
    blurred = {blur: prepared(blur) for blur in set(stage.blurs)}
    controls = np.zeros((axes, len(stage.basis)))
    normal = products(blurred[None][0], controls)
    linear = np.linalg.solve(normal[:-1, :-1] + blurred[None][1] * penalty, normal[:-1, -1])
    misfit_linear = np.r_[-linear, 1] @ normal @ np.r_[-linear, 1]
    if isinstance(domain, Timeline):
        straight = _best_straight_shift(domain.points[0], first, second)
        controls[0] = np.linalg.lstsq(stage.basis.T, straight)[0]
    for blur in stage.blurs:
        images, change = blurred[blur]
        normal = products(images, controls)
        scaled = normal[:-1] / change
        gradient = scaled[:, -1] + penalty @ controls.ravel()
        step = np.linalg.solve(scaled[:, :-1] + penalty, gradient)
        controls -= STEP_LENGTH * step.reshape(controls.shape)
    evidence = scaled.diagonal().reshape(axes, -1).sum(axis=0)
    return Step(controls, np.maximum(evidence, 0), misfit_linear, normal[-1, -1])


def _partition(distances: Float[np.ndarray, "functions points"]) -> Floats:
    """Gaussians about the centres, scaled to sum to one."""
    nearest = distances.min(axis=0)
    variance = (OVERLAP * nearest.max()) ** 2
    excess = distances**2 - nearest**2
    bells = np.exp(-excess / (2 * variance))
    return np.asarray(bells / bells.sum(axis=0))


def _best_straight_shift(times: Floats, first: Image, second: Image) -> Floats:
    """The delay and stretch that best match two histories. Blurring would erase an oscillation."""
    even = np.linspace(0, 1, JUDGED_TIMES)
    a, b = (make_interp_spline(times, each, 1)(even) for each in (first, second))
    mean = (a + b).mean(axis=0) / 2
    a, b = a - mean, b - mean
    # Past either end is a last row and column of zeros, which count for nothing.
    energy_a, energy_b = np.sum(a * a, axis=1), np.sum(b * b, axis=1)
    energy = np.pad(energy_a[:, None] + energy_b, (0, 1))
    product = np.pad(2 * a @ b.T, (0, 1))
    start, end, places, squares = _straight_shifts()
    match = product.take(places).sum(axis=1) / (energy.take(places).sum(axis=1) + ROUNDING)
    best = np.argmin(1 - match + SHIFT_PENALTY * squares)
    return np.asarray(start[best] * (1 - times) + end[best] * times)


@cache
def _straight_shifts() -> tuple[Floats, Floats, Indices, Floats]:
    """Each one's value at both ends, its path through the pairs of times, and its mean square."""
    even = np.linspace(0, 1, JUDGED_TIMES)
    ends = np.linspace(-FURTHEST_SHIFT, FURTHEST_SHIFT, 2 * SHIFT_STEPS + 1)
    start, end = (each.ravel() for each in np.meshgrid(ends, ends))
    halves = (np.outer(start, 1 - even) + np.outer(end, even)) / 2
    shifted = np.array([even - halves, even + halves])
    pairs = np.rint((JUDGED_TIMES - 1) * shifted).astype(int)
    pairs = np.clip(pairs, -1, JUDGED_TIMES)
    places = np.ravel_multi_index(tuple(pairs), (JUDGED_TIMES + 1,) * 2, mode="wrap")
    return start, end, places, np.mean(halves**2, axis=1)
