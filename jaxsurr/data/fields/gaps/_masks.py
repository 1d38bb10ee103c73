"""The cells that have no value: those to mask, and the dropouts to fill."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Indices, Mask
from jaxsurr.data.fields._grid import Grid
from jaxsurr.data.fields._snapshots import Snapshots
from jaxsurr.data.fields._spool import Fields, Spool, runs
from jaxsurr.data.fields.gaps._filling import Filled, from_examples, from_own_modes

# What solvers and file formats write for "no value" starts about here.
HUGE = 1e30
# A snapshot with values in less than this share of its cells was lost, not just flawed.
LEAST_SHARE = 0.1
# A shorter record tells less of the modes than a model does.
FEWEST_FOR_OWN_MODES = 32
# A warning points at the caller outside this folder.
PACKAGE = str(Path(__file__).parents[2])


def without_gaps(cases: Sequence[Snapshots], labels: Sequence[str]) -> tuple[Mask, list[Snapshots]]:
    """The cells that are not masked, and the cases with their dropouts in those cells filled.

    A cell is masked if it is NaN in most snapshots of any case, as in a body or a shadow.

    Raises:
        InputError: that leaves too few cells, or a snapshot has hardly any value.
    """
    gaps = [_gap_counts(case.values, who) for case, who in zip(cases, labels, strict=True)]
    valid = np.ones(gaps[0].shape, bool)
    seen = ~valid
    for case, counts, who in zip(cases, gaps, labels, strict=True):
        is_usable = 2 * counts <= len(case.values)
        has_some_value = counts < len(case.values)
        if not is_usable.any() or 2 * is_usable.sum() < has_some_value.sum():
            raise InputError(
                f"{who}: most cells are NaN in most snapshots, which is too many to fill. Drop "
                "the worst snapshots, or fill their gaps."
            )
        valid &= is_usable
        seen |= has_some_value
    if not valid.any():
        raise InputError("No cell has a value in every case.")
    if lost := np.count_nonzero(seen & ~valid):
        _warn(
            f"{lost:,} cell(s) are NaN in only some cases, or in most snapshots of one, and are "
            "masked in all."
        )

    cases = list(cases)
    fills = []
    for index, (case, counts, who) in enumerate(zip(cases, gaps, labels, strict=True)):
        if (gappy := valid & (counts > 0)).any():
            _check_snapshots(case.values, valid, who)
            fill = from_own_modes(case.values, valid, gappy, len(case.channels) or 1)
            cases[index] = replace(case, values=fill.values, lost_variance=fill.lost_variance)
            fills.append((who, fill, counts[valid]))
    if fills:
        _warn_of_filling(fills, "its own")
    return valid, cases


def filled_for_model(
    values: Fields | Spool, grid: Grid, who: str, examples: Callable[[], Fields] | None
) -> Fields | Spool:
    """Snapshots on a model's grid, with the dropouts in its unmasked cells filled.

    `examples` gives whole snapshots of the model's, for a record that cannot fill itself.

    Raises:
        InputError: a snapshot has hardly any value, or a cell has none and there are no examples.
    """
    counts = np.where(grid.valid, _gap_counts(values, who, grid.valid), 0)
    if not counts.any():
        return values
    channels = len(grid.channels) or 1
    if not examples and (blind := np.count_nonzero(counts == len(values))):
        raise InputError(f"{who} has NaN throughout in {blind:,} cell(s) that the model uses.")
    _check_snapshots(values, grid.valid, who)
    if examples and (len(values) < FEWEST_FOR_OWN_MODES or 2 * counts.max() > len(values)):
        fill, source = from_examples(values, grid.valid, examples(), channels), "the model's"
    else:
        fill, source = from_own_modes(values, grid.valid, counts > 0, channels), "its own"
    _warn_of_filling([(who, fill, counts[grid.valid])], source)
    return fill.values


def _gap_counts(values: Fields | Spool, who: str, checked: Mask | bool = True) -> Indices:
    """In how many snapshots each cell is NaN. A huge value in a `checked` cell is refused."""
    counts = np.zeros(values.shape[1:], np.min_scalar_type(-2 * len(values) - 1))
    for rows in runs(values):
        part = np.asarray(values[rows])
        if (np.einsum("t...,t...->...", part, part) < HUGE).all():
            continue
        counts += np.isnan(part).sum(axis=0, dtype=counts.dtype)
        if (is_huge := (np.abs(part) >= HUGE) & checked).any():
            place = np.argwhere(is_huge)[0]
            raise InputError(
                f"{who} has {part[*place]:g} in snapshot {rows.start + place[0]}, at index "
                f"{tuple(place[1:].tolist())}. Mark cells that have no value with NaN."
            )
    return counts


def _check_snapshots(values: Fields | Spool, used: Mask, who: str) -> None:
    for rows in runs(values):
        is_known = ~np.isnan(np.asarray(values[rows])) & used
        counts = is_known.reshape(len(is_known), -1).sum(axis=1)
        if counts.min() < LEAST_SHARE * used.sum():
            raise InputError(
                f"{who}: most cells are NaN, {used.sum() - counts.min():,} of them in snapshot "
                f"{rows.start + counts.argmin()}. That is too many to fill, so drop such snapshots."
            )


def _warn_of_filling(fills: Sequence[tuple[str, Filled, Indices]], source: str) -> None:
    """One warning, about the record that was filled worst. Each has its cells' counts of gaps."""
    who, fill, counts = max(fills, key=lambda each: each[1].error)
    count = int(counts.sum())
    share = count / (len(counts) * len(fill.values))
    means = f"from {fill.rank} of {source} modes" if fill.rank else "with their cells' means"
    message = f"{who} has {count:,} dropout(s), {100 * share:.2g}% of its values, filled {means}."
    if fill.rank and not np.isnan(fill.error):
        message += f" On held-out values that is off by {fill.error:.1%} of the RMS fluctuation."
    elif not fill.rank:
        message += " No mode did better on held-out values."
    if len(fills) > 1:
        message += f" {len(fills) - 1} other case(s) were filled too, and no worse."
    _warn(message)


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, skip_file_prefixes=(PACKAGE,))
