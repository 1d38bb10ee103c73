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
) -> dict[str, Any]:
    """Each condition's values: as stated, or else from the files, with the unit that those give."""
    result = {}
    for name, values in conditions.items():
        columns = [key for key in files[0] if re.fullmatch(rf"{re.escape(name)}_\d+", str(key))]
        for key in map(str, columns if columns and not values else [name]):
            result[key] = (
                _checked(key, values, paths, files) if values else _found(key, paths, files)
            )
    return result


def _found(name: str, paths: Sequence[Path], files: Sequence["xr.Dataset"]) -> "xr.DataArray":
    """From inside each file, in the first unit that they state, or else from its name."""
    import numpy as np
    import xarray as xr

    inside = [_inside(name, file, is_stack=len(files) == 1) for file in files]
    named = iter(in_names(name, paths, [each is None for each in inside]))
    for case in (case for case, each in enumerate(inside) if each is None):
        value, unit = next(named)
        inside[case] = xr.Variable((), value, {"units": unit})
    values = data.in_one_unit(inside, name)
    units = (each.attrs["units"] for each in inside)
    return xr.DataArray(
        np.hstack(values, dtype=float), attrs={"units": next(filter(None, units), "")}
    )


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


def _checked(
    name: str, values: list[float], paths: Sequence[Path], files: Sequence["xr.Dataset"]
) -> Any:
    """Stated values, unless the files have them in another order: a shell puts 10 before 2.5."""
    try:
        found = _found(name, paths, files)
        shown = found.values.tolist()
    except js.InputError:
        found = None
        shown = last_numbers(paths)
    if data.is_reordering(values, shown):
        raise js.InputError(
            f"The values of {name!r} are not in the order of the files, which is "
            f"{', '.join(path.name for path in paths)}."
        )
    # The files' unit is that of the stated values only if they are the same numbers.
    return found if found is not None and shown == values else values
