"""From a model's response to grams a second."""

import re
from numbers import Real

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask

# g/mol. As the regulations have it, NOx counts as NO₂, and hydrocarbons as CH₁.₈₅ for each carbon.
MOLAR_MASSES = {
    "nox": 46.0055, "no2": 46.0055, "no": 30.006, "n2o": 44.013, "nh3": 17.031, "co": 28.010,
    "co2": 44.009, "hc": 13.876, "thc": 13.876, "ch4": 16.043, "so2": 64.064, "o2": 31.999,
}  # fmt: skip
EXHAUST_MOLAR_MASS = 28.96
STOPPED_RPM = 50.0


def grams_per_second(
    trace: "data.Trace", response: str, exhaust: str | None, molar_mass: float | None
) -> Floats | None:
    """Of one unit of the response, in each row. None unless it is stated to be an emission."""
    unit = trace.units.of(response)
    if unit and unit.kind == "mass flow":
        return np.full(len(trace.time), unit.size)
    if (unit is None or unit.kind != "concentration") and exhaust is None and molar_mass is None:
        return None
    fraction = 1e-6 * trace.units.size(response, "concentration")
    flows = trace.find("mass flow", "exh|abgas") if exhaust is None else [exhaust]
    if len(flows) != 1:
        raise InputError(
            f"{trace.where}{response!r} is a concentration, so its mass needs the exhaust flow. "
            "Name that column (exhaust=, or --exhaust), with a unit as in exhaust_kg_h."
        )
    moles = np.maximum(trace.values(flows[0], "mass flow"), 0.0) / EXHAUST_MOLAR_MASS
    return np.asarray(fraction * moles * _molar_mass(response, molar_mass))


def _molar_mass(response: str, given: float | None) -> float:
    data.check_range("molar_mass", given, Real, 1, 1000)
    species = set(re.split(r"[^a-z\d]+", response.lower().replace("no_x", "nox"))) & set(
        MOLAR_MASSES
    )
    if given is None and len(species) != 1:
        raise InputError(
            f"The name {response!r} does not say which gas it is. Give its molar mass in g/mol "
            "(molar_mass=, or --molar-mass): 46.0055 for NOx."
        )
    return MOLAR_MASSES[species.pop()] if given is None else given


def silences(trace: "data.Trace", inputs: list[str], is_emission: bool) -> tuple[Mask, Mask]:
    """Where the engine is stopped, and where it gets no fuel.

    A flag that is one of the model's inputs is left to the model.
    """
    none = np.zeros(len(trace.time), dtype=bool)
    stopped, cut = (
        none if name is None or name in inputs else data.flags(trace.table, name)
        for name in map(trace.optional, ("engine_stop", "fuel_cut"))
    )
    speeds = [name for name in trace.find("engine speed") if name in inputs]
    if is_emission and speeds:
        rpm = np.max([trace.values(name, "engine speed") for name in speeds], axis=0)
        stopped = stopped | (np.abs(rpm) < STOPPED_RPM)
    return stopped, cut & ~stopped
