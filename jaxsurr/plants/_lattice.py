"""A regularised D2Q9 lattice-Boltzmann solver, in lattice units.

The state is the six moments that survive a regularised collision, so the nine populations are never
stored. Walls bounce back half-way. A sponge draws the edges to the free stream and absorbs sound.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsurr._types import Array

VELOCITIES = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]


class Lattice(NamedTuple):
    solid: Array  # (nx, ny)
    sponge: Array  # (nx, ny): the share of the way to the free stream that is gone in a step
    viscosity: Array


class Moments(NamedTuple):
    """Density less 1, momentum, and momentum flux less the pressure."""

    excess: Array
    x: Array
    y: Array
    xx: Array
    xy: Array
    yy: Array


def equilibrium(u: Array, v: Array) -> Moments:
    return Moments(jnp.zeros_like(u), u, v, u * u, u * v, v * v)


def _population(m: Moments, cx: int, cy: int) -> Array:
    flux = (cx * cx - 1 / 3) * m.xx + 2 * cx * cy * m.xy + (cy * cy - 1 / 3) * m.yy
    return (m.excess + 3 * (cx * m.x + cy * m.y) + 4.5 * flux) * (4 / 9 / 4 ** (cx * cx + cy * cy))


def _upwind(values: Array, cx: int = 0, cy: int = 0) -> Array:
    """For each cell within the outer ring, the value that a velocity brings to it."""
    nx, ny = values.shape
    return values[1 - cx : nx - 1 - cx, 1 - cy : ny - 1 - cy]


def _step(lattice: Lattice, stream: Moments, state: Moments) -> Moments:
    here, arrived = Moments(*map(_upwind, state)), {}
    for cx, cy in VELOCITIES:
        streamed = _population(Moments(*(_upwind(m, cx, cy) for m in state)), cx, cy)
        bounced = _population(here, -cx, -cy)
        arrived[cx, cy] = jnp.where(_upwind(lattice.solid, cx, cy), bounced, streamed)

    def moment(i: int, j: int) -> Array:
        return sum(cx**i * cy**j * f for (cx, cy), f in arrived.items() if cx**i * cy**j)

    excess, u, v = moment(0, 0), moment(1, 0), moment(0, 1)
    kept = 1 - 1 / (3 * lattice.viscosity + 0.5)
    # Only shear outlasts the collision; the bulk stress relaxes at once, which damps sound.
    stretching = kept * (moment(2, 0) - moment(0, 2) - u * u + v * v) / 2
    shear = kept * (moment(1, 1) - u * v)
    collided = excess, u, v, u * u + stretching, u * v + shear, v * v - stretching
    sponge, solid = _upwind(lattice.sponge), _upwind(lattice.solid)
    return Moments(
        *(
            jnp.pad(jnp.where(solid, 0, m + sponge * (far - m)), 1, constant_values=far)
            for m, far in zip(collided, stream, strict=True)
        )
    )


def _force(solid: Array, state: Moments) -> Array:
    """Each population about to hit the body hands it twice its momentum."""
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
) -> tuple[Array, Array]:
    """Pressure in the window, and the force on the body, every `interval` steps after settling."""

    def advance(state: Moments, steps: Array) -> Moments:
        return jax.lax.fori_loop(0, steps, lambda _, now: _step(lattice, stream, now), state)

    def sample(state: Moments, steps: Array) -> tuple[Moments, tuple[Array, Array]]:
        state = advance(state, steps)
        pressure = state.excess[window] / 3
        return state, (pressure, _force(lattice.solid, state))

    return jax.lax.scan(sample, start, jnp.full(samples, interval).at[0].set(settling))[1]
