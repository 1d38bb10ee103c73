"""A record that starts unlike it ends: telling a start-up from the flow's own changes of state."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.data import Grid
from jaxsurr.field._products import Snapshots
from jaxsurr.field._statistics import Probes, probe

# A record is judged in this many blocks, so it needs as many snapshots.
BLOCKS = 40
# A start is unusual if it lies outside the range of the second half's blocks by this many times
# that range, and by this share of their level.
RANGES = 2.0
LEAST_EXCESS = 0.25
# A second half that still wanders shows little of the flow's range, which asks for up to this many
# ranges more. Fewer than 1 in 100 records of red noise then look unusual.
WANDERING_RANGES = 100.0
# It has settled once it is within half the late range, or this share of the late level.
SETTLED = 0.02
# A start-up begins this many times further from the late mean, or quieter, than the flow ever is.
CERTAIN_RATIO = 3.0
# A flow that becomes steady has no late range, and arrives within this share of its way.
ARRIVED = 0.01
# The late flow's change per snapshot is rarely under this quantile, its quiet level.
QUIET_QUANTILE = 0.1
# A start-up is followed through this many stages of two snapshots or more. It must not dwell in the
# first, and so falls there by at least this share of its fastest fall.
STAGES = 8
LEAST_FIRST_FALL = 0.8
# Noise may undo this share of a fall, or of the whole way, without making it a return.
RELAPSE = 0.25
# A record that never settles is followed through so many stages, of two snapshots or more. Their
# means hold this share of a drift's variance, which an oscillation that beats with them does not.
DRIFT_STAGES = 12
DRIFT_SHARE = 0.8
# An oscillation that never settles changes its size by this factor, and in each of so many stages
# by at least this share of the average rate.
SIZE_CHANGE = 3.0
SIZE_STAGES = 6
STEADY_RATE = 0.4
AS_TRANSIENT = "To predict the whole history instead, fit with transient=True (--transient)."


class Start(NamedTuple):
    length: int  # the snapshots that are unlike the record's second half; mostly 0
    is_start_up: bool  # no stationary or bistable flow looks like them


class Record(NamedTuple):
    cells: Snapshots
    probes: Probes
    times: Floats | None


def settled(
    cells: Snapshots,
    times: Floats | None,
    grid: Grid,
    discard: int | None,
    who: str,
    *,
    may_drop: bool = True,
) -> Record:
    """The snapshots after the first `discard`; or, if that is None, after a certain start-up."""
    probes = probe(cells, grid)
    start = _first_kept(probes, who, may_drop) if discard is None else discard
    if start:
        cells = cells[start:]
        probes = probe(cells, grid)
    return Record(cells, probes, None if times is None else times[start:])


def _first_kept(probes: Probes, who: str, may_drop: bool) -> int:
    """Warns of any unusual start, whether it is dropped or kept."""
    length, is_start_up = unusual_start(probes)
    if is_start_up and may_drop:
        message = (
            f"{who} starts with a transient: left out the first {length} of its {len(probes)} "
            f"snapshots. To choose, pass discard (--discard). {AS_TRANSIENT}"
        )
        warnings.warn(message, DataWarning, stacklevel=4)
        return length
    if never_settles(probes):
        message = (
            f"{who} never becomes stationary, so its time mean depends on where the record ends. "
            f"{AS_TRANSIENT} discard=0 (--discard 0) averages it without this warning."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    elif length:
        message = (
            f"{who}: the first {length} of its {len(probes)} snapshots are unlike its second half. "
            "That may be a start-up or another state of the flow, so all are kept. To drop them, "
            f"pass discard={length} (--discard {length}); 0 keeps them without this warning."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    return 0


def checked_discards(discard: Any, lengths: list[int]) -> list[int | None]:
    """`discard` for each record, or an `InputError` if it would leave one empty."""
    if discard is None:
        return [None] * len(lengths)
    counts = list(discard) if np.iterable(discard) else [discard] * len(lengths)
    if len(counts) != len(lengths) or not all(map(_leaves_some, counts, lengths)):
        raise InputError(
            "discard (--discard) is a number of snapshots, once or for each case, and must leave "
            f"some of the shortest case's {min(lengths)}; not {discard!r}."
        )
    return [int(count) for count in counts]


def _leaves_some(count: Any, length: int) -> bool:
    return isinstance(count, Integral) and not isinstance(count, bool) and 0 <= int(count) < length


def unusual_start(probes: Probes) -> Start:
    """How many snapshots pass before the flow behaves as it does in the record's second half.

    Its distance from the late mean is followed, which is too large while the mean drifts and too
    small while an oscillation grows.
    """
    if len(probes) < BLOCKS:
        return Start(0, False)
    deviations = probes - probes[len(probes) // 2 :].mean(axis=0)
    energy = np.vecdot(deviations, deviations)
    blocks = np.array_split(energy, BLOCKS)
    levels = np.array([block.mean() for block in blocks])
    late = levels[BLOCKS // 2 :]
    excess = np.maximum(levels - late.max(), late.min() - levels)
    ranges = RANGES + WANDERING_RANGES * _wandering(deviations[len(probes) // 2 :])
    if excess[:2].max() <= max(ranges * np.ptp(late), LEAST_EXCESS * late.mean()):
        return Start(0, False)

    last = int(np.flatnonzero(excess > max(np.ptp(late) / 2, SETTLED * late.mean()))[-1])
    length = sum(map(len, blocks[: min(last + 2, BLOCKS // 2)]))
    activity = np.linalg.norm(np.diff(probes, axis=0), axis=1)
    return Start(length, _relaxes(np.sqrt(energy)) or _grows(activity))


def never_settles(probes: Probes) -> bool:
    """Whether a record drifts one way from end to end, or keeps growing or dying away."""
    return len(probes) >= 2 * DRIFT_STAGES and (_drifts(probes) or _changes_size(probes))


def _drifts(probes: Probes) -> bool:
    """Turbulence turns back, shedding comes round, and a bistable flow dwells between switches."""
    means = np.array([stage.mean(axis=0) for stage in np.array_split(probes, DRIFT_STAGES)])
    moves = np.diff(means, axis=0)
    goes_on = (np.vecdot(moves[1:], moves[:-1]) > 0).all()
    recedes = (np.diff(np.linalg.norm(means - means[0], axis=1)) > 0).all()
    is_slow = means.var(axis=0).sum() > DRIFT_SHARE * probes.var(axis=0).sum()
    return bool(goes_on and recedes and is_slow)


def _changes_size(probes: Probes) -> bool:
    stages = np.array_split(np.diff(probes, axis=0), SIZE_STAGES)
    sizes = np.sqrt([np.mean(stage**2) for stage in stages])
    if not sizes.all():
        return False
    rates = np.diff(np.log(sizes))
    return bool(
        abs(rates.sum()) > np.log(SIZE_CHANGE) and (rates / rates.mean()).min() > STEADY_RATE
    )


def _wandering(deviations: Probes) -> float:
    """From 0 to 1: the square of the share of the variance that lies between four quarters."""
    quarters = np.array([part.mean(axis=0) for part in np.array_split(deviations, 4)])
    return float(quarters.var(axis=0).sum() / (deviations.var(axis=0).sum() or 1.0)) ** 2


def _relaxes(distance: Floats) -> bool:
    """Whether the flow starts far from its late mean, and heads straight for it."""
    usual = max(distance[len(distance) // 2 :].max(), ARRIVED * distance[0])
    return bool(distance[0] > CERTAIN_RATIO * usual) and _falls_at_once(distance - usual)


def _grows(activity: Floats) -> bool:
    """Whether the change from one snapshot to the next starts small, and grows exponentially."""
    usual = np.quantile(activity[len(activity) // 2 :], QUIET_QUANTILE)
    if not 0 < CERTAIN_RATIO * activity.min() <= CERTAIN_RATIO * activity[0] < usual:
        return False
    return _falls_at_once(np.log(usual / activity))


def _falls_at_once(departure: Floats) -> bool:
    """Whether it falls to zero for good, and about as fast at first as ever.

    A bistable flow dwells in its first state before it leaves, and may come back.
    """
    end = int(np.argmax(departure <= 0))
    if end < 2 * STAGES or departure[end:].max() > RELAPSE * departure[0]:
        return False
    falls = -np.diff([stage.mean() for stage in np.array_split(departure[:end], STAGES)])
    is_steady = falls.min() > -RELAPSE * falls[0] and falls[1] > RELAPSE * falls[0]
    return bool(is_steady and falls[0] > LEAST_FIRST_FALL * falls.max())
