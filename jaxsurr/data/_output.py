"""Writing columns of numbers as CSV."""

import csv
import re
from collections.abc import Sequence
from typing import Any, TextIO

ROWS_AT_A_TIME = 50_000


def write_csv(header: Sequence[str], columns: Sequence[Any], stream: TextIO) -> None:
    """Numbers keep every digit, and masked ones are left empty."""
    writer = csv.writer(stream, lineterminator="\n")
    # A leading apostrophe keeps a spreadsheet from running a name as a formula.
    writer.writerow(re.sub(r"^(?=[-+=@\t\r])", "'", name) for name in header)
    for start in range(0, len(columns[0]), ROWS_AT_A_TIME):
        cells = [column[start : start + ROWS_AT_A_TIME].tolist() for column in columns]
        writer.writerows(zip(*cells, strict=True))
