"""MATLAB files, old and v7.3."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr.data._names import listed, match

# What a MATLAB object leaves outside its private store is a few references, the first being this.
OBJECT_REFERENCE = 0xDD000000


def variables(path: Path) -> dict[str, Any]:
    """The file's arrays by name. A struct's fields keep their own, unless two would clash."""
    from pymatreader import read_mat

    path.open("rb").close()  # the reader's own message for a missing file is obscure
    try:
        with warnings.catch_warnings(action="ignore"):
            found = dict(_leaves(read_mat(path), ""))
    except Exception as error:  # SciPy and h5py raise many kinds
        raise InputError(f"this is not a readable MATLAB file ({error})") from error
    short = [name.rpartition(".")[2] for name in found]
    return dict(zip(short, found.values(), strict=True)) if len(set(short)) == len(short) else found


def _leaves(struct: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        elif not name.startswith(("_", "#")) and name != "None":
            try:
                yield prefix + name, np.squeeze(value)
            except ValueError:  # a cell array of unlike things
                continue


def matlab_table(path: Path, chosen: str | int) -> pd.DataFrame:
    """Vectors of one length. A matrix's columns are numbered, or named by a list of strings."""
    found = {n: v for n, v in variables(path).items() if v.ndim in (1, 2)}
    found = {name: values for name, values in found.items() if values.dtype.kind in "fiubU"}
    labels = [v.tolist() for v in found.values() if v.dtype.kind == "U" and v.ndim == 1]
    by_length: dict[int, dict[str, Any]] = defaultdict(dict)
    lengths = {}
    for name, values in found.items():
        if values.ndim == 1:
            lengths[name] = len(values)
            by_length[len(values)][name] = values
        elif values.dtype.kind != "U":
            fitting = [each for each in labels if len(each) in values.shape]
            numbered = [f"{name}_{j + 1}" for j in range(min(values.shape))]
            names = fitting[0] if len(fitting) == 1 else numbered
            columns = values.T if values.shape[1] == len(names) else values
            lengths[name] = columns.shape[1]
            table = by_length[lengths[name]]
            table |= {
                f"{name}.{label}" if label in table or label in found else label.strip(): column
                for label, column in zip(names, columns, strict=True)
            }
    tables = {length: table for length, table in by_length.items() if _has_numbers(table)}
    if not tables:
        raise InputError(
            "it holds no vectors of numbers. A table object is closed to other programs: save "
            "table2struct(T, 'ToScalar', true), or use writetable"
        )
    if isinstance(chosen, str):
        return pd.DataFrame(by_length[lengths[str(match([chosen], lengths, noun="variable")[0])]])
    length = max(tables, key=lambda rows: rows * len(tables[rows]))
    if others := [name for name, rows in lengths.items() if rows != length and rows in tables]:
        warnings.warn(
            f"{path.name}: read the variables of {length} rows, and left out {listed(others)}. "
            "To read another length, name one of its variables as the sheet.",
            DataWarning,
            stacklevel=5,
        )
    return pd.DataFrame(tables[length])


def _has_numbers(table: dict[str, Any]) -> bool:
    is_object = all(c.dtype == np.uint32 and c[0] == OBJECT_REFERENCE for c in table.values())
    return not is_object and any(column.dtype.kind != "U" for column in table.values())
