"""A mean-value air path: compressor, cooler, throttle, manifolds, turbine and low-pressure EGR."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsurr._types import Array
from jaxsurr.plants.engine import _build as build
from jaxsurr.plants.engine._build import BAR, GAS_CONSTANT, KG_H
from jaxsurr.plants.engine._calibration import set_points, swallowed

AMBIENT_PRESSURE, AMBIENT_TEMPERATURE, EGR_TEMPERATURE = 1.013 * BAR, 298.0, 370.0
HEAT_CAPACITY = 1050.0  # one mean value for air and exhaust
EXPONENT = GAS_CONSTANT / HEAT_CAPACITY
INTAKE_VOLUME, EXHAUST_VOLUME = 8e-3, 2e-3
COMPRESSOR_EFFICIENCY, TURBINE_EFFICIENCY = 0.73, 0.68
HEAD_PER_ENERGY = 32.0  # Euler's relation: both go with the square of the shaft's speed
TURBINE_AREAS, THROTTLE_AREA = (0.9e-4, 6e-4), 1.3e-3
COOLANT_SHARE = 0.20  # of the fuel's heat
LEAST_AIR = 1.1 * build.STOICHIOMETRIC_AIR  # the smoke limit
SETTLING_SECONDS = 30.0


class State(NamedTuple):
    intake_mass: Array
    intake_temperature: Array
    egr: Array  # the mass fraction in the manifold
    exhaust_mass: Array
    exhaust_temperature: Array
    shaft_energy: Array = 0.0
    fuel: Array = 0.0  # for each cylinder and cycle
    egr_valve: Array = 0.0  # the recirculated share of the compressor's flow
    throttle: Array = THROTTLE_AREA
    vanes: Array = 0.5  # of the turbine: 0 is open, 1 closed
    boost_integral: Array = 0.5


@dataclass(frozen=True)
class AirPath:
    """The engine without its chemistry. It is not calibrated to a real engine.

    A demand has `speed_rpm` and `torque_Nm`. It may override the calibration's `boost_bar` and
    `maf_kg_h`, and may have `fuel_cut`. Called on one, the air path gives its steady outputs;
    `start` and `step` run it through time, as `replay` does.
    """

    longest_step: float = 0.01

    def __call__(self, demand: Mapping[str, Array]) -> dict[str, Array]:
        return self.step(self.start(demand), demand, self.longest_step)[1]

    def start(self, demand: Mapping[str, Array]) -> State:
        """Settled at the demand."""
        density = AMBIENT_PRESSURE / (GAS_CONSTANT * 310.0)
        cold = State(density * INTAKE_VOLUME, 310.0, 0.0, density * EXHAUST_VOLUME, 310.0)
        return jax.lax.fori_loop(
            0,
            round(SETTLING_SECONDS / self.longest_step),
            lambda _, state: self.step(state, demand, self.longest_step)[0],
            State(*(jnp.asarray(value, float) for value in cold)),
        )

    def step(
        self, state: State, demand: Mapping[str, Array], dt: Array
    ) -> tuple[State, dict[str, Array]]:
        """The state `dt` seconds later, and the outputs then."""
        rpm = jnp.maximum(demand["speed_rpm"], 500.0)  # a stopped engine is held just turning
        state, flows = _gas_step(state, rpm, dt)
        return _control_step(state, flows, rpm, demand, dt), _outputs(state, flows, rpm)


class _Flows(NamedTuple):
    air: Array
    charge: Array
    fuel: Array
    tailpipe: Array
    delivery: Array  # the compressor's outlet pressure
    intake: Array  # pressures
    exhaust: Array
    cooled: Array  # heat taken by the coolers of the charge and the EGR
    tailpipe_temperature: Array


def _gas_step(s: State, rpm: Array, dt: Array) -> tuple[State, _Flows]:
    """Each manifold is filled implicitly, which is stable however open its orifices are."""
    inlet = AMBIENT_TEMPERATURE + s.egr_valve * (EGR_TEMPERATURE - AMBIENT_TEMPERATURE)
    head = HEAD_PER_ENERGY * s.shaft_energy
    delivery = AMBIENT_PRESSURE * (1 + head / (HEAT_CAPACITY * inlet)) ** (1 / EXPONENT)
    compressed = inlet + head / (COMPRESSOR_EFFICIENCY * HEAT_CAPACITY)
    cooled = compressed - 0.75 * (compressed - 303.0)

    stiffness, drawn = (
        GAS_CONSTANT * s.intake_temperature / INTAKE_VOLUME,
        swallowed(rpm) / INTAKE_VOLUME,
    )
    drop = delivery - stiffness * s.intake_mass
    opening = (drop > 0) * _conductance(s.throttle, delivery, drop, cooled)
    intake_mass = (s.intake_mass + dt * opening * delivery) / (
        1 + dt * (opening * stiffness + drawn)
    )
    intake, charge = stiffness * intake_mass, drawn * intake_mass
    supplied = opening * (delivery - intake)
    renewed = dt * supplied / (intake_mass + dt * charge)

    fuel = s.fuel * build.CYLINDERS * rpm / 120
    burnt = charge + fuel
    back = AMBIENT_PRESSURE + 1.5e5 * burnt  # of the after-treatment
    stiffness = GAS_CONSTANT * s.exhaust_temperature / EXHAUST_VOLUME
    area = TURBINE_AREAS[1] * (TURBINE_AREAS[0] / TURBINE_AREAS[1]) ** s.vanes
    opening = _conductance(area, back, stiffness * s.exhaust_mass - back, s.exhaust_temperature)
    exhaust_mass = (s.exhaust_mass + dt * (burnt + opening * back)) / (1 + dt * opening * stiffness)
    exhaust = stiffness * exhaust_mass
    vented = opening * (exhaust - back)
    heat = fuel * build.HEATING_VALUE * (1 - COOLANT_SHARE - build.INDICATED_EFFICIENCY)
    pumped = (exhaust - intake) * build.CYLINDERS * build.SWEPT * rpm / 120
    gases = charge * s.intake_temperature + fuel * AMBIENT_TEMPERATURE
    fresh = (gases + (heat + pumped) / HEAT_CAPACITY) / burnt
    expanded = s.exhaust_temperature * (1 - TURBINE_EFFICIENCY * (1 - (back / exhaust) ** EXPONENT))

    power = vented * HEAT_CAPACITY * (s.exhaust_temperature - expanded)
    braking = supplied * HEAD_PER_ENERGY / COMPRESSOR_EFFICIENCY
    recirculated = s.egr_valve * supplied
    after = s._replace(
        intake_mass=intake_mass,
        intake_temperature=s.intake_temperature + renewed * (cooled - s.intake_temperature),
        egr=s.egr + renewed * (s.egr_valve - s.egr),
        exhaust_mass=exhaust_mass,
        exhaust_temperature=_lagged(s.exhaust_temperature, fresh, 0.5, dt),  # by the metal
        shaft_energy=jnp.maximum(s.shaft_energy + dt * power, 0.0) / (1 + dt * braking),
    )
    rejected = supplied * (compressed - cooled) + recirculated * (expanded - EGR_TEMPERATURE)
    return after, _Flows(
        supplied - recirculated,
        charge,
        fuel,
        vented - recirculated,
        delivery,
        intake,
        exhaust,
        HEAT_CAPACITY * rejected,
        expanded,
    )


def _conductance(area: Array, pressure: Array, drop: Array, temperature: Array) -> Array:
    """Flow over pressure drop in an orifice, by the ellipse law. The smallest drops are laminar."""
    return area * jnp.sqrt(
        (2 * pressure + jnp.abs(drop)) / (GAS_CONSTANT * temperature * (jnp.abs(drop) + 200.0))
    )


def _control_step(
    s: State, flows: _Flows, rpm: Array, demand: Mapping[str, Array], dt: Array
) -> State:
    targets = {**set_points(rpm, demand["torque_Nm"]), **demand}
    boost, air = targets["boost_bar"] * BAR, targets["maf_kg_h"] * KG_H

    # Torque: the fuel for the demand and the present losses, as far as there is air for it.
    fresh = flows.charge * (1 - s.egr) / (build.CYLINDERS * rpm / 120)
    fuel = build.fuel_for(demand["torque_Nm"], rpm, flows.exhaust - flows.intake)
    fuel = jnp.where(demand.get("fuel_cut", False), 0.0, jnp.minimum(fuel, fresh / LEAST_AIR))

    # Boost: the vanes hold the compressor a little above it, and the throttle takes the excess.
    error = (1.015 * boost + 1.5e6 * flows.charge**2 - flows.delivery) / boost
    integral = jnp.clip(s.boost_integral + 1.6 * error * dt, 0.0, 1.0)
    excess = jnp.maximum(flows.delivery - boost, 1.0)
    needed = flows.charge / (
        excess * _conductance(1.0, flows.delivery, excess, s.intake_temperature)
    )

    # Air: the EGR valve opens while there is too much.
    surplus = 1 - air / jnp.maximum(flows.charge * (1 - s.egr_valve), 1e-4)
    return s._replace(
        fuel=_lagged(s.fuel, fuel, 0.08, dt),
        vanes=_lagged(s.vanes, jnp.clip(integral + 2.0 * error, 0.0, 1.0), 0.1, dt),
        boost_integral=integral,
        throttle=_lagged(s.throttle, jnp.minimum(needed, THROTTLE_AREA), 0.05, dt),
        egr_valve=jnp.clip(s.egr_valve + 3.0 * surplus * dt, 0.0, 0.6),
    )


def _lagged(value: Array, target: Array, seconds: float, dt: Array) -> Array:
    return value + (target - value) * dt / (seconds + dt)


def _outputs(s: State, flows: _Flows, rpm: Array) -> dict[str, Array]:
    warmed = s.intake_temperature + 0.3 * (
        build.wall_temperature(s.fuel, rpm) - s.intake_temperature
    )
    trapped = flows.charge / (build.CYLINDERS * rpm / 120)
    return {
        "speed_rpm": rpm,
        "brake_torque_Nm": build.torque_from(s.fuel, rpm, flows.exhaust - flows.intake),
        "p_ivc_bar": trapped * GAS_CONSTANT * warmed / build.TRAPPED_VOLUME / BAR,
        "t_ivc_K": warmed,
        "egr": s.egr,
        "exhaust_kg_h": flows.tailpipe / KG_H,
        "air_kg_h": flows.air / KG_H,
        "fuel_kg_h": flows.fuel / KG_H,
        "manifold_bar": flows.intake / BAR,
        "t_tailpipe_K": flows.tailpipe_temperature,
        "coolers_kW": flows.cooled / 1e3,
    }
