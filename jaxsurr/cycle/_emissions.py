"""From a model's response to grams a second."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.cycle._gases import MOLAR_MASSES, basis, gas, words

EXHAUST_MOLAR_MASS = 28.96  # g/mol: that of air, from which lean exhaust hardly differs
# With no other words than these, a gas in % is its share of the exhaust. `NOx conversion [%]`
# and `O2 intake [%]` are not.
OF_EXHAUST = re.compile(
    r"\d+|dry|wet|trocken|feucht|raw|roh|exh\w*|abgas|gas|tail\w*|pipe|tp|eng\w*|out|eo|conc\w*|"
    r"vol\w*|mol\w*|frac\w*|content|emis\w*|meas\w*|mean|avg|pre|post|up\w*|down\w*|cat|scr|dpf|"
    r"doc|twc|ftir|ndir|cld|fid|analy[sz]er|sensor"
)
NOT_THE_WHOLE_FLOW = re.compile(r"egr|agr|recirc|soot|(?<![a-z])pm(?![a-z])|sample|bypass")
# Burning hydrogen leaves a third of the exhaust as water, and an analyser's zero can drift by 1%.
LEAST_DRY_TO_WET, MOST_DRY_TO_WET = 0.5, 1.01


@dataclass(frozen=True)
class Emission:
    """A response as an emitted mass flow or concentration, going by its name and unit.

    `is_declared` says that the user has called it a concentration, by giving an exhaust flow or a
    molar mass.
    """

    name: str
    unit: str
    is_declared: bool

    @property
    def totals_to_mass(self) -> bool:
        """Whether its total is a mass."""
        return self._is_mass_flow or self.is_declared or self._is_concentration

    @property
    def _is_mass_flow(self) -> bool:
        return data.kind_of(self.unit) == "mass/time"

    @property
    def _is_concentration(self) -> bool:
        if data.kind_of(self.unit) != "fraction":
            return False
        if re.search(r"pp[mb]|vol", self.unit, re.IGNORECASE):
            return True
        found = gas(self.name)
        others = (word for word in words(self.name) if word != found)
        return found is not None and all(map(OF_EXHAUST.fullmatch, others))

    def grams_per_second(
        self,
        trace: "data.Trace",
        exhaust: str | None,
        molar_mass: float | None,
        dry_to_wet: str | float | None,
        is_needed: bool,
    ) -> Floats | None:
        """For each row, the mass flow in g/s that one unit of the response stands for.

        A concentration without an exhaust flow gives None, or an error if the mass `is_needed`.
        """
        if self._is_mass_flow:
            return np.full(len(trace.time), self._mass_flow_factor(trace))
        by_volume = self._factor_to("ppm") or self._factor_to("ppm dry")
        by_mass = None if by_volume else self._factor_to("ppmw") or self._factor_to("ppmw dry")
        if not (parts_per_million := by_volume or by_mass):
            raise trace.unit_error(self.name, self.unit, "ppm")

        flows = _exhaust_flows(trace) if exhaust is None else [exhaust]
        if not flows and not is_needed:
            return None
        if len(flows) != 1:
            raise InputError(
                f"{trace.where}{self.name!r} is a concentration, so its mass needs the exhaust "
                "flow. Name that column (exhaust=, or --exhaust), with a unit as in exhaust_kg_h."
            )
        column = data.column(trace.table, flows[0]).name
        flow_unit = "kg/h dry" if basis("", trace.unit(column)) == "dry" else "kg/h"
        flow = np.maximum(trace.values(column, flow_unit), 0.0) / 3.6  # in g/s
        density = 1.0 if by_mass else self._molar_mass(molar_mass) / EXHAUST_MOLAR_MASS
        correction = self._to_basis_of(column, trace, dry_to_wet)
        return np.asarray(1e-6 * parts_per_million * correction * density * flow)

    def _mass_flow_factor(self, trace: "data.Trace") -> float:
        # Replays in the two commonest units are spared the wait for Pint.
        if data.is_same_unit(self.unit, "kg/h"):
            return 1 / 3.6
        if not (factor := self._factor_to("g/s") or self._factor_to("g/s dry")):
            raise trace.unit_error(self.name, self.unit, "g/s")
        return factor

    def _factor_to(self, unit: str) -> float | None:
        """The factor from the response's unit to `unit`, if there is one."""
        found = data.conversion(self.unit, unit) if self.unit else None
        return None if found is None else found.gain

    def _molar_mass(self, given: float | None) -> float:
        data.check_range("molar_mass", given, Real, 1, 1000)
        counts_carbon = re.search(r"ppm\W?c", self.unit, re.IGNORECASE)
        found = gas(self.name) or ("hc" if counts_carbon else None)
        if given is not None:
            return given
        if found is None:
            raise InputError(
                f"The name {self.name!r} does not say which gas it is. Give its molar mass in "
                "g/mol (molar_mass=, or --molar-mass): 46.0055 for NOx."
            )
        return MOLAR_MASSES[found]

    def _to_basis_of(
        self, flow: Hashable, trace: "data.Trace", given: str | float | None
    ) -> Floats | float:
        """The factor from the concentration as it is, dry or wet, to that in the flow."""
        is_dry = basis(self.name, self.unit) == "dry"
        is_flow_dry = basis(str(flow), trace.unit(flow)) == "dry"
        if is_dry == is_flow_dry and (is_dry or given is None):
            return 1.0
        factor = _dry_to_wet(trace, given)
        if factor is None:
            dry, wet = (self.name, str(flow)) if is_dry else (str(flow), self.name)
            raise InputError(
                f"{trace.where}{dry!r} is dry and {wet!r} is not, so the mass depends on the water "
                "in the exhaust. Add a column 'H2O [%]', or give the factor from dry to wet as a "
                "number or a column: dry_to_wet=0.92 (--dry-to-wet)."
            )
        return 1 / factor if is_flow_dry else factor


def _exhaust_flows(trace: "data.Trace") -> list[Hashable]:
    def is_exhaust(name: str) -> bool:
        is_part = NOT_THE_WHOLE_FLOW.search(name.lower()) or MOLAR_MASSES.keys() & words(name)
        return bool(re.search("exh|abgas", name.lower())) and not is_part

    return [name for name in trace.find("mass/time") if is_exhaust(str(name))]


def _dry_to_wet(trace: "data.Trace", given: str | float | None) -> Floats | float | None:
    """The share of the exhaust's moles that is not water."""
    if given is not None and not isinstance(given, str):
        data.check_range("dry_to_wet", given, Real, LEAST_DRY_TO_WET, 1)
        return given
    if given is not None:
        column = data.column(trace.table, given).name
        is_fraction = data.kind_of(trace.unit(column)) == "fraction"
        factor = trace.values(column, "-" if is_fraction else None)
    else:
        waters = [name for name in trace.table.columns if _is_water(str(name), trace.unit(name))]
        if len(waters) != 1:
            return None
        column = waters[0]
        factor = 1 - trace.values(column, "-")
    if (wrong := (factor < LEAST_DRY_TO_WET) | (factor > MOST_DRY_TO_WET)).any():
        remedy = f"It must give a factor from dry to wet of {LEAST_DRY_TO_WET} to 1."
        raise data.cell_error(trace.table, trace.table[column], wrong, "an unlikely value", remedy)
    return factor


def _is_water(name: str, unit: str) -> bool:
    is_in_exhaust = Emission(name, "%", is_declared=False).totals_to_mass
    return gas(name) == "h2o" and is_in_exhaust and basis(name, unit) != "dry"
