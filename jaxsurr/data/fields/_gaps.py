"""The cells that have no value, in some snapshots or in all."""

import warnings
from collections.abc import Sequence

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data.fields._snapshots import Snapshots
from jaxsurr.data.fields._spool import Fields, Spool, runs

# What solvers and file formats write for "no value" starts about here.
HUGE = 1e30


def valid_cells(cases: Sequence[Snapshots], labels: Sequence[str]) -> Mask:
    """The cells that have a value in every snapshot of every case."""
    valid = np.ones(cases[0].values.shape[1:], bool)
    seen = ~valid
    for case, who in zip(cases, labels, strict=True):
        is_complete = ~np.isnan(_sums_of_squares(case.values, who))
        has_some_value = ~np.isnan(np.asarray(case.values[[0, len(case.values) // 2, -1]])).all(
            axis=0
        )
        if not is_complete.any() or 2 * is_complete.sum() < has_some_value.sum():
            gaps = [np.isnan(snapshot).sum() for snapshot in case.values]
            raise InputError(
                f"{who}: most cells are NaN at some time, {max(gaps):,} of them in snapshot "
                f"{np.argmax(gaps)}. Drop such snapshots, or fill their gaps."
            )
        valid = valid & is_complete
        seen = seen | has_some_value
    if not valid.any():
        raise InputError("No cell has a value in every case.")
    if lost := np.count_nonzero(seen & ~valid):
        message = (
            f"{lost:,} cell(s) are NaN in only some cases or snapshots, and are masked in all."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    return valid


def _sums_of_squares(values: Fields | Spool, who: str) -> Floats:
    """Each cell's sum over time, so NaN if it ever is. A huge value is refused."""
    total = np.zeros(values.shape[1:])
    for rows in runs(values):
        part = np.asarray(values[rows])
        total += (squares := np.einsum("t...,t...->...", part, part))
        if (squares >= HUGE).any() and (np.abs(part) >= HUGE).any():
            place = np.argwhere(np.abs(part) >= HUGE)[0]
            raise InputError(
                f"{who} has {part[*place]:g} in snapshot {rows.start + place[0]}, at index "
                f"{tuple(place[1:].tolist())}. Mark cells that have no value with NaN."
            )
    return total
