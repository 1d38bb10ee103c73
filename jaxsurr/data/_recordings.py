"""Tables in Parquet files and in ASAM MDF recordings."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._extras import needed

ROWS_IN_A_RUN, MOST_CELLS = 2**18, 10**9


def parquet_tables(path: Path, in_runs: bool) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    with (
        path.open("rb") as opened,
        pyarrow.parquet.ParquetFile(opened, buffer_size=2**20, pre_buffer=False) as file,
    ):
        rows, done = file.metadata.num_rows, 0
        if not in_runs and rows * file.metadata.num_columns > MOST_CELLS:
            raise InputError(f"it has {rows:,} rows, past the limit of {MOST_CELLS:,} cells")
        for part in file.iter_batches(ROWS_IN_A_RUN) if in_runs and rows else [file.read()]:
            table = part.to_pandas()
            table = table.reset_index(drop=not any(table.index.names))
            yield table.set_axis(pd.RangeIndex(done, done := done + len(table)))


def mdf_table(path: Path) -> pd.DataFrame:
    """Channels of different rates are put on all their times: real ones linearly, integers held."""
    mdf = needed("asammdf", "mdf")
    with path.open("rb") as file:
        try:
            with mdf.MDF(file) as recording:
                table = recording.to_dataframe(
                    time_from_zero=False, ignore_value2text_conversions=True
                )
                channels = (channel for group in recording.groups for channel in group.channels)
                units = {c.name: c.unit or getattr(c.conversion, "unit", "") for c in channels}
        except mdf.blocks.utils.MdfException as error:
            raise InputError("this is not an MDF recording") from error
    table = table.reset_index(names="time_s", allow_duplicates=True)
    table.attrs = {"units": {name: unit for name, unit in units.items() if unit and name in table}}
    return table
