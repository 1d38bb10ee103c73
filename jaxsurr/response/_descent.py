"""The best point of a slice through the data: a scatter of trials, then SLSQP from the best few."""

from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from jaxsurr._compiled import jit
from jaxsurr._types import Array, Floats, Mask
from jaxsurr.response._form import Form
from jaxsurr.response._several import ResponseModels

TRIALS, NEIGHBOURS, LEADING, STARTS = 512, 64, 96, 4
NEARBY = 0.25
# Limits are aimed at from this far within, in spreads, so that the answer meets them exactly.
MARGIN = 1e-6


@jit
def _values_and_slopes(forms: list[Form], x: Array) -> Array:
    pairs = [jax.value_and_grad(form.mean)(x, jnp) for form in forms]
    return jnp.stack([jnp.append(slopes, value) for value, slopes in pairs])


def _starts(ranked: Floats) -> Floats:
    """The best trials that have no better one nearby, and so are each in a valley of their own."""
    leading = ranked[:LEADING]
    is_near = cdist(leading, leading, "chebyshev") <= NEARBY
    return np.asarray(leading[is_near.argmax(axis=1) == np.arange(len(leading))][:STARTS])


class Descent:
    """Works in z, the free inputs scaled to [0, 1], and in responses over their spreads."""

    def __init__(
        self,
        models: ResponseModels,
        goal: str,
        sign: float,
        limits: Floats,
        low: Floats,
        high: Floats,
        fixed: Mask,
        seed: int,
    ) -> None:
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
        self._trials = qmc.Sobol(len(self._along), rng=seed).random(TRIALS)
        self._rows = (models[goal].points - low) / np.where(high > low, high - low, 1.0)

    def best(self, point: Floats) -> tuple[Floats | None, bool]:
        """For a point whose free inputs are NaN: the optimum, and whether it meets the limits."""
        origin, span = np.where(self._fixed, point, self._low), self._high - self._low
        if np.any((origin < self._low - 1e-7 * span) | (origin > self._high + 1e-7 * span)):
            return None, False
        # A thin slice is missed by a scatter, but not by the rows nearest to it.
        gaps = (self._rows - (origin - self._low) / np.where(span > 0, span, 1.0))[:, self._fixed]
        near = np.argpartition(np.vecdot(gaps, gaps), min(NEIGHBOURS, len(gaps) - 1))[:NEIGHBOURS]
        trials = np.vstack([self._rows[near][:, ~self._fixed].clip(0, 1), self._trials])
        trials = trials[self._ranking(origin, trials)[0]]

        descend = partial(self._descend, origin, *self._walls(origin))
        found = np.array([trials[0], *(descend(z, False) for z in _starts(trials))])
        order, inside, shortfall = self._ranking(origin, found)
        if inside and shortfall:
            found = np.array([found[order[0]], descend(found[order[0]], True)])
            order, inside, shortfall = self._ranking(origin, found)
        return (self._placed(origin, found[order[0]]) if inside else None), not shortfall

    def _placed(self, origin: Floats, z: Floats) -> Floats:
        return np.where(self._fixed, origin, np.minimum(origin + z @ self._along, self._high))

    def _ranking(self, origin: Floats, z: Floats) -> tuple[Array, bool, float]:
        """Inside first, then nearest to the limits, then best; and how the first one does."""
        x = self._placed(origin, z)
        if len(x) > STARTS + 1:
            inside, responses = self._inside(x), self._models.predict(x)
        else:  # one at a time, they need no call of JAX
            inside, responses = (
                np.array(list(map(f, x))) for f in (self._inside, self._models.predict)
            )
        values = responses @ self._mix.T - self._levels
        shortfall = np.sum(np.minimum(values[:, 1:] - np.minimum(self._margins, 0), 0) ** 2, axis=1)
        order = np.lexsort((values[:, 0], shortfall, ~inside))
        return order, inside[order[0]], shortfall[order[0]]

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

        with jax.enable_x64(True):
            found = minimize(
                lambda z: (at(z.tobytes())[0][0], at(z.tobytes())[1][0].copy()),
                start,
                jac=True,
                method="SLSQP",
                bounds=[(0, 1)] * len(start),
                constraints={
                    "type": "ineq",
                    "fun": lambda z: at(z.tobytes())[0][1:],
                    "jac": lambda z: at(z.tobytes())[1][1:],
                },
                options={"ftol": 1e-8, "maxiter": 60},
            )
        return np.asarray(np.where(np.isfinite(found.x), found.x, start).clip(0, 1))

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
