"""How much later than the prediction a measurement is.

A lag is a whole number of steps on an even grid. The measurement may have any gain and offset.
"""

import warnings

import numpy as np
from scipy import fft

from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.cycle._alignment import sampled

LONGEST_DELAY = 60.0  # seconds, or a third of a shorter trace
FEWEST_SAMPLES, MOST_SAMPLES = 5, 2**20
LEAST_OVERLAP = 0.25  # of the samples that a lag of zero compares
# Standard errors by which a lag must beat a shorter one. The best of hundreds of lags that are
# all equally wrong reaches 3 by chance. The top of a clear peak is one candidate, and needs less.
EVIDENCE, EVIDENCE_ON_A_PEAK = 4.0, 1.0
MOST_PEAKS = 16  # that are tried against the best
PEAK_DEPTH = 0.1  # a fall in correlation that parts two peaks, where noise only ripples one
EARLY_PENALTY = 5  # of a periodic trace's equal peaks, a late one is likelier than an early one
ROUNDING = 1e-12  # of a sum of squares


def find_delay(time: Floats, predicted: Floats, measured: Floats, paused: Mask) -> float:
    """The shortest shift that fits as well as any does, to a fraction of a step."""
    steps = np.diff(time)
    recorded = steps[~paused]
    # A pause need only be long enough that no shift reaches across it.
    time = np.r_[0.0, np.cumsum(np.where(paused, np.minimum(steps, LONGEST_DELAY), steps))]
    step = max(float(np.median(recorded[recorded > 0])), time[-1] / MOST_SAMPLES)
    grid = step * np.arange(round(time[-1] / step) + 1)
    reach = int(min(LONGEST_DELAY, recorded.sum() / 3) / step)
    ours, theirs = (sampled(grid, time, values, paused) for values in (predicted, measured))
    if reach < 2 or not _varies(ours) or not _varies(theirs):
        return 0.0
    ours, theirs = ours - np.nanmean(ours), theirs - np.nanmean(theirs)

    r = _correlations(ours, theirs, reach)
    best = int(np.argmax(r)) - reach
    rivals = (lag for lag in _peaks(r, reach) if _length(lag) < _length(best))
    lag = next((lag for lag in rivals if not _beats(ours, theirs, best, lag)), best)
    # A ramp fits at every lag. A delay shows as a peak, with worse fits on both sides.
    top = lag + reach
    troughs = (int(np.argmin(r[: top + 1])) - reach, lag + int(np.argmin(r[top:])))
    is_shown = _beats(ours, theirs, lag, 0) or (
        _beats(ours, theirs, lag, 0, EVIDENCE_ON_A_PEAK)
        and all(_beats(ours, theirs, lag, trough) for trough in troughs)
    )
    if not is_shown:
        return 0.0
    if abs(lag) == reach:
        warnings.warn(
            f"The measurement still fits better at a shift of {step * lag:.3g}, where the search "
            "ends, so no delay was taken out. If it has one, give it (delay=, or --delay).",
            DataWarning,
            stacklevel=3,
        )
        return 0.0
    return step * (lag + _fraction(ours, theirs, lag))


def _varies(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 1 and np.ptp(known) > ROUNDING * np.abs(known).max()


def _correlations(ours: Floats, theirs: Floats, reach: int) -> Floats:
    """Pearson's r at each lag from -reach to reach, over the samples that both have there."""
    size = fft.next_fast_len(len(ours) + reach, real=True)

    def spectra(values: Floats) -> list[Floats]:
        filled = np.nan_to_num(values)
        return [fft.rfft(power, size) for power in (~np.isnan(values), filled, filled**2)]

    def sums(of_ours: int, of_theirs: int) -> Floats:
        """Σ ours^a × theirs^b at each lag."""
        circular = fft.irfft(left[of_ours].conj() * right[of_theirs], size)
        return np.asarray(circular[np.arange(-reach, reach + 1)])

    left, right = spectra(ours), spectra(theirs)
    count = np.maximum(sums(0, 0), 1.0)
    our_sum, their_sum = sums(1, 0), sums(0, 1)
    covariance = sums(1, 1) - our_sum * their_sum / count
    our_spread = np.maximum(sums(2, 0) - our_sum**2 / count, 1e-9 * np.nansum(ours**2))
    their_spread = np.maximum(sums(0, 2) - their_sum**2 / count, 1e-9 * np.nansum(theirs**2))
    r = covariance / np.sqrt(our_spread * their_spread)
    return np.where(count >= LEAST_OVERLAP * count[reach], r, -1.0)


def _peaks(r: Floats, reach: int) -> Indices:
    """The lag at the top of each stretch that comes near the best, the shortest first."""
    high = np.flatnonzero(r > r.max() - PEAK_DEPTH)
    stretches = np.split(high, np.flatnonzero(np.diff(high) > 1) + 1)
    lags = [stretch[np.argmax(r[stretch])] - reach for stretch in stretches]
    return np.array(sorted(lags, key=_length)[:MOST_PEAKS])


def _length(lag: int) -> int:
    return lag if lag >= 0 else -EARLY_PENALTY * lag


def _beats(ours: Floats, theirs: Floats, lag: int, rival: int, evidence: float = EVIDENCE) -> bool:
    """Whether the lag, give or take part of a step, has less squared error than chance explains."""
    theirs, (early, middle, late, other) = _overlap(ours, theirs, [lag - 1, lag, lag + 1, rival])
    if len(theirs) < FEWEST_SAMPLES:
        return False
    # Along the slope, since interpolation would also smooth noise and so favour half a step.
    basis = np.array([middle, (late - early) / 2])
    level, slope = np.linalg.lstsq(basis @ basis.T, basis @ theirs)[0]
    part = np.clip(slope / level, -1, 1) if level > 0 else 0.0
    error = _residuals(middle + part * basis[1], theirs)
    rival_error = _residuals(other, theirs)
    gain = rival_error @ rival_error - error @ error
    if gain <= ROUNDING * (theirs @ theirs):
        return False
    # The gain's chance part is 2 Σ change × error. Both are autocorrelated, so its variance comes
    # from their spectra.
    size = fft.next_fast_len(len(error), real=True)
    product = np.abs(fft.rfft(rival_error - error, size) * fft.rfft(error, size))
    return bool(gain > evidence * 2 * np.sqrt(2 * (product @ product) / size / len(error)))


def _fraction(ours: Floats, theirs: Floats, lag: int) -> float:
    """The part of a step to add: the least of a parabola through three squared errors."""
    theirs, shifted = _overlap(ours, theirs, [lag - 1, lag, lag + 1])

    def misfit(prediction: Floats) -> float:
        return float(np.sum(_residuals(prediction, theirs) ** 2))

    early, middle, late = map(misfit, shifted)
    if (curvature := early - 2 * middle + late) <= 0:
        return 0.0
    fraction = float(np.clip((early - late) / (2 * curvature), -1, 1))
    between = shifted[1] + abs(fraction) * (shifted[2 if fraction > 0 else 0] - shifted[1])
    return fraction if misfit(between) < middle else 0.0


def _overlap(ours: Floats, theirs: Floats, lags: list[int]) -> tuple[Floats, list[Floats]]:
    """The measurement, and the prediction at each lag, on the samples that all of them have."""
    start, end = max(*lags, 0), len(theirs) + min(*lags, 0)
    signals = [theirs[start:end], *(ours[start - lag : end - lag] for lag in lags)]
    known = ~np.isnan(sum(signals))
    theirs, *shifted = (each[known] - each[known].sum() / max(known.sum(), 1) for each in signals)
    return theirs, shifted


def _residuals(ours: Floats, theirs: Floats) -> Floats:
    """Of the best positive gain, both signals having a mean of zero."""
    return np.asarray(theirs - max(float(ours @ theirs), 0.0) / (float(ours @ ours) or 1.0) * ours)
