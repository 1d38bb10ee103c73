"""Rows at the foot of a table that are statistics of the rows above, and no measurements."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data.tables._columns import row_numbers, where

# As many as `DataFrame.describe` makes.
MOST_FOOTER_ROWS = 8
FEWEST_ROWS_ABOVE = 4  # the statistics of fewer match a measurement too easily
# A spreadsheet computes from more digits than it exports, and float32 keeps about seven.
EXPORT_ERROR, SINGLE_PRECISION = 1e-4, 2e-7
# A row is a statistic only if a measurement would match as closely less often than this.
COINCIDENCE = 1e-3
MOST_DECIMALS = 12
MOST_ROUNDING = 0.1  # of a column's range: 20 among tenths is no rounded 20.4


def refuse_footers(table: pd.DataFrame, names: Sequence[Hashable], keep: Mask) -> None:
    """Raise an InputError if a row in `keep` is a statistic of the rows above it."""
    # Excluded rows count, since they were there when the statistics were computed.
    columns = [_numbers(table[name]) for name in names]
    for start in range(max(len(table) - MOST_FOOTER_ROWS, FEWEST_ROWS_ABOVE), len(table)):
        if not _statistic_in(columns, start, start):
            continue
        rows = range(start, len(table))
        found = {row: name for row in rows if (name := _statistic_in(columns, start, row))}
        used = [row for row in found if keep[row]]
        if used and _is_significant(columns, start, found):
            first, *others = row_numbers(table)[used]
            also = "".join(
                f", and row {number} their {found[row]}"
                for number, row in zip(others, used[1:], strict=True)
            )
            them = "them" if others else "it"
            raise InputError(
                f"{where(table)}row {first} is the {found[used[0]]} of the rows above it{also}. "
                f"Delete {them} or exclude {them} (exclude=, or --exclude)."
            )


def _numbers(cells: pd.Series) -> Floats:
    if cells.dtype.kind not in "fiub":
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    values = cells.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _above(column: Floats, start: int) -> Floats:
    return column[:start][~np.isnan(column[:start])]


def _statistic_in(columns: list[Floats], start: int, row: int) -> str | None:
    """The statistic of the rows before `start` that every cell of this row holds, if any."""
    shared: list[str] | None = None
    for column in reversed(columns):
        above = _above(column, start)
        if len(above) < FEWEST_ROWS_ABOVE or np.isnan(column[row]):
            return None
        tolerance = _tolerance(above, column[row])
        matching = [
            name for name, value in _statistics(above) if abs(value - column[row]) <= tolerance
        ]
        shared = [name for name in shared or matching if name in matching]
        if not shared:
            return None
    return shared[0] if shared else None


def _statistics(values: Floats) -> list[tuple[str, float]]:
    count = len(values)
    ordered = np.sort(values)  # several times quicker than `np.median` on a short table
    least, lower, upper, most = ordered[[0, (count - 1) // 2, count // 2, -1]].tolist()
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(values.sum())
        squares = float(np.square(values - total / count).sum())
    return [
        ("sum", total),
        ("mean", total / count),
        # A spreadsheet's row of totals has its own function in each column.
        ("sum or mean", total),
        ("sum or mean", total / count),
        ("minimum", least),
        ("maximum", most),
        ("median", lower / 2 + upper / 2),
        ("standard deviation", np.sqrt(squares / (count - 1))),
        ("standard deviation", np.sqrt(squares / count)),
        ("variance", squares / (count - 1)),
        ("variance", squares / count),
        ("count", count),
    ]


def _scale(above: Floats, value: float) -> float:
    """The span within which a measurement might as well have fallen."""
    return float(max(above.max(), value) - min(above.min(), value))


def _tolerance(above: Floats, value: float) -> float:
    """Half of the last digit that is shown, and what storage and export can add."""
    exact_at = (digits for digits in range(MOST_DECIMALS) if round(float(value), digits) == value)
    decimals = next(exact_at, MOST_DECIMALS)
    scale = _scale(above, value)
    rounding = min(0.5 * 10.0**-decimals, MOST_ROUNDING * scale)
    return rounding + EXPORT_ERROR * scale + SINGLE_PRECISION * abs(value)


def _is_repeat(columns: list[Floats], start: int, row: int) -> bool:
    return bool(np.all([column[:start] == column[row] for column in columns], axis=0).any())


def _is_significant(columns: list[Floats], start: int, found: dict[int, str]) -> bool:
    """Whether the rows `found` match their statistics too well to be measurements."""
    extremes = set()
    for row, statistic in found.items():
        chances = np.array([_chance(_above(column, start), column[row]) for column in columns])
        informative = [
            column for column, chance in zip(columns, chances, strict=True) if chance < 1
        ]
        if chances.prod() < COINCIDENCE and not _is_repeat(informative, start, row):
            return True
        if informative and not _is_repeat(columns, start, row):
            extremes.add(statistic)
    # Below a grid, either extreme alone could be a corner whose response equals another row's.
    return extremes >= {"minimum", "maximum"} and start + len(found) == len(columns[0])


def _chance(above: Floats, value: float) -> float:
    """The probability that a measurement comes as close to a statistic as `value` does.

    A design's corner is the extreme of its inputs, and its centre their mean, by intent. So a level
    of the column, or its centre of symmetry, is no evidence.
    """
    tolerance = _tolerance(above, value)
    ordered = np.sort(above)
    is_level = np.count_nonzero(above == value) > 1
    is_centre = np.abs((ordered + ordered[::-1]) / 2 - value).max() <= tolerance
    return 1.0 if is_level or is_centre else min(1.0, 2 * tolerance / _scale(above, value))
