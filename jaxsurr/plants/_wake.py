"""The laminar 2-D wake of a body at yaw. Lengths are in body widths W, and times in W / U."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from jaxsurr._compiled import jit
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.plants._lattice import Lattice, equilibrium, simulate

SPEED = 0.1  # in cells a step: Mach 0.17
WINDOW = (0.0, 4.0), (-2.0, 2.0)  # the part of the wake that is kept, in x and y
SPONGE_DEPTH = 2.0  # wide and gentle enough to absorb vortices without reflecting them
SPONGE_RATE = 2.0  # of relaxation at the very edge


def square_back(x: Floats, y: Floats) -> Mask:
    """A car from above: 2.5 long, with rounded front corners, its base at x = 0."""
    corner = np.hypot(np.minimum(x + 2.25, 0), np.maximum(np.abs(y) - 0.25, 0))
    return np.asarray((x < 0) & (corner < 0.25))


def cylinder(x: Floats, y: Floats) -> Mask:
    """A circular cylinder of diameter 1 with its base at x = 0: whether each point is in it."""
    return np.asarray(np.hypot(x + 0.5, y) < 0.5)


def wake(
    yaw: Sequence[float],
    *,
    body: Callable[[Floats, Floats], Mask] = square_back,
    reynolds: float = 200.0,
    cells: int = 16,
    margin: float = 5.0,
    settling: float = 100.0,
    snapshots: int = 240,
    dt: float = 0.25,
) -> xr.Dataset:
    """Simulate the flow at each yaw angle. This is a laminar reference, not LES.

    Args:
        yaw: angles of the free stream to the body, in degrees.
        body: whether each point (x, y) is solid.
        reynolds: U W / ν.
        cells: across the body's width.
        margin: from the axis to the free stream. At 5, a cylinder sheds 7% too fast.
        settling: the time before the first snapshot.
        snapshots: how many are kept.
        dt: the time between them, rounded to whole steps.

    Returns:
        The pressure coefficient behind the body, `cp` (yaw, time, x, y), and the force
        coefficients along and across it, `cd` and `cs` (yaw, time).

    Raises:
        InputError: the flow diverged, because the cells are too few for the Reynolds number.
    """
    domain = (-2 - margin, 4 + margin), (-margin, margin)
    (left, right), (bottom, top) = domain
    axes = [(np.arange(round(a * cells), round(b * cells)) + 0.5) / cells for a, b in domain]
    x, y = np.meshgrid(*axes, indexing="ij")
    to_edge = np.minimum.reduce([x - left, right - x, y - bottom, top - y])
    steps_per_time = cells / SPEED
    sponge = SPONGE_RATE / steps_per_time * np.maximum(1 - to_edge / SPONGE_DEPTH, 0) ** 2
    solid = body(x, y)
    lattice = Lattice(
        jnp.asarray(solid), jnp.float32(sponge), jnp.float32(SPEED * cells / reynolds)
    )

    angles = np.radians(np.asarray(yaw, dtype=np.float32))
    u, v = SPEED * np.cos(angles), SPEED * np.sin(angles)
    # A puff across the near wake starts the shedding without a long wait.
    puff = np.float32(0.5 * SPEED * np.exp(-((x - 1) ** 2) - y**2))
    start = equilibrium(u[:, None, None] * ~solid, (v[:, None, None] + puff) * ~solid)
    window = tuple(slice(*np.searchsorted(a, w)) for a, w in zip(axes, WINDOW, strict=True))
    interval = max(1, round(dt * steps_per_time))
    run = partial(
        simulate,
        lattice,
        settling=round(settling * steps_per_time),
        interval=interval,
        samples=snapshots,
        window=window,
    )
    pressure, force = jax.device_get(jit(jax.vmap(run))(equilibrium(u, v), start))
    if not np.isfinite(force).all():
        raise InputError(f"The flow diverged: {cells} cells are too few for Re = {reynolds:g}.")

    cd, cs = np.moveaxis(force, -1, 0) / (SPEED**2 / 2 * cells)
    return xr.Dataset(
        {
            "cp": (("yaw", "time", "x", "y"), pressure / (SPEED**2 / 2)),
            "cd": (("yaw", "time"), cd),
            "cs": (("yaw", "time"), cs),
        },
        {
            "yaw": list(yaw),
            "time": np.arange(snapshots) * interval / steps_per_time,
            "x": axes[0][window[0]],
            "y": axes[1][window[1]],
        },
    )
