"""Linear interpolation between cases with no step on the host, so that a graph can hold it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._namespace import Namespace
from jaxsurr.field.mean import Linear
from jaxsurr.field.mean._delaunay import enclosing

# Beside the squared size of a few cases' spread, this stands in for a pseudo-inverse's cut-off.
RIDGE = 1e-9


class SelfContainedLinear(Linear):
    """`Linear`'s values. Its gradient, at a case or on a face, is not this one's."""

    def weights(self, point: Any, xp: Namespace = np) -> Float[Array, " cases"]:
        u = jnp.asarray(self.u)
        within, is_inside = enclosing(u, point, jnp)
        return jnp.where(is_inside, within, _on_plane(u, point))


def self_contained[Tree](tree: Tree) -> Tree:
    def is_linear(part: Any) -> bool:
        return isinstance(part, Linear)

    def replaced(part: Any) -> Any:
        return SelfContainedLinear(part.u, part.values) if is_linear(part) else part

    return jax.tree.map(replaced, tree, is_leaf=is_linear)


def plane_cases(cases: int, d: int) -> int:
    """How many of the nearest cases `Linear` fits a plane to, outside their hull."""
    return min(3 * d - 1, cases)


def _on_plane(u: Float[Array, "cases d"], point: Float[Array, " d"]) -> Float[Array, " cases"]:
    cases, d = u.shape
    count = plane_cases(cases, d)
    distances = ((u - point) ** 2).sum(axis=1)
    is_near = jnp.zeros(cases, bool)
    for _ in range(count):
        is_near |= np.arange(cases) == jnp.where(is_near, np.inf, distances).argmin()
    shares = is_near / np.float64(count)
    middle = shares @ u
    spread = (u - middle).T * is_near
    normal = spread @ spread.T
    # Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
    system = jnp.hstack([normal + RIDGE * (spread**2).sum() * np.eye(d), spread])
    for k in range(d):
        row = system[k] / system[k, k]
        system = jnp.where(np.arange(d)[:, None] == k, row, system - system[:, k, None] * row)
    return shares + (point - middle) @ system[:, d:]
