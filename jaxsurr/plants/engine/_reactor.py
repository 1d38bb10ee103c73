"""A zero-dimensional stochastic reactor: one cylinder's closed cycle as particles at one pressure.

Each spray particle takes its fuel at a random moment of the injection, and relaxes to the mean at
its own random turbulent frequency. One more particle is the air that the spray does not reach.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._types import Array, Floats
from jaxsurr.plants.engine import _build as build
from jaxsurr.plants.engine._build import BAR, GAS_CONSTANT, STOICHIOMETRIC_AIR
from jaxsurr.plants.engine._calibration import injection
from jaxsurr.plants.engine._nitric_oxide import formed

RICHNESS = 1.6  # the spray's equivalence ratio where it starts to mix
INTERMITTENCY = 0.5  # the spread of the logarithm of the mixing frequency
GOLDEN = (5**0.5 - 1) / 2
# cₚ = a + b T for air, and what products add to each, dissociation included.
AIR, PRODUCTS = (960.0, 0.165), (45.0, 0.075)


class Particles(NamedTuple):
    """Each is an array over the particles: kilograms, joules, and NO as kg × mole fraction."""

    mass: Array
    fuel: Array  # unburnt
    burnt: Array
    enthalpy: Array  # sensible
    no: Array


class _Cylinder(NamedTuple):
    particles: Particles
    pressure: Array
    work: Array
    wall_heat: Array
    peak: Array


@dataclass(frozen=True)
class Reactor:
    """Call it on `speed_rpm`, `brake_torque_Nm`, `p_ivc_bar`, `t_ivc_K` and `egr`, with a key.

    It is not calibrated to a real engine. `step` is in degrees of crank angle during combustion.
    """

    particles: int = 144
    step: float = 0.2

    @with_numpy_rules
    def __call__(self, row: Mapping[str, Array], key: Array) -> dict[str, Array]:
        rpm, egr = row["speed_rpm"], row["egr"]
        pressure, temperature = row["p_ivc_bar"] * BAR, row["t_ivc_K"]
        fuel = build.fuel_for(row["brake_torque_Nm"], rpm) + 1e-12
        charge = pressure * build.TRAPPED_VOLUME / (GAS_CONSTANT * temperature)
        # The recirculated gas is this cycle's own exhaust.
        burnt = egr * jnp.minimum(
            fuel * (1 + STOICHIOMETRIC_AIR) / (charge * (1 - egr) + fuel), 1.0
        )
        reached = jnp.minimum(fuel * STOICHIOMETRIC_AIR / (RICHNESS * charge * (1 - burnt)), 0.95)
        shares = jnp.append(jnp.full(self.particles, 1 / self.particles), 0.0)
        mass = charge * jnp.append(reached * shares[:-1], 1 - reached)
        enthalpy = _enthalpy(temperature, burnt)
        first = Particles(mass, 0 * mass, burnt * mass, enthalpy * mass, 0 * mass)

        moments, frequencies = _draws(key, self.particles)
        start, length = injection(rpm, fuel)
        wall = build.wall_temperature(fuel, rpm)

        def advance(now: _Cylinder, ends: tuple[Array, Array]) -> tuple[_Cylinder, None]:
            (angle, next_angle), (volume, next_volume) = ends
            dt, middle = (next_angle - angle) / (6 * rpm), (angle + next_angle) / 2
            before, after = (_injected((a - start) / length, moments) for a in (angle, next_angle))
            p = _fuelled(now.particles, fuel * shares * (after - before))
            stirred = _stirring(rpm, (middle - start) / length) * dt
            p = _mixed(p, (stirred * frequencies * after).at[-1].set(stirred))
            p = _burnt(p, now.pressure, dt)
            motored = pressure * (build.TRAPPED_VOLUME / volume) ** 1.36
            rise = jnp.maximum(now.pressure - motored, 0.0) * build.SWEPT / (charge * GAS_CONSTANT)
            hot = _temperature(p)
            lost = _woschni(p, hot, now.pressure, volume, rpm, rise) * dt * (hot - wall)
            p, reached_pressure = _compressed(
                p._replace(enthalpy=p.enthalpy - lost), now.pressure, next_volume
            )
            spare = 1 - (p.burnt + (1 + STOICHIOMETRIC_AIR) * p.fuel) / p.mass
            no = formed(
                p.no / p.mass, _temperature(p), reached_pressure, spare, p.burnt / p.mass, dt
            )
            return _Cylinder(
                p._replace(no=no * p.mass),
                reached_pressure,
                now.work + (now.pressure + reached_pressure) / 2 * (next_volume - volume),
                now.wall_heat + lost.sum(),
                jnp.maximum(now.peak, reached_pressure),
            ), None

        angles = _angles(self.step)
        steps = tuple(np.c_[each[:-1], each[1:]] for each in (angles, build.volume(angles)))
        zero = jnp.zeros_like(charge)
        last, _ = jax.lax.scan(advance, _Cylinder(first, pressure + zero, zero, zero, zero), steps)
        end = Particles(*(each.sum() for each in last.particles))
        energy = (end.enthalpy - last.pressure * steps[1][-1, 1]) - (
            enthalpy * charge - pressure * build.TRAPPED_VOLUME
        )
        released = (fuel - end.fuel) * build.HEATING_VALUE
        return {
            "nox_ppm": 1e6 * end.no / end.mass,
            "peak_bar": last.peak / BAR,
            "imep_bar": last.work / build.SWEPT / BAR,
            "burnt_share": (end.burnt - burnt * charge) / (fuel * (1 + STOICHIOMETRIC_AIR)),
            "mass_error": end.mass / (charge + fuel) - 1,
            "energy_error_J": energy + last.work + last.wall_heat - released,
        }


def _angles(step: float) -> Floats:
    """Steps are longer while the charge is only compressed, and once NO has frozen."""
    edges = [build.INTAKE_CLOSES, -14.0, 40.0, 64.0, build.EXHAUST_OPENS]
    counts = np.ceil(np.diff(edges) / (step * np.array([15, 1, 3, 10]))).astype(int)
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], edges)


def _draws(key: Array, count: int) -> tuple[Array, Array]:
    """Injection moments and relative frequencies, on a randomly shifted lattice for low noise."""
    index, shift = jnp.arange(count + 1), jax.random.uniform(key, (2,))
    moments = (index + shift[0]) / count
    folded = 1 - jnp.abs(2 * ((index * GOLDEN + shift[1]) % 1) - 1)
    return moments, jnp.exp(INTERMITTENCY * ndtri(0.02 + 0.96 * folded))


def _injected(progress: Array, moments: Array) -> Array:
    """The share of its fuel that a particle has: evaporating takes a tenth of the injection."""
    return jnp.clip((progress - 0.9 * moments) / 0.1, 0.0, 1.0)


def _stirring(rpm: Array, progress: Array) -> Array:
    """The mixing frequency: the piston's turbulence, and the spray's, which dies away after it."""
    return 25.0 * build.piston_speed(rpm) + 250.0 / (1 + jnp.maximum(progress - 1, 0.0) / 2)


def _fuelled(p: Particles, fuel: Array) -> Particles:
    """A cold liquid's enthalpy is about zero on this scale, so evaporating it cools the gas."""
    return p._replace(mass=p.mass + fuel, fuel=p.fuel + fuel)


def _mixed(p: Particles, extent: Array) -> Particles:
    """Interaction by exchange with the mean, weighted so that nothing is gained or lost."""
    exchanged = -jnp.expm1(-extent)
    given = exchanged * jnp.stack(p)
    totals = given.sum(axis=1, keepdims=True)
    return Particles(*(jnp.stack(p) - given + totals * given[0] / totals[0]))


def _burnt(p: Particles, pressure: Array, dt: Array) -> Particles:
    """One global reaction. Its Arrhenius time is the ignition delay; hot gas burns as it mixes."""
    time = 1.2e-4 + 5e-7 * (40 * BAR / pressure) * jnp.exp(6500 / _temperature(p))
    air = jnp.maximum(p.mass - p.fuel - p.burnt, 0.0)
    burning = dt / (time + dt) * jnp.minimum(p.fuel, air / STOICHIOMETRIC_AIR)
    return p._replace(
        fuel=p.fuel - burning,
        burnt=p.burnt + (1 + STOICHIOMETRIC_AIR) * burning,
        enthalpy=p.enthalpy + build.HEATING_VALUE * burning,
    )


def _woschni(
    p: Particles, hot: Array, pressure: Array, volume: Array, rpm: Array, rise: Array
) -> Array:
    """Each particle's conductance to the wall, W/K. `rise` is the K that burning has added."""
    velocity = 2.28 * build.piston_speed(rpm) + 3.24e-3 * rise
    mean = jnp.sum(p.mass * hot) / p.mass.sum()
    coefficient = 3.26 * build.BORE**-0.2 * (pressure / 1e3 * velocity) ** 0.8 * mean**-0.55
    return coefficient * (2 * build.PISTON_AREA + 4 * volume / build.BORE) * p.mass / p.mass.sum()


def _compressed(p: Particles, pressure: Array, volume: Array) -> tuple[Particles, Array]:
    """Isentropically, to the one pressure at which the particles fill the volume."""
    hot, (a, b) = _temperature(p), _heat_capacity(p.burnt / p.mass)
    flow_work, exponent = p.mass * GAS_CONSTANT * hot, GAS_CONSTANT / (a + b * hot)
    filled, heated = flow_work.sum(), jnp.sum(flow_work * exponent)
    rise = jnp.log(filled / (pressure * volume)) / (1 - heated / filled)
    gained = flow_work * jnp.expm1(exponent * rise) / exponent
    return p._replace(enthalpy=p.enthalpy + gained), pressure * jnp.exp(rise)


def _heat_capacity(burnt: Array) -> tuple[Array, Array]:
    return AIR[0] + burnt * PRODUCTS[0], AIR[1] + burnt * PRODUCTS[1]


def _enthalpy(temperature: Array, burnt: Array) -> Array:
    a, b = _heat_capacity(burnt)
    return (a + b * temperature / 2) * temperature


def _temperature(p: Particles) -> Array:
    (a, b), enthalpy = _heat_capacity(p.burnt / p.mass), p.enthalpy / p.mass
    return 2 * enthalpy / (a + jnp.sqrt(a**2 + 2 * b * enthalpy))
