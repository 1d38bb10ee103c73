"""Choosing what to forecast by: the cases with the history, the history alone, or a cycle."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._products import Snapshots
from jaxsurr.field.ensemble._ensemble import Ensemble, cell_variance
from jaxsurr.field.ensemble._records import NO_SITE, Record, Rows
from jaxsurr.field.forecasting._cycle import Cycle
from jaxsurr.field.forecasting._forecast import Forecaster, Relay, expanded
from jaxsurr.field.forecasting._pace import Pace, corrected
from jaxsurr.field.forecasting._predictor import CHANCE, Predictor

# Of a history, so many last snapshots are used, since their Gram matrix grows as the square.
LONGEST_HISTORY = 2_000
# A shorter one is not regressed on alone.
SHORTEST_ALONE = 16
# Predictors are compared at these leads. The history's own must lower the error to this share.
LEADS = 2.0 ** np.arange(12)
GAIN = 0.95
# A flow is predictable, or a stretch shows all that it does, if under this share of the variance
# says otherwise.
SETTLED = 0.1
# A cycle that misses this share of the variance is none.
APERIODIC = 0.3
# A record is periodic if it has so many periods, and its cycle misses under this share.
PROOFS = ((8, APERIODIC), (3, 0.01))
# A history is among the fitted snapshots if a few of its own are within this share of their size.
SAME = 1e-3
PROBES = 5


def forecaster(
    ensemble: Ensemble,
    cells: Snapshots | None,
    times: Floats | None,
    step: float,
    pace: Pace | None,
) -> Forecaster | Relay:
    """The one with the least expected error.

    Args:
        ensemble: whose records' clocks run at the `pace`, if there is one.
        cells: the history; or None for a long one like the cases.
        times: the history's, if they are known.
        step: of the forecast, on the records' clocks.

    Raises:
        InputError: if there are too few snapshots to learn from.
    """
    records = _resampled(ensemble, step)
    if cells is None:
        return _required(_by_cases(ensemble, records, [], pace))

    values, own_modes, leftover = expanded(ensemble, cells[-LONGEST_HISTORY:])
    times = step * np.arange(len(values)) if times is None else times[-LONGEST_HISTORY:]
    pieces = Record(values, times, 1.0, NO_SITE).resampled(step)
    history = pieces[-1].values
    shared = len(ensemble.modes)
    if pace:
        expected, pace = pace, corrected(pace, records, history[:, :shared], step)
        records = _resampled(ensemble, step * pace.frequency / expected.frequency)
    own_squares = values[:, shared:] ** 2
    lacking = cell_variance(own_modes, own_squares.mean(axis=0))
    lacking = leftover + lacking / ensemble.sqrt_weights**2
    lacking = np.maximum(lacking, ensemble.leftover)
    narrow = [replace(piece, values=piece.values[:, :shared]) for piece in pieces]
    narrowed = replace(ensemble, leftover=lacking)
    best = _by_cases(narrowed, records, narrow, pace)

    rivals = []
    if len(values) >= SHORTEST_ALONE and (not best or _may_stand_alone(best, records, len(values))):
        rivals.append(Predictor.fitted(pieces, len(history)))
    cycle = Cycle.fitted(history)
    # Any flow on a ring comes round once, so a short history needs the cases' word too.
    cycles = [] if cycle and _is_periodic(cycle, len(history)) else _cycles(records)
    if cycle and cycle.missed_share < APERIODIC and all(cycles):
        missed = max((each.missed_share for each in cycles if each), default=0.0)
        rivals.append(Predictor.periodic(cycle, missed))
    found = [Forecaster(ensemble, own_modes, history, each, leftover) for each in rivals if each]
    if cycles and cycles[0] and not ensemble.novelty:
        known = narrow[-1].values
        if (cycle := cycles[0].aligned(known)) and cycle.missed_share < APERIODIC:
            predictor = Predictor.periodic(cycle, 0.0)
            found.append(Forecaster(ensemble, own_modes[:0], known, predictor, lacking))
    return _best(best, found)


def _best(by_cases: Forecaster | None, rivals: list[Forecaster]) -> Forecaster | Relay:
    """A cycle knows nothing of the motion about it, so the first steps may go to a regression."""
    late = _required(min(rivals, key=_typical_error, default=by_cases))
    if by_cases and _typical_error(late) >= GAIN * _typical_error(by_cases):
        return by_cases
    leads = np.arange(1.0, LEADS[-1])
    early = min(filter(None, [by_cases, *rivals]), key=lambda each: each.error(leads[:1])[0])
    ratios = early.error(leads) / (late.error(leads) + np.finfo(float).tiny)
    count = int(np.argmin(ratios < 1))
    return Relay(early, late, count) if count and ratios[0] < GAIN else late


def _resampled(ensemble: Ensemble, step: float) -> list[Record]:
    """With a mean weight of 1, as a history's snapshots have."""
    records = [each for record in ensemble.records for each in record.resampled(step)]
    typical = np.average([r.weight for r in records], weights=[len(r.values) for r in records])
    return [replace(record, weight=record.weight / typical) for record in records]


def _by_cases(
    ensemble: Ensemble, records: list[Record], pieces: list[Record], pace: Pace | None
) -> Forecaster | None:
    """Learnt from the records, and from the pieces of a history unless they are among those."""
    history = pieces[-1].values if pieces else max((r.values for r in records), key=len)
    pieces = [replace(piece, weight=float(_is_new(piece, records, ensemble))) for piece in pieces]
    predictor = Predictor.fitted([*records, *pieces], len(history), ensemble.novelty)
    if predictor is None:
        return None
    predictor = replace(predictor, pace_error=pace.error if pace else 0.0)
    return Forecaster(ensemble, ensemble.modes[:0], history, predictor, ensemble.leftover)


def _required(found: Forecaster | None) -> Forecaster:
    if found is None:
        raise InputError(
            "The cases and the history have too few snapshots at this time step to learn from. "
            f"Give a history of {SHORTEST_ALONE} or more, or fit longer records."
        )
    return found


def _typical_error(found: Forecaster) -> float:
    """The geometric mean over the leads."""
    errors = found.error(LEADS) + np.finfo(float).eps
    mean_log = np.log(errors).mean()
    return float(np.exp(mean_log))


def _is_new(history: Record, records: list[Record], ensemble: Ensemble) -> bool:
    """Copies of fitted snapshots would pass any backtest."""
    probed = np.linspace(0, len(history.values) - 1, PROBES).astype(int)
    gaps = cdist(history.values[probed], Rows.of(records).values).min(axis=1)
    size = np.sqrt(ensemble.variances.sum())
    return bool(np.median(gaps) > SAME * size)


def _cycles(records: list[Record]) -> list[Cycle | None]:
    """Of each neighbour's longest record, if that is periodic."""
    longest = {r.site: r.values for r in sorted(records, key=lambda record: len(record.values))}
    lasts = [values[-LONGEST_HISTORY:] for values in longest.values()]
    pairs = zip(map(Cycle.fitted, lasts), map(len, lasts), strict=True)
    return [cycle if cycle and _is_periodic(cycle, count) else None for cycle, count in pairs]


def _is_periodic(cycle: Cycle, count: int) -> bool:
    """Over a period or two a Fourier series fits anything, even a bistable flow's switches."""
    return any(
        count >= periods * cycle.period and cycle.missed_share < share for periods, share in PROOFS
    )


def _may_stand_alone(by_cases: Forecaster, records: list[Record], count: int) -> bool:
    """A history that has stayed in one state of several forecasts itself well, and misleads.

    So the cases must be predictable, or unlike it, or have their whole mean in stretches as short.
    """
    predictor = by_cases.predictor
    unknown = predictor.errors[len(predictor.gains) - 1].sum()
    if unknown < SETTLED * predictor.variances.sum() or predictor.surprise > CHANCE:
        return True
    wandering = variance = 0.0
    for record in records:
        length = max(min(count, len(record.values) // 2), 1)
        sums = np.cumulative_sum(record.values, axis=0, include_initial=True)
        means = (sums[length:] - sums[:-length]) / length
        wandering += np.mean(means**2) * length / count
        variance += np.mean(record.values**2)
    return bool(wandering < SETTLED * variance)
