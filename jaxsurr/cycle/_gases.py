"""What a column's name says of a gas: which it is, and whether it is dry."""

import re
import unicodedata
from itertools import pairwise

from jaxsurr import data

# g/mol. As the regulations have it, NOx counts as NO₂, and hydrocarbons as CH₁.₈₅ for each carbon.
MOLAR_MASSES = {
    "nox": 46.0055, "no2": 46.0055, "no": 30.006, "n2o": 44.013, "nh3": 17.031, "co": 28.010,
    "co2": 44.009, "hc": 13.876, "thc": 13.876, "uhc": 13.876, "nmhc": 13.876, "ch4": 16.043,
    "so2": 64.064, "so3": 80.063, "h2s": 34.081, "o2": 31.999, "o3": 47.998, "n2": 28.014,
    "h2": 2.016, "h2o": 18.015, "hcho": 30.026, "ch2o": 30.026, "hcn": 27.025, "hnco": 43.025,
}  # fmt: skip
# Hydrocarbons may be counted as these, and then the name leaves the molar mass open.
SPAN_GASES = {"c3", "c6", "c3h8", "c6h14", "propane", "hexane"}
LONGEST_FORMULA = 4  # words, as in C_H_2_O


def words(name: str) -> list[str]:
    """A name without its unit, in lower case. `CO₂`, `CO_2` and `NO x` are one word each."""
    stem, unit = data.split_unit(name)
    text = unicodedata.normalize("NFKC", stem if unit else name)
    text = re.sub(r"(?<=[A-Zx\d])(?=[A-Z][a-z]{2})|(?<=[a-z]{2})(?=[A-Z])", " ", text)
    remaining = re.findall(r"[a-z\d]+", text.lower())
    found = []
    while remaining:
        sizes = range(min(LONGEST_FORMULA, len(remaining)), 1, -1)
        size = next((size for size in sizes if "".join(remaining[:size]) in MOLAR_MASSES), 1)
        found.append("".join(remaining[:size]))
        del remaining[:size]
    return found


def gas(name: str) -> str | None:
    """The gas that a name states, as a key of `MOLAR_MASSES`; None unless it is exactly one."""
    found = words(name)
    gases = MOLAR_MASSES.keys() & found
    # A digit after a formula that is not known, as in NO_3 or N_2_O_5, may be part of it.
    following = [after for word, after in pairwise(found) if word in gases]
    is_cut_short = "nox" not in gases and any(re.fullmatch("[3-9y]", word) for word in following)
    is_certain = len(gases) == 1 and not SPAN_GASES & set(found) and not is_cut_short
    return gases.pop() if is_certain else None


def basis(name: str, unit: str) -> str | None:
    """Whether a name or its unit says "dry" or "wet"."""
    said = {*words(name), *re.findall(r"[a-z]+", unit.lower())}
    if said & {"dry", "trocken", "ppmd", "ppmvd"}:
        return "dry"
    return "wet" if said & {"wet", "feucht"} else None
