"""A response model as JSON and named arrays. The fields' names are the checkpoint format."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np

from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details, Residuals, Summary
from jaxsurr.response.model._form import Form, NoiseProfile, Variance
from jaxsurr.response.model._metrics import Metrics
from jaxsurr.response.model._model import ResponseModel

Arrays = dict[str, Any]
SECTIONS = {"variance": Variance, "boundary": Boundary, "residuals": Residuals}
OPTIONAL_SECTIONS = {"noise": NoiseProfile, "outliers": Residuals}


def to_record(model: ResponseModel) -> tuple[dict[str, Any], Arrays, Arrays]:
    """Metadata, the arrays that `predict` needs, and those for everything else."""
    form = model.form
    metadata = {**asdict(model.summary), "kernel": form.kernel, "exponential": form.exponential}
    details = {
        f"{section}_{name}": values
        for section in (*SECTIONS, *OPTIONAL_SECTIONS, "original")
        for name, values in _arrays(getattr(model.details, section)).items()
    }
    if model.details.points is not None:
        details["points_x"] = model.details.points
    return metadata, _arrays(form), details


def from_record(
    metadata: dict[str, Any], mean: Arrays, read_details: Callable[[], Arrays]
) -> ResponseModel:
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

    return ResponseModel(summary, form(**mean), details)


def _arrays(part: Any) -> Arrays:
    if part is None:
        return {}
    values = {f.name: getattr(part, f.name) for f in fields(part) if not f.metadata.get("static")}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}
