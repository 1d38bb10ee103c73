"""The delay of a measurement behind its prediction, by cross-correlation.

A lag is a whole number of steps on an even grid. The measurement may have any gain and offset.
"""

import warnings

import numpy as np
from scipy import fft

from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Mask
from jaxsurr.cycle._comparison import interpolated

LONGEST_DELAY = 60.0  # seconds, or a third of a shorter trace
FEWEST_SAMPLES = 5  # more than the gain, offset and slope that are fitted to them
MOST_SAMPLES = 2**20  # on the grid, which bounds the time that the transforms take
LEAST_OVERLAP = 0.25  # of the samples that a lag of zero compares
# Standard errors by which a lag must beat a shorter one. The best of hundreds of lags that are
# all equally wrong reaches 3 by chance. The top of a clear peak is one candidate, and needs less.
EVIDENCE, EVIDENCE_ON_A_PEAK = 4.0, 1.0
MOST_PEAKS = 16  # that are tried against the best
PEAK_DEPTH = 0.1  # a fall in correlation that parts two peaks, where noise only ripples one
EARLY_PENALTY = 5  # of a periodic trace's equal peaks, a late one is likelier than an early one
ROUNDING = 1e-12  # of a sum of squares
FFT_ROUNDING = 1e-9  # of a whole signal's sum of squares: a smaller variance is noise


def find_delay(time: Floats, predicted: Floats, measured: Floats, paused: Mask) -> float:
    """The shortest shift that fits as well as any does, to a fraction of a step."""
    steps = np.diff(time)
    recorded = steps[~paused]
    # A pause need only be long enough that no shift reaches across it.
    time = np.r_[0.0, np.cumsum(np.where(paused, np.minimum(steps, LONGEST_DELAY), steps))]
    step = max(float(np.median(recorded[recorded > 0])), time[-1] / MOST_SAMPLES)
    grid = step * np.arange(round(time[-1] / step) + 1)
    max_lag = int(min(LONGEST_DELAY, recorded.sum() / 3) / step)
    predicted = interpolated(grid, time, predicted, paused)
    measured = interpolated(grid, time, measured, paused)
    if max_lag < 2 or not _varies(predicted) or not _varies(measured):
        return 0.0
    predicted, measured = (each - np.nanmean(each) for each in (predicted, measured))

    r = _correlations(predicted, measured, max_lag)
    best = int(np.argmax(r)) - max_lag
    rivals = (lag for lag in _peaks(r, max_lag) if _penalised_length(lag) < _penalised_length(best))
    lag = next((lag for lag in rivals if not _fits_better(predicted, measured, best, lag)), best)
    # A ramp fits at every lag. A delay shows as a peak, with worse fits on both sides.
    top = lag + max_lag
    troughs = (int(np.argmin(r[: top + 1])) - max_lag, lag + int(np.argmin(r[top:])))
    is_significant = _fits_better(predicted, measured, lag, 0) or (
        _fits_better(predicted, measured, lag, 0, EVIDENCE_ON_A_PEAK)
        and all(_fits_better(predicted, measured, lag, trough) for trough in troughs)
    )
    if not is_significant:
        return 0.0
    if abs(lag) == max_lag:
        warnings.warn(
            f"The measurement still fits better at a shift of {step * lag:.3g}, where the search "
            "ends, so no delay was taken out. If it has one, give it (delay=, or --delay).",
            DataWarning,
            stacklevel=3,
        )
        return 0.0
    return step * (lag + _fraction_of_step(predicted, measured, lag))


def _varies(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 1 and bool(np.ptp(known) > ROUNDING * np.abs(known).max())


def _correlations(predicted: Floats, measured: Floats, max_lag: int) -> Floats:
    """Pearson's r at each lag from -max_lag to max_lag, over the samples that both have there."""
    size = fft.next_fast_len(len(predicted) + max_lag, real=True)

    def spectra(values: Floats) -> list[Floats]:
        filled = np.nan_to_num(values)
        return [fft.rfft(power, size) for power in (~np.isnan(values), filled, filled**2)]

    def sums(a: int, b: int) -> Floats:
        """Σ predicted^a × measured^b at each lag."""
        circular = fft.irfft(left[a].conj() * right[b], size)
        return np.asarray(circular[np.arange(-max_lag, max_lag + 1)])

    left, right = spectra(predicted), spectra(measured)
    count = np.maximum(sums(0, 0), 1.0)
    predicted_sum, measured_sum = sums(1, 0), sums(0, 1)
    covariance = sums(1, 1) - predicted_sum * measured_sum / count
    floors = FFT_ROUNDING * np.nansum([predicted**2, measured**2], axis=1)
    predicted_squares = np.maximum(sums(2, 0) - predicted_sum**2 / count, floors[0])
    measured_squares = np.maximum(sums(0, 2) - measured_sum**2 / count, floors[1])
    r = covariance / np.sqrt(predicted_squares * measured_squares)
    return np.where(count >= LEAST_OVERLAP * count[max_lag], r, -1.0)


def _peaks(r: Floats, max_lag: int) -> list[int]:
    """The lag at the top of each stretch that comes near the best, the shortest first."""
    high = np.flatnonzero(r > r.max() - PEAK_DEPTH)
    stretches = np.split(high, np.flatnonzero(np.diff(high) > 1) + 1)
    lags = [stretch[np.argmax(r[stretch])] - max_lag for stretch in stretches]
    return sorted(map(int, lags), key=_penalised_length)[:MOST_PEAKS]


def _penalised_length(lag: int) -> int:
    return lag if lag >= 0 else -EARLY_PENALTY * lag


def _fits_better(
    predicted: Floats, measured: Floats, lag: int, rival: int, evidence: float = EVIDENCE
) -> bool:
    """Whether `lag` has less squared error than `rival` by `evidence` standard errors.

    `lag` may be adjusted by part of a step.
    """
    lags = [lag - 1, lag, lag + 1, rival]
    measured, (early, middle, late, other) = _overlap(predicted, measured, lags)
    if len(measured) < FEWEST_SAMPLES:
        return False
    # Along the slope, since interpolation would also smooth noise and so favour half a step.
    basis = np.array([middle, (late - early) / 2])
    level, slope = np.linalg.lstsq(basis @ basis.T, basis @ measured)[0]
    part = np.clip(slope / level, -1, 1) if level > 0 else 0.0
    error = _residuals(middle + part * basis[1], measured)
    rival_error = _residuals(other, measured)
    improvement = rival_error @ rival_error - error @ error
    if improvement <= ROUNDING * (measured @ measured):
        return False
    # The improvement's chance part is 2 Σ change × error. Both are autocorrelated, so its variance
    # comes from their spectra.
    size = fft.next_fast_len(len(error), real=True)
    product = np.abs(fft.rfft(rival_error - error, size) * fft.rfft(error, size))
    return bool(improvement > evidence * 2 * np.sqrt(2 * (product @ product) / size / len(error)))


def _fraction_of_step(predicted: Floats, measured: Floats, lag: int) -> float:
    """The part of a step to add: the minimum of a parabola through three errors."""
    measured, shifted = _overlap(predicted, measured, [lag - 1, lag, lag + 1])

    def misfit(prediction: Floats) -> float:
        return float(np.sum(_residuals(prediction, measured) ** 2))

    early, middle, late = map(misfit, shifted)
    if (curvature := early - 2 * middle + late) <= 0:
        return 0.0
    fraction = float(np.clip((early - late) / (2 * curvature), -1, 1))
    between = shifted[1] + abs(fraction) * (shifted[2 if fraction > 0 else 0] - shifted[1])
    return fraction if misfit(between) < middle else 0.0


def _overlap(predicted: Floats, measured: Floats, lags: list[int]) -> tuple[Floats, list[Floats]]:
    """The measurement, and the prediction at each lag, on the samples that all of them have."""
    start, end = max(*lags, 0), len(measured) + min(*lags, 0)
    signals = [measured[start:end], *(predicted[start - lag : end - lag] for lag in lags)]
    known = ~np.isnan(sum(signals))
    measured, *shifted = (each[known] - each[known].sum() / max(known.sum(), 1) for each in signals)
    return measured, shifted


def _residuals(predicted: Floats, measured: Floats) -> Floats:
    """The measurement less the prediction at its best positive gain. Both have mean 0."""
    gain = max(float(predicted @ measured), 0.0) / (float(predicted @ predicted) or 1.0)
    return measured - gain * predicted
