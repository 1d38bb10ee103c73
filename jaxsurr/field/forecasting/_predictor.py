"""A model of the coefficients in time, with how much to trust it at each lead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.field.ensemble._ensemble import principal_axes
from jaxsurr.field.ensemble._records import NO_SITE, Coefficients, Record, Rows
from jaxsurr.field.forecasting._autoregression import Autoregression
from jaxsurr.field.forecasting._backtest import DELAYS, LONE_DELAYS, STRETCHES, Backtest, Forecasts
from jaxsurr.field.forecasting._cycle import Cycle

# Errors are followed to 2 to the power of one less than this many steps.
DOUBLINGS = 21
# A forecast strays no further from the mean than this many times the furthest known snapshot.
FURTHEST = 1.5
# The delays take up no more than this share of the longest record.
DELAYED_SHARE = 1 / 4
# The history's squared errors may be so many times the cases' by chance.
CHANCE = 3.0
TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Predictor:
    """coefficients = centre + values @ axes.T, where `values` are what the models advance."""

    centre: Floats
    axes: Float[np.ndarray, "coefficients modes"]
    variances: Float[np.ndarray, " modes"]
    furthest: float
    models: Sequence[Autoregression | Cycle]
    # At leads of 1, 2, 4 and so on steps: as far as they were tested, and for `errors` beyond.
    gains: Float[np.ndarray, " tested"]
    errors: Float[np.ndarray, "doublings modes"]  # squared
    slip: float  # the error of the flow's pace, as a share of it
    pace_error: float  # likewise, what no backtest shows: that of a frequency at a new condition
    frequencies: Float[np.ndarray, " modes"]  # in radians a step
    energies: Float[np.ndarray, " modes"]  # of the forecasts at the longest lead tested
    surprise: float  # the history's squared errors, over what the cases lead one to expect

    @classmethod
    def fitted(cls, records: list[Record], known: int, novelty: float = 0.0) -> Self | None:
        """For a history of `known` snapshots. None if the records are too short to learn from."""
        rows = Rows.of(records)
        centre = np.average(rows.values, axis=0, weights=rows.weights)
        variances, axes = principal_axes(rows.values - centre, rows.weights)
        rows = replace(rows, values=(rows.values - centre) @ axes)
        # Half of a history is left to test on, unless it is very short.
        by_history = max(known // 2, min(known, LONE_DELAYS))
        by_records = int(DELAYED_SHARE * rows.before.max())
        delays = min(max(DELAYS), by_history, by_records)
        test = Backtest.of(rows, max(delays, 1), novelty)
        if test is None:
            return None

        layouts = test.chosen()
        parts = zip(*map(test.forecasts, layouts), strict=True)
        forecasts, changes = (np.concatenate(part, axis=-1) for part in parts)
        models, growths = zip(*(test.final(layout, DOUBLINGS) for layout in layouts), strict=True)

        def mean(products: Forecasts) -> Float[np.ndarray, "leads modes"]:
            return np.einsum("ls,lsk->lk", test.shares, products)

        energies = mean(forecasts**2)
        agreement = mean(forecasts * test.truth)
        gains = agreement.sum(axis=1) / (energies.sum(axis=1) + TINY)
        gains = np.clip(gains, 0, 1)
        misses = test.truth - gains[:, None, None] * forecasts
        errors = mean(misses**2)
        growth = np.hstack(growths)[len(errors) - 1 :]
        grown = errors[-1] + growth[1:] - growth[0]
        largest = np.maximum(variances, errors[-1])
        later = np.minimum(grown, largest)
        squared_changes = mean(changes**2)
        squared_frequencies = squared_changes[-1] / (energies[-1] + TINY)
        frequencies = np.sqrt(squared_frequencies).clip(max=np.pi)
        sizes = np.linalg.norm(rows.values, axis=1)
        squared_misses = np.sum(misses**2, axis=-1)
        return cls(
            centre=centre,
            axes=axes,
            variances=variances,
            furthest=FURTHEST * float(sizes.max()),
            models=list(models),
            gains=gains,
            errors=np.vstack([errors, later]),
            slip=_slip(test, misses[-1], changes[-1]),
            pace_error=0.0,
            frequencies=frequencies,
            energies=gains[-1] ** 2 * energies[-1],
            surprise=_surprise(test, squared_misses),
        )

    @classmethod
    def periodic(cls, cycle: Cycle, least_missed: float) -> Self:
        """A cycle, taken to miss at least that share of the variance."""
        misses = np.maximum(cycle.misses, least_missed * cycle.energies)
        return cls(
            centre=cycle.terms[0],
            axes=np.eye(len(misses)),
            variances=cycle.energies + cycle.misses,
            furthest=float(np.linalg.norm(cycle.terms[1:], axis=1).sum()),
            models=[cycle],
            gains=np.ones(1),
            errors=np.tile(misses, (DOUBLINGS, 1)),
            slip=0.0,
            pace_error=cycle.pace_error,
            frequencies=cycle.frequencies,
            energies=cycle.energies,
            surprise=1.0,
        )

    def run(self, history: Coefficients, steps: int) -> Coefficients:
        """The coefficients after the history, faded to the centre as far as they are unknown."""
        known = (history - self.centre) @ self.axes
        values = np.hstack([model.run(known, steps) for model in self.models])
        values *= self.outlook(np.arange(1.0, steps + 1))[0]
        sizes = np.linalg.norm(values, axis=1, keepdims=True)
        values *= np.minimum(sizes, self.furthest) / (sizes + TINY)
        return np.asarray(self.centre + values @ self.axes.T)

    def outlook(self, leads: Floats) -> tuple[Coefficients, Coefficients]:
        """At each lead and for each mode: its gain, and its squared error."""
        doublings = 2.0 ** np.arange(DOUBLINGS)
        tested = doublings[: len(self.gains)]
        gains = np.interp(leads, tested, self.gains)[:, None]
        errors = np.column_stack([np.interp(leads, doublings, each) for each in self.errors.T])
        largest = np.maximum(self.variances, errors)

        # A phase with a normal error of variance s is best forecast at exp(-s / 2) of its size.
        untested = np.maximum(leads**2.0 - tested[-1] ** 2, 0)
        delay = self.slip**2 * untested + (self.pace_error * leads) ** 2
        phase_variances = np.outer(delay, self.frequencies**2)
        coherence = np.exp(-phase_variances)
        errors += (1 - coherence) * np.minimum(self.energies, largest - errors)

        raised = np.minimum(errors * max(self.surprise / CHANCE, 1), largest)
        coherence *= (largest - raised + TINY) / (largest - errors + TINY)
        return gains * np.sqrt(np.clip(coherence, 0, 1)), raised


def _slip(test: Backtest, misses: Coefficients, changes: Coefficients) -> float:
    """How far each split's forecasts run early or late at the longest lead, as a share of it.

    The final model has all the stretches, so its own error is that of their mean.
    """
    ends = np.cumsum([0, *map(len, test.starts[:-1])])
    weighted = test.shares[-1][:, None] * changes
    along = np.add.reduceat(np.vecdot(weighted, misses), ends)
    speeds = np.add.reduceat(np.vecdot(weighted, changes), ends)
    explained = along**2 / (speeds + TINY)
    squared = explained.sum() / (STRETCHES * speeds.sum() + TINY)
    lateness = np.sqrt(squared)
    return min(float(lateness) / 2 ** (len(test.shares) - 1), 1.0)


def _surprise(test: Backtest, errors: Float[np.ndarray, "leads starts"]) -> float:
    is_history = test.rows.site[test.start] == NO_SITE
    own, cases = test.weights * is_history, test.shares * ~is_history
    shared = own.any(axis=1) & cases.any(axis=1)
    if not shared.any():
        return 1.0
    found, expected = (np.average(errors[shared], 1, each[shared]) + TINY for each in (own, cases))
    log_ratios = np.log(found) - np.log(expected)
    return float(np.exp(log_ratios.mean()))
