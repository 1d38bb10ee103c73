"""Some taps in one flow: their noise, whether their rows are a history, and estimators for them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.ensemble._ensemble import Ensemble
from jaxsurr.field.ensemble._records import Record, Rows, evenly
from jaxsurr.field.sensing._estimator import FEWEST_TO_TUNE, Estimator, Trials
from jaxsurr.field.sensing._mixture import LINEAR, Examples, Mixture, Signals

# Levels of noise, as shares of the fluctuation's RMS. No reading is taken as better than the first.
NOISE_LEVELS = 2.0 ** np.arange(-10, 1.5, 0.5)
# Of the levels whose log-likelihood is this near the greatest, the nearest to the usual is taken:
# in a broadband flow, a lively stretch looks much like noise.
USUAL_NOISE = 2**-4.5
EVIDENCE = 4.0
# So many rows judge it. Unless the attractor is thin, they count for fewer, being correlated.
JUDGING_ROWS = 150
INDEPENDENT_ROWS = 30
THIN = 0.1
# The readings' flow may be so many times as strong as the cases'.
LIVELINESS = (1.0, 1.3, 2.0, 4.0)
# More snapshots than this make a regression slower and no better.
MOST_EXAMPLES = 6_000
# A record is smooth enough to interpolate if its fourth differences are no larger than its values.
# It is then read at random times, since a period of whole steps shows only a few phases.
REFINEMENT = 4
# The steps before and after a row whose readings may help it. Each is tried if the last gained.
WINDOWS = ((1, 2), (1, 2, 3, 4), (1, 2, 3, 4, 6, 8), (1, 2, 4, 6, 8, 12, 16))
WINDOW_GAIN = 0.98
MOST_SIGNALS = 250
EXAMPLES_A_SIGNAL = 4
# Rows are at the cases' time step if that is likelier than any of these multiples,
# than the reverse order, and than none.
RIVAL_STEPS = (0.5, 0.8, 1.25, 2.0)
RIVAL_RIDGE = 0.01
FEWEST_TO_BEAR_OUT = 12
# Tuned estimators that are kept between calls.
MOST_KEPT = 64

type Offsets = tuple[int, ...]
ALONE: Offsets = (0,)


class Clock(NamedTuple):
    """The time step that rows may follow each other by."""

    step: float
    is_stated: bool


def stacked(signals: Signals, rows: Indices, offsets: Offsets) -> Signals:
    """Each row beside those so many steps after it."""
    return np.hstack([signals[rows + offset] for offset in offsets])


def two_sided(window: Offsets) -> Offsets:
    return (*(-offset for offset in reversed(window)), 0, *window)


SHORTEST = two_sided(WINDOWS[0])


@dataclass(frozen=True, eq=False)
class Taps:
    """Signals are readings less the mean. A `step` is on the records' clocks."""

    ensemble: Ensemble
    cells: Indices
    sizes: Floats  # for each tap, the RMS of the fluctuation over its channel
    _estimators: dict[object, Estimator] = field(default_factory=dict, init=False)

    @cached_property
    def modes(self) -> Float[np.ndarray, "modes taps"]:
        return self.ensemble.modes[:, self.cells] / self.ensemble.sqrt_weights[self.cells]

    @property
    def is_thin(self) -> bool:
        """Whether the flow keeps to an attractor of fewer dimensions than there are taps."""
        return self._attractor[1] <= THIN

    def only(self, is_live: Mask) -> "Taps":
        return (
            self if is_live.all() else Taps(self.ensemble, self.cells[is_live], self.sizes[is_live])
        )

    def noise_level(self, signals: Signals, step: float | None = None) -> float:
        """The likeliest, given how far the rows lie from the attractor. Their order has no part.

        With a `step`, the rows are stacked over the shortest window.
        """
        signals = signals[evenly(np.lexsort(signals.T), JUDGING_ROWS)]
        examples, thickness = self._attractor
        if step:
            rows = self._resampled(step)
            examples, thickness = self._examples(rows, SHORTEST, _within(rows, SHORTEST)), LINEAR

        def likelihoods_of(examples: Examples, thickness: float) -> Floats:
            blurs = (np.resize(self.blur(n * self.sizes), signals.shape[1]) for n in NOISE_LEVELS)
            mixtures = (Mixture(examples, blur, thickness) for blur in blurs)
            return np.array([mixture.log_density(signals).mean() for mixture in mixtures])

        # Rows from where the flow has not been seen, or from a livelier flow, would pass for noise.
        curves = [likelihoods_of(examples, thickness)]
        curves += [likelihoods_of(examples.magnified(gain), LINEAR) for gain in LIVELINESS]
        likeliest = max(curves, key=np.max)
        is_sharp = self.is_thin and likeliest is curves[0]
        likelihoods = likeliest * (
            len(signals) if is_sharp else min(len(signals), INDEPENDENT_ROWS)
        )
        plausible = NOISE_LEVELS[likelihoods >= likelihoods.max() - EVIDENCE]
        return float(np.clip(USUAL_NOISE, plausible.min(), plausible.max()))

    def blur(self, noise: Floats) -> Floats:
        """The variance of each signal that the modes cannot explain, given its noise's std."""
        least = NOISE_LEVELS[0] * self.sizes
        return np.maximum(noise, least) ** 2 + self.ensemble.leftover[self.cells]

    def estimator(
        self, noise: Floats, is_live: Mask, offsets: Offsets = ALONE, step: float | None = None
    ) -> Estimator:
        """From the live taps' signals, stacked at those offsets."""
        key = noise.tobytes(), is_live.tobytes(), offsets, step
        if key not in self._estimators:
            if len(self._estimators) >= MOST_KEPT:
                self._estimators.clear()
            rows = self._rows if step is None else self._resampled(step)
            trials = self.only(is_live)._trials(rows, noise[is_live], offsets, offsets)
            self._estimators[key] = Estimator.tuned(trials)
        return self._estimators[key]

    def window(self, noise: Floats, step: float, reach: int) -> Offsets:
        """The steps to either side, up to `reach`, that a linear regression gains most from."""
        rows = self._resampled(step)
        windows = [each for each in WINDOWS if each[-1] <= reach and self._affords(rows, each)]
        if not windows:
            return ()
        widest = two_sided(windows[-1])
        best: Offsets = ()
        least = self._trials(rows, noise, ALONE, widest).linear[0]
        for window in windows:
            error = self._trials(rows, noise, two_sided(window), widest).linear[0]
            if error >= WINDOW_GAIN * least:
                break
            best, least = window, error
        return best

    def are_in_step(self, signals: Signals, noise: Floats, clock: Clock) -> bool:
        """Whether rows, stacked over the shortest window, can be read as following the clock."""
        if not len(signals) or not self._affords(self._resampled(clock.step), WINDOWS[0]):
            return False
        if clock.is_stated or len(signals) < FEWEST_TO_BEAR_OUT:
            return clock.is_stated
        paces = (self._resampled(clock.step * multiple) for multiple in (1, *RIVAL_STEPS))
        own, *rivals = (
            self._examples(rows, SHORTEST, used)
            for rows in paces
            if len(used := _within(rows, SHORTEST)) >= FEWEST_TO_TUNE
        )
        by_step = np.hsplit(own.signals, len(SHORTEST))
        shuffled = list(map(np.random.default_rng(0).permutation, by_step))
        rivals += [replace(own, signals=np.hstack(each)) for each in (shuffled, by_step[::-1])]
        blur = np.tile(self.blur(noise), len(SHORTEST)) + RIVAL_RIDGE * own.covariance.diagonal()
        ours, *theirs = (
            Mixture(each, blur, LINEAR).log_density(signals).mean() for each in (own, *rivals)
        )
        return bool(ours > max(theirs))

    def _affords(self, rows: Rows, window: Offsets) -> bool:
        signals = len(two_sided(window)) * len(self.cells)
        examples = len(_within(rows, two_sided(window)))
        enough = max(EXAMPLES_A_SIGNAL * signals, 2 * FEWEST_TO_TUNE, len(rows.values) // 2)
        return signals <= MOST_SIGNALS and examples >= min(enough, MOST_EXAMPLES // 2)

    def _trials(self, rows: Rows, noise: Floats, offsets: Offsets, widest: Offsets) -> Trials:
        used = _within(rows, widest)
        signals = self._examples(rows, offsets, used).signals
        blur = np.tile(self.blur(noise), len(offsets))
        return Trials.of(rows, used, signals, blur, self.ensemble.novelty)

    def _examples(self, rows: Rows, offsets: Offsets, used: Indices) -> Examples:
        signals = stacked(rows.values @ self.modes, used, offsets)
        return Examples(signals, rows.values[used], rows.weights[used])

    def _resampled(self, step: float) -> Rows:
        return Rows.of([each for r in self.ensemble.records for each in r.resampled(step)])

    @cached_property
    def _rows(self) -> Rows:
        return Rows.of(
            [_refined(each) for record in self.ensemble.records for each in record.pieces()]
        )

    @cached_property
    def _attractor(self) -> tuple[Examples, float]:
        trials = self._trials(self._rows, NOISE_LEVELS[0] * self.sizes, ALONE, ALONE)
        return trials.examples, trials.likeliest_thickness()


def _within(rows: Rows, offsets: Offsets) -> Indices:
    """Rows whose record reaches to all those offsets."""
    has_all = (rows.before >= -min(offsets)) & (rows.after >= max(offsets))
    return evenly(np.flatnonzero(has_all), MOST_EXAMPLES)


def _refined(record: Record) -> Record:
    values = record.values
    if not FEWEST_TO_TUNE <= len(values) <= MOST_EXAMPLES:
        return record
    is_smooth = np.mean(np.diff(values, 4, axis=0) ** 2) <= np.mean(values**2)
    return record.scattered(REFINEMENT) if is_smooth else record
