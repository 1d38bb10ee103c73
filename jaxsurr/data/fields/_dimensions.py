"""Which of a labelled array's dimensions are time, space and channels."""

import math
from collections.abc import Sequence
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data.fields import _roles
from jaxsurr.data.fields._roles import axis_of, is_time

MOST_CELLS = 50_000_000  # 400 MB a snapshot in float64


def check_cells(shape: Sequence[int], who: str) -> None:
    if (cells := math.prod(shape)) > MOST_CELLS:
        raise InputError(f"{who} has {cells:,} values in a snapshot; the limit is {MOST_CELLS:,}.")


def fields_of(case: Any) -> list[Any]:
    return list(case.values()) if hasattr(case, "data_vars") else [case]


def free_dims(array: Any) -> list[Any]:
    """The dimensions that are known neither as space nor as channels."""
    placed = [c.dims for n, c in array.coords.items() if axis_of(n) or n == _roles.DISTANCE]
    # The positions of a moving or morphed mesh lie along every dimension.
    moving = [dims for dims in placed if len(dims) == array.ndim > len(placed)]
    space = {dim for dims in placed for dim in (dims[1:] if dims in moving else dims)}
    return [
        d for d in array.dims if not (d in space or axis_of(d) or _roles.CHANNEL.fullmatch(str(d)))
    ]


def cell_dimension(case: Any) -> int:
    """2 if the points are known to form a surface or plane, 3 a volume; 0 if they are a cloud."""
    positions = [coord for name, coord in case.coords.items() if axis_of(name)]
    axes = len({dim for coord in positions for dim, size in coord.sizes.items() if size > 1})
    stated = (coord.attrs.get(_roles.CELL_DIMENSION, 0) for coord in positions)
    return axes if axes > 1 else int(max(stated, default=0))


def time_dim(array: Any, who: str) -> Any:
    """The dimension that is named as time or has a clock, or else the first that is not space."""
    named = [dim for dim in array.dims if _roles.is_time_dimension(dim)]
    clocked = [c.dims[0] for name, c in array.coords.items() if c.ndim == 1 and is_time(name)]
    if not (found := named or clocked or free_dims(array)):
        raise InputError(
            f"{who} has no time among {listed(array.dims)}. Name that dimension 'time', or pass "
            "steady=True (--steady)."
        )
    return found[0]


def clock_of(array: Any, time: Any) -> dict[str, Any]:
    """The `times` and `time_unit` along a dimension, if it has any."""
    along = [name for name, coord in array.coords.items() if coord.dims == (time,)]
    name = _roles.best_clock(along) or time
    if name not in along:
        return {}
    clock = array[name]
    return {"times": clock.values, "time_unit": _roles.field_unit(name, clock.attrs.get("units"))}
