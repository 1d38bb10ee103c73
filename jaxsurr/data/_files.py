"""`read_table`: a table from any kind of file."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr.data._columns import numbers
from jaxsurr.data._matlab import matlab_table
from jaxsurr.data._recordings import mdf_table, parquet_tables
from jaxsurr.data._sheets import tabled
from jaxsurr.data._text_tables import text_sheets
from jaxsurr.data._time_folders import all_series
from jaxsurr.data._workbooks import workbook_sheet

MOST_TEXT_BYTES = 2**32


def read_table(
    path: str | os.PathLike[str], *, sheet: str | int = 0, decimal: str | None = None
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, MATLAB or MDF; or a folder of OpenFOAM's forces.

    Titles above the header, a units row below it, wholly empty rows and totals at the foot are
    passed over. Messages about the table give its rows as the file numbers them.

    Args:
        sheet: a workbook's sheet, by name or by position from 0; or a MATLAB variable.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
    """
    (table,) = read_runs(path, sheet=sheet, decimal=decimal, in_runs=False)
    return table


def read_runs(
    path: str | os.PathLike[str],
    *,
    sheet: str | int = 0,
    decimal: str | None = None,
    in_runs: bool = True,
) -> Iterator[pd.DataFrame]:
    """The table in runs of rows, so that text and Parquet of any length take bounded memory."""
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {decimal!r}.")
    if path.is_dir():
        yield _restarts(path)
        return
    try:
        for table in _tables(path, sheet, decimal, in_runs):
            table.attrs = {"source": path.name, "skipped_rows": []} | table.attrs
            yield table
    except ToolMissing:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, csv.Error, CalamineError, BadZipFile) as error:
        raise InputError(f"{path.name}: {str(error).strip().rstrip('.')}.") from error


def _tables(
    path: Path, sheet: str | int, decimal: str | None, in_runs: bool
) -> Iterator[pd.DataFrame]:
    match path.suffix.lower():
        case ".xlsx" | ".xlsm" | ".xls" | ".xlsb" | ".ods":
            yield tabled(workbook_sheet(path, sheet, decimal))
        case ".parquet" | ".pq":
            yield from parquet_tables(path, in_runs)
        case ".mat":
            yield matlab_table(path, sheet)
        case ".mf4" | ".mdf":
            yield mdf_table(path)
        case _:
            if not in_runs and path.stat().st_size > MOST_TEXT_BYTES:
                raise InputError("a text file is read whole up to 4 GiB. Split it, or use Parquet")
            yield from map(tabled, text_sheets(path, decimal, in_runs))


def _restarts(folder: Path) -> pd.DataFrame:
    """Each restart of a solver begins a time folder, whose rows supersede those before."""
    tables, end = [], np.inf
    _, files = all_series(folder, suffixes=(), variables=(), most=1)[0]
    for file in reversed(files):
        table = read_table(file)
        time = numbers(table, table.columns[:1])[:, 0]
        tables.append(table[time < end])
        end = min(end, time.min(initial=np.inf))
    joined = pd.concat(tables[::-1], ignore_index=True)
    joined.attrs = {"source": folder.name}
    return joined
