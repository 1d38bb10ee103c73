"""Columns of levels: which of a table's inputs they are, and their cells as an array holds them."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data._levels import Levels
from jaxsurr.data._names import listed
from jaxsurr.data.tables._columns import cell_error, row_numbers, where
from jaxsurr.data.tables.formats._cells import is_number

# Each level adds a coordinate to every centre, and several hyperparameters to Kriging's search.
MOST_LEVELS = 60
# With fewer rows than this for each label, on average, the labels name rows and not levels.
LEAST_ROWS_PER_LEVEL = 2
TRUTH_VALUES = ("true", "false")


def text_of(table: pd.DataFrame, name: Hashable) -> pd.Series | None:
    """A column of labels, stripped, with None in an empty cell; or None if it is not one.

    It is one if all its cells are text, or if any is and its type is categorical. A stray text
    among numbers is left for `numbers` to name.

    Raises:
        InputError: a few of the cells are numbers.
    """
    cells = table[name]
    if cells.dtype.kind != "O":
        return None
    labels = _stripped(cells)
    words = [label for label in labels.dropna().unique() if _is_word(label)]
    is_word = labels.isin(words)
    is_other = labels.notna() & ~is_word
    if isinstance(cells.dtype, pd.CategoricalDtype):
        is_declared = cells.cat.categories.inferred_type == "string"
        if is_declared and words:
            return labels
    if is_other.sum() >= is_word.sum():
        return None
    # In a column of words, True is one more of them.
    is_other &= ~labels.astype(str).str.lower().isin(TRUTH_VALUES)
    if is_other.any():
        remedy = (
            f"Most of its cells are text, as in row {row_numbers(table)[is_word][0]} "
            f"({words[0]!r}). Make them all numbers, or all names of levels."
        )
        raise cell_error(table, cells, is_other, "a number", remedy)
    return labels.map(str, na_action="ignore")


def _stripped(cells: pd.Series) -> pd.Series:
    stripped = [(c.strip() or None) if isinstance(c, str) else c for c in cells.tolist()]
    return pd.Series(stripped, cells.index, dtype=object, name=cells.name)


def _is_word(cell: object) -> bool:
    if not isinstance(cell, str) or is_number(cell):
        return False
    return cell.lower() not in TRUTH_VALUES


def label_values(table: pd.DataFrame, name: Hashable, levels: Levels) -> Floats:
    """A column of labels as an array holds them, with NaN for an empty cell.

    Raises:
        InputError: a cell is no level.
    """
    position, labels = pd.factorize(_stripped(table[name]))
    found = [levels.value_of(str(label) if isinstance(label, bool) else label) for label in labels]
    values = np.array([*found, np.nan], dtype=float)[position]
    refuse_unseen(table, name, levels, np.isnan(values) & (position >= 0))
    return values


def refuse_unseen(table: pd.DataFrame, name: Hashable, levels: Levels, unseen: Mask) -> None:
    if unseen.any():
        cells = table[name]
        advice = levels.advice(cells[unseen].iloc[0])
        raise cell_error(table, cells, unseen, "an unseen level", advice)


def found_levels(
    table: pd.DataFrame, name: Hashable, cells: Any, categorical: Sequence[Hashable]
) -> Levels | None:
    """An input's levels, from its labels or numbers in the rows that are used; or None.

    Raises:
        InputError: a category has too many levels, or hardly any that repeat.
    """
    is_category = name in categorical or isinstance(table[name].dtype, pd.CategoricalDtype)
    if not (is_category or isinstance(cells[0], str)):
        return _planned_levels(table.attrs.get("levels", {}).get(name), cells)
    levels = Levels.of(cells)
    if len(levels) > min(MOST_LEVELS, max(len(cells) / LEAST_ROWS_PER_LEVEL, 2)):
        kind = "text" if levels.is_text else "codes"
        raise InputError(
            f"{where(table)}column {str(name)!r} has {kind} with {len(levels)} different labels in "
            f"{len(cells)} rows, such as {listed(levels.labels[:3])}. A category takes at most "
            f"{MOST_LEVELS} levels, and {LEAST_ROWS_PER_LEVEL} rows for each on average. Leave the "
            "column out of the inputs, or make it plain numbers if it is a quantity."
        )
    folded = [str(label).casefold() for label in levels.labels]
    if alike := [a for a, b in zip(levels.labels, folded, strict=True) if folded.count(b) > 1]:
        message = f"{where(table)}column {str(name)!r} has {listed(alike)} as different levels."
        warnings.warn(f"{message} If they are one, spell them alike.", DataWarning, stacklevel=5)
    return levels


def _planned_levels(planned: Sequence[object] | None, values: Floats) -> Levels | None:
    """Those that occur of the set that `design` was given, unless the column has since left it."""
    if planned is None or not len(planned) or any(isinstance(label, str) for label in planned):
        return None
    levels = Levels.of(planned, is_ordered=True)
    if levels.is_unseen(values).any():
        return None
    return Levels.of(np.unique(levels.nearest(values)), is_ordered=True)
