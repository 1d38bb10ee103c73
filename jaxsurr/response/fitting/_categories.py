"""Categories as columns of numbers, in a way that the names of their levels cannot affect.

The L levels of a category are the corners of a regular simplex, in L - 1 columns. They are as
evenly apart as with a column for each, but no column depends on the others.
"""

import math

import numpy as np
from scipy.linalg import block_diag, helmert

from jaxsurr._types import Floats, Indices
from jaxsurr.data import Levels
from jaxsurr.response.model._encoding import Encoding, listing

# Scaled values, which span 2, are compared to this many decimals, so that units change no order.
DECIMALS = 9


class Categories:
    """The inputs of some rows that have levels, of which the unordered ones get columns."""

    def __init__(self, discrete: dict[int, Levels], x: Floats, numeric: Floats, y: Floats) -> None:
        """`numeric` and `y` are the other inputs and the response, both scaled."""
        self._discrete = discrete
        self._corners = {j: np.empty((len(levels), 0)) for j, levels in discrete.items()}
        self.inputs = [j for j, each in discrete.items() if not each.is_ordered and len(each) > 1]
        self.ranks: list[Indices] = []  # of each row's level, for each of `inputs`
        columns = [np.empty((len(x), 0))]
        for j in self.inputs:
            position = discrete[j].positions(x[:, j])
            rank = _ranks(position, len(discrete[j]), np.column_stack([y, numeric]))
            self._corners[j] = helmert(len(rank)).T[rank]
            self.ranks.append(rank[position])
            columns.append(self._corners[j][position])
        self.columns: Floats = np.hstack(columns)
        self.widths = tuple(len(discrete[j]) - 1 for j in self.inputs)

    def encoding(self) -> Encoding | None:
        """What makes the same columns from any points; None if no input has levels."""
        if not self._discrete:
            return None
        coordinates = block_diag(*self._corners.values())
        count = float(len(self._discrete))
        return Encoding(**listing(self._discrete), coordinates=coordinates, count=count)


def _ranks(position: Indices, count: int, rows: Floats) -> Indices:
    """Each level's place by its mean response, which is the first column; then by all its rows."""

    def key(level: int) -> tuple[float, list[list[float]]]:
        own = rows[position == level]
        mean = math.fsum(own[:, 0]) / max(len(own), 1)
        return round(mean, DECIMALS), sorted(own.round(DECIMALS).tolist())

    return np.argsort(sorted(range(count), key=key))
