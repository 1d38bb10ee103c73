"""The linear front end of a dynamic model: a delay line, and a bank of filters behind it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import Namespace
from jaxsurr._types import Floats, Mask

QUICK_SAMPLES = 50  # a filter that looks back further is slow


def filtered(signal: Any, rate: complex, first: Any = None) -> Any:
    """z ← z + rate (signal - z) along the first axis, from `first` or else from rest."""
    from scipy.signal import lfilter

    first = signal[0] if first is None else first
    return first + lfilter([rate], [1, rate - 1], signal - first, axis=0)


@dataclass(frozen=True, eq=False)
class Memory:
    """Turns the past of the inputs into features. Times are in samples.

    With u the scaled inputs, the features are a flattened table (taps + filters, inputs).
    Its first row is v, each input after its dead time. Then come the other taps less v, and then
    the filters, each z ← z + rate (v - z). A complex rate is a resonance, and takes two rows.
    """

    middle: Float[np.ndarray, " inputs"]
    stretch: Float[np.ndarray, " inputs"]  # 0 for an input that is constant
    squeeze: Float[np.ndarray, " inputs"]  # beyond its inverse, u grows as a square root
    lags: Int[np.ndarray, "taps inputs"]
    rates: Float[np.ndarray, " filters"]
    turns: Float[np.ndarray, " filters"]  # the rates' imaginary parts
    # A filter too slow to have settled starts from the usual first input, not the record's own.
    is_unsettled: Float[np.ndarray, " filters"]
    usual_first: Float[np.ndarray, " inputs"]

    @cached_property
    def filter_of_row(self) -> Int[np.ndarray, " rows"]:
        return np.repeat(np.arange(len(self.rates)), np.where(self.turns == 0, 1, 2))

    @cached_property
    def at_rest(self) -> Float[np.ndarray, "rows 1"]:
        """The filters' rows after a constant input of 1: 0 for an imaginary part, otherwise 1."""
        return (np.diff(self.filter_of_row, prepend=-1) > 0).astype(float)[:, None]

    @cached_property
    def mixing(self) -> Float[np.ndarray, "rows rows"]:
        """The rates as a real matrix."""
        matrix = np.diag(self.rates[self.filter_of_row])
        (imaginary,) = np.nonzero(self.at_rest[:, 0] == 0)
        matrix[imaginary, imaginary - 1] = self.turns[self.turns != 0]
        matrix[imaginary - 1, imaginary] = -self.turns[self.turns != 0]
        return matrix

    @cached_property
    def unsettled_rows(self) -> Float[np.ndarray, "rows 1"]:
        return self.is_unsettled[self.filter_of_row, None]

    @property
    def time_scales(self) -> Float[np.ndarray, " features"]:
        """How far back each feature looks, beyond the dead time."""
        of_filters = np.outer(1 / self.rates[self.filter_of_row] - 1, np.ones_like(self.middle))
        return np.vstack([self.lags - self.lags[0], of_filters]).ravel()

    @property
    def is_resonant(self) -> Mask:
        """For each feature."""
        rows = np.r_[np.zeros(len(self.lags), bool), self.turns[self.filter_of_row] != 0]
        return np.repeat(rows, len(self.middle))

    @property
    def is_quick(self) -> Mask:
        """For each feature: all but the slow filters."""
        is_tap = np.arange(self.feature_count) < self.lags.size
        return np.asarray(is_tap | self.is_resonant | (self.time_scales < QUICK_SAMPLES))

    @property
    def history_shape(self) -> tuple[int, int]:
        return int(self.lags.max()) + 1, len(self.middle)

    @property
    def filters_shape(self) -> tuple[int, int]:
        return len(self.filter_of_row), len(self.middle)

    @property
    def feature_count(self) -> int:
        return self.lags.size + len(self.filter_of_row) * len(self.middle)

    def scaled(self, offset: Any, xp: Namespace = np) -> Any:
        """u, from the inputs less `middle`."""
        if not self.squeeze.any():
            return offset * self.stretch
        far = offset * self.squeeze
        return offset * self.stretch / xp.sqrt(xp.sqrt(1 + far * far))

    def step(
        self, history: Any, filters: Any, u: Any, is_started: Any, xp: Namespace
    ) -> tuple[Any, Any, Any]:
        """The new history and filters, and the features. `Dynamics.step` explains the rest."""
        u = u.reshape(1, -1)
        older = is_started * history[:-1] + (1 - is_started) * u
        history = xp.concatenate([u, older], axis=0)
        inputs = len(self.middle)
        taps = history.reshape(-1)[self.lags * inputs + np.arange(inputs)]
        delayed = taps[:1]

        target = delayed * self.at_rest
        opening = target + self.unsettled_rows * (self.usual_first * self.at_rest - target)
        filters = is_started * filters + (1 - is_started) * opening
        filters = filters + self.mixing @ (target - filters)
        features = xp.concatenate([delayed, taps[1:] - delayed, filters], axis=0)
        return history, filters, features.reshape(1, -1)

    def settled(self, x: Any, xp: Namespace) -> Any:
        """The features after inputs (points, inputs) have been held for ever."""
        rows = np.r_[1.0, np.zeros(len(self.lags) - 1), self.at_rest[:, 0]]
        return self.scaled(x - self.middle, xp) @ np.kron(rows, np.eye(len(self.middle)))

    def features(self, x: Floats, out: Any = None) -> Any:
        """What `step` gives over a whole stretch: (samples, features), in float32."""
        inputs = len(self.middle)
        out = np.empty((len(x), self.feature_count), np.float32) if out is None else out
        table = out.reshape(len(x), -1, inputs)
        u = self.scaled(x - self.middle)
        for j, (signal, lags) in enumerate(zip(u.T, self.lags.T, strict=True)):
            longest = lags.max()
            padded = np.pad(signal, (longest, 0), "edge")
            delayed, *taps = (padded[longest - lag :][: len(x)] for lag in lags)
            rows = [delayed, *(tap - delayed for tap in taps)]
            for rate, turn, is_unsettled in zip(
                self.rates, self.turns, self.is_unsettled, strict=True
            ):
                rate = complex(rate, turn) if turn else rate
                first = self.usual_first[j] if is_unsettled else signal[0]
                z = filtered(delayed, rate, first)
                rows += [z.real, z.imag] if turn else [z]
            table[:, :, j] = np.array(rows, np.float32).T
        return out
