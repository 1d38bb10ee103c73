"""Finding each case's conditions: on the command line, in its file, or in the file's name."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jaxsurr as js

if TYPE_CHECKING:
    import xarray as xr

NUMBER = r"\d+(?:\.\d+)?"


def stated(options: Sequence[str]) -> dict[str, list[float]]:
    """From yaw=2.5,5,10 or yaw=5,speed=30. A bare name has no values."""
    conditions: dict[str, list[float]] = {}
    for item in (item for option in options for item in re.split(r",(?=[^,=]+=)", option)):
        name, _, values = item.partition("=")
        try:
            conditions[name.strip()] = [float(value) for value in values.split(",") if values]
        except ValueError:
            raise js.InputError(f"A condition is written as yaw=2.5,5,10, not {item!r}.") from None
    return conditions


def resolved(
    conditions: dict[str, list[float]], paths: Sequence[Path], files: Sequence["xr.Dataset"]
) -> dict[str, list[float]]:
    """Bare names are looked up. Stated values are checked, since a shell puts 10 before 2.5."""
    result = {}
    for name, values in conditions.items():
        columns = [key for key in files[0] if re.fullmatch(rf"{re.escape(name)}_\d+", str(key))]
        for key in map(str, columns if columns and not values else [name]):
            found = [_lookup(key, *pair) for pair in zip(paths, files, strict=True)]
            if not values and not all(found):
                raise js.InputError(
                    f"{paths[found.index([])].name} has no {key!r}, inside or in its name. "
                    f"Give the values, as in --condition {key}=2.5,5,10."
                )
            own = [value for each in found for value in each]
            shown = own or [float(n[-1]) for path in paths if (n := re.findall(NUMBER, path.stem))]
            if values != shown and sorted(values) == sorted(shown):
                raise js.InputError(
                    f"The values of {key!r} are not in the order of the files, which is "
                    f"{', '.join(path.name for path in paths)}."
                )
            result[key] = values or own
    return result


def _lookup(name: str, path: Path, file: "xr.Dataset") -> list[float]:
    for key, variable in file.variables.items():
        if str(key).casefold() == name.casefold() and variable.ndim <= 1:
            return [float(value) for value in variable.values.ravel()]
    # A hyphen straight after the name could be a separator or a sign, so it is not read.
    in_name = re.search(
        rf"(?<![a-z]){re.escape(name)}(?:[_= ](-?{NUMBER})|({NUMBER}))(?![.,pe]?\d)",
        path.name if path.is_dir() else path.stem,
        re.IGNORECASE,
    )
    if in_name:
        return [float(in_name[1] or in_name[2])]
    # As in yaw_5/postProcessing/surfaces.
    return _lookup(name, path.parent, file) if path.parent.name else []
