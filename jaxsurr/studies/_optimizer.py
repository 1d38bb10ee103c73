"""The best point of a slice through the data: a scatter of trials, then SLSQP from the best few."""

from functools import lru_cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from jaxsurr._compiled import jit
from jaxsurr._float64 import on_device
from jaxsurr._placement import on_cpu
from jaxsurr._types import Floats, Mask
from jaxsurr.response import Formula, ResponseModels
from jaxsurr.studies._limits import Domain

TRIALS = 512  # scattered over the free inputs
NEIGHBOURS = 64  # rows nearest to the operating point, whose settings are tried too
LEADING = 96  # the best trials, among which valleys are looked for
STARTS = 4
NEARBY = 0.25  # of each free input's range
# Limits that fewer trials than this meet leave thin strips, each with a best point of its own.
FEW_FEASIBLE = 48
STRIP_STARTS = 16
STRIP_NEARBY = 0.08
LEVEL_STARTS = 12  # combinations of levels
SLSQP = {"ftol": 1e-8, "maxiter": 60}
# Shares of an input's range: what float32 rounds away, and how far within a face to stay.
ROUNDING = 1e-7
FACE_MARGIN = 2e-8
# Limits are aimed at from this far within, in spreads, so that the answer meets them exactly.
MARGIN = 1e-6


@jit
def _values_and_slopes(
    formulas: list[Formula], x: Float[Array, " d"]
) -> Float[Array, "responses d+1"]:
    pairs = [jax.value_and_grad(formula.mean)(x, jnp) for formula in formulas]
    return jnp.stack([jnp.append(slopes, value) for value, slopes in pairs])


def _valleys(ranked: Floats, nearby: float, most: int) -> Floats:
    """The best trials that have no better one nearby, and so are each in a valley of their own."""
    leading = ranked[:LEADING]
    is_near = cdist(leading, leading, "chebyshev") <= nearby
    return np.asarray(leading[is_near.argmax(axis=1) == np.arange(len(leading))][:most])


class _Ranked(NamedTuple):
    """Points in order: inside the data first, then nearest to the limits, then best."""

    z: Floats
    inside: Mask
    shortfall: Floats
    objective: Floats


class Optimizer:
    """Works in z, the free inputs scaled to [0, 1], and in responses over their spreads."""

    def __init__(
        self,
        models: ResponseModels,
        goal: str,
        sign: float,
        limits: Floats,
        domain: Domain,
        fixed: Mask,
        seed: int,
    ) -> None:
        """`fixed` marks the inputs that are given."""
        low, high = domain.box
        limited = np.isfinite(limits)
        used = limited.any(axis=0) | (np.array(models.responses) == goal)
        self._models = ResponseModels(m for m, u in zip(models.values(), used, strict=True) if u)
        with on_cpu():
            self._formulas = on_device([model.formula for model in self._models.values()])
        spreads = [m.rows.observed.std() or 1.0 for m in self._models.values()]

        # Of to_values @ responses - thresholds, the first is the objective. The others, one for
        # each end of a limit, must not be negative.
        is_upper, which = np.nonzero(limited[:, used])
        signs = np.r_[sign, 1.0 - 2 * is_upper]
        picks = (np.eye(len(spreads)) / spreads)[[self._models.responses.index(goal), *which]]
        ends = limits[:, used][is_upper, which] / np.take(spreads, which)
        self._to_values = signs[:, None] * picks
        self._thresholds = np.r_[0.0, signs[1:] * ends]
        # A response that is held to one value gets the margin as its tolerance.
        self._margins = np.where(limits[0] < limits[1], MARGIN, -MARGIN)[used][which]

        self._inside = models.inside
        self._boundaries = models.boundaries
        self._fixed = fixed
        self._domain = domain
        self._has_levels = np.isin(np.flatnonzero(~fixed), list(domain.levels))
        self._low, self._high = low, high
        self._to_inputs = np.diag(high - low)[~fixed]
        self._span = np.where(high > low, high - low, 1.0)
        shares = np.zeros((TRIALS, len(fixed)))
        shares[:, ~fixed] = qmc.Sobol(len(self._to_inputs), rng=seed).random(TRIALS)
        self._trials = self._scaled(domain.spread(shares))[:, ~fixed]
        self._rows = self._scaled(domain.on_levels(models[goal].points))

    def best(self, point: Floats, caution: float = 0.0) -> tuple[Floats | None, bool]:
        """For a point whose free inputs are NaN: the optimum, and whether it meets the limits.

        With `caution`, the points found are ranked as if so many of their `std` worse.
        """
        origin = np.where(self._fixed, point, self._low)
        span = self._high - self._low
        allowed = self._domain.on_levels(origin.clip(self._low, self._high))
        if np.any(np.abs(origin - allowed) > ROUNDING * span):
            return None, False
        # A thin slice is missed by a scatter, but not by the rows nearest to it.
        gaps = (self._rows - self._scaled(origin))[:, self._fixed]
        count = len(gaps) if caution else NEIGHBOURS
        near = np.argpartition(np.vecdot(gaps, gaps), min(count, len(gaps) - 1))[:count]
        scatter = np.vstack([self._rows[near][:, ~self._fixed].clip(0, 1), self._trials])
        trials = self._ranked(origin, scatter, caution)

        descend = partial(self._descend, origin, *self._faces(origin))

        def improved(best: Floats, starts: Floats, to_the_limits: bool = False) -> _Ranked:
            ends = [descend(z, to_the_limits) for z in starts]
            return self._ranked(origin, np.array([best, *ends]), caution)

        found = improved(trials.z[0], self._starts(trials))
        while self._has_levels.any():  # one input at a time, to another of its levels
            before = found.z[0]
            found = improved(before, self._other_levels(origin, before))
            if np.array_equal(found.z[0, self._has_levels], before[self._has_levels]):
                break
        if found.inside[0] and found.shortfall[0]:
            found = improved(found.z[0], found.z[:1], to_the_limits=True)
        best = self._placed(origin, found.z[0]) if found.inside[0] else None
        return best, not found.shortfall[0]

    def _starts(self, trials: _Ranked) -> Floats:
        starts = [_valleys(trials.z, NEARBY, STARTS)]
        inside = trials.inside.sum()
        if np.sum(trials.shortfall[:inside] == 0) < min(FEW_FEASIBLE, int(inside)):
            nearly = min(LEADING, int(inside))
            by_objective = np.argsort(trials.objective[:nearly], stable=True)
            starts.append(_valleys(trials.z[by_objective], STRIP_NEARBY, STRIP_STARTS))
        if self._has_levels.any():
            firsts = np.unique(trials.z[:, self._has_levels].round(9), axis=0, return_index=True)[1]
            starts.append(trials.z[np.sort(firsts)[:LEVEL_STARTS]])
        return np.unique(np.vstack(starts), axis=0)

    def _other_levels(self, origin: Floats, z: Floats) -> Floats:
        """z with one input changed: to the next level up or down, or a category's to any."""
        x = self._placed(origin, z)
        moved = []
        for j in np.flatnonzero(~self._fixed)[self._has_levels].tolist():
            levels = self._domain.levels[j]
            steps = np.abs(np.arange(len(levels)) - levels.positions(x[j]))
            values = np.compress(steps == 1 if levels.is_ordered else steps > 0, levels.values)
            moved.append(np.where(np.arange(len(x)) == j, values[:, None], x))
        return self._scaled(np.vstack(moved))[:, ~self._fixed]

    def _scaled(self, x: Floats) -> Floats:
        return np.asarray((x - self._low) / self._span)

    def _placed(self, origin: Floats, z: Floats) -> Floats:
        x = np.minimum(origin + z @ self._to_inputs, self._high)
        return np.where(self._fixed, origin, self._domain.on_levels(x))

    def _ranked(self, origin: Floats, z: Floats, caution: float) -> _Ranked:
        x = self._placed(origin, z)
        if len(x) > STARTS + 1:
            inside = self._inside(x)
            responses = self._models.predict(x)
        else:  # one at a time, they need no call of JAX
            inside = np.array([self._inside(point) for point in x])
            responses = np.array([self._models.predict(point) for point in x])
        values = responses @ self._to_values.T - self._thresholds
        shortfall = np.sum(np.minimum(values[:, 1:] - np.minimum(self._margins, 0), 0) ** 2, axis=1)
        objective = values[:, 0]
        if caution:
            objective = objective + caution * self._models.std(x) @ np.abs(self._to_values[0])
        order = np.lexsort((objective, shortfall, ~inside))
        return _Ranked(z[order], inside[order], shortfall[order], objective[order])

    def _descend(
        self,
        origin: Floats,
        normals: Floats,
        clearances: Floats,
        start: Floats,
        to_the_limits: bool,
    ) -> Floats:
        """Towards the optimum; or, where the limits cannot be met, towards the least shortfall."""

        of_levels, room = self._level_faces(origin, start)
        if self._has_levels.all() or (room[~of_levels.any(axis=1)] < 0).any():
            return start
        normals, clearances = np.vstack([normals, of_levels]), np.r_[clearances, room]

        @lru_cache(maxsize=2)
        def at(key: bytes) -> tuple[Floats, Floats]:
            z = np.frombuffer(key)
            x = origin + z @ self._to_inputs
            both = self._to_values @ np.asarray(_values_and_slopes(self._formulas, x))
            values = both[:, -1] - self._thresholds
            slopes = both[:, :-1] @ self._to_inputs.T
            values[1:] -= np.maximum(self._margins, 0)
            if to_the_limits:
                short = np.minimum(values[1:], 0)
                values, slopes = np.array([short @ short]), 2 * short[None] @ slopes[1:]
            margins = [b.anchor_margin(x) for b in self._boundaries if b.anchors is not None]
            return (
                np.concatenate(
                    [values, clearances - normals @ z, [r - MARGIN for r, _ in margins]]
                ),
                np.concatenate([slopes, -normals, *([self._to_inputs @ s] for _, s in margins)]),
            )

        low, high = np.where(self._has_levels, start, [[0.0], [1.0]])
        with jax.enable_x64(True), on_cpu():
            found = minimize(
                lambda z: (at(z.tobytes())[0][0], at(z.tobytes())[1][0].copy()),
                start,
                jac=True,
                method="SLSQP",
                bounds=Bounds(low, high),
                constraints={
                    "type": "ineq",
                    "fun": lambda z: at(z.tobytes())[0][1:],
                    "jac": lambda z: at(z.tobytes())[1][1:],
                },
                options=SLSQP,
            )
        return np.asarray(np.where(np.isfinite(found.x), found.x, start).clip(low, high))

    def _faces(self, origin: Floats) -> tuple[Floats, Floats]:
        """normals @ z <= clearances: the faces of the boundaries that cut this slice's box."""
        faces = [
            (
                b.normals @ (self._to_inputs * b.stretch).T,
                b.limits - b.normals @ ((origin - b.middle) * b.stretch),
            )
            for b in self._boundaries
        ]
        return _cutting(faces)

    def _level_faces(self, origin: Floats, z: Floats) -> tuple[Floats, Floats]:
        """`_faces`, of those that hold at the levels of z."""
        x = self._placed(origin, z)
        faces = [(np.empty((0, len(z))), np.empty(0))]
        for b in self._boundaries:
            if b.by_level is not None:
                normals = b.by_level.normals @ (self._to_inputs * b.stretch).T
                faces.append((normals, -b.by_level.excess(x, (origin - b.middle) * b.stretch, np)))
        return _cutting(faces)


def _cutting(faces: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Of several sets of faces, those that cut the unit box."""
    normals, clearances = map(np.concatenate, zip(*faces, strict=True))
    cuts = np.maximum(normals, 0).sum(axis=1) > clearances
    return normals[cuts], clearances[cuts] - FACE_MARGIN
