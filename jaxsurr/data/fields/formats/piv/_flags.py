"""The columns of PIV vectors, and the flags that say which vectors were measured."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxsurr._types import Floats, Mask
from jaxsurr.data.fields._roles import axis_of, stem
from jaxsurr.data.fields.formats._frames import Frame, table_frames

type Test = Callable[[Floats], Mask]

# By a flag's name in lower case: whether a vector was measured. One that the program rejected and
# then interpolated was not.
MEASURED: dict[str, Test] = {
    "chc": lambda flag: flag > 0,  # Insight
    "isvalid": lambda flag: flag > 0,  # DaVis
    "vector type": lambda flag: (flag == 1) | (flag == 3),  # PIVlab: by the first or second peak
    "isnan": lambda flag: flag == 0,  # PIVlab, in Tecplot's format
}
# OpenPIV's and DynamicStudio's flags are 0 for such a vector. Other tables use these names too.
OPENPIV = {"x", "y", "u", "v", "flags", "mask"}
STATUS = "status"

VELOCITY = re.compile(r"[uvw]|v[xyz]|velocity [uvw]", re.IGNORECASE)
INSIGHT_NAME = re.compile(r"([XYZUVW]) (\S+)")  # X mm, U m/s
DYNAMIC_STUDIO_NAME = re.compile(r"([xyzXYZUVW])(?: \(\w+\)| pix)?\[(.+)\]")  # x (mm)[mm], U[m/s]
DYNAMIC_STUDIO_POSITION = re.compile(r"[xX] \((\w+)\)\[\1\]")


def vector_frames(table: pd.DataFrame, *, has_mask: bool = False) -> tuple[list[Frame], bool]:
    """A frame for each time in a table of points, and whether they are PIV vectors with flags.

    Those that were not measured are NaN, and by default only the velocity is read. `has_mask`
    says that a column `mask` is OpenPIV's.
    """
    keys = {name: stem(name).casefold() for name in table}
    tests = dict(MEASURED)
    if has_mask or set(keys.values()) >= OPENPIV:
        tests |= dict.fromkeys(("flags", "mask"), _is_zero)
    if any(DYNAMIC_STUDIO_POSITION.fullmatch(str(name)) for name in table):
        tests[STATUS] = _is_zero
        table = _with_plain_names(table, DYNAMIC_STUDIO_NAME)
    elif "chc" in keys.values():
        table = _with_plain_names(table, INSIGHT_NAME)
    flags = {str(name): tests[key] for name, key in keys.items() if key in tests}
    frames = table_frames(table)
    if flags or STATUS in tests:
        return [_measured(frame, flags) for frame in frames], True
    return frames, False


def _is_zero(flag: Floats) -> Mask:
    return np.asarray(flag == 0)


def _with_plain_names(table: pd.DataFrame, pattern: re.Pattern[str]) -> pd.DataFrame:
    """Positions and velocities as X or U, with the unit apart.

    Of several columns for one of them, that in metres beats that in pixels or an index.
    """
    found = [match for name in table if (match := pattern.fullmatch(str(name)))]
    found.sort(key=lambda match: not match[2].startswith("pix"))
    best = {match[1].lower(): match for match in found}
    names = {match.string: match[1] for match in best.values()}
    spare = [n for n in table if n not in names and (pattern.fullmatch(n) or axis_of(n) in best)]
    table = table.drop(columns=spare).rename(columns=names)
    units = {match[1]: match[2] for match in best.values()}
    table.attrs["units"] = table.attrs.get("units", {}) | units
    return table


def _measured(frame: Frame, flags: dict[str, Test]) -> Frame:
    is_measured = np.ones(len(frame.points), bool)
    for name in flags.keys() & frame.values.keys():
        is_measured &= flags[name](frame.values[name])
    values = {
        name: each if name in flags or name in frame.extras else np.where(is_measured, each, np.nan)
        for name, each in frame.values.items()
    }
    velocity = {name for name in values if VELOCITY.fullmatch(stem(name))}
    extras = values.keys() - velocity if velocity else flags.keys()
    return replace(frame, values=values, extras=frame.extras | frozenset(extras))
