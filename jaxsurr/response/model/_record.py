"""A response model as JSON and named arrays. The fields' names are the checkpoint format."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np

from jaxsurr._surrogate import Arrays, Record, SavedParts
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details, Residuals, Summary
from jaxsurr.response.model._form import Form, NoiseProfile, Variance
from jaxsurr.response.model._metrics import Metrics

SECTIONS = {"variance": Variance, "boundary": Boundary, "residuals": Residuals}
OPTIONAL_SECTIONS = {"noise": NoiseProfile, "outliers": Residuals}


def to_record(summary: Summary, form: Form, details: Details) -> Record:
    """The part "mean" has the arrays that `predict` needs, and "details" all the others."""
    metadata = {**asdict(summary), "kernel": form.kernel, "exponential": form.exponential}
    others = {
        f"{section}_{name}": values
        for section in (*SECTIONS, *OPTIONAL_SECTIONS, "original")
        for name, values in _arrays(getattr(details, section)).items()
    }
    if details.points is not None:
        others["points_x"] = details.points
    return Record(metadata, {"mean": _arrays(form), "details": others})


def from_record(
    metadata: dict[str, Any], parts: SavedParts
) -> tuple[Summary, Form, Callable[[], Details]]:
    form = partial(Form, kernel=metadata["kernel"], exponential=metadata["exponential"])
    summary = Summary(
        name=metadata["name"],
        description=metadata["description"],
        inputs=tuple(metadata["inputs"]),
        response=metadata["response"],
        metrics=Metrics(**metadata["metrics"]),
        units=tuple(metadata.get("units", ())),
        compression_error=metadata.get("compression_error", 0.0),
    )
    read_details = parts.read_later("details")

    def details() -> Details:
        sections: dict[str, Arrays] = defaultdict(dict)
        for key, values in read_details().items():
            section, name = key.split("_", 1)
            sections[section][name] = values
        return Details(
            **{name: kind(**sections[name]) for name, kind in SECTIONS.items()},
            **{n: kind(**sections[n]) for n, kind in OPTIONAL_SECTIONS.items() if sections[n]},
            points=sections["points"].get("x"),
            original=form(**sections["original"]) if sections["original"] else None,
        )

    return summary, form(**parts.read("mean")), details


def _arrays(part: Any) -> Arrays:
    if part is None:
        return {}
    values = {f.name: getattr(part, f.name) for f in fields(part) if not f.metadata.get("static")}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}
