"""The coefficients to expect given noisy signals, under a Gaussian mixture about known snapshots.

Each snapshot x is the centre √(1 - h²) x of a Gaussian with h² times the snapshots' covariance, so
the mixture keeps that covariance. A thickness h of 1 is linear regression. Near 0 the estimate
keeps to the attractor, such as the ring that shedding traces, which few signals can locate.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from jaxsurr._types import Floats, Indices
from jaxsurr.field._products import bands
from jaxsurr.field.ensemble._records import Coefficients, evenly

LINEAR = 1.0
# More centres than this make a mixture slower and no smoother.
MOST_CENTRES = 1_200
# The odds that a row lies where the flow has not been seen, and is better left to the regression.
UNSEEN_ODDS = 0.01
# A smaller share is lost in rounding anyway, and one that underflows is many times slower.
LEAST_EXPONENT = -100.0

type Signals = Float[np.ndarray, "rows signals"]


@dataclass(frozen=True, eq=False)
class Examples:
    """Snapshots' signals and coefficients. Moments are about their means."""

    signals: Signals
    values: Coefficients
    weights: Floats

    def take(self, rows: Indices) -> Self:
        return type(self)(self.signals[rows], self.values[rows], self.weights[rows])

    def magnified(self, gain: float) -> Self:
        return replace(self, signals=self.signal_mean + gain * (self.signals - self.signal_mean))

    @cached_property
    def signal_mean(self) -> Floats:
        return np.asarray(self.weights @ self.signals / self.weights.sum())

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.values / self.weights.sum())

    @cached_property
    def covariance(self) -> Float[np.ndarray, "signals signals"]:
        return np.asarray(self._weighted @ (self.signals - self.signal_mean))

    @cached_property
    def cross(self) -> Float[np.ndarray, "signals modes"]:
        return np.asarray(self._weighted @ self.values)

    @cached_property
    def centres(self) -> Self:
        """A few of them, about the means."""
        few = self.take(evenly(np.arange(len(self.weights)), MOST_CENTRES))
        shares = few.weights / few.weights.sum()
        return type(self)(few.signals - self.signal_mean, few.values - self.mean, shares)

    @cached_property
    def _weighted(self) -> Floats:
        return np.asarray((self.signals - self.signal_mean).T * self.weights / self.weights.sum())


class Estimate(NamedTuple):
    values: Coefficients
    spread: Floats  # of each row: the variance among the centres that could explain it


@dataclass(frozen=True, eq=False)
class Mixture:
    examples: Examples
    noise: Float[np.ndarray, " signals"]  # variance
    thickness: float

    def estimate(self, signals: Signals) -> Estimate:
        """The posterior mean, less the examples' mean."""
        values = (signals - self.examples.signal_mean) @ self._gain
        spread = np.zeros(len(signals))
        if self.thickness == LINEAR:
            return Estimate(values, spread)
        sizes = np.vecdot(self._offsets, self._offsets)
        density = self._central_log_density(signals)
        for rows in bands(len(sizes), len(signals)):
            shares, log_totals = self._shares(signals[rows])
            shift = shares @ self._offsets
            values[rows] += shift
            spread[rows] = np.maximum(shares @ sizes - np.vecdot(shift, shift), 0)
            density[rows] += log_totals

        broad = replace(self, thickness=LINEAR)
        unseen = expit(np.log(UNSEEN_ODDS) + broad.log_density(signals) - density)
        change = broad.estimate(signals).values - values
        spread += unseen * np.vecdot(change, change)
        return Estimate(values + unseen[:, None] * change, spread)

    def log_density(self, signals: Signals) -> Floats:
        """Of each row, but for a constant."""
        density = self._central_log_density(signals)
        if self.thickness == LINEAR:
            return density
        return np.asarray(density + self._shares(signals)[1])

    def _central_log_density(self, signals: Signals) -> Floats:
        """Under a single Gaussian at the mean."""
        whitened = (signals - self.examples.signal_mean) @ self._whitening
        height = np.log(self._whitening.diagonal()).sum()
        return np.asarray(height - np.vecdot(whitened, whitened) / 2)

    def _shares(self, signals: Signals) -> tuple[Float[np.ndarray, "rows centres"], Floats]:
        """Each centre's share in each row; and the row's log density over the central one."""
        centres = self.examples.centres
        places = self._shrinkage * centres.signals @ self._whitening
        whitened = (signals - self.examples.signal_mean) @ self._whitening
        levels = np.log(centres.weights) - np.vecdot(places, places) / 2
        shares = whitened @ places.T
        shares += levels
        peaks = shares.max(axis=1, keepdims=True)
        shares -= peaks
        np.maximum(shares, LEAST_EXPONENT, out=shares)
        totals = np.exp(shares, out=shares).sum(axis=1, keepdims=True)
        shares /= totals
        return shares, (peaks + np.log(totals))[:, 0]

    @property
    def _shrinkage(self) -> float:
        return float(np.sqrt(1 - self.thickness**2))

    @cached_property
    def _whitening(self) -> Float[np.ndarray, "signals signals"]:
        covariance = self.thickness**2 * self.examples.covariance + np.diag(self.noise)
        return np.linalg.inv(np.linalg.cholesky(covariance)).T

    @cached_property
    def _gain(self) -> Float[np.ndarray, "signals modes"]:
        whitened = self._whitening.T @ self.examples.cross
        return np.asarray(self.thickness**2 * self._whitening @ whitened)

    @cached_property
    def _offsets(self) -> Coefficients:
        """What each centre has beyond the linear estimate from its signals."""
        centres = self.examples.centres
        return self._shrinkage * (centres.values - centres.signals @ self._gain)
