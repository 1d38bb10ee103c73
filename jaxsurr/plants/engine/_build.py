"""A 2.0 L four-cylinder diesel: its geometry, fuel and losses. SI units, angles in degrees."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._types import Floats

type Scalar = Float[Array, ""]

BORE, STROKE, ROD = 0.083, 0.09235, 0.140
COMPRESSION_RATIO = 15.5
CYLINDERS = 4
PISTON_AREA = math.pi * BORE**2 / 4
SWEPT = PISTON_AREA * STROKE  # of one cylinder
INTAKE_CLOSES, EXHAUST_OPENS = -140.0, 130.0  # after top dead centre

GAS_CONSTANT = 287.0  # of air, J/(kg K)
HEATING_VALUE = 42.6e6  # the lower one of diesel fuel, J/kg
STOICHIOMETRIC_AIR = 14.5  # kg for each kg of fuel
BAR, KG_H = 1e5, 1 / 3600  # in SI units

INDICATED_EFFICIENCY = 0.44
USUAL_PUMPING = 0.2 * BAR  # exhaust less intake pressure, where no air path gives it
TORQUE_PER_WORK = CYLINDERS / (4 * math.pi)  # N m for each joule that a cylinder gives a cycle


def volume(angle: Floats) -> Floats:
    """One cylinder's volume at a crank angle, by the slider-crank relation."""
    theta = np.radians(angle)
    crank = STROKE / 2
    travel = ROD + crank * (1 - np.cos(theta)) - np.sqrt(ROD**2 - (crank * np.sin(theta)) ** 2)
    return np.asarray(SWEPT / (COMPRESSION_RATIO - 1) + PISTON_AREA * travel)


TRAPPED_VOLUME = float(volume(np.array(INTAKE_CLOSES)))


def piston_speed(rpm: Scalar) -> Scalar:
    """The mean piston speed: two strokes in each revolution."""
    return STROKE * rpm / 30


def intakes_per_second(rpm: Scalar) -> Scalar:
    """Intake strokes of the whole engine: one for each cylinder in two revolutions."""
    return CYLINDERS * rpm / 120


def friction(rpm: Scalar) -> Scalar:
    """The mean effective pressure lost to rubbing and to the engine's own pumps."""
    return (0.6 + 0.06 * piston_speed(rpm) + 0.004 * piston_speed(rpm) ** 2) * BAR


def fuel_for(torque: Scalar, rpm: Scalar, pumping: Scalar | float = USUAL_PUMPING) -> Scalar:
    """The mass injected into one cylinder in one cycle for a brake torque: a Willans line."""
    work = torque / TORQUE_PER_WORK + (friction(rpm) + pumping) * SWEPT
    return jnp.maximum(work, 0.0) / (INDICATED_EFFICIENCY * HEATING_VALUE)


def torque_from(fuel: Scalar, rpm: Scalar, pumping: Scalar) -> Scalar:
    """The brake torque from the fuel of one cylinder and cycle: `fuel_for` inverted."""
    work = INDICATED_EFFICIENCY * HEATING_VALUE * fuel - (friction(rpm) + pumping) * SWEPT
    return work * TORQUE_PER_WORK


def wall_temperature(fuel: Scalar, rpm: Scalar) -> Scalar:
    """The mean of head, liner and piston in a warm engine. It follows the rate of heat release."""
    return 390.0 + 700.0 * fuel * rpm
