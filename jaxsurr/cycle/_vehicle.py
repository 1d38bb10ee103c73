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
from jaxsurr.cycle._cycles import drive_cycle

GRAVITY, AIR_DENSITY, RPM = 9.81, 1.2, 30 / np.pi
TURNING_MASS = 1.03  # the wheels and the driveline add to what must be accelerated
RESERVE = 0.9  # of the full load that a gear may need
MAY_BE_ZERO = {"rolling", "drag_area_m2", "engine_inertia_kg_m2", "accessory_Nm"}


@dataclass(frozen=True, kw_only=True)
class Vehicle:
    """By default a mid-sized diesel car.

    Attributes:
        rolling: the coefficient of rolling resistance.
        drag_area_m2: the drag coefficient times the frontal area.
        road_load: coast-down coefficients in N, N/(km/h) and N/(km/h)², in place of those two.
        efficiency: of the gearbox and the final drive.
        shift_rpm: unless the cycle has gears, the highest that turns the engine this fast is used.
        accessory_Nm: what the alternator and the pumps take from a running engine.
        full_load: the most torque, as pairs of rpm and N m.
        stop_start: whether the engine stops while the vehicle stands.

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
                low = 0 if field.name in MAY_BE_ZERO else 1e-3
                high = 1 if field.name == "efficiency" else 1e6
                data.check_range(field.name, getattr(self, field.name), Real, low, high)
        gears, curve = _array(self.gears), _array(self.full_load)
        if gears.ndim != 1 or not len(gears) or not (np.diff(gears, append=0) < 0).all():
            raise InputError(f"gears are positive ratios from first to top, not {self.gears!r}.")
        if curve.shape[1:] != (2,) or not (np.diff(curve[:, 0]) > 0).all():
            raise InputError("full_load is pairs of rpm and N m, in rising order of rpm.")
        if self.road_load is not None and _array(self.road_load).shape != (3,):
            raise InputError(f"road_load is three coefficients, not {self.road_load!r}.")
        if not isinstance(self.stop_start, bool | np.bool_):
            raise InputError(f"stop_start is true or false, not {self.stop_start!r}.")

    def drive(self, cycle: Any) -> pd.DataFrame:
        """The cycle with `gear`, `speed_rpm`, `torque_Nm`, `fuel_cut` and `engine_stop`.

        `cycle` is anything that `drive_cycle` takes.
        """
        table = drive_cycle(cycle)
        time, speed = table["time_s"].to_numpy(), table["speed_kmh"].to_numpy() / 3.6
        if not (np.diff(time) > 0).all():
            raise InputError(f"The cycle has two rows at {time[np.argmin(np.diff(time))]:.12g} s.")
        acceleration, moving = np.gradient(speed, time), speed > 0.01
        force = self._force(speed, acceleration, table.get("grade_percent", 0.0))

        # In every gear at once, neutral being the first.
        reach = np.r_[0.0, self.gears][:, None] * self.final_drive / self.wheel_radius_m
        geared = RPM * reach * speed
        rpm = np.maximum(geared, self.idle_rpm)
        through = np.where(force > 0, force / self.efficiency, force * self.efficiency)
        load = np.divide(through, reach, out=np.zeros_like(rpm), where=reach > 0)
        spinning_up = self.engine_inertia_kg_m2 * reach * acceleration
        # Below idle the clutch slips to pull away, and is open to brake.
        torque = self.accessory_Nm + np.where(
            geared >= self.idle_rpm, load + spinning_up, np.maximum(load, 0)
        )
        most = np.interp(rpm, *np.transpose(self.full_load))

        gear = self._given(table) if "gear" in table else self._chosen(geared, torque / most)
        gear = np.where(moving, gear, 0)
        rpm, torque, most = (each[gear, np.arange(len(time))] for each in (rpm, torque, most))
        if (beyond := torque > most).any():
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
            torque_Nm=np.where(stopped, 0.0, np.clip(torque, 0.0, most)),
            fuel_cut=torque < 0,
            engine_stop=stopped,
        )

    def _force(self, speed: Floats, acceleration: Floats, grade: Any) -> Floats:
        weight, slope = self.mass_kg * GRAVITY, np.arctan(np.asarray(grade) / 100)
        if self.road_load is None:
            road = (
                self.rolling * weight * np.cos(slope)
                + AIR_DENSITY / 2 * self.drag_area_m2 * speed**2
            )
        else:
            road = np.polyval(np.flip(self.road_load), 3.6 * speed)
        return np.asarray(
            road + weight * np.sin(slope) + TURNING_MASS * self.mass_kg * acceleration
        )

    def _given(self, cycle: pd.DataFrame) -> Indices:
        if not (known := cycle["gear"].isin(range(len(self.gears) + 1))).all():
            first = cycle[~known].iloc[0]
            raise InputError(
                f"The cycle asks for gear {first['gear']:g} at {first['time_s']:g} s, and the "
                f"vehicle has {len(self.gears)}. Drop the column to have gears chosen."
            )
        return np.asarray(cycle["gear"], dtype=np.intp)

    def _chosen(self, rpm: Floats, effort: Floats) -> Indices:
        """The highest gear with speed and torque to spare; failing that, the least strained."""
        rpm, effort, gears = rpm[1:], effort[1:], np.arange(1, len(rpm))[:, None]
        usable = ((rpm >= self.shift_rpm) | (gears == 1)) & (rpm <= self.full_load[-1][0])
        highest = (gears * (usable & (effort <= RESERVE))).max(axis=0)
        strongest = 1 + np.where(usable, effort, 1e9 - gears).argmin(axis=0)
        return np.where(highest > 0, highest, strongest)


def _array(values: Any) -> Floats:
    """Something that is not finite numbers has no valid shape."""
    try:
        return np.asarray_chkfinite(values, dtype=float)
    except (TypeError, ValueError):
        return np.empty(())
