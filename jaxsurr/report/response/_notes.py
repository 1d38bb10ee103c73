"""What a point of a response model's plot says when it is pointed at."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.report._figures import outside_note, some
from jaxsurr.response import ResponseSurrogate

# More would not fit on a screen.
MOST_NOTED_INPUTS = 24


def held_out_predictions(model: ResponseSurrogate) -> Floats:
    """The one prediction of each row that a page shows: that of the held-out RMSE."""
    rows = model.rows
    return np.asarray(rows.observed - rows.held_out)


def input_notes(model: ResponseSurrogate, x: Floats) -> pd.DataFrame:
    table = model.schema.table(x).set_axis(list(map(model.label, model.inputs)), axis=1)
    return table.iloc[:, :MOST_NOTED_INPUTS]


def error_notes(rows: Any) -> pd.DataFrame:
    """For `model.rows` or `model.outlier_rows`."""
    columns = {
        "row": rows.row,
        "observed": rows.observed,
        "predicted": rows.observed - rows.held_out,
        "studentized": rows.studentized,
    }
    return pd.DataFrame(columns)


def row_notes(model: ResponseSurrogate) -> pd.DataFrame:
    """Each row's number in the file, its errors and its inputs."""
    errors = error_notes(model.rows)
    return (
        pd.concat([errors, input_notes(model, model.points)], axis=1) if has_rows(model) else errors
    )


def point_notes(model: ResponseSurrogate) -> pd.DataFrame:
    """For each of `model.points`."""
    return row_notes(model) if has_rows(model) else input_notes(model, model.points)


def telling_rows(model: ResponseSurrogate) -> Indices:
    """As many of `points` as a scatter can show, and every suspect or unconfirmed one."""
    shown = some(len(model.points))
    named = np.isin(model.rows.row, [*model.suspects, *model.unconfirmed])
    return np.union1d(shown, np.flatnonzero(named)) if has_rows(model) else shown


def has_rows(model: ResponseSurrogate) -> bool:
    """The oldest checkpoints kept no inputs, and their `points` are a sample of the boundary."""
    details = getattr(model, "details", None)
    return details is None or details.points is not None


def curve_notes(
    model: ResponseSurrogate, x: Floats, mean: Floats, inside: Mask, reach: Floats | None = None
) -> pd.DataFrame:
    """`reach` is half of the 95% interval."""
    found = pd.DataFrame({model.label(model.response): mean})
    if reach is not None:
        found = found.assign(**{"95% from": mean - reach, "95% to": mean + reach})
    return pd.concat([found, outside_note(inside), input_notes(model, x)], axis=1)


def grid_notes(
    names: list[str], grid: Sequence[Floats], values: Floats, outside: Mask
) -> pd.DataFrame:
    """`names` are those of the grid's two inputs, and of the values."""
    table = pd.DataFrame(np.reshape([*grid, values], (3, -1)).T, columns=names)
    return pd.concat([table, outside_note(~outside.ravel())], axis=1)
