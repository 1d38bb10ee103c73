"""Thermal NO by the extended Zeldovich mechanism, with N steady and O and OH in equilibrium.

Rate constants are in cm³/(mol s), and concentrations in mol/cm³.
"""

import jax.numpy as jnp

from jaxsurr._types import Array

NITROGEN, OXYGEN = 0.76, 0.2095  # mole fractions in burning gas, and in air
WATER = CARBON_DIOXIDE = 0.128  # in the products of a stoichiometric mixture
ATMOSPHERE, GAS_CONSTANT = 101_325.0, 82.06


def formed(
    no: Array, temperature: Array, pressure: Array, spare: Array, burnt: Array, dt: Array
) -> Array:
    """The mole fraction of NO after `dt`.

    Args:
        spare: the mass fraction of air that is left once all the fuel has burnt; negative if rich.
        burnt: the mass fraction of products.
    """
    cold, atmospheres = 1 / temperature, pressure / ATMOSPHERE
    total = atmospheres * cold / GAS_CONSTANT
    # CO₂ ⇌ CO + ½ O₂ leaves some oxygen even where the mixture has none to spare.
    split = jnp.exp(
        (2 / 3)
        * (
            10.05
            - 33_500 * cold
            + jnp.log((CARBON_DIOXIDE / 2) * (burnt + 1e-6) * atmospheres**-0.5)
        )
    )
    excess = OXYGEN * spare
    lean = jnp.maximum(excess, 0.0)
    o2 = lean + split**3 / ((split + jnp.abs(excess) * 0.6) ** 2 + 1e-30) + 1e-20
    root = jnp.sqrt(o2)
    o = 3.6e3 * jnp.exp(-31_090 * cold) * root * atmospheres**-0.5
    oh = 6.1 * jnp.exp(-8_900 * cold) * jnp.sqrt(WATER * burnt * root + 1e-30) * atmospheres**-0.25
    settled = 4.5 * jnp.exp(-10_825 * cold) * root * NITROGEN**0.5

    first = 7.6e13 * jnp.exp(-38_000 * cold) * o * NITROGEN * total  # O + N₂ → NO + N
    onwards = 6.4e9 * temperature * jnp.exp(-3_150 * cold) * o2 + 4.1e13 * oh  # N + O₂, N + OH
    rate = 2 * first * dt / (1 + 1.6e13 * no / onwards)  # N + NO undoes the first
    # Implicit in the reverse reactions, so that a long step cannot overshoot the equilibrium.
    return no + rate * (1 - (no / settled) ** 2) / (1 + rate * (no + settled) / settled**2)
