"""Units, as a column's name or a file's row of units states them. Values are never a hint."""

import math
import re
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jaxsurr.data._spellings import DEFINITIONS, KINDS, LOGARITHMIC, LONGEST, Powers, powers

BRACKETED = re.compile(r"(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))\s*$")
# The end of a name, as in nox_g_s, is read as a unit only if it could hardly be anything else.
PLAIN_ENDING = re.compile(
    r"([μµumk]?g|lbm?|m?l|[mc]?m3)/(s|sec|min|hr?|stroke|str|hub|cycle|cyc|km|kwh|m3)|"
    r"(k?m|ft|mi|rad|cad|deg|rev|r)/(s|min|h)|min-1|rp[ms]|kmp?h|[mk]ph|mps|kgh|k?hz|"
    r"k?n[/.·]?m|lbf?[/-]?ft|ft[/-]?lbf?|(m?bar|[hkm]pa|psi)(/?(a|g|abs|rel))?|[km]w|kwh|kg|mg|mm|"
    r"°.*|deg(/?(c|f|k|ca))?(/[ab]tdc)?|rad|cad|"
    r"(pp[mb](v|vd|/?c[136]?)?|%|vol/?%|%vol|pct|percent)(/dry|/wet)?",
    re.IGNORECASE,
)
# These are units only after a word that calls for one: nox_min is no time, and egr_hp no power.
ENDING_AFTER = [
    (re.compile(ending, re.IGNORECASE), re.compile(word, re.IGNORECASE))
    for ending, word in [
        (r"[mu]?s|sec|seconds|min|hr?", r"^t$|time|zeit|elapsed|duration"),
        (r"[kcf]", r"^t$|^t[ _]|temp|coolant|ambient|oil$"),
        (r"w|b?hp|ps", r"(?-i:^P$)|power|leistung"),
        (r"pa", r"^p$|^p[ _]|press|boost"),
        (r"1/min", r"^n$|^n[ _]|speed|drehzahl"),
    ]
]
GAP = re.compile(r"^|\s*/\s*|,?[ _]+|(?=%)")
MOST_ENDING_WORDS = 4  # as in deg_CA_bTDC, with one to spare


@lru_cache(maxsize=2**15)
def split_unit(name: Hashable) -> tuple[str, str]:
    """A name such as `nox_g_s`, `Speed (km/h)` or `NOx [ppm]` as its stem and its unit, or ""."""
    text = str(name)
    if bracketed := _bracketed(text):
        stem, inner = text[: bracketed.start()].rstrip(" _"), bracketed_unit(text)
        # Square brackets hold a unit, known or not, or an index. Round ones may hold a remark.
        is_square = bracketed[1] is not None
        is_stated = is_unit(inner) or (is_square and re.search(r"[^\W\d]{2}", inner))
        return stem, inner if is_stated and not inner.isdecimal() else ""
    gaps = list(GAP.finditer(text, max(0, len(text) - LONGEST)))
    for gap in gaps[-MOST_ENDING_WORDS:]:  # the longest ending first
        stem = text[: gap.start()]
        if unit := _ending(stem, text[gap.end() :]):
            return stem, unit
    return text, ""


def bracketed_unit(name: str) -> str:
    """What a name such as `NOx [µg/m³]` has in brackets, known or not."""
    return (found[1] or found[2] or "").strip() if (found := _bracketed(name)) else ""


def _bracketed(name: str) -> re.Match[str] | None:
    return BRACKETED.search(name, max(0, len(name) - 2 * LONGEST))


def _ending(stem: str, ending: str) -> str:
    """The unit that the end of a name spells, in which an underscore may stand for a slash."""
    unit = re.sub(r"[ _]per[ _]|[ _/]+", "/", ending.strip())
    is_called_for = any(
        pattern.fullmatch(unit) and word.search(stem) for pattern, word in ENDING_AFTER
    )
    if not is_called_for and not PLAIN_ENDING.fullmatch(unit):
        return ""
    if not re.search(r"/(s|sec|min|hr?)$", unit, re.IGNORECASE):  # N_m and bar_abs are no rates
        unit = re.sub(
            r"(?i)^(k?n|lbf?|ft|m?bar|[hkm]pa|psi|°|deg|ppm|vol)/(?!dry|wet)", r"\1", unit
        )
    # A name in lower case cannot tell Nm from nm, nor K from k.
    unit = unit.upper() if unit in ("nm", "k", "c", "f", "w") else unit
    return unit if is_unit(unit) else ""


def stated_unit(name: Hashable, in_row: Any = "") -> str:
    """A column's unit: that of its file's row of units, or else of its name. "" if it has none."""
    in_row, in_name = str(in_row or "").strip(), split_unit(name)[1]
    # A dash in the row only fills the cell, if the name has the unit.
    return in_name if not in_row or (in_name and powers(in_row) == ()) else in_row


def kind_of(unit: str) -> str:
    """What a unit measures, such as "mass/time", by the words in it. It needs no Pint."""
    factors = [factor for factor in powers(unit) or () if KINDS.get(factor[0]) != "reference"]
    factors.sort(key=lambda factor: -factor[1])
    signs = {1: "*", -1: "/"}
    words = (signs.get(power, "?") + KINDS.get(name, "?") for name, power in factors)
    return "".join(words).removeprefix("*")


def is_unit(text: str) -> bool:
    """Whether this is a unit as benches write it, such as `kPa`, `[ft.lb]`, `mg/cycle` or `-`."""
    found = powers(text)
    return found is not None and all(name in KINDS for name, _ in found)


def is_same_unit(unit: str, other: str) -> bool:
    """Whether the two are spellings of one unit. It needs no Pint."""
    return unit == other or (powers(unit) is not None and powers(unit) == powers(other))


class Conversion(NamedTuple):
    """From one unit to another: call it on numbers or an array."""

    gain: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values if self == UNCHANGED else values * self.gain + self.offset


UNCHANGED = Conversion()


@lru_cache(maxsize=1024)
def conversion(source: str, target: str) -> Conversion | None:
    """None if the units are unknown or measure different things.

    Example:
        >>> conversion("°C", "K")(20.0), conversion("1/min", "RPM")(800), conversion("barg", "bar")
        (293.15, 800.0, None)
    """
    if is_same_unit(source, target):
        return UNCHANGED
    ours, theirs = powers(source), powers(target)
    if ours is None or theirs is None:
        return None
    return None if any(name in LOGARITHMIC for name, _ in ours + theirs) else _by_pint(ours, theirs)


@cache
def _registry() -> Any:
    """Built on the first conversion between two different units, as it takes 0.4 s."""
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in DEFINITIONS:
        registry.define(definition)
    return registry


def _by_pint(source: Powers, target: Powers) -> Conversion | None:
    import pint

    quantity = _registry().Quantity
    try:
        ours, theirs = _pint_unit(source), _pint_unit(target)
        offset = quantity(0.0, ours).m_as(theirs)
        step, unit_step = (quantity(1.0, unit) - quantity(0.0, unit) for unit in (ours, theirs))
        gain = step.m_as(unit_step.units)
    except (pint.PintError, ValueError, TypeError, ArithmeticError):
        return None
    # To Pint all ratios are alike, but ppm count moles, g/kg weigh, and degrees do neither.
    if ours.dimensionless and _cancelled(source) != _cancelled(target):
        return None
    if radians := _radians(theirs) - _radians(ours):
        # Pint takes a hertz for a radian a second, where a bench means a turn. Against rad/s,
        # 1/s may mean either.
        is_in_doubt = {source, target} == {powers("1/s"), powers("rad/s")}
        if is_in_doubt or set(ours.dimensionality) != {"[time]"}:
            return None
        gain *= math.tau**radians
    # Without the rounding of Pint's chain of definitions, 100 kPa are exactly 1 bar.
    return Conversion(float(f"{gain:.15g}"), float(f"{offset:.15g}"))


def _pint_unit(unit: Powers) -> Any:
    return _registry().parse_units(" * ".join(f"{name} ** {power}" for name, power in unit))


def _radians(unit: Any) -> int:
    return int(dict(_registry().Quantity(1.0, unit).to_root_units().unit_items()).get("radian", 0))


def _cancelled(unit: Powers) -> set[str]:
    """The dimensions above and below the line of a ratio."""
    return {dimension for factor in unit for dimension in _pint_unit((factor,)).dimensionality}
