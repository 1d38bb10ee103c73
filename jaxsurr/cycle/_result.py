"""The result of a replay, and how it prints."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxsurr._display import Described, Facts, figure, listing
from jaxsurr._types import Floats, Mask
from jaxsurr.cycle._comparison import Errors
from jaxsurr.cycle._extrapolation import Extrapolation

MOST_LISTED_CAUSES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Described):
    """The result of `replay`. Shares are of the trace's duration, unless they say otherwise.

    Attributes:
        response: the name of what was predicted.
        time: of each row.
        trace: the table that was replayed, with the response, `rate`, `cumulative` and `inside`.
        total: the rate's integral, by trapezoids.
        unit: "g" for an emission. None if the response states no unit of one: then `rate` is the
            response itself.
        distance: in km, if the trace has a road speed.
        outside: the share in which the model extrapolated.
        outside_mass: the share of the total that was emitted then.
        stopped, fuel_cut: the shares in which the engine emitted nothing.
        errors: against the measured trace, which `trace` then has as `measured`, aligned.
        steady_rmse: the model's own held-out error, as an RMS.
        response_unit: that of the response and of its errors, or "".
        is_timed: whether `time` is known to be in seconds.
        pauses: for each step between two rows, whether `max_step` left it out.
        lacks_flow: whether the response is a concentration that no exhaust flow gave a mass.
        work: in kWh, if the trace has the engine's power, or its speed and torque. Motoring
            counts as none.
        is_dynamic: whether the model has memory.
        extrapolation: when and why the model was outside its data, in the tables `stretches` and
            `causes`.
    """

    response: str
    trace: pd.DataFrame
    time: Floats
    total: float
    unit: str | None
    distance: float | None
    outside: float
    outside_mass: float
    stopped: float
    fuel_cut: float
    errors: Errors | None
    steady_rmse: float
    response_unit: str
    is_timed: bool
    pauses: Mask
    lacks_flow: bool
    work: float | None
    is_dynamic: bool
    extrapolation: Extrapolation

    @property
    def duration(self) -> float:
        """The time that was recorded."""
        return float(self.time[-1] - self.time[0]) - self.paused

    @property
    def paused(self) -> float:
        """The time in pauses."""
        return float(np.diff(self.time)[self.pauses].sum())

    @property
    def per_km(self) -> float | None:
        """The total for each km driven, or None without a distance."""
        return self.total / self.distance if self.distance else None

    @property
    def per_kwh(self) -> float | None:
        """The total for each kWh of the engine's work, or None without any."""
        return self.total / self.work if self.work else None

    def facts(self) -> Facts:
        """The labelled lines that `print` and reports show."""
        unit = f" {self.unit}" if self.unit else ""
        seconds = " s" if self.is_timed else ""
        facts = [
            ("Response", self.response),
            ("Duration", f"{self.duration:,.6g}{seconds}"),
            ("Total", f"{self.total:.4g}{unit or ', the integral over time'}"),
        ]
        if self.lacks_flow:
            facts.append(("Mass", "not known, since the trace has no exhaust flow"))
        if self.paused:
            facts.append(("Pauses", f"{self.pauses.sum()}, of {self.paused:,.6g}{seconds} in all"))
        if self.distance:
            facts.append(("Distance", f"{self.distance:.4g} km, so {self.per_km:.4g}{unit}/km"))
        if self.work and self.unit:
            facts.append(("Work", f"{self.work:.4g} kWh, so {self.per_kwh:.4g}{unit}/kWh"))
        outside = f"{self.outside:.1%} of the time, {self.outside_mass:.1%} of the total"
        facts.append(("Outside data", outside))
        causes = self.extrapolation.causes["total"].head(MOST_LISTED_CAUSES).items()
        facts += listing(
            "Because of", [f"{why}: {share:.1%} of the total" for why, share in causes]
        )
        for label, share in (("Engine stopped", self.stopped), ("Fuel cut", self.fuel_cut)):
            if share:
                facts.append((label, f"{share:.1%} of the time"))
        if errors := self.errors:
            off = errors.total_error
            rows = " in the rows that have both" if self.trace["measured"].isna().any() else ""
            predicted = "" if off is None else f"; predicted is {off:+.1%} off{rows}"
            facts += [
                ("Measured", f"{errors.measured_total:.4g}{unit}{predicted}"),
                ("Its delay", f"{errors.delay:.3g}{seconds}"),
                ("RMSE", f"{errors.rmse:.4g}, R² {figure(errors.r_squared)}"),
            ]
        return facts

    def __repr__(self) -> str:
        total = f"{self.total:.4g} {self.unit or 'in all'}"
        per_km = f", {self.per_km:.4g} {self.unit or ''}/km" if self.distance else ""
        return (
            f"<{self.response}: {total}{per_km}; outside the data {self.outside:.1%} of the time>"
        )
