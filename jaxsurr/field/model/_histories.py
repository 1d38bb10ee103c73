"""A transient model's fields at the user's own times."""

from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats


def times_of(grid: data.Grid) -> Floats | None:
    return np.array(grid.coords[grid.dims[0]][1], float) if grid.transient else None


def at_own_times(fields: Floats, grid: data.Grid, times: Any) -> Floats:
    """Histories (..., time, *space) at `times`. One number leaves no axis, and None changes none.

    Raises:
        InputError: the model is not transient, or the times are not numbers within its own.
    """
    if times is None:
        return fields
    if (own := times_of(grid)) is None:
        raise InputError(
            "times would have no effect: the model was not fitted with transient=True."
        )
    axis = grid.dims[0]
    wanted = np.asarray(getattr(times, "magnitude", times))
    if wanted.dtype.kind not in "fiu" or wanted.ndim > 1 or not wanted.size:
        raise InputError(f"times is a number or a list of them, not {times!r}.")
    if not np.isfinite(wanted).all():
        raise InputError("times holds NaN or infinity.")
    unit = data.units_of({axis: times}).get(axis, "")
    wanted = data.Schema.of([axis], [grid.unit(axis)]).conversion(0, axis, unit)(wanted)
    histories = fields.reshape(-1, *grid.shape)
    resampled = np.array([data.at_times(each, own, wanted, "The model") for each in histories])
    return resampled.reshape(*fields.shape[: -len(grid.shape)], *resampled.shape[1:])
