"""The list of cases, and the conditions that belong to each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data.fields._dimensions import free_dims
from jaxsurr.data.fields._roles import MOST_CONDITIONS, in_one_unit, is_time_dimension
from jaxsurr.data.fields._snapshots import opened

MOST_CASES = 2_000  # the regression over conditions grows with their cube
# Files often keep a condition as a float32.
SAME_VALUE = 1e-6


def as_conditions(conditions: Any, cases: int) -> tuple[tuple[str, ...], Floats]:
    """The conditions' names, and their values (cases, names).

    Raises:
        InputError: a condition lacks a finite number for each case.
    """
    if not hasattr(conditions, "keys") or not len(conditions.keys()):
        raise InputError("conditions gives each name a value a case, as in {'yaw': [2.5, 5, 10]}.")
    if cases > MOST_CASES or len(conditions.keys()) > MOST_CONDITIONS:
        raise InputError(f"The limit is {MOST_CASES:,} cases and {MOST_CONDITIONS} conditions.")
    columns = {}
    for name, given in conditions.items():
        if isinstance(given, list | tuple):
            given = in_one_unit(given, str(name))
        try:
            columns[str(name)] = values = np.asarray(given, dtype=float).ravel()
        except (ValueError, TypeError) as error:
            raise InputError(f"Condition {name!r} is not numbers: {error}") from None
        if len(values) != cases:
            raise InputError(f"There are {cases} cases, but {len(values)} values of {name!r}.")
        if len(wrong := np.flatnonzero(~np.isfinite(values))):
            raise InputError(f"Condition {name!r} is {values[wrong[0]]} for case {wrong[0]}.")
    return tuple(columns), np.column_stack(list(columns.values()))


def split_cases(cases: Any, conditions: Any) -> list[Any]:
    """A list, from any sequence of cases or from one labelled array of them all.

    Raises:
        InputError: the cases hold the conditions' values themselves, in another order.
    """
    if hasattr(cases, "sizes"):
        dim = _case_dimension(cases, conditions)
        found = [cases.isel({dim: index}) for index in range(cases.sizes[dim])]
    else:
        is_sequence = hasattr(cases, "__iter__") and not isinstance(cases, str | Mapping)
        found = list(cases) if is_sequence else []
    if not found:
        raise InputError("cases is a list with an array for each condition.")
    names, values = as_conditions(conditions, len(found))
    found = list(map(opened, found))
    for name, stated in zip(names, values.T, strict=True):
        own = [_own_value(case, name) for case in found]
        if None not in own and is_reordering(stated, own):
            raise InputError(
                f"The values of {name!r} are not in the order of the cases, which themselves hold "
                f"{', '.join(f'{value:.12g}' for value in own)}."
            )
    return found


def is_reordering(stated: Any, shown: Sequence[Any]) -> bool:
    """Whether these are the same values in another order, as when 10 is sorted before 2.5."""
    return (
        len(stated) == len(shown)
        and np.allclose(np.sort(stated), np.sort(shown), SAME_VALUE, 0)
        and not np.allclose(stated, shown, SAME_VALUE, 0)
    )


def _variables(case: Any) -> Any:
    return case.variables if hasattr(case, "data_vars") else getattr(case, "coords", {})


def _own_value(case: Any, name: str) -> float | None:
    variables = _variables(case)
    is_number = (
        name in variables and variables[name].size == 1 and variables[name].dtype.kind in "fiu"
    )
    return float(variables[name].values.item()) if is_number else None


def _case_dimension(stack: Any, conditions: Any) -> Any:
    """The stack's dimension of cases: a condition's, or else the first that is not space."""
    variables = _variables(stack)
    names = [name for name in getattr(conditions, "keys", list)() if name in variables]
    if names and variables[names[0]].dims:
        return variables[names[0]].dims[0]
    field = max(stack.values(), key=np.size) if hasattr(stack, "data_vars") else stack
    return min(free_dims(field) or field.dims, key=is_time_dimension)
