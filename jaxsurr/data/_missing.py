"""Numbers that stand for "no value"."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from jaxsurr._types import Floats
from jaxsurr.data._columns import cell_error, numbers

# What loggers write for "no value". Anything from 1e30 up, such as SCPI's 9.91e37, counts too.
SENTINELS = [
    sign * value
    for sign in (-1, 1)
    for value in (999, 999.9, 999.99, 999.25, 9999, 9999.9, 9999.99, 99999, 999999, 9999999)
] + [-99, -99.9, -99.99, -32768, 32767, 65535, -(2**31), 2**31 - 1]


def readings(
    table: pd.DataFrame, names: Sequence[Hashable], missing: Sequence[float] | None
) -> Floats:
    """Numbers, with NaN for the `missing` values. Without those, likely ones are refused."""
    values = numbers(table, names)
    if missing is None:
        for name, cells in zip(names, values.T, strict=True):
            _refuse_sentinels(table, name, cells)
    else:
        values[np.isin(values, missing)] = np.nan
    return values


def _refuse_sentinels(table: pd.DataFrame, name: Hashable, values: Floats) -> None:
    """A value on the list is an ordinary one unless it stands well apart from all the others."""
    suspect = np.isin(values, SENTINELS) | (np.abs(values) >= 1e30)
    if not suspect.any() or not len(others := np.unique(values[~suspect & ~np.isnan(values)])):
        return
    apart = max(2 * np.diff(others).max(initial=0.0), 0.1 * np.ptp(others))
    # Among values that are otherwise never negative, any distance will do.
    lowest = 0.0 if others[0] >= 0 else others[0] - apart
    wrong = suspect & ((values < lowest) | (values > others[-1] + apart))
    if wrong.any():
        value = f"{values[wrong][0]:.12g}"
        remedy = (
            f"Treat it as an empty cell with missing=[{value}] (--missing={value}), "
            "or keep it with missing=[] (--missing=none)."
        )
        raise cell_error(table, table[name], wrong, "what looks like a code for 'no value'", remedy)
