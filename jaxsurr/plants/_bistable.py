"""A stochastic model of the pressure on the base of a square-back body at yaw.

It solves no equations of flow. It has the features that such wakes are known for, with sizes that
are plausible but fitted to no measurement, and its true mean is known. Lengths are in base heights
H, and times in H / U.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from jaxtyping import Complex, Float
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit

from jaxsurr._errors import InputError
from jaxsurr._types import Floats

BASE_WIDTH = 1.35
# The pressure coefficient away from the core, which falls linearly with the size of the yaw.
LEVEL = -0.18
LEVEL_PER_DEGREE = -0.005
# A core of low pressure: a Gaussian with this depth, and these standard deviations in y and z.
CORE_DEPTH = 0.14
CORE_SIZE = np.array([0.2, 0.26])
# It lies this far to one side or the other, and yaw moves both places towards positive y.
CORE_OFFSET = 0.25
CORE_SHIFT_PER_DEGREE = 0.015
# The odds of the positive side grow e-fold with so many degrees.
DEGREES_PER_ODDS = 4.0
# About that place it wanders in y and z, with this RMS and memory, and shedding swings it in y.
WANDER = 0.05
WANDER_MEMORY = 3.0
SWING = 0.06
SHEDDING_STROUHAL = 0.13
# The recirculation bubble pumps the whole base, with this RMS.
PUMPING = 0.008
PUMPING_STROUHAL = 0.07
# Both tones lose their phase over this time, so their peaks are broad.
TONE_MEMORY = 20.0
# Turbulence is a sum of so many cosines in y and z, with this RMS over the base.
EDDIES = (16, 12)
TURBULENCE = 0.015
# Past this wavenumber its spectrum falls as k^(-7/3), and an eddy's lifetime as k^(-2/3).
EDDY_WAVENUMBER = 6.0
EDDY_LIFETIME = 1.5


def bistable_base(
    yaw: Sequence[float],
    *,
    cells: tuple[int, int] = (88, 64),
    snapshots: int = 660,
    dt: float = 0.33,
    residence: float = 10.0,
    seed: int = 0,
) -> xr.Dataset:
    """Draw a bistable, broadband base pressure at each yaw. This is a stochastic model, not CFD.

    A core of low pressure switches at random between two sides, wanders, and swings with the
    shedding. Turbulence and a slow pumping are added. Yaw lowers the pressure, moves the core and
    favours one side. Every record is stationary from its first snapshot.

    Args:
        yaw: in degrees. The record at one angle does not depend on which others are asked for.
        cells: across the base and up it. They only sample the flow, and do not change it.
        snapshots: how many are drawn.
        dt: the time between them.
        residence: the mean time for which the core stays on a side, at zero yaw. On a side that
            has the probability p, it is residence / (2 - 2p). Real wakes stay far longer.
        seed: decides the draws.

    Returns:
        The pressure coefficient `cp` (yaw, time, y, z); its true mean `cp_mean` (yaw, y, z), in
        closed form; the core's side `state` (yaw, time), 1 or -1; and the base's drag coefficient
        `cd` (yaw, time).

    Raises:
        InputError: if an angle is not finite, or a count or a time is not positive.
    """
    angles = np.asarray(yaw, float)
    if angles.ndim != 1 or not angles.size or not np.isfinite(angles).all():
        raise InputError(f"yaw is a list of angles in degrees, not {yaw!r}.")
    if np.shape(cells) != (2,) or not np.all(np.r_[cells, snapshots, dt, residence] > 0):
        raise InputError("cells is a pair of counts, and snapshots, dt and residence are positive.")
    y = BASE_WIDTH * ((np.arange(cells[0]) + 0.5) / cells[0] - 0.5)
    z = (np.arange(cells[1]) + 0.5) / cells[1] - 0.5
    cp = np.empty((len(angles), snapshots, *cells), np.float32)
    states = np.empty((len(angles), snapshots), int)
    for record, state, angle in zip(cp, states, angles, strict=True):
        random = np.random.default_rng([seed, *angle.tobytes()])
        state[:] = _sides(random, snapshots, dt / residence, _positive_share(angle))
        record[:] = _pressure(random, angle, state, dt, y, z)
    return xr.Dataset(
        {
            "cp": (("yaw", "time", "y", "z"), cp),
            "cp_mean": (("yaw", "y", "z"), [_true_mean(angle, y, z) for angle in angles]),
            "state": (("yaw", "time"), states),
            "cd": (("yaw", "time"), -cp.mean(axis=(2, 3), dtype=float)),
        },
        {"yaw": angles, "time": dt * np.arange(snapshots), "y": y, "z": z},
        {"source": "A stochastic model of a bistable base pressure; not a simulation of flow."},
    )


def _pressure(
    random: Generator, yaw: float, state: Floats, dt: float, y: Floats, z: Floats
) -> Float[np.ndarray, "time y z"]:
    def noise(memory: float, strouhal: float = 0.0) -> Floats:
        return _red_noise(random, len(state), dt * (2j * np.pi * strouhal - 1 / memory))

    across = _core_place(yaw, state) + SWING * noise(TONE_MEMORY, SHEDDING_STROUHAL)
    across += WANDER * noise(WANDER_MEMORY)
    up = WANDER * noise(WANDER_MEMORY)
    level = _level(yaw) + PUMPING * noise(TONE_MEMORY, PUMPING_STROUHAL)

    along_y = np.pi * np.arange(EDDIES[0]) / BASE_WIDTH
    along_z = np.pi * np.arange(EDDIES[1])
    smallness = np.hypot(1, np.hypot(along_y[:, None], along_z) / EDDY_WAVENUMBER)
    # The number of cosines grows with the wavenumber, so each has one power less than -7/3.
    variances = smallness ** (-10 / 3)
    variances[0, 0] = 0  # the uniform part is the pumping's
    lifetimes = EDDY_LIFETIME * smallness ** (-2 / 3)
    eddies = np.stack([noise(lifetime) for lifetime in lifetimes.ravel()], axis=1)
    eddies = eddies.reshape(-1, *EDDIES) * TURBULENCE * np.sqrt(variances / variances.sum())
    turbulence = _cosines(along_y, y + BASE_WIDTH / 2) @ eddies @ _cosines(along_z, z + 0.5).T
    return level[:, None, None] + turbulence + _core(y - across[:, None], z - up[:, None])


def _true_mean(yaw: float, y: Floats, z: Floats) -> Float[np.ndarray, "y z"]:
    """A Gaussian whose centre is normally distributed averages to a wider, shallower Gaussian."""
    wider = np.sqrt(CORE_SIZE**2 + [WANDER**2 + SWING**2, WANDER**2])
    across = _core_place(yaw, np.array([1.0, -1.0]))
    positive, negative = _core(y - across[:, None], z[None], wider)
    share = _positive_share(yaw)
    return np.asarray(_level(yaw) + share * positive + (1 - share) * negative)


def _core(
    y: Float[np.ndarray, "n y"], z: Float[np.ndarray, "#n z"], size: Floats = CORE_SIZE
) -> Float[np.ndarray, "n y z"]:
    """At these distances from its centre. Its integral is the same whatever its size."""
    depth = CORE_DEPTH * np.prod(CORE_SIZE / size)
    across = np.exp(-((y / size[0]) ** 2) / 2)
    up = np.exp(-((z / size[1]) ** 2) / 2)
    return np.asarray(-depth * across[:, :, None] * up[:, None, :])


def _level(yaw: float) -> float:
    return LEVEL + LEVEL_PER_DEGREE * abs(yaw)


def _core_place(yaw: float, state: Floats) -> Floats:
    return CORE_OFFSET * state + CORE_SHIFT_PER_DEGREE * yaw


def _positive_share(yaw: float) -> float:
    return float(expit(yaw / DEGREES_PER_ODDS))


def _sides(random: Generator, count: int, step: float, positive_share: float) -> Floats:
    """A two-state Markov process, sampled exactly. `step` is in mean residences at zero yaw."""
    drawn = np.where(random.random(count) < positive_share, 1, -1)
    # At zero yaw half of the fresh draws change the side, so they come twice in a residence.
    is_fresh = random.random(count) < -np.expm1(-2 * step)
    return np.asarray(drawn[np.maximum.accumulate(np.arange(count) * is_fresh)])


def _red_noise(random: Generator, count: int, exponent: complex) -> Floats:
    """An Ornstein-Uhlenbeck process of variance 1, whose correlation is Re exp(exponent × lag)."""
    factor = np.exp(exponent)
    kicks: Complex[np.ndarray, " time"] = random.standard_normal((count, 2)) @ np.array([1, 1j])
    kicks[1:] *= np.sqrt(1 - abs(factor) ** 2)
    return np.asarray(lfilter([1], [1, -factor], kicks).real)


def _cosines(wavenumbers: Floats, from_edge: Floats) -> Float[np.ndarray, "cells cosines"]:
    """Each with a mean square of 1 over the base."""
    return np.cos(np.outer(from_edge, wavenumbers)) * np.where(wavenumbers > 0, np.sqrt(2), 1)
