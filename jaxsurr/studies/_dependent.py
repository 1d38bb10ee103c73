"""Sobol indices over a cycle, whose inputs move together.

They are those of Kucherenko, Tarantola and Annoni (2012), "Estimation of global sensitivity indices
for models with dependent variables". Each needs some inputs drawn again given the others, and takes
them from a row that is alike in those others.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response import ResponseSurrogate, varying

# As in `replay`: where one of these is true the engine does not fire, and no model applies.
NOT_FIRING = ("engine_stop", "fuel_cut")
# A step in time counts for at most so many usual ones. The rest is a pause in the recording.
LONGEST_STEP = 10
# With fewer different rows, hardly any are alike.
FEW_ROWS = 30
# The rows are drawn by their weights into a pool of this size, in which neighbours are looked for.
POOL = 8192
# A row's neighbours are the nearest √n of n, of which so many evenly spaced ones are looked up.
LOOKED_UP = 16
# Rows that are exactly alike will do if they are this share of that many.
ENOUGH_TIES = 0.25
# Orders tied rows at random, in ranks that span 1.
JITTER = 1e-9


class Cycle:
    """Points whose inputs come from a table's rows where it has them, and else from a sample."""

    def __init__(
        self,
        over: Any,
        schema: data.Schema,
        limited: Sequence[str],
        a: Floats,
        b: Floats,
        seed: int,
    ) -> None:
        """`a` and `b` are independent samples of all the inputs. The `limited` ones keep theirs."""
        self._random = random = np.random.default_rng(seed)
        table = data.as_table(over)
        rows, weights = _weighted_rows(table, schema, limited)
        self._is_given = ~np.isnan(rows[0])
        self._rows = len(rows)
        if self._rows < FEW_ROWS and self._is_given.sum() > 1:
            message = f"over has only {self._rows} different rows, so the indices are rough."
            warnings.warn(data.where(table) + message, DataWarning, stacklevel=3)

        shares = (np.arange(POOL) + 0.5) / POOL
        self._pool = rows[np.searchsorted(np.cumsum(weights) / weights.sum(), shares)]
        self._ranks = rankdata(self._pool, axis=0) / POOL
        for j, levels in schema.discrete.items():
            if not levels.is_ordered:  # no level is nearer than another row of the same one
                self._ranks[:, j] = levels.positions(self._pool[:, j]) * len(schema.names)
        self._own = np.resize(random.permutation(POOL), len(a))
        self.points = np.where(self._is_given, self._pool[self._own], a)
        alone = np.eye(a.shape[1], dtype=bool)
        self._kept_alone = [self._redrawn(kept, b) for kept in alone]
        self._redrawn_alone = [self._redrawn(~changed, b) for changed in alone]

    def indices(self, model: ResponseSurrogate) -> Floats:
        """(2, inputs): `first` and `total`, by the estimators of Jansen (1999)."""
        y = model.predict(self.points)
        if not varying(y[:, None])[0]:
            return np.zeros((2, self.points.shape[1]))

        def share_that_changes(x: Floats) -> float:
            return float(np.mean((model.predict(x) - y) ** 2) / (2 * y.var()))

        first = [1 - share_that_changes(x) for x in self._kept_alone]
        total = list(map(share_that_changes, self._redrawn_alone))
        return np.clip([first, total], 0, 1) * varying(self.points)

    def _redrawn(self, kept: Mask, b: Floats) -> Floats:
        """The points with all but the `kept` inputs drawn again, given those."""
        if not (self._is_given & ~kept).any():
            return np.where(kept, self.points, b)
        others = self._pool[self._alike(self._ranks[:, kept & self._is_given])]
        return np.where(kept, self.points, np.where(self._is_given, others, b))

    def _alike(self, ranks: Floats) -> Indices:
        """For each point, a random member of the pool whose `ranks` are near its own."""
        random, own = self._random, self._own
        if not ranks.shape[1]:
            return np.resize(random.permutation(POOL), len(own))
        count = int(POOL / np.sqrt(min(self._rows, POOL)))
        _, tie, sizes = np.unique(ranks, axis=0, return_inverse=True, return_counts=True)
        starts = np.cumsum(sizes) - sizes
        alike = np.argsort(tie)[starts[tie[own]] + random.integers(sizes[tie[own]])]

        is_lone = sizes[tie[own]] < ENOUGH_TIES * count
        lone, which = np.unique(own[is_lone], return_inverse=True)
        jittered = ranks + JITTER * random.random(ranks.shape)
        places = np.linspace(count / LOOKED_UP, count, LOOKED_UP).astype(int).tolist()
        near = neighbour_tree(jittered).query(jittered[lone], places)[1]
        alike[is_lone] = near[which, random.integers(LOOKED_UP, size=len(which))]
        return alike


def _weighted_rows(
    table: pd.DataFrame, schema: data.Schema, limited: Sequence[str]
) -> tuple[Floats, Floats]:
    """The different rows (n, inputs), with NaN for an input that is not drawn from them."""
    where = data.where(table) or "over: "
    ignored = [j for j, _ in schema.place(limited, {}, "limits: ", "input")]
    columns = data.namesakes(schema.names, list(table.columns))
    given = [j for j, found in enumerate(columns) if found and j not in ignored]
    if not given:
        raise InputError(
            f"{where}no column is one of the inputs {data.listed(schema.names)} that has no limit."
        )
    if absent := [n for j, n in enumerate(schema.names) if j not in {*given, *ignored}]:
        message = f"there is no column {data.listed(absent, ' or ')}. Such an input varies evenly "
        message += "over its data, unless it is given a limit or a value (--limit)."
        warnings.warn(where + message, DataWarning, stacklevel=4)

    weights = _weights(table, schema)
    values = schema.only(given).read(table, None)
    is_used = (weights > 0) & ~np.isnan(values).any(axis=1)
    if not is_used.any():
        raise InputError(f"{where}no row has all its inputs, a weight above 0 and a firing engine.")
    distinct, row = np.unique(values[is_used], axis=0, return_inverse=True)
    rows = np.full((len(distinct), len(schema.names)), np.nan)
    rows[:, given] = distinct
    return rows, np.bincount(row, weights[is_used])


def _weights(table: pd.DataFrame, schema: data.Schema) -> Floats:
    """Each row's `weight`, or else the time that it stands for, or else 1."""
    columns = list(table.columns)
    weight, *flags = data.namesakes([*schema.names, "weight", *NOT_FIRING], columns)[-3:]
    weights = np.ones(len(table))
    if weight:
        weights = data.full_numbers(table, weight[:1])[:, 0]
        if (weights < 0).any():
            cells = table[weight[0]]
            raise data.cell_error(table, cells, weights < 0, "a negative weight", "Correct it.")
    elif set(data.time_columns(table)) - set(schema.names):
        steps = np.diff(data.Trace(table, None, None).time)
        steps = np.minimum(steps, LONGEST_STEP * np.median(steps[steps > 0]))
        weights = np.r_[steps, 0.0] + np.r_[0.0, steps]
    for name in (found[0] for found in flags if found):
        weights = weights * ~data.flags(table, name)
    return weights
