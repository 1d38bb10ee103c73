"""The figures by which a response model is judged."""

import math
from dataclasses import dataclass

import numpy as np

from jaxsurr._types import Floats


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


def fit_metrics(
    y: Floats, residuals: Floats, press: Floats, held_out: Floats, parameters: float, method: str
) -> Metrics:
    n = len(y)
    rmse = _root_mean(residuals, n - parameters)
    return Metrics(
        rows=n,
        parameters=float(parameters),
        held_out_rmse=root_mean_square(held_out),
        held_out_method=method,
        rmse=rmse,
        press_rmse=root_mean_square(press),
        rmse_paper=root_mean_square(residuals),
        press_rmse_paper=_root_mean(press, n - parameters - 1),
        nrmse=_ratio(rmse, np.ptp(y)),
        cvrmse=_ratio(rmse, y.mean()),
    )


def validation_metrics(observed: Floats, predicted: Floats) -> Validation:
    errors = observed - predicted
    rmse, relative = root_mean_square(errors), errors[observed != 0] / observed[observed != 0]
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
