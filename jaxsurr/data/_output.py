"""Writing columns as CSV."""

import csv
import re
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

ROWS_AT_A_TIME = 50_000


def write_csv(header: Sequence[str], columns: Sequence[Any], stream: TextIO) -> None:
    """Numbers keep every digit, and masked ones are left empty."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    columns = [np.array(list(map(_as_text, c))) if c.dtype.kind in "OU" else c for c in columns]
    for start in range(0, len(columns[0]), ROWS_AT_A_TIME):
        cells = [column[start : start + ROWS_AT_A_TIME].tolist() for column in columns]
        writer.writerows(zip(*cells, strict=True))


def _as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^(?=[-+=@\t\r])", "'", text)
