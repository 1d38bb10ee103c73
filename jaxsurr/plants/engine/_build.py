"""A 2.0 L four-cylinder diesel: its geometry, fuel and losses. SI units, angles in degrees."""

import math

import jax.numpy as jnp
import numpy as np

from jaxsurr._types import Array, Floats

BORE, STROKE, ROD, COMPRESSION_RATIO, CYLINDERS = 0.083, 0.09235, 0.140, 15.5, 4
PISTON_AREA = math.pi * BORE**2 / 4
SWEPT = PISTON_AREA * STROKE  # of one cylinder
INTAKE_CLOSES, EXHAUST_OPENS = -140.0, 130.0  # after top dead centre

GAS_CONSTANT = 287.0
HEATING_VALUE = 42.6e6
STOICHIOMETRIC_AIR = 14.5
BAR, KG_H = 1e5, 1 / 3600

INDICATED_EFFICIENCY = 0.44
USUAL_PUMPING = 0.2 * BAR
TORQUE_PER_WORK = CYLINDERS / (4 * math.pi)  # N m for each joule that a cylinder gives a cycle


def volume(angle: Floats) -> Floats:
    """Of one cylinder, by the slider-crank relation."""
    theta, crank = np.radians(angle), STROKE / 2
    travel = ROD + crank * (1 - np.cos(theta)) - np.sqrt(ROD**2 - (crank * np.sin(theta)) ** 2)
    return np.asarray(SWEPT / (COMPRESSION_RATIO - 1) + PISTON_AREA * travel)


TRAPPED_VOLUME = float(volume(np.array(INTAKE_CLOSES)))


def piston_speed(rpm: Array) -> Array:
    return STROKE * rpm / 30


def friction(rpm: Array) -> Array:
    """The mean effective pressure lost to rubbing and to the engine's own pumps."""
    return (0.6 + 0.06 * piston_speed(rpm) + 0.004 * piston_speed(rpm) ** 2) * BAR


def fuel_for(torque: Array, rpm: Array, pumping: Array = USUAL_PUMPING) -> Array:
    """The mass injected into one cylinder in one cycle for a brake torque: a Willans line."""
    work = torque / TORQUE_PER_WORK + (friction(rpm) + pumping) * SWEPT
    return jnp.maximum(work, 0.0) / (INDICATED_EFFICIENCY * HEATING_VALUE)


def torque_from(fuel: Array, rpm: Array, pumping: Array) -> Array:
    work = INDICATED_EFFICIENCY * HEATING_VALUE * fuel - (friction(rpm) + pumping) * SWEPT
    return work * TORQUE_PER_WORK


def wall_temperature(fuel: Array, rpm: Array) -> Array:
    """The mean of head, liner and piston in a warm engine. It follows the rate of heat release."""
    return 390.0 + 700.0 * fuel * rpm
