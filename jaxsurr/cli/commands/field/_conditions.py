"""Finding each case's conditions: on the command line, in its file, or in the file's name."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli.commands.field._file_names import in_names, is_spelling, last_numbers

if TYPE_CHECKING:
    import xarray as xr


def stated(options: Sequence[str]) -> dict[str, list[float]]:
    """From yaw=2.5,5,10 or yaw=5,speed=30. A bare name has no values, and a repeated one adds."""
    conditions: dict[str, list[float]] = {}
    for item in (item for option in options for item in re.split(r",(?=[^,=]+=)", option)):
        name, _, values = item.partition("=")
        try:
            numbers = [float(value) for value in values.split(",") if values]
        except ValueError:
            raise js.InputError(f"A condition is written as yaw=2.5,5,10, not {item!r}.") from None
        conditions.setdefault(name.strip(), []).extend(numbers)
    return conditions


def resolved(
    conditions: dict[str, list[float]], paths: Sequence[Path], files: Sequence["xr.Dataset"]
) -> dict[str, list[float]]:
    """Bare names are looked up. Stated values are checked, since a shell puts 10 before 2.5."""
    result = {}
    for name, values in conditions.items():
        columns = [key for key in files[0] if re.fullmatch(rf"{re.escape(name)}_\d+", str(key))]
        for key in map(str, columns if columns and not values else [name]):
            if values:
                _check_order(key, values, paths, files)
            result[key] = values or _found(key, paths, files)
    return result


def _found(name: str, paths: Sequence[Path], files: Sequence["xr.Dataset"]) -> list[float]:
    """From inside each file, in the unit of the first, or else from its name."""
    import numpy as np

    inside = [_inside(name, file, is_stack=len(files) == 1) for file in files]
    named = iter(in_names(name, paths, [each is None for each in inside]))
    values = [next(named) if each is None else each for each in inside]
    return np.hstack(data.in_one_unit(values, name)).astype(float).tolist()


def _inside(name: str, file: "xr.Dataset", is_stack: bool) -> Any:
    """A variable with one value, or with one for each case of a file that holds several."""
    keys = [key for key in file.variables if any(is_spelling(s, name) for s in _names(key))]
    for key in [name] if name in file.variables else keys:
        variable = file.variables[key]
        if variable.ndim > 1 or variable.dtype.kind not in "fiub" or not variable.size:
            continue
        is_constant = (variable.values == variable.values.flat[0]).all()
        if not is_stack and not is_constant:
            continue
        found = variable.copy() if is_stack or not variable.ndim else variable[0].copy()
        found.attrs.setdefault("units", data.split_unit(key)[1])
        return found
    return None


def _names(key: Any) -> tuple[str, str]:
    """With and without its unit."""
    return str(key), data.split_unit(key)[0]


def _check_order(
    name: str, values: list[float], paths: Sequence[Path], files: Sequence["xr.Dataset"]
) -> None:
    try:
        shown = _found(name, paths, files)
    except js.InputError:
        shown = last_numbers(paths)
    if data.is_reordering(values, shown):
        raise js.InputError(
            f"The values of {name!r} are not in the order of the files, which is "
            f"{', '.join(path.name for path in paths)}."
        )
