"""What a response model is good for, in plain words."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from jaxsurr._display import figure, first_few
from jaxsurr.report._parts import Verdict
from jaxsurr.report.response._notes import held_out_predictions
from jaxsurr.response import FIRST_TOLERANCE, TOLERANCE_STEP, ResponseSurrogate
from jaxsurr.studies import Comparison

ROWS_FOR_AN_INPUT = 10
MOST_LISTED_INPUTS = 8
MOST_NAMED_ROWS = 10
# A pattern is mentioned if its rank correlation is this strong, and chance this unlikely.
PATTERN = 0.3
CHANCE = 1e-3
# With so many rows, errors that differ by this factor from one end to the other are told apart.
FEWEST_FOR_THIRDS = 30
UNEVEN = 3.0
MUCH_UNEXPLAINED = 0.3  # of the response's variance
ROUNDING = 1e-9  # of its range


def verdict(model: ResponseSurrogate, indices: pd.DataFrame) -> Verdict:
    rows = model.rows
    error = model.metrics.held_out_rmse
    unit = f" {model.units.get(model.response, '')}".rstrip()
    spread = np.ptp(rows.observed)
    usual = np.hypot(
        np.quantile(np.abs(rows.held_out), 0.95), 1.96 * model.summary.compression_error
    )
    expected = (
        f"Expect an error of about {figure(error, digits=3)}{unit} in {model.response} at new "
        f"points among those measured, which is {error / (spread or 1.0):.1%} of its range. That "
        f"is the held-out RMSE, from leaving out {model.metrics.held_out_method}. Nineteen errors "
        f"in twenty should be within ±{figure(usual, digits=3)}{unit}{_by_size(model, unit)}."
    )
    if (between := model.metrics.between_levels_rmse) is not None:
        expected += (
            f" Between those levels, expect an error of about {figure(between, digits=2)}{unit}."
        )
    spans = [
        f"{model.label(name)} {'as' if name in model.levels else 'from'} {model.extent(name)}"
        for name in model.inputs
    ]
    more = ", and the ranges listed below" if len(spans) > MOST_LISTED_INPUTS else ""
    domain = (
        f"It holds for {', '.join(spans[:MOST_LISTED_INPUTS])}{more}; and there only within the "
        f"data, which fill about {max(1 - indices.attrs['outside'], 0.01):.0%} of that box."
    )
    all_clear = (
        "Nothing: no row is suspect, and the residuals show no drift and no unexpected scatter."
    )
    return Verdict(expected, domain, _concerns(model), all_clear)


def _by_size(model: ResponseSurrogate, unit: str) -> str:
    """The same bound for the lowest and highest third of the predictions, if those differ."""
    sizes = np.abs(model.rows.held_out)[np.argsort(held_out_predictions(model))]
    if len(sizes) < FEWEST_FOR_THIRDS:
        return ""
    low, _, high = (np.quantile(third, 0.95) for third in np.array_split(sizes, 3))
    if max(low, high) <= UNEVEN * min(low, high):
        return ""
    return (
        f": ±{figure(low, digits=2)}{unit} for the lowest third of the values, and "
        f"±{figure(high, digits=2)}{unit} for the highest"
    )


def _concerns(model: ResponseSurrogate) -> list[str]:
    rows = model.rows
    concerns = []
    if not np.ptp(rows.observed):
        return ["The response is the same in every row."]
    if (unexplained := (model.metrics.held_out_rmse / rows.observed.std()) ** 2) > MUCH_UNEXPLAINED:
        concerns.append(
            f"The model leaves {min(unexplained, 1):.0%} of the response's variance unexplained. "
            "An input may be missing, or the rows too few or too noisy."
        )
    if model.outliers:
        concerns.append(
            f"The fit left out {_named(model.outliers)} as grossly wrong. If such values are real, "
            f"the error to expect is {figure(model.rmse_with_outliers, digits=3)}: fit with "
            "keep_outliers=True (--keep-outliers)."
        )
    if suspects := [row for row in model.suspects if row not in model.outliers]:
        concerns.append(f"The other rows contradict {_named(suspects)}. Check the measurements.")
    if model.unconfirmed:
        concerns.append(
            f"The other rows miss {_named(model.unconfirmed)} widely, but are too far away to "
            "judge. The model follows such a row, so repeat the measurement."
        )
    if len(rows.row) < ROWS_FOR_AN_INPUT * len(model.inputs):
        concerns.append(
            f"{len(rows.row)} rows are few for {len(model.inputs)} input(s), so the error is "
            "itself uncertain."
        )
    scores = rows.studentized
    if np.ptp(scores) and model.metrics.held_out_rmse > ROUNDING * np.ptp(rows.observed):
        if _pattern(rows.row, scores) or _pattern(scores[1:], scores[:-1]) > 0:
            concerns.append(
                "Rows near each other in the file err alike, as when a sensor drifts or the "
                "response lags behind the inputs."
            )
            if "blocks" not in model.metrics.held_out_method:
                concerns[-1] += (
                    " For a log's error on other periods, pass ordered=True (--ordered)."
                )
        if trend := _pattern(held_out_predictions(model), np.abs(scores)):
            concerns.append(
                f"The scatter is larger at {'high' if trend > 0 else 'low'} values than the "
                "intervals allow for, and smaller at the other end."
            )
    return concerns


def _named(rows: Collection[int]) -> str:
    return ("rows " if len(rows) > 1 else "row ") + first_few(list(map(str, rows)), MOST_NAMED_ROWS)


def _pattern(a: np.ndarray, b: np.ndarray) -> float:
    strength, chance = spearmanr(a, b) if np.ptp(a) and np.ptp(b) else (0.0, 1.0)
    return float(strength) if abs(strength) > PATTERN and chance < CHANCE else 0.0


def why_it_won(comparison: Comparison) -> str:
    table = comparison.table
    errors, broken = table["validation_rmse"], table["broken_signs"]
    criterion = comparison.criterion
    sentences = [f"{table.index[0]} has the least {criterion}, {figure(errors.iloc[0])}"]
    if broken.all():
        sentences[0] += ", but every candidate breaks an expected sign"
    elif broken.any():
        sentences[0] += ", among the candidates that keep the expected signs"
        sentences.append(f"A wrong sign rules out {', '.join(table.index[broken != ''])}")
    if len(table) > 1 and not broken.iloc[1]:
        sentences.append(f"{table.index[1]} is next, with {figure(errors.iloc[1])}")
    sentences.append(
        "The shortlist is a second opinion, which prefers candidates whose errors agree. A "
        f"candidate's tolerance is the first of {FIRST_TOLERANCE}%, "
        f"{FIRST_TOLERANCE + TOLERANCE_STEP}% and so on that covers both the rise from RMSE to "
        f"PRESS RMSE and that from PRESS RMSE to {criterion}"
    )
    return ". ".join(sentences) + "."
