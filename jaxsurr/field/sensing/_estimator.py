"""A blend of linear regression and a mixture, tuned and judged on stretches that are held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.field.ensemble._ensemble import principal_axes
from jaxsurr.field.ensemble._records import Coefficients, Rows, evenly
from jaxsurr.field.sensing._mixture import LINEAR, Estimate, Examples, Mixture, Signals

STRETCHES = 5
# Each split is tested on up to so many snapshots. A few are repeated with other noise, up to half.
TESTED = 200
# With fewer snapshots than this, holding some out says too little to tune anything by.
FEWEST_TO_TUNE = 20
THICKNESSES = (0.5, 0.25, 0.1, 0.04, 0.015, 0.005)
# Noise that is added to steady a regression on many signals, as a share of their variance.
RIDGES = (0.01, 0.1, 1.0)
# Plain regression is the best for a Gaussian flow. It gives way only to this share of its error.
CLEAR_GAIN = 0.97
# A row's variance is the typical one, of which up to this share follows the mixture's spread.
FOLLOWS_SPREAD = 0.7


class Fold(NamedTuple):
    learnt: Examples
    tested: Examples  # with noise, and with coefficients about the learnt mean


@dataclass(frozen=True, eq=False)
class Trials:
    """The examples for some signals, and the same dealt into folds."""

    examples: Examples
    noise: Floats
    folds: list[Fold]
    can_tune: bool

    @classmethod
    def of(cls, rows: Rows, used: Indices, signals: Signals, noise: Floats, novelty: float) -> Self:
        """`signals` are those of the `used` rows, without their `noise`."""
        examples = Examples(signals, rows.values[used], rows.weights[used])
        random = np.random.default_rng(0)
        can_tune = len(used) >= FEWEST_TO_TUNE
        folds = []
        for is_tested, weight in rows.splits(STRETCHES if can_tune else len(used), novelty):
            held = np.flatnonzero(is_tested[used])
            if not 0 < len(held) < len(used):
                continue
            learnt = examples.take(np.flatnonzero(~is_tested[used]))
            few = examples.take(np.tile(evenly(held, TESTED), 1 + TESTED // (2 * len(held))))
            noisy = few.signals + np.sqrt(noise) * random.standard_normal(few.signals.shape)
            shares = few.weights * weight * examples.weights[held].sum() / few.weights.sum()
            folds.append(Fold(learnt, Examples(noisy, few.values - learnt.mean, shares)))
        return cls(examples, noise, folds, can_tune)

    @cached_property
    def truth(self) -> Coefficients:
        return np.vstack([fold.tested.values for fold in self.folds])

    @cached_property
    def shares(self) -> Floats:
        weights = np.concatenate([fold.tested.weights for fold in self.folds])
        return np.asarray(weights / weights.sum())

    def mixture(self, examples: Examples, thickness: float, ridge: float = 0.0) -> Mixture:
        noise = self.noise + ridge * self.examples.covariance.diagonal()
        return Mixture(examples, noise, thickness)

    def held_out(self, thickness: float, ridge: float = 0.0) -> Estimate:
        found = [
            self.mixture(learnt, thickness, ridge).estimate(tested.signals)
            for learnt, tested in self.folds
        ]
        return Estimate(*map(np.concatenate, zip(*found, strict=True)))

    def blend(self, linear: Estimate, mixed: Estimate) -> tuple[Floats, Coefficients]:
        """The mixture's share in each mode, by octaves of modes; and the blended estimates."""
        change = mixed.values - linear.values
        gains = self.shares @ (change * (self.truth - linear.values))
        octave = np.log2(np.maximum(np.arange(len(gains)), 1)).astype(int)
        sizes = np.bincount(octave, self.shares @ change**2) + np.finfo(float).tiny
        shares = (np.clip(np.bincount(octave, gains), 0, sizes) / sizes)[octave]
        return shares, linear.values + shares * change

    def error(self, values: Coefficients) -> float:
        return float(self.shares @ np.sum((self.truth - values) ** 2, axis=1))

    @cached_property
    def linear(self) -> tuple[float, float]:
        """The error of a linear regression, and its ridge."""
        best = self.error(self.held_out(LINEAR).values), 0.0
        plain = best[0]
        for ridge in RIDGES if self.can_tune else ():
            best = min(best, (self.error(self.held_out(LINEAR, ridge).values), ridge))
        return best if best[0] < CLEAR_GAIN * plain else (plain, 0.0)

    def likeliest_thickness(self) -> float:
        """That of the attractor, as the signals see it."""

        def likelihood(thickness: float) -> float:
            mixtures = (self.mixture(fold.learnt, thickness) for fold in self.folds)
            tests = (fold.tested.signals for fold in self.folds)
            return float(self.shares @ np.concatenate([*map(Mixture.log_density, mixtures, tests)]))

        return max((LINEAR, *THICKNESSES), key=likelihood) if self.can_tune else LINEAR


@dataclass(frozen=True, eq=False)
class Estimator:
    linear: Mixture
    mixture: Mixture  # the same, unless a thinner one gains
    shares: Float[np.ndarray, " modes"]  # of the mixture
    error_variances: Floats  # along the errors' principal axes
    error_axes: Float[np.ndarray, "modes axes"]
    typical_spread: float

    @classmethod
    def tuned(cls, trials: Trials) -> Self:
        least, ridge = trials.linear
        mixture = linear = trials.mixture(trials.examples, LINEAR, ridge)
        regressed = trials.held_out(LINEAR, ridge)
        shares, values = trials.blend(regressed, regressed)
        spread = 0.0
        plain = least
        # Thinner mixtures are tried while they gain.
        for thickness in THICKNESSES if trials.can_tune else ():
            mixed = trials.held_out(thickness)
            blend = trials.blend(regressed, mixed)
            if (error := trials.error(blend[1])) >= least:
                break
            least = error
            if error < CLEAR_GAIN * plain:
                shares, values = blend
                mixture = trials.mixture(trials.examples, thickness)
                spread = float(trials.shares @ mixed.spread)
        errors = principal_axes(trials.truth - values, trials.shares)
        return cls(linear, mixture, shares, *errors, spread)

    @property
    def error(self) -> float:
        """The mean squared error on the stretches held out."""
        return float(self.error_variances.sum())

    def estimate(self, signals: Signals) -> tuple[Coefficients, Floats]:
        """The coefficients, and each row's error variance over the typical one."""
        linear, mixed = self.linear.estimate(signals), self.mixture.estimate(signals)
        values = linear.values + self.shares * (mixed.values - linear.values)
        scale = max(self.typical_spread, self.error, np.finfo(float).tiny)
        factors = 1 + FOLLOWS_SPREAD * self.shares[0] * (mixed.spread - self.typical_spread) / scale
        return values + self.linear.examples.mean, factors
