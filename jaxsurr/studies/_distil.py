"""Fitting a small form to a model's predictions: greedy centres, then variable projection."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from jaxsurr._blas import serial_blas
from jaxsurr._compiled import jit
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Array, Floats
from jaxsurr.response.families.rbf import forward_selection
from jaxsurr.response.model._batches import mean_in_parts
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._model import ResponseModel

POINTS, CANDIDATES, STEPS = 4096, 512, 120
# Over a column's squared length. It keeps the weights small enough to sum in any order.
RIDGE = 1e-11


def between_rows(model: ResponseModel, count: int, random: np.random.Generator) -> Floats:
    """Points that lie as new rows would: each input is between a row's and a neighbour's."""
    rows = model.points
    rows = rows[random.permutation(len(rows))[: 4 * count]]
    scaled = rows * model.details.boundary.stretch
    neighbours = min(2 * rows.shape[1] + 2, len(rows) - 1)
    own = np.arange(count) % len(rows)
    near = neighbour_tree(scaled).query(scaled[own], neighbours + 1)[1]
    other = near[np.arange(count), random.integers(1, neighbours + 1, count)]
    x = rows[own] + random.uniform(-0.25, 0.75, (count, rows.shape[1])) * (rows[other] - rows[own])
    return np.asarray(np.clip(x, rows.min(axis=0), rows.max(axis=0)))


@jit
def _basis(form: Form, u: Array, root: Array) -> Array:
    return form.basis(u, jnp) * root[:, None]


@jit
def _slopes(form: Form, u: Array, pull: Array) -> tuple[Array, Array]:
    """Of Σ pull × mean, by the centres and the scales."""

    def total(centres: Array, scale: Array) -> Array:
        return pull @ replace(form, centres=centres, scale=scale).kernels(u, jnp) @ form.weights

    return jax.grad(total, (0, 1))(form.centres, form.scale)


class Distillery:
    """Works before the response transform, weighting each point so that errors count after it."""

    def __init__(self, model: ResponseModel, random: np.random.Generator) -> None:
        self._full = full = model.form
        x = between_rows(model, POINTS, random)
        self._u = full.coordinates(x, np)
        self._unit = replace(
            full,
            active=None,
            middle=0.0,
            stretch=1.0,
            bend=None,
            exponential=False,
            offset=0.0,
            gain=1.0,
            floor=None,
            ceiling=None,
        )
        self._target = mean_in_parts(self._unit, self._u)
        slope = full.slope(full.untransformed(self._target, np)) * np.ones(POINTS)
        self._root = slope / (np.linalg.norm(slope * (self._target - self._target.mean())) or 1.0)

    def form(self, size: int) -> Form:
        with jax.enable_x64(True), serial_blas():
            start = self._greedy(size)
            steps = 1 / np.maximum(start.scale, 0.5)

            def placed(vector: Floats) -> Form:
                moves = vector.reshape(size + 1, -1)
                scale = start.scale * np.exp(np.clip(moves[-1] / np.sqrt(size), -3, 3))
                return replace(start, centres=start.centres + moves[:-1] * steps, scale=scale)

            def log_misfit(vector: Floats) -> tuple[float, Floats]:
                form, misfit, residuals = self._solved(placed(vector))
                by_centres, by_scale = _slopes(form, self._u, -2 * residuals * self._root / misfit)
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
        candidates = replace(self._unit, centres=self._u[:count], weights=np.zeros(count))
        basis = np.asarray(_basis(candidates, self._u, self._root))
        columns = np.c_[basis[:, :count], self._root * self._target]
        terms = np.linalg.qr(basis[:, count:])[0]
        columns -= terms @ (terms.T @ columns)
        gram = columns.T @ columns
        first = np.argmax(gram[-1, :-1] ** 2 / (gram.diagonal()[:-1] + 1e-300))
        gram[np.diag_indices(count)] += 1e-9 * gram.diagonal()[:-1] + 1e-300
        order = forward_selection(gram, np.ones(count, bool), first, 0.0, size, size)[0]
        # The selection stops once nothing is gained, and leaves the remaining places empty.
        chosen = list(dict.fromkeys([*np.asarray(order).tolist(), *range(size)]))[:size]
        return replace(candidates, centres=self._u[chosen], weights=np.zeros(size))

    def _solved(self, form: Form) -> tuple[Form, float, Floats]:
        basis, target = np.asarray(_basis(form, self._u, self._root)), self._root * self._target
        gram = basis.T @ basis
        ridge = RIDGE * gram.diagonal().mean()
        solved = np.linalg.solve(gram + ridge * np.eye(len(gram)), target @ basis)
        residuals, size = target - basis @ solved, len(form.weights)
        form = replace(form, weights=solved[:size], coefficients=solved[size:])
        return form, float(residuals @ residuals + ridge * solved @ solved) + 1e-300, residuals
