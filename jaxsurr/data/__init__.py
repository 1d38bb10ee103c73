"""Files in, tables out; and the only place that checks what users bring."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.data._areas import trapezoid_weights
    from jaxsurr.data._cases import as_fields, on_one_grid
    from jaxsurr.data._columns import (
        as_table,
        cell_error,
        column,
        full_numbers,
        joined,
        numbers,
        row_numbers,
        where,
    )
    from jaxsurr.data._conditions import as_conditions, is_reordering, split_cases
    from jaxsurr.data._field_files import read_field, write_field
    from jaxsurr.data._field_units import in_one_unit
    from jaxsurr.data._files import read_runs, read_table
    from jaxsurr.data._grid import Grid
    from jaxsurr.data._names import check_suffix, match, namesakes
    from jaxsurr.data._observations import Observations, excluded, observations
    from jaxsurr.data._output import check_writable, replacing, write_rows, writing
    from jaxsurr.data._plans import as_plan, flags
    from jaxsurr.data._points import as_points
    from jaxsurr.data._ranges import check_range
    from jaxsurr.data._resample import resample
    from jaxsurr.data._schema import Schema, spreads, units_of
    from jaxsurr.data._snapshots import as_snapshots, opened
    from jaxsurr.data._spool import Spool, runs
    from jaxsurr.data._table_output import check_table_path, labelled, write_runs, write_table
    from jaxsurr.data._trace import Trace
    from jaxsurr.data._unit_table import with_units
    from jaxsurr.data._units import (
        Conversion,
        bracketed_unit,
        conversion,
        is_same_unit,
        is_unit,
        kind_of,
        split_unit,
        stated_unit,
    )

__all__ = [
    "Conversion",
    "Grid",
    "Observations",
    "Schema",
    "Spool",
    "Trace",
    "as_conditions",
    "as_fields",
    "as_plan",
    "as_points",
    "as_snapshots",
    "as_table",
    "bracketed_unit",
    "cell_error",
    "check_range",
    "check_suffix",
    "check_table_path",
    "check_writable",
    "column",
    "conversion",
    "excluded",
    "flags",
    "full_numbers",
    "in_one_unit",
    "is_reordering",
    "is_same_unit",
    "is_unit",
    "joined",
    "kind_of",
    "labelled",
    "match",
    "namesakes",
    "numbers",
    "observations",
    "on_one_grid",
    "opened",
    "read_field",
    "read_runs",
    "read_table",
    "replacing",
    "resample",
    "row_numbers",
    "runs",
    "split_cases",
    "split_unit",
    "spreads",
    "stated_unit",
    "trapezoid_weights",
    "units_of",
    "where",
    "with_units",
    "write_field",
    "write_rows",
    "write_runs",
    "write_table",
    "writing",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._areas": ["trapezoid_weights"],
        "._cases": ["as_fields", "on_one_grid"],
        "._conditions": ["as_conditions", "is_reordering", "split_cases"],
        "._columns": [
            "as_table",
            "cell_error",
            "column",
            "full_numbers",
            "joined",
            "numbers",
            "row_numbers",
            "where",
        ],
        "._field_files": ["read_field", "write_field"],
        "._field_units": ["in_one_unit"],
        "._files": ["read_runs", "read_table"],
        "._grid": ["Grid"],
        "._names": ["check_suffix", "match", "namesakes"],
        "._observations": ["Observations", "excluded", "observations"],
        "._output": ["check_writable", "replacing", "write_rows", "writing"],
        "._plans": ["as_plan", "flags"],
        "._points": ["as_points"],
        "._ranges": ["check_range"],
        "._resample": ["resample"],
        "._schema": ["Schema", "spreads", "units_of"],
        "._snapshots": ["as_snapshots", "opened"],
        "._spool": ["Spool", "runs"],
        "._table_output": ["check_table_path", "labelled", "write_runs", "write_table"],
        "._trace": ["Trace"],
        "._unit_table": ["with_units"],
        "._units": [
            "Conversion",
            "bracketed_unit",
            "conversion",
            "is_same_unit",
            "is_unit",
            "kind_of",
            "split_unit",
            "stated_unit",
        ],
    },
)
