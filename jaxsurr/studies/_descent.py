"""The best point of a slice through the data: a scatter of trials, then SLSQP from the best few."""

from functools import lru_cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from jaxsurr._compiled import jit
from jaxsurr._types import Array, Floats, Mask
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._several import ResponseModels
from jaxsurr.studies._limits import spread_over

TRIALS, NEIGHBOURS, LEADING, STARTS = 512, 64, 96, 4
NEARBY = 0.25
# Limits that fewer trials than this meet leave thin strips, each with a best point of its own.
FEW_FEASIBLE, STRIP_STARTS, STRIP_NEARBY = 48, 16, 0.08
LEVEL_STARTS = 12
# Limits are aimed at from this far within, in spreads, so that the answer meets them exactly.
MARGIN = 1e-6


@jit
def _values_and_slopes(forms: list[Form], x: Array) -> Array:
    pairs = [jax.value_and_grad(form.mean)(x, jnp) for form in forms]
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


class Descent:
    """Works in z, the free inputs scaled to [0, 1], and in responses over their spreads."""

    def __init__(
        self,
        models: ResponseModels,
        goal: str,
        sign: float,
        limits: Floats,
        box: Floats,
        fixed: Mask,
        whole: Mask,
        seed: int,
    ) -> None:
        """`fixed` marks the inputs that are given, and `whole` those that are counts."""
        low, high = box
        limited = np.isfinite(limits)
        used = limited.any(axis=0) | (np.array(models.responses) == goal)
        self._models = ResponseModels(m for m, u in zip(models.values(), used, strict=True) if u)
        self._forms = [model.device_form for model in self._models.values()]
        spreads = [m.details.residuals.observed.std() or 1.0 for m in self._models.values()]

        # Row 0 of `mix` @ responses - `levels` is the objective; the others must not be negative.
        ends, which = np.nonzero(limited[:, used])
        signs = np.r_[sign, 1.0 - 2 * ends]
        self._mix = (
            signs[:, None]
            * (np.eye(len(spreads)) / spreads)[[self._models.responses.index(goal), *which]]
        )
        self._levels = np.r_[
            0.0, signs[1:] * limits[:, used][ends, which] / np.take(spreads, which)
        ]
        self._margins = (
            MARGIN * (limits[0] < limits[1])[used][which]
            - MARGIN * (limits[0] == limits[1])[used][which]
        )

        self._inside, self._boundaries = models.inside, models.boundaries
        self._fixed, self._low, self._high = fixed, low, high
        self._along = np.diag(high - low)[~fixed]
        self._whole, self._pinned = whole, whole[~fixed]
        span = np.where(high > low, high - low, 1.0)
        shares = qmc.Sobol(len(self._along), rng=seed).random(TRIALS)
        self._trials = (spread_over(shares, box[:, ~fixed], self._pinned) - low[~fixed]) / span[
            ~fixed
        ]
        self._rows = (models[goal].points - low) / span

    def best(self, point: Floats, caution: float = 0.0) -> tuple[Floats | None, bool]:
        """For a point whose free inputs are NaN: the optimum, and whether it meets the limits.

        With `caution`, the points found are ranked as if so many of their `std` worse.
        """
        origin, span = np.where(self._fixed, point, self._low), self._high - self._low
        if np.any((origin < self._low - 1e-7 * span) | (origin > self._high + 1e-7 * span)):
            return None, False
        # A thin slice is missed by a scatter, but not by the rows nearest to it.
        gaps = (self._rows - (origin - self._low) / np.where(span > 0, span, 1.0))[:, self._fixed]
        count = len(gaps) if caution else NEIGHBOURS
        near = np.argpartition(np.vecdot(gaps, gaps), min(count, len(gaps) - 1))[:count]
        scatter = np.vstack([self._rows[near][:, ~self._fixed].clip(0, 1), self._trials])
        trials = self._ranked(origin, scatter, caution)

        descend = partial(self._descend, origin, *self._walls(origin))

        def improved(best: Floats, starts: Floats, to_the_limits: bool = False) -> _Ranked:
            ends = [descend(z, to_the_limits) for z in starts]
            return self._ranked(origin, np.array([best, *ends]), caution)

        found = improved(trials.z[0], self._starts(trials))
        while self._pinned.any():  # one count at a time, to the next level up or down
            before, found = found, improved(found.z[0], self._next_levels(found.z[0]))
            if np.array_equal(found.z[0, self._pinned], before.z[0, self._pinned]):
                break
        if found.inside[0] and found.shortfall[0]:
            found = improved(found.z[0], found.z[:1], to_the_limits=True)
        best = self._placed(origin, found.z[0]) if found.inside[0] else None
        return best, not found.shortfall[0]

    def _starts(self, trials: _Ranked) -> Floats:
        starts = [_valleys(trials.z, NEARBY, STARTS)]
        inside = trials.inside.sum()
        if np.sum(trials.shortfall[:inside] == 0) < min(FEW_FEASIBLE, inside):
            nearly = min(LEADING, inside)
            by_objective = np.argsort(trials.objective[:nearly], stable=True)
            starts.append(_valleys(trials.z[by_objective], STRIP_NEARBY, STRIP_STARTS))
        if self._pinned.any():
            firsts = np.unique(trials.z[:, self._pinned].round(9), axis=0, return_index=True)[1]
            starts.append(trials.z[np.sort(firsts)[:LEVEL_STARTS]])
        return np.unique(np.vstack(starts), axis=0)

    def _next_levels(self, z: Floats) -> Floats:
        spans = self._along.sum(axis=1)
        steps = np.eye(len(z))[self._pinned & (spans > 0)] / np.maximum(spans, 1.0)
        moved = z + np.vstack([steps, -steps])
        return np.asarray(moved[np.abs(moved - 0.5).max(axis=1) < 0.5 + 1e-9].clip(0, 1))

    def _placed(self, origin: Floats, z: Floats) -> Floats:
        x = np.minimum(origin + z @ self._along, self._high)
        return np.where(self._fixed, origin, np.where(self._whole, x.round(), x))

    def _ranked(self, origin: Floats, z: Floats, caution: float) -> _Ranked:
        x = self._placed(origin, z)
        if len(x) > STARTS + 1:
            inside, responses = self._inside(x), self._models.predict(x)
        else:  # one at a time, they need no call of JAX
            inside, responses = (
                np.array(list(map(f, x))) for f in (self._inside, self._models.predict)
            )
        values = responses @ self._mix.T - self._levels
        shortfall = np.sum(np.minimum(values[:, 1:] - np.minimum(self._margins, 0), 0) ** 2, axis=1)
        objective = values[:, 0]
        if caution:
            objective = objective + caution * self._models.std(x) @ np.abs(self._mix[0])
        order = np.lexsort((objective, shortfall, ~inside))
        return _Ranked(z[order], inside[order], shortfall[order], objective[order])

    def _descend(
        self, origin: Floats, walls: Floats, room: Floats, start: Floats, to_the_limits: bool
    ) -> Floats:
        """Towards the optimum; or, where the limits cannot be met, towards the least shortfall."""

        @lru_cache(maxsize=2)
        def at(key: bytes) -> tuple[Floats, Floats]:
            z = np.frombuffer(key)
            x = origin + z @ self._along
            both = self._mix @ np.asarray(_values_and_slopes(self._forms, x))
            values, slopes = both[:, -1] - self._levels, both[:, :-1] @ self._along.T
            values[1:] -= np.maximum(self._margins, 0)
            if to_the_limits:
                short = np.minimum(values[1:], 0)
                values, slopes = np.array([short @ short]), 2 * short[None] @ slopes[1:]
            reaches = [b.reach(x) for b in self._boundaries if b.anchors is not None]
            return (
                np.concatenate([values, room - walls @ z, [r - MARGIN for r, _ in reaches]]),
                np.concatenate([slopes, -walls, *([self._along @ s] for _, s in reaches)]),
            )

        if self._pinned.all():
            return start
        low, high = np.where(self._pinned, start, [[0.0], [1.0]])
        with jax.enable_x64(True):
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
                options={"ftol": 1e-8, "maxiter": 60},
            )
        return np.asarray(np.where(np.isfinite(found.x), found.x, start).clip(low, high))

    def _walls(self, origin: Floats) -> tuple[Floats, Floats]:
        """walls @ z <= room: the faces of the boundaries that cut this slice's box."""
        faces = [
            (
                b.normals @ (self._along * b.stretch).T,
                b.limits - b.normals @ ((origin - b.middle) * b.stretch) - 1e-9,
            )
            for b in self._boundaries
        ]
        walls, room = map(np.concatenate, zip(*faces, strict=True))
        cuts = np.maximum(walls, 0).sum(axis=1) > room
        return walls[cuts], room[cuts] - 2e-8
