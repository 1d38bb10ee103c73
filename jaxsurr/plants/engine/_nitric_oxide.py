"""Thermal NO by the extended Zeldovich mechanism, with N steady and O and OH in equilibrium.

See Heywood (1988), Internal Combustion Engine Fundamentals, section 11.2. Rate constants are in
cm³/(mol s), and concentrations in mol/cm³.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsurr.plants.engine._build import Scalar

type PerParticle = Float[Array, " particles"]

NITROGEN, OXYGEN = 0.76, 0.2095  # mole fractions in burning gas, and in air
WATER = CARBON_DIOXIDE = 0.128  # in the products of a stoichiometric mixture
ATMOSPHERE = 101_325.0  # Pa
GAS_CONSTANT = 82.06  # cm³ atm/(mol K)
# Floors that keep logarithms, roots and quotients finite in gas without products or oxygen.
LEAST_BURNT, LEAST_OXYGEN, TINY = 1e-6, 1e-20, 1e-30


def advance_no(
    no: PerParticle,
    temperature: PerParticle,
    pressure: Scalar,
    spare_air: PerParticle,
    burnt: PerParticle,
    dt: Scalar,
) -> PerParticle:
    """The mole fraction of NO after `dt`, from `no` before it.

    Args:
        spare_air: the mass fraction of air left once all the fuel has burnt; negative if rich.
        burnt: the mass fraction of products.
    """
    atm = pressure / ATMOSPHERE
    concentration = atm / temperature / GAS_CONSTANT
    # CO₂ ⇌ CO + ½ O₂ leaves some oxygen even where the mixture has none to spare.
    log_co2 = jnp.log(CARBON_DIOXIDE / 2 * (burnt + LEAST_BURNT) * atm**-0.5)
    dissociated = jnp.exp(2 / 3 * (10.05 - 33_500 / temperature + log_co2))
    excess = OXYGEN * spare_air
    from_co2 = dissociated**3 / ((dissociated + jnp.abs(excess) * 0.6) ** 2 + TINY)
    o2 = jnp.maximum(excess, 0.0) + from_co2 + LEAST_OXYGEN
    sqrt_o2 = jnp.sqrt(o2)

    # Mole fractions at equilibrium, each with its constant in the form A exp(−B/T).
    o = 3.6e3 * jnp.exp(-31_090 / temperature) * sqrt_o2 * atm**-0.5
    oh = 6.1 * jnp.exp(-8_900 / temperature) * jnp.sqrt(WATER * burnt * sqrt_o2 + TINY) * atm**-0.25
    no_eq = 4.5 * jnp.exp(-10_825 / temperature) * sqrt_o2 * NITROGEN**0.5

    first = 7.6e13 * jnp.exp(-38_000 / temperature) * o * NITROGEN * concentration  # O + N₂
    onwards = 6.4e9 * temperature * jnp.exp(-3_150 / temperature) * o2 + 4.1e13 * oh  # N + O₂, OH
    rate = 2 * first * dt / (1 + 1.6e13 * no / onwards)  # N + NO undoes the first
    # Implicit in the reverse reactions, so that a long step cannot overshoot the equilibrium.
    return no + rate * (1 - (no / no_eq) ** 2) / (1 + rate * (no + no_eq) / no_eq**2)
