"""A table of runs to make, and the rows of a table that are held out for validation."""

from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Mask
from jaxsurr.data._names import listed
from jaxsurr.data.tables._columns import cell_error, column, numbers, where
from jaxsurr.data.tables._read import as_table


def as_plan(plan: Any) -> pd.DataFrame:
    """A table with a value in every cell, so that no expensive run starts from a typing error."""
    plan = as_table(plan)
    if plan.empty:
        raise InputError(f"{where(plan)}the plan has no runs.")
    if not plan.columns.is_unique:
        repeated = listed(plan.columns[plan.columns.duplicated()].unique())
        raise InputError(f"{where(plan)}the plan has more than one column {repeated}.")
    for name, cells in plan.items():
        if cells.isna().any():
            raise cell_error(plan, cells, cells.isna(), "no value", "Fill it in or delete the run.")
        is_mixed = cells.dtype == object and cells.map(type).isin([int, float]).any()
        is_doubtful = "source" in plan.attrs and cells.dtype.kind == "O"
        if is_mixed or (is_doubtful and cells.astype(str).str.fullmatch(r"[-+]?[\d.,]+").all()):
            numbers(plan, [name])
        elif cells.dtype.kind == "f" and np.isinf(cells).any():
            raise cell_error(plan, cells, np.isinf(cells), "an infinite value", "Correct it.")
    return plan


def flags(table: pd.DataFrame, name: Any) -> Mask:
    """A column of True and False, or of 1 and 0. An empty cell is False."""
    values = np.nan_to_num(numbers(table, [name])[:, 0])
    if (wrong := ~np.isin(values, (0, 1))).any():
        raise cell_error(table, column(table, name), wrong, "neither 0 nor 1", "Correct the cell.")
    return values == 1
