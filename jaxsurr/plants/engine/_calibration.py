"""What the engine's control unit asks for at each speed and torque.

The formulas are smooth stand-ins for a production calibration's maps. Their coefficients give a
passenger-car diesel's usual levels and trends, and have no other source.
"""

import jax.numpy as jnp
import numpy as np

from jaxsurr._types import Floats
from jaxsurr.plants.engine._build import BAR, GAS_CONSTANT, KG_H, SWEPT, Scalar, intakes_per_second

# The speeds and torques of light to moderate driving.
TORQUES_AT = {
    800: (0, 30, 70),
    1100: (0, 45, 100),
    1400: (0, 40, 90, 150),
    1750: (0, 45, 100, 170, 230),
    2150: (0, 60, 130, 210),
    2600: (10, 80, 150, 220),
}


def set_points(rpm: Scalar, torque: Scalar) -> dict[str, Scalar]:
    """The calibration's boost pressure and air mass flow, which leaves room for its EGR."""
    load = jnp.maximum(torque, 0.0)
    boost = 1.0 + 5e-5 * (rpm - 800) + 1.7 * load / 430 * jnp.tanh((rpm / 1500) ** 2)
    egr = 0.42 * jnp.exp(-load / 190 - (load / 330) ** 6)
    charge = intake_volume_flow(rpm) * boost * BAR / (GAS_CONSTANT * 312.0)
    return {"boost_bar": boost, "maf_kg_h": (1 - egr) * charge / KG_H}


def intake_volume_flow(rpm: Scalar) -> Scalar:
    """The volume that the cylinders draw from the manifold in a second."""
    efficiency = 0.92 - 0.08 * ((rpm - 2200) / 2000) ** 2
    return efficiency * SWEPT * intakes_per_second(rpm)


def injection(rpm: Scalar, fuel: Scalar) -> tuple[Scalar, Scalar]:
    """The crank angle at which injection starts, and its duration in degrees."""
    start = -1.5 - 2.0e-3 * (rpm - 800) - 5e4 * fuel
    # The rail pressure rises with speed and load, so the time grows slower than the mass.
    seconds = 2e-4 + 1.1e-3 * (fuel / 5e-5) ** 0.7 * (1500 / rpm) ** 0.3
    return start, 6 * rpm * seconds


def operating_points() -> dict[str, Floats]:
    """Operating points that cover light to moderate driving.

    Returns:
        23 values each of `speed_rpm` and `torque_Nm`, with the set points `boost_bar` and
        `maf_kg_h`: a table for `design(around=...)`.
    """
    rpm, torque = np.array([(n, t) for n, each in TORQUES_AT.items() for t in each], float).T
    targets = {name: np.asarray(v, float).round(3) for name, v in set_points(rpm, torque).items()}
    return {"speed_rpm": rpm, "torque_Nm": torque, **targets}
