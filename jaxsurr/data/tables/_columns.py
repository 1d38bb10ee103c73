"""Columns of a table as numbers, with errors that name the file, the column and the row."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data._names import match
from jaxsurr.data.units._dataframe import with_units
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import column_unit, stated_unit


def where(table: pd.DataFrame) -> str:
    """How a message about the table starts."""
    return f"{table.attrs['source']}: " if "source" in table.attrs else ""


def row_numbers(table: pd.DataFrame) -> Indices:
    """Rows as the user counts them: in the file that was read, or else by the table's index."""
    if not pd.api.types.is_integer_dtype(table.index):
        return np.arange(len(table))
    labels = table.index.to_numpy(dtype=np.intp)
    if "skipped_rows" not in table.attrs:
        return labels
    skipped = np.array(table.attrs["skipped_rows"], dtype=np.intp)
    kept_before = skipped - np.arange(1, len(skipped) + 1)
    return labels + 1 + np.searchsorted(kept_before, labels, side="right")


def column(table: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column that `name` matches. Raises an InputError unless there is exactly one."""
    return table[_matched(table, [name])[0]]


def _matched(table: pd.DataFrame, names: Sequence[Hashable]) -> list[Hashable]:
    """The columns' own names. Nothing is converted, so `p [bar]` is not a `p` in kPa."""
    keys = match(names, table.columns, where(table))
    for name, key in zip(names, keys, strict=True):
        if str(name) != str(key) and (wanted := stated_unit(name)):
            unit = column_unit(table, key)
            if unit and not is_same_unit(unit, wanted):
                raise InputError(
                    f"{where(table)}column {str(key)!r} is in {unit}, not the {wanted} of "
                    f"{str(name)!r}. Ask for it as {str(key)!r}, or convert it."
                )
    return keys


def numbers(table: pd.DataFrame, names: Sequence[Hashable]) -> Floats:
    """An array (rows, names) in which an empty cell is NaN. Text and infinities are refused."""
    values = np.empty((len(table), len(names)))
    for target, name in zip(values.T, _matched(table, names), strict=True):
        cells = table[name]
        target[:] = _floats(table, cells)
        if np.isinf(target).any():
            raise cell_error(table, cells, np.isinf(target), "an infinite value")
    return values


def full_numbers(table: pd.DataFrame, names: Sequence[Hashable]) -> Floats:
    """`numbers`, where an empty cell is refused too."""
    values = numbers(table, names)
    for name, cells in zip(names, values.T, strict=True):
        refuse_empty(table, name, cells)
    return values


def refuse_empty(table: pd.DataFrame, name: Hashable, values: Floats) -> None:
    """Raise an InputError if any of the values that were read from a column is NaN."""
    if (empty := np.isnan(values)).any():
        remedy = "Fill it in or delete the row."
        raise cell_error(table, column(table, name), empty, "no value", remedy)


def per_row(table: pd.DataFrame, values: Any, argument: str, dtype: type) -> Any:
    """An argument that has a value for each row, in the table's order."""
    try:
        if isinstance(values, pd.Series) and not values.index.equals(table.index):
            values = values.loc[table.index]
        return np.broadcast_to(np.asarray(values, dtype=dtype), len(table))
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{argument} needs one value for each of the {len(table)} rows.") from None


def joined(table: pd.DataFrame, columns: Mapping[str, Any], suffix: str) -> pd.DataFrame:
    """The table with more columns. One of its own that is in the way gets the suffix."""
    for name in columns:
        if name in table:
            moved = {name: "", name + suffix: column_unit(table, name)}
            table = joined(table.drop(columns=name), {name + suffix: table[name]}, suffix)
            table = with_units(table, moved)
    return table.assign(**columns)


def cell_error(
    table: pd.DataFrame,
    cells: pd.Series,
    wrong: Any,
    what: str,
    remedy: str = "Correct the cell or leave it empty.",
) -> InputError:
    """An error saying that a column has `what` in the first of the `wrong` rows."""
    first, *others = np.flatnonzero(wrong)
    content = "" if pd.isna(cells.iloc[first]) is True else f" ({str(cells.iloc[first])[:40]!r})"
    more = f" and in {len(others)} more" if others else ""
    return InputError(
        f"{where(table)}column {str(cells.name)!r} has {what} in row {row_numbers(table)[first]}"
        f"{content}{more}. {remedy}"
    )


def _floats(table: pd.DataFrame, cells: pd.Series) -> Any:
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    is_text = np.array([isinstance(cell, str) for cell in cells.tolist()], dtype=bool)
    text = cells.astype("str").where(cells.notna(), "").str.strip()
    text = text.str.lower().map({"true": "1", "false": "0", "none": ""}).fillna(text).astype("str")
    wrong = pd.to_numeric(text, errors="coerce").isna() & (text != "")
    # What `read_table` left as text it could not read in only one way, however it looks here.
    doubtful = text.str.fullmatch(r"[-+]?\d[\d.,]*") & is_text & (wrong | ("source" in table.attrs))
    if doubtful.any():
        remedy = "Correct it, or give the decimal mark: decimal='.' or ',' (--decimal)."
        raise cell_error(table, cells, doubtful, "a number whose decimal mark is in doubt", remedy)
    if wrong.any():
        raise cell_error(table, cells, wrong, "text")
    return text.where(text != "", "nan").astype(float)


def flags(table: pd.DataFrame, name: Any) -> Mask:
    """A column of True and False, or of 1 and 0. An empty cell is False."""
    values = np.nan_to_num(numbers(table, [name])[:, 0])
    if (wrong := ~np.isin(values, (0, 1))).any():
        raise cell_error(table, column(table, name), wrong, "neither 0 nor 1", "Correct the cell.")
    return values == 1
