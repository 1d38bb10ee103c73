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


def variables(path: Path) -> dict[str, Any]:
    """The fields of a struct keep their own names, unless two would share one."""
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
    found = {
        n: v for n, v in variables(path).items() if v.ndim in (1, 2) and v.dtype.kind in "fiubU"
    }
    labels = {name: v.tolist() for name, v in found.items() if v.dtype.kind == "U" and v.ndim == 1}
    by_length: dict[int, dict[str, Any]] = defaultdict(dict)
    owners = {}
    for name, values in found.items():
        if values.ndim == 1:
            by_length[len(values)][name], owners[name] = values, len(values)
        elif values.dtype.kind != "U":
            fitting = [each for each in labels.values() if len(each) in values.shape]
            names = (
                fitting[0]
                if len(fitting) == 1
                else [f"{name}_{j + 1}" for j in range(min(values.shape))]
            )
            columns = values.T if values.shape[1] == len(names) else values
            owners[name] = columns.shape[1]
            taken = by_length[owners[name]]
            taken |= {
                f"{name}.{n}" if n in taken or n in found else n.strip(): c
                for n, c in zip(names, columns, strict=True)
            }
    tables = {n: t for n, t in by_length.items() if any(c.dtype.kind != "U" for c in t.values())}
    # What a MATLAB object leaves outside its private store is a few unsigned references.
    tables = {
        n: t
        for n, t in tables.items()
        if not all(c.dtype == np.uint32 and c[0] == 0xDD000000 for c in t.values())
    }
    if not tables:
        raise InputError(
            "it holds no vectors of numbers. A table object is closed to other programs: save "
            "table2struct(T, 'ToScalar', true), or use writetable"
        )
    if isinstance(chosen, str):
        return pd.DataFrame(by_length[owners[str(match([chosen], owners, noun="variable")[0])]])
    length = max(tables, key=lambda rows: rows * len(tables[rows]))
    if others := [name for name, rows in owners.items() if rows != length and rows in tables]:
        warnings.warn(
            f"{path.name}: read the variables of {length} rows, and left out {listed(others)}. "
            "To read another length, name one of its variables as the sheet.",
            DataWarning,
            stacklevel=5,
        )
    return pd.DataFrame(tables[length])
