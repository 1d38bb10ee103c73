"""A zero-dimensional stochastic reactor: one cylinder's closed cycle as particles at one pressure.

Each spray particle takes its fuel at a random moment of the injection, and relaxes to the mean at
its own random turbulent frequency. One more particle is the air that the spray does not reach.

The model is of the kind in Kraft, Maigaard, Mauss, Christensen and Johansson (2000), "Investigation
of combustion emissions in a homogeneous charge compression injection engine", with simpler
chemistry.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import PRNGKeyArray

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._types import Floats
from jaxsurr.plants.engine import _build as build
from jaxsurr.plants.engine._build import BAR, GAS_CONSTANT, STOICHIOMETRIC_AIR, Scalar
from jaxsurr.plants.engine._calibration import injection
from jaxsurr.plants.engine._nitric_oxide import PerParticle, advance_no

RICHNESS = 1.6  # the spray's equivalence ratio where it starts to mix
INTERMITTENCY = 0.5  # the spread of the logarithm of the mixing frequency
GOLDEN = (5**0.5 - 1) / 2  # its multiples fill [0, 1) evenly
TAIL = 0.02  # of the frequencies' distribution at each end, which is cut off
EVAPORATION = 0.1  # how long a particle takes to get its fuel, as a share of the injection
MOST_IN_SPRAY = 0.95  # of the charge, so that the particle of unreached air has mass
LEAST_FUEL = 1e-12  # kg, so that the spray's particles have mass when the engine is motored
POLYTROPIC_EXPONENT = 1.36  # of compression without combustion
# cₚ = a + b T for air, and what products add to each, dissociation included.
AIR, PRODUCTS = (960.0, 0.165), (45.0, 0.075)


class Particles(NamedTuple):
    """Each is an array over the particles: kilograms, joules, and NO as kg × mole fraction."""

    mass: PerParticle
    fuel: PerParticle  # unburnt
    burnt: PerParticle
    enthalpy: PerParticle  # sensible
    no: PerParticle


class _Cylinder(NamedTuple):
    particles: Particles
    pressure: Scalar
    work: Scalar
    wall_heat: Scalar
    peak: Scalar


@dataclass(frozen=True)
class Reactor:
    """One cylinder's combustion and its NOx. It is not calibrated to a real engine.

    Attributes:
        particles: in the spray. More give less noise.
        step: in degrees of crank angle during combustion.
    """

    particles: int = 144
    step: float = 0.2

    @with_numpy_rules
    def __call__(self, row: Mapping[str, Scalar], key: PRNGKeyArray) -> dict[str, Scalar]:
        """Simulate from the closing of the intake valve to the opening of the exhaust valve.

        Args:
            row: `speed_rpm`, `brake_torque_Nm`, `p_ivc_bar`, `t_ivc_K` and `egr`.
            key: decides when each particle gets its fuel and how fast it mixes.

        Returns:
            `nox_ppm`, `peak_bar`, `imep_bar`, the fuel's `burnt_share`, and two checks on the
            integration: the relative `mass_error`, and `energy_error_J`.
        """
        rpm = row["speed_rpm"]
        p_ivc = row["p_ivc_bar"] * BAR
        fuel = build.fuel_for(row["brake_torque_Nm"], rpm) + LEAST_FUEL
        products = fuel * (1 + STOICHIOMETRIC_AIR)
        charge = p_ivc * build.TRAPPED_VOLUME / (GAS_CONSTANT * row["t_ivc_K"])
        # The recirculated gas is this cycle's own exhaust.
        burnt = row["egr"] * jnp.minimum(products / (charge * (1 - row["egr"]) + fuel), 1.0)
        in_spray = fuel * STOICHIOMETRIC_AIR / (RICHNESS * charge * (1 - burnt))
        in_spray = jnp.minimum(in_spray, MOST_IN_SPRAY)
        shares = jnp.append(jnp.full(self.particles, 1 / self.particles), 0.0)
        mass = charge * jnp.append(in_spray * shares[:-1], 1 - in_spray)
        enthalpy = _enthalpy(row["t_ivc_K"], burnt)
        first = Particles(mass, 0 * mass, burnt * mass, enthalpy * mass, 0 * mass)

        moments, frequencies = _draws(key, self.particles)
        start, length = injection(rpm, fuel)
        wall = build.wall_temperature(fuel, rpm)

        def advance(now: _Cylinder, ends: tuple[Floats, Floats]) -> tuple[_Cylinder, None]:
            (angle, next_angle), (volume, next_volume) = ends
            dt = (next_angle - angle) / (6 * rpm)  # 1 rpm is 6 degrees a second
            before, after = (_injected((a - start) / length, moments) for a in (angle, next_angle))
            gas = _fuelled(now.particles, fuel * shares * (after - before))
            mixing = _mixing_frequency(rpm, ((angle + next_angle) / 2 - start) / length) * dt
            gas = _mixed(gas, (mixing * frequencies * after).at[-1].set(mixing))
            gas = _burnt(gas, now.pressure, dt)
            motored = p_ivc * (build.TRAPPED_VOLUME / volume) ** POLYTROPIC_EXPONENT
            rise = jnp.maximum(now.pressure - motored, 0.0) * build.SWEPT / (charge * GAS_CONSTANT)
            lost = _wall_heat_flow(gas, wall, now.pressure, volume, rpm, rise) * dt
            gas = gas._replace(enthalpy=gas.enthalpy - lost)
            gas, pressure = _compressed(gas, now.pressure, next_volume)
            spare_air = 1 - (gas.burnt + (1 + STOICHIOMETRIC_AIR) * gas.fuel) / gas.mass
            no = advance_no(
                gas.no / gas.mass, _temperature(gas), pressure, spare_air, gas.burnt / gas.mass, dt
            )
            return _Cylinder(
                gas._replace(no=no * gas.mass),
                pressure,
                now.work + (now.pressure + pressure) / 2 * (next_volume - volume),
                now.wall_heat + lost.sum(),
                jnp.maximum(now.peak, pressure),
            ), None

        angles = _angles(self.step)
        angles = np.c_[angles[:-1], angles[1:]]  # at the start and the end of each step
        volumes = build.volume(angles)
        zero = jnp.zeros_like(charge)
        cylinder = _Cylinder(first, p_ivc + zero, zero, zero, zero)
        last, _ = jax.lax.scan(advance, cylinder, (angles, volumes))
        end = Particles(*(each.sum() for each in last.particles))
        energy_before = enthalpy * charge - p_ivc * build.TRAPPED_VOLUME
        energy = end.enthalpy - last.pressure * volumes[-1, 1] - energy_before
        released = (fuel - end.fuel) * build.HEATING_VALUE
        return {
            "nox_ppm": 1e6 * end.no / end.mass,
            "peak_bar": last.peak / BAR,
            "imep_bar": last.work / build.SWEPT / BAR,
            "burnt_share": (end.burnt - burnt * charge) / products,
            "mass_error": end.mass / (charge + fuel) - 1,
            "energy_error_J": energy + last.work + last.wall_heat - released,
        }


def _angles(step: float) -> Floats:
    """The crank angles between steps, which are `step` degrees long during combustion.

    They are 15 times as long in compression, 3 times while NO freezes, and 10 times after that.
    """
    edges = [build.INTAKE_CLOSES, -14.0, 40.0, 64.0, build.EXHAUST_OPENS]
    counts = np.ceil(np.diff(edges) / (step * np.array([15, 1, 3, 10]))).astype(int)
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], edges)


def _draws(key: PRNGKeyArray, count: int) -> tuple[PerParticle, PerParticle]:
    """Injection moments and relative frequencies, on a randomly shifted lattice for low noise."""
    index = jnp.arange(count + 1)
    shift = jax.random.uniform(key, (2,))
    moments = (index + shift[0]) / count
    folded = 1 - jnp.abs(2 * ((index * GOLDEN + shift[1]) % 1) - 1)
    return moments, jnp.exp(INTERMITTENCY * ndtri(TAIL + (1 - 2 * TAIL) * folded))


def _injected(progress: Scalar, moments: PerParticle) -> PerParticle:
    """The share of its fuel that each particle has, at a `progress` of injection from 0 to 1."""
    return jnp.clip((progress - (1 - EVAPORATION) * moments) / EVAPORATION, 0.0, 1.0)


def _mixing_frequency(rpm: Scalar, progress: Scalar) -> Scalar:
    """The mixing frequency: the piston's turbulence, and the spray's, which dies away after it."""
    return 25.0 * build.piston_speed(rpm) + 250.0 / (1 + jnp.maximum(progress - 1, 0.0) / 2)


def _fuelled(gas: Particles, fuel: PerParticle) -> Particles:
    """A cold liquid's enthalpy is about zero on this scale, so evaporating it cools the gas."""
    return gas._replace(mass=gas.mass + fuel, fuel=gas.fuel + fuel)


def _mixed(gas: Particles, extent: PerParticle) -> Particles:
    """Interaction by exchange with the mean (IEM), weighted to conserve every quantity."""
    exchanged = -jnp.expm1(-extent)
    given = exchanged * jnp.stack(gas)
    totals = given.sum(axis=1, keepdims=True)
    return Particles(*(jnp.stack(gas) - given + totals * given[0] / totals[0]))


def _burnt(gas: Particles, pressure: Scalar, dt: Scalar) -> Particles:
    """One global reaction. Its Arrhenius time is the ignition delay; hot gas burns as it mixes."""
    time = 1.2e-4 + 5e-7 * (40 * BAR / pressure) * jnp.exp(6500 / _temperature(gas))
    air = jnp.maximum(gas.mass - gas.fuel - gas.burnt, 0.0)
    burning = dt / (time + dt) * jnp.minimum(gas.fuel, air / STOICHIOMETRIC_AIR)
    return gas._replace(
        fuel=gas.fuel - burning,
        burnt=gas.burnt + (1 + STOICHIOMETRIC_AIR) * burning,
        enthalpy=gas.enthalpy + build.HEATING_VALUE * burning,
    )


def _wall_heat_flow(
    gas: Particles, wall: Scalar, pressure: Scalar, volume: Scalar, rpm: Scalar, rise: Scalar
) -> PerParticle:
    """Each particle's heat loss in watts, by the correlation of Woschni (1967), SAE 670931.

    `wall` is the wall's temperature, and `rise` the kelvins that combustion has added to the gas.
    """
    temperature = _temperature(gas)
    share = gas.mass / gas.mass.sum()
    velocity = 2.28 * build.piston_speed(rpm) + 3.24e-3 * rise
    mean = jnp.sum(share * temperature)
    coefficient = 3.26 * build.BORE**-0.2 * (pressure / 1e3 * velocity) ** 0.8 * mean**-0.55
    area = 2 * build.PISTON_AREA + 4 * volume / build.BORE
    return coefficient * area * share * (temperature - wall)


def _compressed(gas: Particles, pressure: Scalar, volume: Scalar) -> tuple[Particles, Scalar]:
    """Compress or expand isentropically, to the pressure at which the gas fills `volume`."""
    temperature = _temperature(gas)
    (a, b) = _heat_capacity(gas.burnt / gas.mass)
    flow_work = gas.mass * GAS_CONSTANT * temperature
    exponent = GAS_CONSTANT / (a + b * temperature)
    total = flow_work.sum()
    heated = jnp.sum(flow_work * exponent)
    log_ratio = jnp.log(total / (pressure * volume)) / (1 - heated / total)
    gained = flow_work * jnp.expm1(exponent * log_ratio) / exponent
    return gas._replace(enthalpy=gas.enthalpy + gained), pressure * jnp.exp(log_ratio)


def _heat_capacity(burnt: PerParticle) -> tuple[PerParticle, PerParticle]:
    """a and b of cₚ = a + b T, for a mass fraction `burnt` of products."""
    return AIR[0] + burnt * PRODUCTS[0], AIR[1] + burnt * PRODUCTS[1]


def _enthalpy(temperature: Scalar, burnt: Scalar) -> Scalar:
    a, b = _heat_capacity(burnt)
    return (a + b * temperature / 2) * temperature


def _temperature(gas: Particles) -> PerParticle:
    """`_enthalpy` inverted: the positive root of its quadratic."""
    a, b = _heat_capacity(gas.burnt / gas.mass)
    enthalpy = gas.enthalpy / gas.mass
    return 2 * enthalpy / (a + jnp.sqrt(a**2 + 2 * b * enthalpy))
