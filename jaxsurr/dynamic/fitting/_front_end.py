"""Choosing the delay line and the filters for one response."""

from dataclasses import replace

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.dynamic.fitting._delays import Delays, find_delays, lagged_curves, residual
from jaxsurr.dynamic.fitting._resonances import find_resonances
from jaxsurr.dynamic.fitting._ridge import moments, ridge
from jaxsurr.dynamic.model._memory import Memory
from jaxsurr.response import varying

TAPS = np.array([0, 1, 2, 4])  # in samples after the dead time
ECHO_TAPS = np.array([-1, 0, 1])  # about an input's second, later path
TIME_CONSTANTS = np.array([3.0, 10, 40, 200, 1000, 5000])
# A filter slower than this share of the longest stretch is never seen to settle.
SETTLED_SHARE = 1 / 3
# Delays and resonances are looked for in at most this many samples of the longest stretches.
DELAY_SAMPLES, RESONANCE_SAMPLES, JUDGED_SAMPLES = 30_000, 6_000, 60_000
# In terms of the range that holds 80% of an input's values. Normal noise reaches 2 at the most.
SPIKE_SIZE, UNSQUEEZED_SHARE = 3.0, 0.25
# A delay or a squeeze is dropped if it raises the held-out squared error by this factor. A
# resonance is kept if it lowers it by as much.
CLEAR_FACTOR = 1.3
PARTS = 5


def front_end(inputs: list[Floats], responses: list[Floats]) -> Memory:
    """From stretches of the inputs, and of the scaled response with NaN where it is not known."""
    judged = _excerpts(inputs, responses, JUDGED_SAMPLES)
    xs, ys = _excerpts(*judged, DELAY_SAMPLES)
    memory = _undelayed(inputs, squeezes=False)
    error = _held_out_error(memory, *judged)

    def unless_clearly_worse(proposed: Memory) -> tuple[Memory, float]:
        found = _held_out_error(proposed, *judged)
        return (proposed, found) if found <= CLEAR_FACTOR * error else (memory, error)

    if (squeezed := _undelayed(inputs, squeezes=True)).squeeze.any():
        memory, error = unless_clearly_worse(squeezed)
    delays = find_delays([memory.scaled(x - memory.middle) for x in xs], list(map(_filled, ys)))
    if delays.latest.any():
        memory, error = unless_clearly_worse(replace(memory, lags=_lags(delays)))

    resonant = _with_resonances(memory, xs, ys)
    if resonant is None or CLEAR_FACTOR * (found := _held_out_error(resonant, *judged)) >= error:
        return memory
    memory, error = resonant, found
    # A resonance builds up slowly, which the search for dead times may have taken for one.
    undelayed = replace(memory, lags=_lags(delays._replace(earliest=0 * delays.earliest)))
    return unless_clearly_worse(undelayed)[0]


def _with_resonances(memory: Memory, xs: list[Floats], ys: list[Floats]) -> Memory | None:
    (x, *_), (y, *_) = _excerpts(xs, ys, RESONANCE_SAMPLES)
    features = memory.features(x).astype(float)
    if not (rates := find_resonances(features, features[:, : x.shape[1]], _filled(y))):
        return None
    return replace(
        memory,
        rates=np.r_[memory.rates, np.real(rates)],
        turns=np.r_[memory.turns, np.imag(rates)],
        is_unsettled=np.pad(memory.is_unsettled, (0, len(rates))),
    )


def main_time_constant(memory: Memory, inputs: list[Floats], responses: list[Floats]) -> float:
    """In samples: that of the one lag, behind a curve of each input, that fits best."""
    inputs, responses = _excerpts(inputs, responses, DELAY_SAMPLES)
    delayed = [memory.features(x)[:, : x.shape[1]] for x in inputs]
    y = np.concatenate(responses)
    is_measured = np.isfinite(y)

    def squared_error(samples: float) -> float:
        design = np.vstack([lagged_curves(u, [samples]) for u in delayed])[is_measured]
        errors = residual(design - design.mean(axis=0), y[is_measured] - y[is_measured].mean())
        return float(errors @ errors)

    return float(min(np.geomspace(1, max(map(len, inputs)) / 2 + 1, 16), key=squared_error))


def _undelayed(inputs: list[Floats], squeezes: bool) -> Memory:
    """Inputs scaled to unit size. Rare spikes, unless squeezed, would leave little for the rest."""
    every = np.concatenate(inputs)
    low, median, high = np.quantile(every, [0.1, 0.5, 0.9], axis=0)
    usual = np.where(high > low, high - low, np.inf)
    is_spiky = squeezes & (np.abs(every - median).max(axis=0) > SPIKE_SIZE * usual)
    ones = np.ones(every.shape[1])
    memory = Memory(
        middle=np.where(is_spiky, median, every.mean(axis=0)),
        stretch=ones,
        squeeze=is_spiky / (UNSQUEEZED_SHARE * usual),
        lags=np.outer(TAPS, ones).astype(int),
        rates=1 / (1 + TIME_CONSTANTS),
        turns=np.zeros(len(TIME_CONSTANTS)),
        is_unsettled=1.0 * (SETTLED_SHARE * max(map(len, inputs)) < TIME_CONSTANTS),
        usual_first=0 * ones,
    )
    stretch = 1 / np.where(varying(every), memory.scaled(every - memory.middle).std(axis=0), np.inf)
    firsts = memory.scaled(np.array([x[0] for x in inputs]) - memory.middle)
    return replace(memory, stretch=stretch, usual_first=stretch * firsts.mean(axis=0))


def _lags(delays: Delays) -> Indices:
    lags = delays.earliest + TAPS[:, None]
    if (delays.latest <= lags[-1]).all():
        return lags
    return np.vstack([lags, np.maximum(delays.latest + ECHO_TAPS[:, None], delays.earliest)])


def _excerpts(
    inputs: list[Floats], responses: list[Floats], most: int
) -> tuple[list[Floats], list[Floats]]:
    """The best measured stretches, each from its first measurement to its last, `most` in all."""
    xs, ys = [], []
    for k in np.argsort([-np.isfinite(y).sum() for y in responses], stable=True):
        measured = np.flatnonzero(np.isfinite(responses[k]))
        if len(measured) and most > 0:
            part = slice(measured[0], min(measured[-1] + 1, measured[0] + most))
            xs.append(inputs[k][part])
            ys.append(responses[k][part])
            most -= len(ys[-1])
    return xs, ys


def _filled(y: Floats) -> Floats:
    measured = np.flatnonzero(np.isfinite(y))
    return np.interp(np.arange(len(y)), measured, y[measured])


def _held_out_error(memory: Memory, inputs: list[Floats], responses: list[Floats]) -> float:
    """Of a linear model of the features."""
    y = np.concatenate(responses)
    is_measured = np.isfinite(y)
    features = np.concatenate([memory.features(x) for x in inputs])[is_measured]
    parts = np.arange(len(features)) * 2 * PARTS // len(features) % PARTS
    return ridge(moments(features, y[is_measured], parts), PARTS).held_out_error
