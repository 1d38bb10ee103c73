"""Files in, tables out; and the only place that checks what users bring."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.data._columns import as_table, column, numbers, row_numbers
    from jaxsurr.data._files import read_table
    from jaxsurr.data._names import match
    from jaxsurr.data._observations import Observations, has_clock, observations
    from jaxsurr.data._output import write_csv
    from jaxsurr.data._points import as_points

__all__ = [
    "Observations",
    "as_points",
    "as_table",
    "column",
    "has_clock",
    "match",
    "numbers",
    "observations",
    "read_table",
    "row_numbers",
    "write_csv",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._columns": ["as_table", "column", "numbers", "row_numbers"],
        "._files": ["read_table"],
        "._output": ["write_csv"],
        "._names": ["match"],
        "._observations": ["Observations", "has_clock", "observations"],
        "._points": ["as_points"],
    },
)
