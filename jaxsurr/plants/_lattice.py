"""A regularised D2Q9 lattice-Boltzmann solver, in lattice units.

The collision is that of Latt and Chopard (2006), "Lattice Boltzmann method with regularized
pre-collision distribution functions". It keeps six moments, so those are the state, and the nine
populations are rebuilt from them in each step. Walls bounce back half-way. A sponge layer relaxes
the edges to the free stream and absorbs sound.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

VELOCITIES = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
WEIGHTS = (4 / 9, 1 / 9, 1 / 36)  # at rest, along an axis and along a diagonal

type Grid = Float[Array, "nx ny"]


class Lattice(NamedTuple):
    solid: Bool[Array, "nx ny"]
    sponge: Grid  # the share of the gap to the free stream that one step closes
    viscosity: Float[Array, ""]


class Moments(NamedTuple):
    """Density less 1, momentum, and momentum flux less the pressure."""

    excess: Grid
    x: Grid
    y: Grid
    xx: Grid
    xy: Grid
    yy: Grid


def equilibrium(u: Float[ArrayLike, "..."], v: Float[ArrayLike, "..."]) -> Moments:
    """The moments of a fluid of density 1 with velocity (u, v) and no viscous stress."""
    return Moments(*map(jnp.asarray, (0 * u, u, v, u * u, u * v, v * v)))


def _population(m: Moments, cx: int, cy: int) -> Grid:
    """The population with velocity (cx, cy), less its value at rest: a Hermite series."""
    flux = (cx * cx - 1 / 3) * m.xx + 2 * cx * cy * m.xy + (cy * cy - 1 / 3) * m.yy
    return (m.excess + 3 * (cx * m.x + cy * m.y) + 4.5 * flux) * WEIGHTS[cx * cx + cy * cy]


def _upwind(values: Grid, cx: int = 0, cy: int = 0) -> Float[Array, "nx-2 ny-2"]:
    """For each cell within the outer ring, the value that a velocity brings to it."""
    nx, ny = values.shape
    return values[1 - cx : nx - 1 - cx, 1 - cy : ny - 1 - cy]


def _step(lattice: Lattice, stream: Moments, state: Moments) -> Moments:
    """Stream, then collide. The outer ring of cells keeps its values."""
    here = Moments(*map(_upwind, state))
    arrived = {}
    for cx, cy in VELOCITIES:
        streamed = _population(Moments(*(_upwind(m, cx, cy) for m in state)), cx, cy)
        bounced = _population(here, -cx, -cy)
        arrived[cx, cy] = jnp.where(_upwind(lattice.solid, cx, cy), bounced, streamed)
    # Fused with the collision, streaming is repeated for each moment and is not vectorised, which
    # makes a step ten times slower on a CPU.
    arrived = jax.lax.optimization_barrier(arrived)

    def moment(i: int, j: int) -> Grid:
        return reduce(add, (cx**i * cy**j * f for (cx, cy), f in arrived.items() if cx**i * cy**j))

    excess, u, v = moment(0, 0), moment(1, 0), moment(0, 1)
    kept = 1 - 1 / (3 * lattice.viscosity + 0.5)  # 1 − 1/τ, with τ the relaxation time
    # Only shear outlasts the collision; the bulk stress relaxes at once, which damps sound.
    stretching = kept * (moment(2, 0) - moment(0, 2) - u * u + v * v) / 2
    shear = kept * (moment(1, 1) - u * v)
    collided = excess, u, v, u * u + stretching, u * v + shear, v * v - stretching
    sponge = _upwind(lattice.sponge)
    inner = [m + sponge * (far - m) for m, far in zip(collided, stream, strict=True)]
    return _with_inner(state, [jnp.where(_upwind(lattice.solid), 0, m) for m in inner])


def _with_inner(state: Moments, inner: list[Float[Array, "nx-2 ny-2"]]) -> Moments:
    """`state` with new values within its outer ring, written in place."""
    pairs = zip(state, inner, strict=True)
    return Moments(*(jax.lax.dynamic_update_slice(old, new, (1, 1)) for old, new in pairs))


def _force(solid: Bool[Array, "nx ny"], state: Moments) -> Float[Array, " 2"]:
    """The force on the body by momentum exchange: each bounce gives twice its momentum."""
    force = jnp.zeros(2, jnp.float32)
    for cx, cy in VELOCITIES:
        hits = _upwind(solid, -cx, -cy) & ~_upwind(solid)
        force += 2 * jnp.array([cx, cy]) * jnp.sum(hits * _upwind(_population(state, cx, cy)))
    return force


def simulate(
    lattice: Lattice,
    stream: Moments,
    start: Moments,
    settling: int,
    interval: int,
    samples: int,
    window: tuple[slice, ...],
) -> tuple[Float[Array, "samples x y"], Float[Array, "samples 2"]]:
    """Pressure in the window, and the force on the body, every `interval` steps after settling."""

    def sample(state: Moments, steps: Int[Array, ""]) -> tuple[Moments, tuple[Grid, Array]]:
        state = jax.lax.fori_loop(0, steps, lambda _, now: _step(lattice, stream, now), state)
        pressure = state.excess[window] / 3  # the speed of sound squared is 1/3
        return state, (pressure, _force(lattice.solid, state))

    free_stream = Moments(*(jnp.full_like(start.x, far) for far in stream))
    start = _with_inner(free_stream, list(map(_upwind, start)))
    return jax.lax.scan(sample, start, jnp.full(samples, interval).at[0].set(settling))[1]
