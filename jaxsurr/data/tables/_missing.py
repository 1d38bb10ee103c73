"""Numbers that stand for "no value"."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from jaxsurr._types import Floats, Mask
from jaxsurr.data.tables._columns import cell_error, column, numbers

# What loggers write for "no value": runs of nines, and the ends of the integer types.
NINES = [float("9" * digits + end) for digits in range(3, 10) for end in ("", ".9", ".99", ".999")]
INTEGER_ENDS = [-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1]
SENTINELS = [*NINES, *np.negative(NINES), 999.25, -999.25, -99, -99.9, -99.99, *INTEGER_ENDS]
# Anything this large counts too, such as SCPI's 9.91e37.
OVERFLOW = 1e30
# A code lies beyond the other values by so many times their widest gap, and share of their range.
GAPS_APART, RANGE_APART = 2, 0.1


def readings(
    table: pd.DataFrame, names: Sequence[Hashable], missing: Sequence[float] | None
) -> Floats:
    """The columns as numbers, with NaN for the `missing` codes.

    Raises:
        InputError: another value looks like a code. `missing=[]` turns this check off.
    """
    values = numbers(table, names)
    stated = [] if missing is None else np.ravel(missing).tolist()
    if stated:
        values[is_code(values, stated)] = np.nan
    if stated or missing is None:
        suspects = is_code(values, SENTINELS) | (np.abs(values) >= OVERFLOW)
        for j in np.flatnonzero(suspects.any(axis=0)).tolist():
            if (wrong := _stands_apart(values[:, j], suspects[:, j])).any():
                what = "what looks like a code for 'no value'"
                remedy = _remedy(stated, values[wrong, j][0])
                raise cell_error(table, column(table, names[j]), wrong, what, remedy)
    return values


def is_code(values: Floats, codes: Sequence[float]) -> Mask:
    """Which values are among the codes, also after storage in float32, which rounds -999.9."""
    exact = np.asarray(codes, float)
    with np.errstate(over="ignore"):
        single = exact.astype(np.float32)
        found = np.isin(values.astype(np.float32), single)
        if not found.any():
            return found
        # A code that float32 holds exactly, or not at all, must match in every digit.
        is_rounded = (single != exact) & np.isfinite(single) & (single != 0)
        near = values[found]
        found[found] = np.isin(near, exact) | np.isin(near.astype(np.float32), single[is_rounded])
    return found


def _stands_apart(values: Floats, suspect: Mask) -> Mask:
    """Which suspects lie well away from all other values. The rest are measurements."""
    others = np.unique(values[~suspect & ~np.isnan(values)])
    if not len(others):  # a dead channel; but a steady 999 can be a pressure in mbar
        return suspect & ((values < 0) | (values >= OVERFLOW))
    apart = max(GAPS_APART * np.diff(others).max(initial=0.0), RANGE_APART * np.ptp(others))
    # Among values that are otherwise never negative, any distance will do.
    lowest = 0.0 if others[0] >= 0 else others[0] - apart
    return suspect & ((values < lowest) | (values > others[-1] + apart))


def _remedy(stated: list[float], found: float) -> str:
    as_listed = (code for code in SENTINELS if is_code(np.array([found]), [code])[0])
    code = min(as_listed, key=lambda code: abs(code - found), default=found)
    codes = [repr(float(each)).removesuffix(".0") for each in (*stated, code)]
    keep = "empty the other codes' cells and keep it" if stated else "keep it"
    return (
        f"Treat it as an empty cell with missing=[{', '.join(codes)}] "
        f"(--missing={','.join(codes)}), or {keep} with missing=[] (--missing=none)."
    )
