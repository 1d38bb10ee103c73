"""Tables in Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxsurr._errors import InputError

ROWS_IN_A_RUN = 2**18
MOST_CELLS = 10**9  # 8 GB of float64


def parquet_tables(path: Path, in_runs: bool) -> Iterator[pd.DataFrame]:
    """The whole table, or with `in_runs` a chunk of its rows at a time."""
    import pyarrow.parquet

    with (
        path.open("rb") as opened,
        pyarrow.parquet.ParquetFile(opened, buffer_size=2**20, pre_buffer=False) as file,
    ):
        rows = file.metadata.num_rows
        done = 0
        if not in_runs and rows * file.metadata.num_columns > MOST_CELLS:
            raise InputError(f"it has {rows:,} rows, past the limit of {MOST_CELLS:,} cells")
        for part in file.iter_batches(ROWS_IN_A_RUN) if in_runs and rows else [file.read()]:
            table = part.to_pandas()
            for of_another_file in ("source", "skipped_rows"):  # pandas saves a table's attrs
                table.attrs.pop(of_another_file, None)
            table = table.reset_index(drop=not any(table.index.names))
            yield table.set_axis(pd.RangeIndex(done, done + len(table)))
            done += len(table)
