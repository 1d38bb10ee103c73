"""From road speed to engine speed and torque, backwards through the wheels and the gearbox."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.cycle._drive_cycles import drive_cycle

GRAVITY = 9.81  # m/s²
AIR_DENSITY = 1.2  # kg/m³, at 20 °C
RPM = 30 / np.pi  # in 1 rad/s
STANDSTILL = 0.01  # m/s, below what a speed sensor resolves
TURNING_MASS = 1.03  # the wheels and the driveline add to what must be accelerated
RESERVE = 0.9  # of the full load that a gear may need
LEAST_SETTING, MOST_SETTING = 1e-3, 1e6  # wide enough for any vehicle, in each setting's unit
MAY_BE_ZERO = {"rolling", "drag_area_m2", "engine_inertia_kg_m2", "accessory_Nm"}


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    """A vehicle that turns a drive cycle into engine speed and torque.

    The defaults describe a mid-sized diesel car.

    Attributes:
        mass_kg: with the driver and the load.
        wheel_radius_m: the rolling radius.
        gears: the gearbox's ratios, from first to top.
        final_drive: the ratio of the axle.
        engine_inertia_kg_m2: of the crankshaft and the flywheel.
        idle_rpm: the engine's least speed. Below it the clutch slips or is open.
        rolling: the coefficient of rolling resistance.
        drag_area_m2: the drag coefficient times the frontal area.
        road_load: coast-down coefficients in N, N/(km/h) and N/(km/h)², in place of those two.
        efficiency: of the gearbox and the final drive.
        shift_rpm: unless the cycle has gears, the highest that turns the engine this fast is used.
        accessory_Nm: what the alternator and the pumps take from a running engine.
        full_load: the most torque, as pairs of rpm and N m.
        stop_start: whether the engine stops while the vehicle stands.

    Raises:
        InputError: a setting is out of range, or a list has the wrong shape or order.

    Example:
        >>> import jaxsurr as js
        >>> trace = js.Vehicle(mass_kg=1400).drive("nedc")
        >>> round(trace.speed_rpm.max()), round(trace.torque_Nm.max())
        (2557, 136)
    """

    mass_kg: float = 1600.0
    rolling: float = 0.009
    drag_area_m2: float = 0.66
    road_load: Sequence[float] | None = None
    wheel_radius_m: float = 0.32
    gears: Sequence[float] = (3.8, 2.05, 1.3, 0.93, 0.745, 0.62)
    final_drive: float = 3.45
    efficiency: float = 0.93
    engine_inertia_kg_m2: float = 0.18
    idle_rpm: float = 800.0
    shift_rpm: float = 1250.0
    accessory_Nm: float = 8.0
    full_load: Sequence[Sequence[float]] = ((800, 160), (1750, 430), (2500, 430), (4000, 310))
    stop_start: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is float:
                low = 0 if field.name in MAY_BE_ZERO else LEAST_SETTING
                high = 1 if field.name == "efficiency" else MOST_SETTING
                data.check_range(field.name, getattr(self, field.name), Real, low, high)
        gears = _array(self.gears)
        curve = _array(self.full_load)
        if gears.ndim != 1 or not len(gears) or not (np.diff(gears, append=0) < 0).all():
            raise InputError(f"gears are positive ratios from first to top, not {self.gears!r}.")
        if curve.shape[1:] != (2,) or not (np.diff(curve[:, 0]) > 0).all():
            raise InputError("full_load is pairs of rpm and N m, in rising order of rpm.")
        if self.road_load is not None and _array(self.road_load).shape != (3,):
            raise InputError(f"road_load is three coefficients, not {self.road_load!r}.")
        if not isinstance(self.stop_start, bool | np.bool_):
            raise InputError(f"stop_start is true or false, not {self.stop_start!r}.")

    def drive(self, cycle: Any) -> pd.DataFrame:
        """The engine's speed and torque that follow a cycle exactly.

        Where that needs more than the full load, the torque is the full load, with a warning.

        Args:
            cycle: anything that `drive_cycle` takes.

        Returns:
            The cycle with `gear`, `speed_rpm`, `torque_Nm`, `fuel_cut` and `engine_stop`.

        Raises:
            InputError: `drive_cycle` refuses the cycle, two rows share a time, or the cycle asks
                for a gear that the vehicle lacks.
        """
        table = drive_cycle(cycle)
        time = table["time_s"].to_numpy()
        speed = table["speed_kmh"].to_numpy() / 3.6
        if not (np.diff(time) > 0).all():
            raise InputError(f"The cycle has two rows at {time[np.argmin(np.diff(time))]:.12g} s.")
        acceleration = np.gradient(speed, time)
        moving = speed > STANDSTILL
        force = self._tractive_force(speed, acceleration, table.get("grade_percent", 0.0))

        # In every gear at once, neutral being the first.
        radians_per_metre = np.r_[0.0, self.gears][:, None] * self.final_drive / self.wheel_radius_m
        geared = RPM * radians_per_metre * speed
        rpm = np.maximum(geared, self.idle_rpm)
        engine_force = np.where(force > 0, force / self.efficiency, force * self.efficiency)
        load = np.divide(
            engine_force, radians_per_metre, out=np.zeros_like(rpm), where=radians_per_metre > 0
        )
        spinning_up = self.engine_inertia_kg_m2 * radians_per_metre * acceleration
        # Below idle the clutch slips to pull away, and is open to brake.
        torque = self.accessory_Nm + np.where(
            geared >= self.idle_rpm, load + spinning_up, np.maximum(load, 0)
        )
        full_load = np.interp(rpm, *np.transpose(self.full_load))

        gear = (
            self._stated_gears(table)
            if "gear" in table
            else self._chosen_gears(geared, torque / full_load)
        )
        gear = np.where(moving, gear, 0)
        rpm, torque, full_load = (
            each[gear, np.arange(len(time))] for each in (rpm, torque, full_load)
        )
        if (beyond := torque > full_load).any():
            warnings.warn(
                f"The cycle needs more than the full load in {beyond.sum()} of {len(time)} rows, "
                f"first at {time[beyond][0]:.12g} s. There the torque is the full load.",
                DataWarning,
                stacklevel=2,
            )
        stopped = ~moving & self.stop_start
        return table.assign(
            gear=gear,
            speed_rpm=np.where(stopped, 0.0, rpm),
            torque_Nm=np.where(stopped, 0.0, np.clip(torque, 0.0, full_load)),
            fuel_cut=torque < 0,
            engine_stop=stopped,
        )

    def _tractive_force(self, speed: Floats, acceleration: Floats, grade: Any) -> Floats:
        weight = self.mass_kg * GRAVITY
        slope = np.arctan(np.asarray(grade) / 100)
        if self.road_load is None:
            drag = AIR_DENSITY / 2 * self.drag_area_m2 * speed**2
            road = self.rolling * weight * np.cos(slope) + drag
        else:
            road = np.polyval(np.flip(self.road_load), 3.6 * speed)
        inertia = TURNING_MASS * self.mass_kg * acceleration
        return np.asarray(road + weight * np.sin(slope) + inertia)

    def _stated_gears(self, cycle: pd.DataFrame) -> Indices:
        if not (known := cycle["gear"].isin(range(len(self.gears) + 1))).all():
            first = cycle[~known].iloc[0]
            raise InputError(
                f"The cycle asks for gear {first['gear']:g} at {first['time_s']:g} s, and the "
                f"vehicle has {len(self.gears)}. Drop the column to have gears chosen."
            )
        return np.asarray(cycle["gear"], dtype=np.intp)

    def _chosen_gears(self, rpm: Floats, utilisation: Floats) -> Indices:
        """The highest gear with speed and torque to spare; failing that, the least strained."""
        gears = np.arange(1, len(rpm))[:, None]
        rpm, utilisation = rpm[1:], utilisation[1:]  # without neutral
        usable = ((rpm >= self.shift_rpm) | (gears == 1)) & (rpm <= self.full_load[-1][0])
        highest = (gears * (usable & (utilisation <= RESERVE))).max(axis=0)
        strongest = 1 + np.where(usable, utilisation, np.inf).argmin(axis=0)
        # Where no gear is usable, the top one overspeeds the engine least.
        return np.select([highest > 0, usable.any(axis=0)], [highest, strongest], len(gears))


def _array(values: Any) -> Floats:
    """The values as an array. Anything but finite numbers gives one that fails every check."""
    try:
        return np.asarray_chkfinite(values, dtype=float)
    except (TypeError, ValueError):
        return np.empty(())
