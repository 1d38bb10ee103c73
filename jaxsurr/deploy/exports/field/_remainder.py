"""Approximating what the collapsed sum leaves of the loads, by sampling them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.deploy.exports.field._points import inner_points
from jaxsurr.field import FieldModel
from jaxsurr.field._products import gram_matrix
from jaxsurr.field.loads._collapse import Cubics, Kernels, Simplices, Table, breaks_at
from jaxsurr.field.mean._kriging import LOG_NOISE_BOUNDS, Kriging, search

# A piece is halved until it is within the goal, but no more often than this.
MOST_HALVINGS = 5
# Between the nodes of a piece. These become nodes of its halves.
BETWEEN_NODES = np.array([1, 3, 5]) / 6
# Points that agree to this many decimals are one, so that each is sampled once.
SAME_DECIMALS = 14
# The samples that are fitted, in turn, until those that are held back are within the goal.
SAMPLES = (64, 128, 256, 512, 1024)
HELD_BACK = 64
# So many show whether the kinks are worth following.
SETTLING_SAMPLES = 256
# Samples times cells, which take some minutes. A larger surface gets fewer samples.
MOST_WORK = 2e8
KERNELS = ("matern52", "gaussian")
# The most likely length scales make the weights cancel. Shorter ones and more noise suit float32.
LOG_SHORTENINGS = (0.0, 1.0, 2.0, 3.0)
LOG_NOISES = (min(LOG_NOISE_BOUNDS), -20.0, -14.0, -9.0)
# Of the cases' departures from a plane, so many patterns are kept, if above this share.
MOST_PATTERNS = 8
LEAST_PATTERN = 1e-3

type Remainder = Callable[[Floats], Table]  # at scaled conditions (points, d)


@dataclass(frozen=True, eq=False)
class Kriged:
    """Kernels of the conditions, and of any linear interpolants whose kinks they are to share."""

    kernels: Kernels
    kinks: Simplices | None

    def at(self, u: Floats) -> Table:
        return self.kernels.at(_extended(u, self.kinks))

    def terms(self, u: Floats) -> Table:
        """The size of what `at` sums, which sets its rounding."""
        basis = self.kernels.form.basis(_extended(u, self.kinks), np)
        return np.asarray(np.abs(basis) @ np.abs(self.kernels.table))


def _extended(u: Floats, kinks: Simplices | None) -> Floats:
    return np.c_[u, kinks.at(u)] if kinks else u


def approximated(
    remainder: Remainder, model: FieldModel, goals: Floats, epsilon: float
) -> Cubics | Kriged:
    """`goals` are errors to stop at, by column. `epsilon` is that of the type it will run in."""
    if model.cases.u.shape[1] == 1:
        return _cubics(remainder, breaks_at(model.cases.u), goals)
    return _kriged(remainder, model, goals, epsilon)


def _kinks(model: FieldModel) -> Simplices | None:
    """The main patterns that a changing shape and its field interpolate linearly, if any."""
    blends = [each for each in (model.blend, model.shape) if each and "linear" in each.shares]
    if model.shape is None or not blends:
        return None
    u = model.cases.u
    plane = np.c_[u, np.ones(len(u))]
    off_plane = np.eye(len(u)) - plane @ np.linalg.pinv(plane)
    total = np.zeros_like(off_plane)
    for blend in blends:
        share = np.broadcast_to(blend.shares["linear"], blend.values.shape[1])
        gram = gram_matrix([blend.values], share, float, [blend.values.mean(axis=0)])
        total += off_plane @ gram @ off_plane / (np.trace(gram) or 1.0)
    variances, patterns = np.linalg.eigh(total)
    patterns = patterns[:, variances > LEAST_PATTERN**2][:, -MOST_PATTERNS:]
    return Simplices(u, patterns) if patterns.size else None


def _cubics(remainder: Remainder, breaks: Floats, goals: Floats) -> Cubics:
    sample = cache(lambda u: remainder(np.full((1, 1), float(u)))[0])

    def sampled(points: Floats) -> Table:
        return np.array([sample(u) for u in points.ravel().round(SAME_DECIMALS)])

    def inner_breaks(left: float, right: float, halvings: int) -> list[float]:
        between = left + (right - left) * BETWEEN_NODES[:, None]
        missed = Cubics.through(np.array([left, right]), sampled).at(between) - sampled(between)
        if halvings == MOST_HALVINGS or (np.abs(missed) <= goals).all():
            return []
        middle = (left + right) / 2
        halves = [inner_breaks(*ends, halvings + 1) for ends in pairwise([left, middle, right])]
        return [*halves[0], middle, *halves[1]]

    added = [each for ends in pairwise(breaks[1:-1]) for each in inner_breaks(*ends, 0)]
    return Cubics.through(np.sort(np.r_[breaks, added]), sampled)


def _kriged(remainder: Remainder, model: FieldModel, goals: Floats, epsilon: float) -> Kriged:
    """Whichever Kriging of the samples does best at points held back."""
    inner = model.cases.scaled(inner_points(model, HELD_BACK + max(SAMPLES), seed=1))
    held_back = inner[:HELD_BACK]
    wanted = remainder(held_back)
    points = np.vstack([model.cases.u, inner[HELD_BACK:]])
    values = remainder(model.cases.u)
    choices = [None, kinks] if (kinks := _kinks(model)) else [None]

    @cache
    def excess(part: Kriged) -> float:
        errors = np.abs(part.at(held_back) - wanted) + epsilon * part.terms(held_back)
        return float(np.max(errors / goals))

    best: list[Kriged] = []
    for count in SAMPLES:
        u = points[: len(model.cases.u) + count]
        values = np.vstack([values, remainder(u[len(values) :])])
        tried = [each for kinks in choices for each in _candidates(u, values, goals, kinks)]
        best = [min(best + tried, key=excess)]
        if excess(best[0]) <= 1 or 2 * count * model.grid.valid.size > MOST_WORK:
            break
        if count >= SETTLING_SAMPLES:
            choices = [best[0].kinks]
    return best[0]


def _candidates(
    u: Floats, values: Table, goals: Floats, kinks: Simplices | None
) -> Iterator[Kriged]:
    centres = _extended(u, kinks)
    for kernel in KERNELS:
        likely = search(kernel, centres, values / goals, np.ones(len(goals)))
        log_scale, bend = likely[:-1].reshape(2, -1)
        for shortening, noise in product(LOG_SHORTENINGS, LOG_NOISES):
            method = Kriging(centres, values, kernel, np.r_[log_scale + shortening, bend, noise])
            yield Kriged(Kernels.of(method, values), kinks)
