"""The frequency at a new condition, to which the neighbours' records are sped up or slowed."""

from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar

from jaxsurr._types import Floats
from jaxsurr.data import Grid
from jaxsurr.field.ensemble._records import Coefficients, Record, Rows, usual_step
from jaxsurr.field.forecasting._autoregression import Autoregression, Moments, states
from jaxsurr.field.mean import Blend

# The strongest few modes show a tone. Its peak is found on a spectrum this many times finer.
TONE_MODES = 4
PADDING = 16
# A tone has this share of those modes' power within a tenth of its frequency, or within the two
# bins that a Hann window spreads it over, and the record holds at least so many of its periods.
TONE_SHARE = 0.5
TONE_WIDTH = 0.1
HANN_BINS = 2
FEWEST_PERIODS = 1.5
# Between two cases nothing shows the curvature. It is taken as this share of their difference.
UNSEEN_CURVATURE = 0.3
# Three cases on a line may be so by chance, so this share of that is always allowed for.
LEAST_CURVATURE = 0.03
# A history's pace is sought within this share of the expected one, on its last few periods.
PACE_RANGE = 0.3
PACE_TRIALS = 61
PACED_PERIODS = 3
PACED_MODES = 24
PACE_RIDGE = 1e-6
# Its misfit is one of shape and not noise, so it counts as only this many independent errors.
INDEPENDENT_ERRORS = 2


class Pace(NamedTuple):
    frequency: float  # in cycles a unit of time
    error: float  # its standard deviation, as a share of it


def tone(record: Record) -> float:
    """The frequency of a record's strongest tone; NaN if it has none."""
    step = usual_step(record.clock)
    values = max((piece.values for piece in record.resampled(step)), key=len)
    values = values[:, np.argsort(-values.var(axis=0))[:TONE_MODES]]
    size = next_fast_len(PADDING * len(values))
    windowed = (values - values.mean(axis=0)) * np.hanning(len(values))[:, None]
    power = np.sum(np.abs(rfft(windowed, size, axis=0)) ** 2, axis=1)
    peak = int(power.argmax())
    bin_width = size / len(values)
    is_near = np.abs(np.arange(len(power)) - peak) <= max(HANN_BINS * bin_width, TONE_WIDTH * peak)
    is_resolved = FEWEST_PERIODS * bin_width <= peak < len(power) - 1
    if not is_resolved or power[is_near].sum() < TONE_SHARE * power.sum():
        return np.nan
    before, top, after = power[peak - 1 : peak + 2]
    return float(peak + (before - after) / (2 * (before - 2 * top + after))) / (size * step)


def interpolated(
    grid: Grid, u: Floats, tones: Floats, shares: Floats, point: Floats, novelty: float
) -> Pace:
    """By a spline through the conditions that have a tone. A straight line shows its error."""
    has_tone = np.isfinite(tones)
    near = tones[shares > 0]
    curves = Blend(grid, u[has_tone], tones[has_tone, None], {}, {}).baselines(point)
    spline, linear = float(curves["spline"][0]), float(curves["linear"][0])
    unseen = UNSEEN_CURVATURE if has_tone.sum() == len(near) else LEAST_CURVATURE
    frequency = float(np.clip(spline, near.min() / 2, near.max() * 2))
    return Pace(frequency, np.hypot(spline - linear, unseen * novelty * np.ptp(near)) / frequency)


def corrected(pace: Pace, records: list[Record], history: Coefficients, step: float) -> Pace:
    """The pace, given how quickly a history moves along the path of `records` that keep to it."""
    history = history[-max(int(PACED_PERIODS / (pace.frequency * step)), 2) :]
    rows = Rows.of(records)
    groups = np.arange(min(PACED_MODES, rows.values.shape[1]))[None]
    learnt = np.flatnonzero(rows.after)
    if len(history) < 2 or not len(learnt):
        return pace
    now = states(rows.values, learnt, groups, 1)
    following = rows.values[None, learnt + 1, : groups.size]
    moments = Moments.of(now, following, rows.weights[learnt])
    model = Autoregression.solved(groups, moments, PACE_RIDGE).stable()
    history = history[:, : groups.size]
    run = np.vstack([history[0], model.run(history[:1], 2 * len(history) + 2)])
    path = CubicSpline(np.arange(len(run)), run)
    ticks = np.arange(len(history))

    def misfit(change: float) -> float:
        return float(np.sum((path((1 + change) * ticks) - history) ** 2))

    trials, spacing = np.linspace(-PACE_RANGE, PACE_RANGE, PACE_TRIALS, retstep=True)
    start = min(trials, key=misfit)
    best = minimize_scalar(misfit, bounds=(start - spacing, start + spacing), method="bounded")
    sensitivity = np.sum((ticks[:, None] * path((1 + best.x) * ticks, 1)) ** 2)
    if not sensitivity:
        return pace
    # The cases' own steps are uneven too, by what the model misses of them.
    changes = following - now[..., :-1]
    misses = following - now @ model.advance[..., :-1]
    jitter = np.sum(misses**2) / np.sum(changes**2) / ticks[-1]
    variance = best.fun / (INDEPENDENT_ERRORS * sensitivity) + jitter
    # A history that contradicts the interpolation shows that to be worse than was thought.
    prior = max(pace.error**2, best.x**2 - variance, np.finfo(float).tiny)
    share = prior / (prior + variance)
    return Pace(pace.frequency * (1 + share * best.x), float(np.sqrt(share * variance)))
