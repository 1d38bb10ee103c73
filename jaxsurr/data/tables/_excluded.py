"""Which rows `exclude` names."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Mask
from jaxsurr.data._names import listed
from jaxsurr.data._rows import Row
from jaxsurr.data.tables._columns import per_row, row_numbers, where
from jaxsurr.data.tables._read import as_table

MOST_LISTED = 5


def table_and_excluded(source: Any, exclude: Any) -> tuple[pd.DataFrame, Mask]:
    """The table, and a mask of the rows to leave out.

    Rows that a model named, and any numbers beside a file's path, count as messages do. Others
    are labels of the index.

    Raises:
        InputError: if `exclude` names a row that the table lacks.
    """
    table = as_table(source)
    if exclude is None:
        return table, np.zeros(len(table), dtype=bool)
    if getattr(exclude, "dtype", None) == np.dtype(bool):  # too long to go through a list
        return table, per_row(table, exclude, "exclude", bool)
    given = list(exclude) if pd.api.types.is_list_like(exclude) else [exclude]
    labels = pd.Index(np.ravel(np.array(given, object)).tolist())
    if labels.inferred_type == "boolean":
        return table, per_row(table, exclude, "exclude", bool)

    numbers = row_numbers(table)
    is_index = isinstance(exclude, pd.Index)
    is_from_model = any(isinstance(each, Row) for each in given) or (
        is_index and exclude.name == "row"
    )
    by_number = is_from_model or isinstance(source, str | os.PathLike)
    known = pd.Index(numbers) if by_number else table.index
    if len(unknown := labels.difference(known)):
        lack = "but there is no data in that row" if by_number else "not in the index"
        raise InputError(f"{where(table)}exclude names {listed(unknown[:MOST_LISTED])}, {lack}.")
    mask = np.asarray(known.isin(labels))
    if not (by_number or is_index) and "skipped_rows" in table.attrs and mask.any():
        warnings.warn(
            f"{where(table)}exclude has labels of the DataFrame's index, so it left out row "
            f"{listed(numbers[mask][:MOST_LISTED].tolist())} of the file. To count as the file "
            "does, pass its path as the table, or the model's own suspects as exclude.",
            DataWarning,
            stacklevel=3,
        )
    return table, mask
