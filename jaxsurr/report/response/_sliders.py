"""What sliders.js needs to run a model in the page."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from jaxsurr.report.response._interval import interval, script
from jaxsurr.response import ResponseSurrogate


def sliders(model: ResponseSurrogate) -> dict[str, Any]:
    """`model` is data, and `functions` are statements by name, the same as the exported C's."""
    mean = script(model.formula, len(model.inputs))
    spread, functions = interval(model)
    observed = model.rows.observed
    levels = [own and {"labels": own.labels, "values": own.values} for own in model.schema.levels]
    return {
        "functions": {"mean": mean.lines} | functions,
        "model": {
            "table": mean.table,
            "inputs": list(map(model.label, model.inputs)),
            "response": model.label(model.response),
            "low": model.points.min(axis=0).tolist(),
            "high": model.points.max(axis=0).tolist(),
            "start": model.typical.tolist(),
            "observed": [observed.min(), observed.max()],
            "levels": levels,
            "boundary": _as_lists(model.boundary),
            "interval": spread,
        },
    }


def _as_lists(part: Any) -> Any:
    """An array, or a dataclass of them, for JSON."""
    if is_dataclass(part):
        return {each.name: _as_lists(getattr(part, each.name)) for each in fields(part)}
    return np.asarray(part).tolist()
