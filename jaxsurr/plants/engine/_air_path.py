"""A mean-value air path: compressor, cooler, throttle, manifolds, turbine and low-pressure EGR."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsurr.plants.engine import _build as build
from jaxsurr.plants.engine._build import BAR, GAS_CONSTANT, KG_H, Scalar
from jaxsurr.plants.engine._calibration import intake_volume_flow, set_points

AMBIENT_PRESSURE = 1.013 * BAR
AMBIENT_TEMPERATURE, COOLER_TEMPERATURE, EGR_TEMPERATURE = 298.0, 303.0, 370.0
COOLER_EFFECTIVENESS = 0.75
HEAT_CAPACITY = 1050.0  # one mean value for air and exhaust
EXPONENT = GAS_CONSTANT / HEAT_CAPACITY  # (γ − 1) / γ
INTAKE_VOLUME, EXHAUST_VOLUME = 8e-3, 2e-3
COMPRESSOR_EFFICIENCY, TURBINE_EFFICIENCY = 0.73, 0.68
HEAD_PER_ENERGY = 32.0  # Euler's relation: both go with the square of the shaft's speed
CLOSED_TURBINE_AREA, OPEN_TURBINE_AREA, THROTTLE_AREA = 0.9e-4, 6e-4, 1.3e-3
AFTERTREATMENT_RESISTANCE = 1.5e5  # Pa for each kg/s
LAMINAR_DROP = 200.0  # Pa. Below it an orifice is linear, which keeps its conductance finite.
COOLANT_SHARE = 0.20  # of the fuel's heat
LEAST_AIR = 1.1 * build.STOICHIOMETRIC_AIR  # the smoke limit
SETTLING_SECONDS = 30.0  # many times the turbocharger's lag, which is the slowest
LEAST_RPM = 500.0  # a stopped engine is held just turning, so that every flow is positive
START_TEMPERATURE = 310.0
INTAKE_HEATING = 0.3  # the share of the gap to the wall's temperature that the charge closes
# First-order lags in seconds: the actuators, and the exhaust manifold's metal.
FUEL_LAG, VANES_LAG, THROTTLE_LAG, EXHAUST_LAG = 0.08, 0.1, 0.05, 0.5
# The controllers' gains on relative errors. Integral gains are for each second.
BOOST_PROPORTIONAL, BOOST_INTEGRAL, EGR_INTEGRAL = 2.0, 1.6, 3.0
MOST_EGR = 0.6


class State(NamedTuple):
    intake_mass: Scalar
    intake_temperature: Scalar
    egr: Scalar  # the mass fraction in the manifold
    exhaust_mass: Scalar
    exhaust_temperature: Scalar
    shaft_energy: Scalar
    fuel: Scalar  # for each cylinder and cycle
    egr_valve: Scalar  # the recirculated share of the compressor's flow
    throttle: Scalar  # its open area
    vanes: Scalar  # of the turbine: 0 is open, 1 closed
    boost_integral: Scalar


@dataclass(frozen=True)
class AirPath:
    """The engine without its chemistry. It is not calibrated to a real engine.

    A demand has `speed_rpm` and `torque_Nm`. It may override the calibration's `boost_bar` and
    `maf_kg_h`, and may have `fuel_cut`. Called on one, the air path gives its steady outputs;
    `start` and `step` run it through time, as `replay` does.

    Attributes:
        longest_step: of the integration, in seconds.
    """

    longest_step: float = 0.01

    def __call__(self, demand: Mapping[str, Scalar]) -> dict[str, Scalar]:
        """The outputs of `step` once the engine has settled at `demand`."""
        return self.step(self.start(demand), demand, self.longest_step)[1]

    def start(self, demand: Mapping[str, Scalar]) -> State:
        """The state once the engine has settled at `demand`."""
        density = AMBIENT_PRESSURE / (GAS_CONSTANT * START_TEMPERATURE)
        cold = dict.fromkeys(State._fields, 0.0) | {
            "intake_mass": density * INTAKE_VOLUME,
            "intake_temperature": START_TEMPERATURE,
            "exhaust_mass": density * EXHAUST_VOLUME,
            "exhaust_temperature": START_TEMPERATURE,
            "throttle": THROTTLE_AREA,
            "vanes": 0.5,
            "boost_integral": 0.5,
        }
        return jax.lax.fori_loop(
            0,
            round(SETTLING_SECONDS / self.longest_step),
            lambda _, state: self.step(state, demand, self.longest_step)[0],
            State(**{name: jnp.asarray(value, float) for name, value in cold.items()}),
        )

    def step(
        self, state: State, demand: Mapping[str, Scalar], dt: Scalar | float
    ) -> tuple[State, dict[str, Scalar]]:
        """Advance `state` by `dt` seconds, with `demand` held.

        Returns:
            The new state, and the outputs: the inputs of `Reactor`, with the mass flows, the
                manifold pressure, the tailpipe temperature and the coolers' heat.
        """
        rpm = jnp.maximum(demand["speed_rpm"], LEAST_RPM)
        dt = jnp.asarray(dt)
        state, flows = _gas_step(state, rpm, dt)
        return _control_step(state, flows, rpm, demand, dt), _outputs(state, flows, rpm)


class _Flows(NamedTuple):
    """Mass flows in kg/s, and what else one step's gas dynamics hand on."""

    air: Scalar
    charge: Scalar  # air and EGR into the cylinders
    fuel: Scalar
    tailpipe: Scalar
    compressor_pressure: Scalar
    intake_pressure: Scalar
    pumping_pressure: Scalar  # the exhaust manifold's less the intake manifold's
    cooler_heat: Scalar  # taken from the charge and the EGR
    tailpipe_temperature: Scalar


def _gas_step(state: State, rpm: Scalar, dt: Scalar) -> tuple[State, _Flows]:
    """Each manifold is filled implicitly, which is stable however open its orifices are.

    Names that start with `p_` are pressures, and with `t_` temperatures.
    """
    # Compressor and charge cooler
    t_inlet = AMBIENT_TEMPERATURE + state.egr_valve * (EGR_TEMPERATURE - AMBIENT_TEMPERATURE)
    head = HEAD_PER_ENERGY * state.shaft_energy
    p_compressor = AMBIENT_PRESSURE * (1 + head / (HEAT_CAPACITY * t_inlet)) ** (1 / EXPONENT)
    t_compressor = t_inlet + head / (COMPRESSOR_EFFICIENCY * HEAT_CAPACITY)
    t_cooled = t_compressor - COOLER_EFFECTIVENESS * (t_compressor - COOLER_TEMPERATURE)

    # Throttle and intake manifold
    t_intake, t_exhaust = state.intake_temperature, state.exhaust_temperature
    p_per_kg = GAS_CONSTANT * t_intake / INTAKE_VOLUME
    emptying = intake_volume_flow(rpm) / INTAKE_VOLUME
    drop = p_compressor - p_per_kg * state.intake_mass
    throttle = jnp.where(drop > 0, _conductance(state.throttle, p_compressor, drop, t_cooled), 0)
    filled = state.intake_mass + dt * throttle * p_compressor
    intake_mass = filled / (1 + dt * (throttle * p_per_kg + emptying))
    p_intake = p_per_kg * intake_mass
    charge = emptying * intake_mass
    supplied = throttle * (p_compressor - p_intake)
    renewed = dt * supplied / (intake_mass + dt * charge)

    # Cylinders, exhaust manifold and turbine
    fuel = state.fuel * build.intakes_per_second(rpm)
    burnt = charge + fuel
    p_back = AMBIENT_PRESSURE + AFTERTREATMENT_RESISTANCE * burnt
    p_per_kg = GAS_CONSTANT * t_exhaust / EXHAUST_VOLUME
    area = OPEN_TURBINE_AREA * (CLOSED_TURBINE_AREA / OPEN_TURBINE_AREA) ** state.vanes
    turbine = _conductance(area, p_back, p_per_kg * state.exhaust_mass - p_back, t_exhaust)
    filled = state.exhaust_mass + dt * (burnt + turbine * p_back)
    exhaust_mass = filled / (1 + dt * turbine * p_per_kg)
    p_exhaust = p_per_kg * exhaust_mass
    vented = turbine * (p_exhaust - p_back)
    heat = fuel * build.HEATING_VALUE * (1 - COOLANT_SHARE - build.INDICATED_EFFICIENCY)
    heat += (p_exhaust - p_intake) * build.SWEPT * build.intakes_per_second(rpm)  # pumping work
    t_port = (charge * t_intake + fuel * AMBIENT_TEMPERATURE + heat / HEAT_CAPACITY) / burnt
    t_tailpipe = t_exhaust * (1 - TURBINE_EFFICIENCY * (1 - (p_back / p_exhaust) ** EXPONENT))

    # The turbocharger's shaft
    power = vented * HEAT_CAPACITY * (t_exhaust - t_tailpipe)
    braking = supplied * HEAD_PER_ENERGY / COMPRESSOR_EFFICIENCY
    recirculated = state.egr_valve * supplied
    after = state._replace(
        intake_mass=intake_mass,
        intake_temperature=t_intake + renewed * (t_cooled - t_intake),
        egr=state.egr + renewed * (state.egr_valve - state.egr),
        exhaust_mass=exhaust_mass,
        exhaust_temperature=_lagged(t_exhaust, t_port, EXHAUST_LAG, dt),
        shaft_energy=jnp.maximum(state.shaft_energy + dt * power, 0.0) / (1 + dt * braking),
    )
    rejected = supplied * (t_compressor - t_cooled) + recirculated * (t_tailpipe - EGR_TEMPERATURE)
    return after, _Flows(
        air=supplied - recirculated,
        charge=charge,
        fuel=fuel,
        tailpipe=vented - recirculated,
        compressor_pressure=p_compressor,
        intake_pressure=p_intake,
        pumping_pressure=p_exhaust - p_intake,
        cooler_heat=HEAT_CAPACITY * rejected,
        tailpipe_temperature=t_tailpipe,
    )


def _conductance(
    area: Scalar | float, pressure: Scalar, drop: Scalar, temperature: Scalar
) -> Scalar:
    """Flow over pressure drop in an orifice, by the ellipse law. The smallest drops are laminar."""
    drop = jnp.abs(drop)
    return area * jnp.sqrt(
        (2 * pressure + drop) / (GAS_CONSTANT * temperature * (drop + LAMINAR_DROP))
    )


def _control_step(
    state: State, flows: _Flows, rpm: Scalar, demand: Mapping[str, Scalar], dt: Scalar
) -> State:
    """Move the fuel quantity, the turbine's vanes, the throttle and the EGR valve."""
    targets = {**set_points(rpm, demand["torque_Nm"]), **demand}
    boost = targets["boost_bar"] * BAR

    # Torque: the fuel for the demand and the present losses, as far as there is air for it.
    air = flows.charge * (1 - state.egr) / build.intakes_per_second(rpm)
    fuel = build.fuel_for(demand["torque_Nm"], rpm, flows.pumping_pressure)
    fuel = jnp.where(demand.get("fuel_cut", False), 0.0, jnp.minimum(fuel, air / LEAST_AIR))

    # Boost: the vanes hold the compressor above it by 1.5% and the open throttle's loss, and the
    # throttle takes the excess, which is at least 1 Pa.
    error = (1.015 * boost + 1.5e6 * flows.charge**2 - flows.compressor_pressure) / boost
    integral = jnp.clip(state.boost_integral + BOOST_INTEGRAL * error * dt, 0.0, 1.0)
    vanes = jnp.clip(integral + BOOST_PROPORTIONAL * error, 0.0, 1.0)
    excess = jnp.maximum(flows.compressor_pressure - boost, 1.0)
    flux = excess * _conductance(1.0, flows.compressor_pressure, excess, state.intake_temperature)
    throttle = jnp.minimum(flows.charge / flux, THROTTLE_AREA)

    # Air: the EGR valve opens while there is too much. The floor, in kg/s, is for the first step.
    air_flow = jnp.maximum(flows.charge * (1 - state.egr_valve), 1e-4)
    surplus = 1 - targets["maf_kg_h"] * KG_H / air_flow
    return state._replace(
        fuel=_lagged(state.fuel, fuel, FUEL_LAG, dt),
        vanes=_lagged(state.vanes, vanes, VANES_LAG, dt),
        boost_integral=integral,
        throttle=_lagged(state.throttle, throttle, THROTTLE_LAG, dt),
        egr_valve=jnp.clip(state.egr_valve + EGR_INTEGRAL * surplus * dt, 0.0, MOST_EGR),
    )


def _lagged(value: Scalar, target: Scalar, seconds: float, dt: Scalar) -> Scalar:
    """One implicit step of a first-order lag with the time constant `seconds`."""
    return value + (target - value) * dt / (seconds + dt)


def _outputs(state: State, flows: _Flows, rpm: Scalar) -> dict[str, Scalar]:
    wall = build.wall_temperature(state.fuel, rpm)
    warmed = state.intake_temperature + INTAKE_HEATING * (wall - state.intake_temperature)
    trapped = flows.charge / build.intakes_per_second(rpm)
    return {
        "speed_rpm": rpm,
        "brake_torque_Nm": build.torque_from(state.fuel, rpm, flows.pumping_pressure),
        "p_ivc_bar": trapped * GAS_CONSTANT * warmed / build.TRAPPED_VOLUME / BAR,
        "t_ivc_K": warmed,
        "egr": state.egr,
        "exhaust_kg_h": flows.tailpipe / KG_H,
        "air_kg_h": flows.air / KG_H,
        "fuel_kg_h": flows.fuel / KG_H,
        "manifold_bar": flows.intake_pressure / BAR,
        "t_tailpipe_K": flows.tailpipe_temperature,
        "coolers_kW": flows.cooler_heat / 1e3,
    }
