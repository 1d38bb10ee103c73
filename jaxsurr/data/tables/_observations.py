"""The rows of a table that a model can be fitted to or judged on."""

import operator
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data._levels import Levels
from jaxsurr.data._names import listed, match
from jaxsurr.data.tables._categories import found_levels, text_of
from jaxsurr.data.tables._columns import column, numbers, per_row, row_numbers, where
from jaxsurr.data.tables._excluded import table_and_excluded
from jaxsurr.data.tables._footers import refuse_footers
from jaxsurr.data.tables._missing import readings
from jaxsurr.data.units._conversion import column_conversion
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import column_unit


@dataclass(frozen=True)
class Observations:
    """Complete rows: the inputs `x` (rows, inputs) and the response `y` (rows,)."""

    inputs: tuple[str, ...]
    response: str
    x: Floats
    y: Floats
    rows: Indices  # as the user counts them
    noise: Floats | None  # standard deviations
    groups: Indices | None
    where: str  # how a message about them starts
    units: tuple[str, ...]  # of the inputs and then the response, from a file's row of units
    levels: tuple[Levels | None, ...] = ()  # of each input; `x` has their values

    def __getitem__(self, rows: Mask) -> "Observations":
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            rows=self.rows[rows],
            noise=None if self.noise is None else self.noise[rows],
            groups=None if self.groups is None else np.unique_inverse(self.groups[rows])[1],
        )


def observations(
    table: Any,
    response: str,
    inputs: Sequence[str] | str | None,
    *,
    groups: Any = None,
    noise: Any = None,
    exclude: Any = None,
    missing: Sequence[float] | None = None,
    others: Sequence[str] = (),
    categorical: Sequence[str] | str | None = None,
    with_levels: bool = True,
    recall: Callable[..., Any] = operator.call,
) -> Observations:
    """Check a table, and take the rows that have every value needed.

    `others` are further responses, and never inputs. Unless `with_levels`, no input has any, and
    text is refused. What does not depend on the response is called through `recall`, which may
    remember it. `fit` documents the other arguments.

    Raises:
        InputError: a column is absent, a cell is not a number or looks like a code for "no value",
            a row is a statistic of those above it, or no row is complete.
    """
    table, is_excluded = table_and_excluded(table, exclude)
    target = column(table, response).name
    keep = ~is_excluded
    labels = None if groups is None else _labels(table, groups)[keep]
    responses = [target, *recall(match, others, table.columns, where(table))]
    names = [*input_names(table, responses, inputs, not_inputs=[groups, noise]), target]
    if isinstance(noise, str):
        noise = spreads(table[keep], noise, of=target)
    elif noise is not None:
        noise = per_row(table, noise, "noise", float)[keep]
    coded = _categorical(categorical, names[:-1], where(table))
    whole = table
    table = table if keep.all() else table[keep]
    texts = recall(_texts, table, names[:-1]) if with_levels else {}
    numeric = [name for name in names if name not in texts]
    refuse_footers(whole, numeric, keep)

    values = np.zeros((len(table), len(names)))
    values[:, list(map(names.index, numeric[:-1]))] = recall(readings, table, numeric[:-1], missing)
    values[:, -1:] = readings(table, [target], missing)
    for name, cells in texts.items():
        values[cells.isna(), names.index(name)] = np.nan

    empty = dict(zip(names, np.isnan(values).T, strict=True))
    if noise is not None:
        empty["noise"] = np.isnan(noise)
        if (noise < 0).any() or np.isinf(noise).any():
            raise InputError(
                f"{where(table)}noise is a standard deviation: finite and not negative."
            )
    if labels is not None:
        empty["groups"] = labels < 0
    complete = _complete_rows(table, empty)
    x = values[complete, :-1]
    levels: list[Levels | None] = []
    for j, name in enumerate(names[:-1] if with_levels else []):
        cells = texts[name].to_numpy()[complete] if name in texts else x[:, j]
        levels.append(own := found_levels(table, name, cells, coded))
        if own:
            x[:, j] = pd.Index(own.labels).get_indexer(cells) if own.is_text else own.nearest(cells)
    return Observations(
        inputs=tuple(map(str, names[:-1])),
        response=str(target),
        x=x,
        y=values[complete, -1],
        rows=row_numbers(whole)[keep][complete],
        noise=None if noise is None else noise[complete],
        groups=None if labels is None else np.unique(labels[complete], return_inverse=True)[1],
        where=where(table),
        units=tuple(str(table.attrs.get("units", {}).get(name, "")) for name in names),
        levels=tuple(levels) if any(levels) else (),
    )


def _categorical(
    categorical: Sequence[str] | str | None, inputs: list[Hashable], where: str
) -> list[Hashable]:
    names = [categorical] if isinstance(categorical, str) else categorical
    return [] if names is None else match(list(names), inputs, f"{where}categorical: ", "input")


def _texts(table: pd.DataFrame, inputs: list[Hashable]) -> dict[Hashable, pd.Series]:
    return {name: cells for name in inputs if (cells := text_of(table, name)) is not None}


def input_names(
    table: pd.DataFrame,
    responses: list[Hashable],
    inputs: Sequence[str] | str | None,
    not_inputs: list[Any],
) -> list[Hashable]:
    others = [name for name in table.columns if name not in responses]
    if inputs is None:  # `evaluate` knows which columns were planned
        inputs = table.attrs.get("inputs")
    if isinstance(inputs, str) and inputs == "all":
        taken = match([name for name in not_inputs if isinstance(name, str)], table.columns)
        inputs = [name for name in others if name not in taken]
    elif isinstance(inputs, str):
        inputs = [inputs]
    if inputs is None or len(inputs) == 0:
        raise InputError(
            f"{where(table)}name the inputs (inputs=[...], or --inputs A,B). They are never "
            f"guessed, since another response among them would leak into the model. "
            f"The other columns are {listed(others)}."
        )
    names = match(list(inputs), table.columns, where(table))
    if both := [name for name in responses if name in names]:
        raise InputError(f"{str(both[0])!r} is the response, so it cannot also be an input.")
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"The inputs name {listed(repeated)} more than once.")
    return names


def _labels(table: pd.DataFrame, groups: Any) -> Indices:
    """A number for each row's group, or -1 where it is empty."""
    if isinstance(groups, str):
        groups = [groups]
    if isinstance(groups, list | tuple) and len(groups) < len(table):
        keys = [column(table, name) for name in groups]
        return np.asarray(table.groupby(keys, observed=True).ngroup().fillna(-1), dtype=np.intp)
    return np.asarray(pd.factorize(per_row(table, groups, "groups", object), sort=True)[0])


def _complete_rows(table: pd.DataFrame, empty: dict[Hashable, Mask]) -> Mask:
    incomplete: Mask = np.logical_or.reduce(list(empty.values()))
    counts = ", ".join(f"{rows.sum()} in {str(n)!r}" for n, rows in empty.items() if rows.any())
    if incomplete.all():
        cause = f"every row has an empty cell ({counts})" if counts else "there are 0 rows to use"
        raise InputError(f"{where(table)}{cause}.")
    if incomplete.any():
        warnings.warn(
            f"{where(table)}left out {incomplete.sum()} of {len(table)} rows for empty cells "
            f"({counts}), the first being row {row_numbers(table)[incomplete][0]}.",
            DataWarning,
            stacklevel=4,
        )
    return ~incomplete


def spreads(table: pd.DataFrame, name: Hashable, of: Hashable) -> Floats:
    """A column of standard deviations, in the unit of the column that they are `of`."""
    key = column(table, name).name
    unit = column_unit(table, key)
    wanted = column_unit(table, of)
    if is_same_unit(unit, "%") and wanted and not is_same_unit(wanted, "%"):
        raise InputError(
            f"{where(table)}{str(key)!r} is in %, which may mean a share of each reading. "
            f"Give it in the {wanted} of {str(of)!r}."
        )
    to_wanted = column_conversion(key, unit, str(of), wanted, where(table))
    return numbers(table, [key])[:, 0] * to_wanted.gain
