"""The distribution of good readings: the flow's own, and what the model may have wrong."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.sensing._taps import Taps

# A good sensor may be off by this share of its channel's RMS, unless its noise is stated as more.
CALIBRATION = 0.15
# What the modes lack, and the mean's error, are known only roughly. Their variance counts so often.
ROUGHNESS = 4.0
# Midway between cases, a tap may depart from their snapshots by half this share of its variance.
UNSEEN = 0.5
# A tap with less than this share of its channel's RMS may well read a constant.
LIVELY = 0.2
# Rows with this share of the flow's scatter have swung through it. Their mean varies as the cases'
# does over this share of their number, and by this share of one row's variance besides.
SWINGING = 0.6
WINDOW = 1 / 8
UNAVERAGED = 0.2
# So many swings show how taps move together.
FEWEST_SWINGS = 8


@dataclass(frozen=True, eq=False)
class Expected:
    """Of signals, which are readings less the mean."""

    taps: Taps
    noise: Floats  # each tap's standard deviation, as far as it is known

    def only(self, is_live: Mask) -> Self:
        return replace(self, taps=self.taps.only(is_live), noise=self.noise[is_live])

    @property
    def is_unsteady(self) -> bool:
        return any(len(record.values) > 1 for record in self.taps.ensemble.records)

    @cached_property
    def scatter(self) -> Floats:
        """Each tap's RMS fluctuation."""
        return np.asarray(np.sqrt(self.taps.ensemble.variances @ self.taps.modes**2))

    @cached_property
    def is_lively(self) -> Mask:
        return self.scatter > LIVELY * self.taps.sizes

    @cached_property
    def slack(self) -> Floats:
        """The variance by which each tap may depart from the flow's modes."""
        ensemble = self.taps.ensemble
        sensor = np.maximum(self.noise, CALIBRATION * self.taps.sizes) ** 2
        unseen = UNSEEN * ensemble.novelty * np.maximum(self.scatter, self.taps.sizes) ** 2
        return np.asarray(sensor + ROUGHNESS * ensemble.leftover[self.taps.cells] + unseen)

    @cached_property
    def covariance(self) -> Float[np.ndarray, "taps taps"]:
        """Of the flow alone."""
        return np.asarray(self.taps.modes.T * self.taps.ensemble.variances @ self.taps.modes)

    @cached_property
    def precision(self) -> Float[np.ndarray, "taps taps"]:
        """The inverse of one row's covariance."""
        return np.linalg.inv(self.covariance + np.diag(self.slack))

    def precision_of_level(self, signals: Floats) -> Float[np.ndarray, "taps taps"]:
        """Likewise of the mean of those rows.

        Rows that scatter little may be of one instant. Others average the quick motion out, but not
        the slow, such as a bistable flow's.
        """
        if not self.is_unsteady or self.gain(signals) < SWINGING:
            return self.precision
        means = []
        for record in self.taps.ensemble.records:
            count = len(record.values)
            window = max(int(WINDOW * min(len(signals), count)), 1)
            means += [part.mean(axis=0) for part in np.array_split(record.values, count // window)]
        slow = np.array(means) @ self.taps.modes
        covariance = UNAVERAGED * self.covariance + slow.T @ slow / len(slow)
        return np.linalg.inv(covariance + np.diag(self.slack))

    def gain(self, signals: Floats) -> float:
        """The scatter of most rows over that expected. A few wild ones have no say."""
        spread = np.subtract(*np.quantile(signals, [0.84, 0.16], axis=0)) / 2
        return float(np.sqrt(np.median(spread**2 / (self.scatter**2 + self.slack))))


def swings(signals: Floats) -> Indices:
    """How often each goes from well below its mean to well above, or back."""
    signals = signals - signals.mean(axis=0)
    sides = (each[np.abs(each) > each.std() / 2] > 0 for each in signals.T)
    return np.array([np.count_nonzero(np.diff(each)) for each in sides])
