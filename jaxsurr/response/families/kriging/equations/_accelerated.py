"""The Kriging equations of a long table, built and solved on an accelerator in one program."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._placement import accelerator_for
from jaxsurr.response.families.kriging.equations._dense import DenseSystem, Equations
from jaxsurr.response.families.kriging.equations._kernels import KERNEL_NUMBERS, profile
from jaxsurr.response.fitting._padding import padded

# Rows are padded to a multiple of this, so that similar tables and folds share one compilation.
ROW_MULTIPLE = 512


def accelerator_for_rows(rows: int) -> Any:
    """A factorisation and an inverse take about rows³ operations."""
    return accelerator_for(float(rows) ** 3)


def padded_size(rows: int) -> int:
    return rows + -rows % ROW_MULTIPLE


def in_jax(kernel: str, equations: Equations) -> DenseSystem:
    return DenseSystem(partial(profile, KERNEL_NUMBERS[kernel]), equations, jnp)


@partial(jit, static_argnums=0)
def _solved(kernel: str, equations: Equations) -> tuple[Array, ...]:
    system = in_jax(kernel, equations)
    of_trend = jax.scipy.linalg.solve_triangular(system.triangle, jnp.eye(len(system.triangle)))
    coefficients = of_trend @ system.along_trend[:, 0]
    border = -system.basis.T @ system.inverse
    return system.weights, coefficients, system.misfit, system.inverse, border, of_trend.T


class AcceleratedSystem:
    """What a model keeps of a `System`, with one transfer each way."""

    def __init__(self, device: Any, kernel: str, equations: Equations) -> None:
        n = len(equations.z)
        size = padded_size(n)
        points, share, *by_row = equations
        points = padded(points, *points.shape[:-1], size)
        equations = Equations(points, share, *(padded(each, size) for each in by_row))
        with jax.enable_x64(True):
            found = jax.device_get(_solved(kernel, jax.device_put(equations, device)))
        weights, self.coefficients, self.misfit, inverse, border, corner = found
        if not np.isfinite(self.misfit):
            raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")
        self.weights = weights[:n]
        self._blocks = [[inverse[:n, :n], np.zeros((n, len(corner)))], [border[:, :n], corner]]

    def inverse_factor(self) -> Float[np.ndarray, "n+p n+p"]:
        return np.block(self._blocks)
