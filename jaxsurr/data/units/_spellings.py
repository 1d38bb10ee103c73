"""How benches spell units: the one place that turns their text into Pint's names.

Pint knows the sizes. It is not imported here, so recognising a unit costs no registry.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

# Pint's names with their exponents, in alphabetical order.
type Powers = tuple[tuple[str, int], ...]

# By what they measure: Pint's name for a unit, and its other spellings.
WORDS = {
    "time": {
        "microsecond": "us μs usec", "millisecond": "ms msec", "second": "s S sec secs seconds sek",
        "minute": "min Min mins minutes", "hour": "h H hr hrs hours", "day": "days",
    },
    "mass": {
        "microgram": "ug μg", "milligram": "mg", "gram": "g gm grams", "kilogram": "kg",
        "tonne": "tonnes", "pound": "lb lbs lbm", "ounce": "oz",
    },
    "length": {
        "nanometer": "nm", "micrometer": "um μm", "millimeter": "mm", "centimeter": "cm",
        "meter": "m metre", "kilometer": "km", "hundred_kilometers": "100km", "inch": "in",
        "foot": "ft", "mile": "mi miles",
    },
    "volume": {"microliter": "ul μl", "milliliter": "ml cc", "liter": "l L litre", "gallon": "gal"},
    "angle": {
        "degree": "° deg degs degrees °CA degCA CAD CA °KW degKW °crk degcrk °crank degcrank",
        "radian": "rad", "turn": "rev revs revolution",
    },
    "frequency": {"hertz": "Hz", "kilohertz": "kHz"},
    "temperature": {
        "kelvin": "K °K degK", "degree_Celsius": "C °C degC oC celsius degreeC degreesC gradC",
        "degree_Fahrenheit": "F °F degF fahrenheit degreeF degreesF", "degree_Rankine": "°R degR",
    },
    "pressure": {
        "millipascal": "mPa", "pascal": "Pa", "hectopascal": "hPa", "kilopascal": "kPa",
        "megapascal": "MPa MPA Mpa mpa", "millibar": "mbar", "bar": "", "psi": "", "atm": "",
        "torr": "", "mmHg": "", "inHg": "", "mmH2O": "", "inH2O": "",
    },
    "force": {
        "millinewton": "mN", "meganewton": "MN", "newton": "N",
        "kilonewton": "kN", "decanewton": "daN", "kgf": "", "lbf": "",
    },
    "power": {
        "milliwatt": "mW", "watt": "W", "kilowatt": "kW", "megawatt": "MW",
        "horsepower": "hp bhp", "metric_horsepower": "PS",
    },
    "energy": {"millijoule": "mJ", "joule": "J", "kilojoule": "kJ", "megajoule": "MJ", "Btu": ""},
    "fraction": {
        "percent": "% pct perc vol% %vol volpct", "permille": "‰", "ppb": "ppbv",
        "ppm": "ppmv ppmC ppmC1", "ppm_propane": "ppmC3", "ppm_hexane": "ppmC6",
    },
    # What a quantity is counted for. One cycle may be a cylinder's or the whole engine's.
    "event": {"stroke": "str stk strk hub strokes", "engine_cycle": "cycle cyc", "cylinder": "cyl"},
    # What a reading is relative to. Each is a dimension, so that it converts only to its like.
    "reference": {
        "gauge": "gage rel", "dry": "", "by_mass": "wt", "before_tdc": "bTDC", "after_tdc": "aTDC",
    },
    "other": {
        "millivolt": "mV", "volt": "V", "kilovolt": "kV",
        "megavolt": "MV", "milliampere": "mA", "ampere": "A", "ohm": "Ω", "mole": "mol",
        "kilomole": "kmol", "knot": "knots", "decibel": "dB", "dBA": "", "FSN": "",
        "relative_humidity": "%RH", "centistokes": "cSt", "slpm": "", "scfm": "",
        "normal_cubic_meter": "Nm3 Nm^3",
    },
}  # fmt: skip
# Units that are written as one word, in terms of those above.
COMPOUNDS = {
    "": "1 - # abs wet",
    "turn/minute": "rpm Upm revolutions_per_minute", "turn/second": "rps",
    "km/h": "kmh kph kmph", "mile/h": "mph", "m/s": "mps", "kg/h": "kgh kgph", "g/s": "gps",
    "newton*meter": "Nm NM", "kilonewton*meter": "kNm", "kgf*meter": "kgfm",
    "millinewton*meter": "mNm", "decanewton*meter": "daNm", "meganewton*meter": "MNm",
    "newton*centimeter": "Ncm", "mile/gallon": "mpg", "gallon/hour": "gph",
    "lbf*foot": "lbft ftlb lbsft ftlbs lbfft ftlbf", "lbf*inch": "lbin inlb lbfin inlbf",
    "watt*hour": "Wh", "kilowatt*hour": "kWh", "horsepower*hour": "hph hphr bhph bhphr",
    "percent*by_mass": "wt% %wt mass% %mass", "ppm*by_mass": "ppmw ppmm", "ppm*dry": "ppmd ppmvd",
    "degree*before_tdc": "°bTDC degbTDC °CAbTDC degCAbTDC CADbTDC",
    "degree*after_tdc": "°aTDC degaTDC °CAaTDC degCAaTDC CADaTDC",
    **{unit: f"{unit}a {unit}abs" for unit in ("bar", "mbar", "kPa", "MPa", "psi")},
    **{f"{unit}*gauge": f"{unit}g {unit}rel" for unit in ("bar", "mbar", "kPa", "MPa", "psi")},
}  # fmt: skip
# What Pint lacks, in its own syntax.
DEFINITIONS = [
    "hundred_kilometers = 100 * kilometer",
    "normal_cubic_meter = [normal_volume]",
    "ppb = 1e-9",
    "ppm_propane = 3 * ppm",
    "ppm_hexane = 6 * ppm",
    *(f"{name} = [{name}]" for kind in ("event", "reference") for name in WORDS[kind]),
]
# Pint has a meaning for these that a bench seldom intends: grains, short tons and so on.
DOUBTFUL = {"gr", "ton", "tons", "mil", "grad", "mt"}
# No gain and offset turn these into another unit.
LOGARITHMIC = {"decibel", "dBA", "dBW", "dBm", "dBu", "Np", "neper", "decade", "octave", "oct"}
LONGEST = 60  # characters; no unit is longer, and a remark need not be parsed

KINDS = {name: kind for kind, names in WORDS.items() for name in names}
_MEANINGS = {
    spelling: meaning
    for group in (*WORDS.values(), COMPOUNDS)
    for meaning, spellings in group.items()
    for spelling in spellings.split() + ([meaning] if meaning in KINDS else [])
}
_FACTOR = re.compile(r"(100km|[^\W\d]+(?:2O)?|[°%‰#1][^\W\d]*)\^?(-?\d)?")


@lru_cache(maxsize=1024)
def powers(text: str) -> Powers | None:
    """A unit as Pint's names with exponents: `g/kWh` is gram¹ hour⁻¹ kilowatt⁻¹.

    A word that is not listed here is left for Pint. Text that cannot be a unit gives None.
    """
    if len(text) > LONGEST:
        return None
    found: Counter[str] = Counter()
    parts = re.split(r"/|[ _]per[ _]", _normalised(text), flags=re.IGNORECASE)
    for position, part in enumerate(parts):
        factors = _factors(part, is_alone=len(parts) == 1)
        if factors is None:
            return None
        for name, exponent in factors:
            is_below = position > 0 and KINDS.get(name) != "reference"
            found[name] += -exponent if is_below else exponent
    unit = tuple(sorted((name, exponent) for name, exponent in found.items() if exponent))
    return powers("rpm") if unit == (("minute", -1),) else unit  # on a bench, 1/min counts turns


def _normalised(text: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text))
    text = re.sub("[−–—]", "-", text).strip(" []")
    text = re.sub(r" *(\*\*|\^) *", "^", text)
    text = re.sub(r"\^[({](-?\d)[)}]", r"^\1", text)
    return re.sub(r"^[ru]/(?=min|s)", "rev/", text, flags=re.IGNORECASE)


def _factors(part: str, is_alone: bool) -> list[tuple[str, int]] | None:
    """The names and exponents in a product such as `kW·h`, `m s-1` or `bar (g)`."""
    joined = re.sub(r"[ ._()·⋅*]|-(?=\D)(?!\))", "", part)
    # A metre times a second is no millisecond.
    if not re.match(r"\W*m[ .·⋅*]", part) and (whole := _word(joined, is_alone)) is not None:
        return list(whole)
    factors: list[tuple[str, int]] = []
    for piece in re.sub(r"[.()·⋅*]|-(?=\D)", " ", part).split():
        if (word := _word(piece, is_alone=False)) is not None:
            factors += word
        elif (factor := _FACTOR.fullmatch(piece)) and factor[1] not in DOUBTFUL:
            word = _word(factor[1], is_alone=False)
            names = ((factor[1], 1),) if word is None else word
            factors += [(name, exponent * int(factor[2] or 1)) for name, exponent in names]
        else:
            return None
    # Alone, a letter in the other case is a name: n is a speed, and no newton.
    return None if not factors or (is_alone and len(joined) == 1) else factors


def _word(word: str, is_alone: bool) -> Powers | None:
    """The meaning of one listed spelling. `is_alone` says that it is the whole unit."""
    meaning = _MEANINGS.get(word)
    if meaning is None and (len(word) > 1 or not is_alone):
        meaning = _in_any_case(word)
    if meaning is None:
        return None
    return ((meaning, 1),) if meaning in KINDS else powers(meaning) if meaning else ()


def _in_any_case(word: str) -> str | None:
    """The meaning of a spelling in another case, if that is certain.

    KPA is kPa. But mw could be mW or MW, and in mixed case the M of Mg or the m of mNm is meant.
    """
    spellings = _BY_LOWER_CASE.get(word.lower(), [])
    meanings = {_MEANINGS[spelling] for spelling in spellings}
    is_mixed = not (word.isupper() or word.islower())
    has_prefix = word[:1] in "mM" and word[1:].lower() in _BY_LOWER_CASE
    if len(meanings) != 1 or (is_mixed and has_prefix and word[0] != spellings[0][0]):
        return None
    return meanings.pop()


_BY_LOWER_CASE: dict[str, list[str]] = {}
for _spelling in _MEANINGS:
    _BY_LOWER_CASE.setdefault(_spelling.lower(), []).append(_spelling)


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
