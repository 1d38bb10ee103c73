"""A plan and its outcomes as one table."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._types import Indices
from jaxsurr.doe.planning._limits import input_names
from jaxsurr.doe.running._journal import Outcome

FAILURE = "failure"
Finished = tuple[int | Indices, Outcome]  # the position of a run, or those of a chunk


def assemble(plan: pd.DataFrame, finished: list[Finished]) -> pd.DataFrame:
    """The plan with its results and failures. A run's later outcome replaces an earlier one."""
    single = {rows: each for rows, each in finished if isinstance(rows, int)}
    chunks = [(rows, each.results) for rows, each in finished if not isinstance(rows, int)]
    parts = [pd.DataFrame([single[row].results for row in single], list(single))] if single else []
    for rows, results in chunks:
        columns = {n: list(values) if values.ndim > 1 else values for n, values in results.items()}
        parts.append(pd.DataFrame(columns, rows, copy=False))
    results = pd.concat(parts).sort_index()
    reasons = {row: each.failure for row, each in single.items() if each.failure}

    table = plan.copy()
    for name, values in results.items():
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            for row, value in values[~np.isfinite(values)].items():
                if row not in single or single[row].results.get(name) is not None:
                    reasons.setdefault(row, f"{name} is {value}")
            values = values.where(np.isfinite(values))
        if not (name in plan and _repeats_plan(values, plan[name])):
            table[_free_name(name, table)] = values.array
    if reasons:
        failures = pd.Series(reasons, dtype="str").reindex(range(len(plan)))
        table[_free_name(FAILURE, table)] = failures.array
    table.attrs = {"inputs": input_names(plan), "failures": len(reasons)}
    if "levels" in plan.attrs:
        table.attrs["levels"] = deepcopy(plan.attrs["levels"])
    return data.with_units(table, data.units_of(plan))


def _repeats_plan(values: pd.Series, planned: pd.Series) -> bool:
    given = values.notna().to_numpy()
    return values[given].tolist() == planned[given].tolist()


def _free_name(name: Any, table: pd.DataFrame) -> Any:
    """The name with `_out` added until it is free, so a result never overwrites the plan."""
    return _free_name(f"{name}_out", table) if name in table else name
