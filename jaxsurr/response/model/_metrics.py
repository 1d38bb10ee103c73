"""A model's errors row by row, and the figures by which it is judged."""

import math
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsurr._types import Floats, Mask
from jaxsurr.data import Row

# Of normal errors, one in 16,000 lies further out than this many standard deviations.
SUSPECT = 4.0
# A row is unconfirmed if it is missed by this many times the other rows' RMS error...
MISSED = 5.0
# ...unless that error is under this share of the response's range, as it is without noise.
NEGLIGIBLE = 1e-4
# The median size of normal errors, in standard deviations.
MEDIAN_OF_NORMAL = 0.6745


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Residuals:
    """Errors are observed less predicted."""

    row: Int[np.ndarray, " n"]  # the number by which messages name each row
    observed: Float[np.ndarray, " n"]
    residual: Float[np.ndarray, " n"]  # of the model itself
    studentized: Float[np.ndarray, " n"]  # `press` over its expected standard deviation
    press: Float[np.ndarray, " n"]  # with the weights solved without the row
    held_out: Float[np.ndarray, " n"]  # in cross-validation

    def largest_first(self, values: Floats, among: Mask | slice = slice(None)) -> dict[int, float]:
        """Some rows' values, by row number."""
        pairs = zip(map(Row, self.row[among].tolist()), values[among].tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -abs(pair[1])))

    def suspects(self) -> dict[int, float]:
        return self.largest_first(self.studentized, self._are_suspect())

    def unconfirmed(self) -> dict[int, float]:
        """Rows that are missed widely, but where the model did not expect to do better."""
        squares = self.press**2
        of_others = (squares.sum() - squares) / (len(squares) - 1)
        usual = np.maximum(np.sqrt(np.abs(of_others)), NEGLIGIBLE * np.ptp(self.observed))
        is_missed = np.abs(self.press) > MISSED * usual
        # The noise may be large just there, as at the top of a response that spans decades. Its
        # share of the expected squared error is residual / press.
        is_missed &= self.studentized**2 * np.abs(self.press) > MISSED**2 * np.abs(self.residual)
        return self.largest_first(self.press, is_missed & ~self._are_suspect())

    def _are_suspect(self) -> Mask:
        """Where a model underrates all its errors, as it can without noise, no row is to blame."""
        sizes = np.abs(self.studentized)
        spread = np.median(sizes) / MEDIAN_OF_NORMAL
        return np.asarray(sizes > SUSPECT * max(1.0, spread / 2))


@dataclass(frozen=True)
class Metrics:
    """How a model meets its own n rows, with p effective parameters. None where undefined.

    Attributes:
        rows: n.
        parameters: p, the trace of the smoother.
        held_out_rmse: the error to expect, from rows held out as `held_out_method` says.
        rmse: √(Σ residual² / (n - p)), as MATLAB's Model-Based Calibration Toolbox has it.
        press_rmse: √(PRESS / n), likewise. PRESS sums the squared leave-one-out residuals.
        rmse_paper: √(Σ residual² / n).
        press_rmse_paper: √(PRESS / (n - p - 1)).
        nrmse: `rmse` over the response's range.
        cvrmse: `rmse` over the size of the response's mean.
        between_levels_rmse: on a grid, the error to expect halfway between its levels.
    """

    rows: int
    parameters: float
    held_out_rmse: float
    held_out_method: str
    rmse: float | None
    press_rmse: float
    rmse_paper: float
    press_rmse_paper: float | None
    nrmse: float | None
    cvrmse: float | None
    between_levels_rmse: float | None = None


@dataclass(frozen=True)
class Validation:
    """How a model meets rows that it was not fitted to. None where undefined.

    Attributes:
        rmse: √(mean (observed - predicted)²).
        nrmse: `rmse` over the range of the observed values.
        cvrmse: `rmse` over the size of their mean.
        relative_error: the mean of (observed - predicted) / observed, where observed is not 0.
        relative_error_spread: its standard deviation, with n - 1 below the line.
    """

    rows: int
    rmse: float
    nrmse: float | None
    cvrmse: float | None
    relative_error: float | None
    relative_error_spread: float | None


def fit_metrics(rows: Residuals, parameters: float, method: str) -> Metrics:
    n = len(rows.row)
    rmse = _root_mean(rows.residual, n - parameters)
    return Metrics(
        rows=n,
        parameters=float(parameters),
        held_out_rmse=root_mean_square(rows.held_out),
        held_out_method=method,
        rmse=rmse,
        press_rmse=root_mean_square(rows.press),
        rmse_paper=root_mean_square(rows.residual),
        press_rmse_paper=_root_mean(rows.press, n - parameters - 1),
        nrmse=_ratio(rmse, np.ptp(rows.observed)),
        cvrmse=_ratio(rmse, rows.observed.mean()),
    )


def validation_metrics(observed: Floats, predicted: Floats) -> Validation:
    errors = observed - predicted
    rmse = root_mean_square(errors)
    relative = errors[observed != 0] / observed[observed != 0]
    return Validation(
        rows=len(errors),
        rmse=rmse,
        nrmse=_ratio(rmse, np.ptp(observed)),
        cvrmse=_ratio(rmse, observed.mean()),
        relative_error=float(relative.mean()) if len(relative) else None,
        relative_error_spread=float(relative.std(ddof=1)) if len(relative) > 1 else None,
    )


def root_mean_square(values: Floats) -> float:
    return float(np.linalg.norm(values)) / math.sqrt(len(values))


def _root_mean(values: Floats, freedom: float) -> float | None:
    return float(np.linalg.norm(values)) / math.sqrt(freedom) if freedom > 0 else None


def _ratio(error: float | None, size: float) -> float | None:
    return float(error / abs(size)) if error is not None and size else None
