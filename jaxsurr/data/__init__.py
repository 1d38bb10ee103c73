"""Files in, tables out; and the only place that checks what users bring."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.data._cases import as_conditions, as_fields, on_one_grid, split_cases
    from jaxsurr.data._columns import as_table, column, numbers, row_numbers
    from jaxsurr.data._field_files import read_field, write_field
    from jaxsurr.data._files import read_table
    from jaxsurr.data._grid import Grid
    from jaxsurr.data._names import match
    from jaxsurr.data._observations import Observations, has_clock, observations
    from jaxsurr.data._output import write_csv
    from jaxsurr.data._points import as_points
    from jaxsurr.data._ranges import check_range
    from jaxsurr.data._snapshots import opened

__all__ = [
    "Grid",
    "Observations",
    "as_conditions",
    "as_fields",
    "as_points",
    "as_table",
    "check_range",
    "column",
    "has_clock",
    "match",
    "numbers",
    "observations",
    "on_one_grid",
    "opened",
    "read_field",
    "read_table",
    "row_numbers",
    "split_cases",
    "write_csv",
    "write_field",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._cases": ["as_conditions", "as_fields", "on_one_grid", "split_cases"],
        "._grid": ["Grid"],
        "._ranges": ["check_range"],
        "._snapshots": ["opened"],
        "._field_files": ["read_field", "write_field"],
        "._columns": ["as_table", "column", "numbers", "row_numbers"],
        "._files": ["read_table"],
        "._output": ["write_csv"],
        "._names": ["match"],
        "._observations": ["Observations", "has_clock", "observations"],
        "._points": ["as_points"],
    },
)
