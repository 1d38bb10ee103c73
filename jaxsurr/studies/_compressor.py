"""Fitting a small form to a model's predictions: greedy centres, then variable projection.

Variable projection (Golub and Pereyra, 1973) searches only the centres and the scales, and solves
for the weights at each step.
"""

from dataclasses import replace
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.optimize import minimize

from jaxsurr._blas import serial_blas
from jaxsurr._compiled import jit
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._placement import on_cpu
from jaxsurr._types import Floats
from jaxsurr.response import Form, ResponseSurrogate, mean_in_parts
from jaxsurr.response.families.rbf import forward_selection

POINTS = 4096  # that the small form is fitted to
CANDIDATES = 512  # of those, for the first choice of centres
STEPS = 120
# The scales may change by at most e to this power.
MOST_LOG_RESCALING = 3
# A centre moves in units of the kernel's width, but of no more than the data's span.
LEAST_SCALE = 0.5
# Keeps nearly equal candidates apart in the selection, as a share of each one's squared length.
JITTER = 1e-9
UNDERFLOW = 1e-300
# Over a column's squared length. It keeps the weights small enough to sum in any order.
RIDGE = 1e-11


def between_rows(model: ResponseSurrogate, count: int, random: np.random.Generator) -> Floats:
    """Points that lie as new rows would: each input is between a row's and a neighbour's.

    An input with levels stays on the row's.
    """
    rows = model.points
    rows = rows[random.permutation(len(rows))[: 4 * count]]
    scaled = rows * model.boundary.stretch
    neighbours = min(2 * rows.shape[1] + 2, len(rows) - 1)
    own = np.arange(count) % len(rows)
    near = neighbour_tree(scaled).query(scaled[own], neighbours + 1)[1]
    other = near[np.arange(count), random.integers(1, neighbours + 1, count)]
    x = rows[own] + random.uniform(-0.25, 0.75, (count, rows.shape[1])) * (rows[other] - rows[own])
    discrete = list(model.schema.discrete)
    x[:, discrete] = rows[own][:, discrete]
    return np.asarray(np.clip(x, rows.min(axis=0), rows.max(axis=0)))


@jit
def _basis(
    form: Form, u: Float[Array, "n d"], sqrt_weights: Float[Array, " n"]
) -> Float[Array, "n basis"]:
    return form.basis(u, jnp) * sqrt_weights[:, None]


@jit
def _gradients(
    form: Form, u: Float[Array, "n d"], cotangent: Float[Array, " n"]
) -> tuple[Float[Array, "m d"], Float[Array, " d"]]:
    """Of Σ cotangent × mean, by the centres and the scales."""

    def total(centres: Array, scale: Array) -> Array:
        return (
            cotangent @ replace(form, centres=centres, scale=scale).kernels(u, jnp) @ form.weights
        )

    return jax.grad(total, (0, 1))(form.centres, form.scale)


class Compressor:
    """Works before the response transform, weighting each point so that errors count after it."""

    def __init__(self, model: ResponseSurrogate, random: np.random.Generator) -> None:
        self._full = full = cast(Form, model.formula)  # no other formula has centres
        x = between_rows(model, POINTS, random)
        self._u = full.coordinates(x, np)
        self._latent = replace(
            full,
            active=None,
            middle=0.0,
            stretch=1.0,
            bend=None,
            encoding=None,
            latent=None,
            exponential=False,
            offset=0.0,
            gain=1.0,
            floor=None,
            ceiling=None,
        )
        self._target = mean_in_parts(self._latent, self._u)
        slope = full.slope(full.untransformed(self._target, np)) * np.ones(POINTS)
        self._sqrt_weights = slope / (
            np.linalg.norm(slope * (self._target - self._target.mean())) or 1.0
        )

    def with_centres(self, size: int) -> Form:
        with jax.enable_x64(True), on_cpu(), serial_blas():
            start = self._greedy(size)
            steps = 1 / np.maximum(start.scale, LEAST_SCALE)

            def placed(vector: Floats) -> Form:
                moves = vector.reshape(size + 1, -1)
                rescaling = np.clip(
                    moves[-1] / np.sqrt(size), -MOST_LOG_RESCALING, MOST_LOG_RESCALING
                )
                scale = start.scale * np.exp(rescaling)
                return replace(start, centres=start.centres + moves[:-1] * steps, scale=scale)

            def log_misfit(vector: Floats) -> tuple[float, Floats]:
                form, misfit, residuals = self._solved(placed(vector))
                by_centres, by_scale = _gradients(
                    form, self._u, -2 * residuals * self._sqrt_weights / misfit
                )
                by_scale = np.asarray(by_scale) * form.scale / np.sqrt(size)
                return np.log(misfit), np.append(np.asarray(by_centres) * steps, by_scale)

            origin = np.zeros((size + 1) * len(steps))
            found = minimize(
                log_misfit, origin, jac=True, method="L-BFGS-B", options={"maxfun": STEPS}
            )
            best = self._solved(placed(found.x))[0]
        fitted = {k: getattr(best, k) for k in ("scale", "centres", "weights", "coefficients")}
        return replace(self._full, **fitted)

    def _greedy(self, size: int) -> Form:
        count = max(CANDIDATES, 2 * size)
        candidates = replace(self._latent, centres=self._u[:count], weights=np.zeros(count))
        basis = np.asarray(_basis(candidates, self._u, self._sqrt_weights))
        columns = np.c_[basis[:, :count], self._sqrt_weights * self._target]
        terms = np.linalg.qr(basis[:, count:])[0]
        columns -= terms @ (terms.T @ columns)
        gram = columns.T @ columns
        first = int(np.argmax(gram[-1, :-1] ** 2 / (gram.diagonal()[:-1] + UNDERFLOW)))
        gram[np.diag_indices(count)] += JITTER * gram.diagonal()[:-1] + UNDERFLOW
        order = forward_selection(gram, np.ones(count, bool), first, 0.0, size, size)[0]
        # The selection stops once nothing is gained, and leaves the remaining places empty.
        chosen = list(dict.fromkeys([*np.asarray(order).tolist(), *range(size)]))[:size]
        return replace(candidates, centres=self._u[chosen], weights=np.zeros(size))

    def _solved(self, form: Form) -> tuple[Form, float, Floats]:
        basis = np.asarray(_basis(form, self._u, self._sqrt_weights))
        target = self._sqrt_weights * self._target
        gram = basis.T @ basis
        ridge = RIDGE * gram.diagonal().mean()
        solved = np.linalg.solve(gram + ridge * np.eye(len(gram)), target @ basis)
        residuals = target - basis @ solved
        size = form.centre_count
        form = replace(form, weights=solved[:size], coefficients=solved[size:])
        return form, float(residuals @ residuals + ridge * solved @ solved) + UNDERFLOW, residuals
