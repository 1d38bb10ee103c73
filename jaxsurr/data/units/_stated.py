"""Units as a column's name or a file's row of units states them. Values are never a hint."""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from jaxsurr.data.units._spellings import LONGEST, is_unit, powers

BRACKETED = re.compile(r"(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))\s*$")
FULL_WIDTH_BRACKETS = str.maketrans("（）［］", "()[]")  # as an East Asian keyboard types them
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
FIRST_OF_PRODUCT = re.compile(r"(?i)^(k?n|lbf?|ft|m?bar|[hkm]pa|psi|°|deg|ppm|vol)/(?!dry|wet)")
GAP = re.compile(r"^|\s*/\s*|,?[ _]+|(?=%)")
MOST_ENDING_WORDS = 4  # as in deg_CA_bTDC, with one to spare


@lru_cache(maxsize=2**15)
def split_unit(name: Hashable) -> tuple[str, str]:
    """A name such as `nox_g_s`, `Speed (km/h)` or `NOx [ppm]` as its stem and its unit, or ""."""
    text = str(name)
    if bracketed := _bracketed(text):
        stem = text[: bracketed.start()].rstrip(" _")
        inner = bracketed_unit(text)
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
    return BRACKETED.search(name.translate(FULL_WIDTH_BRACKETS), max(0, len(name) - 2 * LONGEST))


def _ending(stem: str, ending: str) -> str:
    """The unit that the end of a name spells, in which an underscore may stand for a slash."""
    unit = re.sub(r"[ _]per[ _]|[ _/]+", "/", ending.strip())
    is_called_for = any(end.fullmatch(unit) and word.search(stem) for end, word in ENDING_AFTER)
    if not is_called_for and not PLAIN_ENDING.fullmatch(unit):
        return ""
    if not re.search(r"/(s|sec|min|hr?)$", unit, re.IGNORECASE):  # N_m and bar_abs are no rates
        unit = FIRST_OF_PRODUCT.sub(r"\1", unit)
    # A name in lower case cannot tell Nm from nm, nor K from k.
    unit = unit.upper() if unit in ("nm", "k", "c", "f", "w") else unit
    return unit if is_unit(unit) else ""


def stated_unit(name: Hashable, in_row: Any = "") -> str:
    """A column's unit: that of its file's row of units, or else of its name. "" if it has none."""
    in_row = str(in_row or "").strip()
    in_name = split_unit(name)[1]
    # A dash in the row only fills the cell, if the name has the unit.
    return in_name if not in_row or (in_name and powers(in_row) == ()) else in_row


def units_of(points: Any) -> dict[Hashable, str]:
    """The units that a table or a mapping states apart from its names.

    A table has those of its file. A mapping's values may be such a table's columns, Pint's
    quantities or xarray's arrays.
    """
    if hasattr(points, "attrs"):
        stated = points.attrs.get("units")
        if isinstance(stated, dict):
            return dict(stated)
    if not isinstance(points, Mapping):
        return {}
    return {name: unit for name, values in points.items() if (unit := _unit_of_values(values))}


def _unit_of_values(values: Any) -> str:
    if isinstance(values, np.ndarray | np.generic | float):
        return ""
    if hasattr(values, "magnitude"):
        return f"{values.units:D}".replace("dimensionless", "-")
    stated = getattr(values, "attrs", {}).get("units", "")
    return str(stated.get(getattr(values, "name", ""), "") if isinstance(stated, dict) else stated)


def column_unit(table: Any, name: Hashable) -> str:
    """The unit that a table states for a column, apart from its name or in it; or ""."""
    return stated_unit(name, units_of(table).get(name))
