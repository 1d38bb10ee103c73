"""`read_maps`, and writing maps in the format that a suffix names."""

import csv
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._suffixes import MAPS
from jaxsurr.calibration.formats import _dcm, _grids
from jaxsurr.calibration.formats._map import Axis, Map, named
from jaxsurr.data.tables.formats._text import as_utf8

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MOST_BYTES = 2**26  # several times the whole data set of an ECU


class Maps(Mapping[str, pd.DataFrame]):
    """Lookup tables by name, from `read_maps` or `calibrate`. `export` writes them.

    Each is a DataFrame whose index is the first axis and whose columns are the second. Its units
    are in `attrs["units"]`.
    """

    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._tables = dict(tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._tables[str(data.match([name], self._tables, noun="map")[0])]

    def __contains__(self, name: object) -> bool:
        return self.get(str(name)) is not None

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except InputError:
            return default

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return "\n\n".join(f"{name}\n{table}" for name, table in self.items())

    def write_maps(self, path: Path) -> None:
        """What `export` calls."""
        write_maps([Map.of(name, table) for name, table in self.items()], path)


def read_maps(path: str | os.PathLike[str], *, decimal: str | None = None) -> Maps:
    """Read the lookup tables of two axes in a DCM file, a workbook or delimited text.

    A workbook or text has grids, each under its name, with breakpoints across the top and down the
    side. Or it has a row for each cell, with the axes in the first two columns.

    Args:
        path: the file, whose suffix names its format.
        decimal: "." or ",", for text whose numbers do not show which it uses.

    Returns:
        The maps by name. The X axis of a DCM file is their first.

    Raises:
        InputError: the file cannot be read or has no maps, or a map lacks a number.

    Example:
        >>> import pathlib, tempfile
        >>> import jaxsurr as js
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "egr.csv")
        ...     _ = file.write_text(",20,40\\n1000,0.3,0.2\\n2000,0.2,0.1\\n")
        ...     js.read_maps(file)["egr"].loc[1000].tolist()
        [0.3, 0.2]
    """
    return Maps({each.name: each.frame() for each in maps_in(Path(path), decimal)})


def maps_in(path: Path, decimal: str | None = None) -> list[Map]:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {decimal!r}.")
    try:
        maps = [each.checked() for each in _as_grids(path, decimal)]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, csv.Error, CalamineError, BadZipFile, ParseError) as error:
        raise InputError(f"{path.name}: {str(error).strip().rstrip('.')}.") from error
    if not maps and path.suffix.lower() != ".dcm":
        maps = _from_rows(data.read_table(path, decimal=decimal))
    if not maps:
        raise InputError(f"{path.name} has no map of numbers over two axes.")
    if twice := [name for name, count in Counter(m.name for m in maps).items() if count > 1]:
        raise InputError(f"{path.name} has more than one map {twice[0]!r}. Keep only one of them.")
    return maps


def _as_grids(path: Path, decimal: str | None) -> list[Map]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"maps are read from up to {MOST_BYTES >> 20} MiB. Save only those needed")
    if path.suffix.lower() in WORKBOOKS:
        return _grids.workbook_maps(path, decimal)
    text = as_utf8(path.read_bytes()).decode()
    if path.suffix.lower() == ".dcm":
        return _dcm.dcm_maps(text)
    return _grids.text_maps(text, path.stem, decimal)


def _from_rows(table: pd.DataFrame) -> list[Map]:
    """From a row for each cell."""
    names = [name for name in table.columns if str(name).lower() != _grids.STATUS]
    if len(names) < 3:
        return []
    first, second, *cells = data.full_numbers(table, names).T
    down, rows = np.unique(first, return_inverse=True)
    across, columns = np.unique(second, return_inverse=True)
    places = rows * len(across) + columns
    if not len(set(places)) == len(table) == len(down) * len(across):
        raise InputError(
            f"{data.where(table)}maps need one row for each pair of values in the first two "
            f"columns, {data.listed(names[:2], ' and ')}: {len(down) * len(across):,} different "
            f"ones. There are {len(set(places)):,}, in {len(table):,} rows."
        )
    units = data.units_of(table)
    headings = [(named(str(n))[0], data.stated_unit(n, units.get(n))) for n in names]
    axes = Axis(*headings[0], down), Axis(*headings[1], across)
    return [
        Map(*heading, axes, values[np.argsort(places)].reshape(len(down), -1))
        for heading, values in zip(headings[2:], cells, strict=True)
    ]


def write_maps(
    maps: Sequence[Map], path: Path, status: Map | None = None, notes: Sequence[str] = ()
) -> None:
    """Write the maps, if they read back exactly as they are. `status` holds text."""
    data.check_suffix(path, "set of maps", MAPS)
    with data.replacing(path) as staged:
        match path.suffix.lower():
            case ".dcm":
                staged.write_text(_dcm.dcm_text(maps, status, notes), "ascii", newline="")
            case ".xlsx":
                _grids.write_workbook(maps, status, notes, staged)
            case _:
                data.write_table(as_rows(maps, status), staged)
        found = maps_in(staged, ".")
        pairs = zip(maps, found, strict=False)
        if len(found) != len(maps) or not all(np.array_equal(a.values, b.values) for a, b in pairs):
            raise InputError(f"Not writing {path}: the maps would not read back. Rename them.")


def as_rows(maps: Sequence[Map], status: Map | None = None) -> pd.DataFrame:
    """A row for each cell, and a column for each axis and each map."""
    axes = maps[0].axes
    for each in maps:
        pairs = zip(each.axes, axes, strict=True)
        if not all(a.unit == b.unit and np.array_equal(a.values, b.values) for a, b in pairs):
            raise InputError(
                f"{each.name!r} and {maps[0].name!r} have different axes, so they do not fit in "
                "one table. Write .xlsx or .dcm."
            )
    nodes = np.meshgrid(axes[0].values, axes[1].values, indexing="ij")
    values = np.column_stack([cells.ravel() for cells in (*nodes, *(m.values for m in maps))])
    names = [data.labelled(a.name, a.unit) for a in axes]
    names += [data.labelled(each.name, each.unit) for each in maps]
    table = pd.DataFrame(values, columns=names)
    return table if status is None else table.assign(**{status.name: status.values.ravel()})
