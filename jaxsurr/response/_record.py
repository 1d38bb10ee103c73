"""A response model as JSON and named arrays. The fields' names are the checkpoint format."""

from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from jaxsurr.response._boundary import Boundary
from jaxsurr.response._form import Form, Variance
from jaxsurr.response._metrics import Metrics
from jaxsurr.response._model import Details, Residuals, ResponseModel, Summary

Arrays = dict[str, Any]
SECTIONS = {"variance": Variance, "boundary": Boundary, "residuals": Residuals}


def to_record(model: ResponseModel) -> tuple[dict[str, Any], Arrays, Arrays]:
    """Metadata, the arrays that `predict` needs, and those for everything else."""
    form = model.form
    metadata = {**asdict(model.summary), "kernel": form.kernel, "exponential": form.exponential}
    details = {
        f"{section}_{name}": values
        for section, part in model.details._asdict().items()
        for name, values in _arrays(part).items()
    }
    return metadata, _arrays(form), details


def from_record(
    metadata: dict[str, Any], mean: Arrays, read_details: Callable[[], Arrays]
) -> ResponseModel:
    form = Form(kernel=metadata["kernel"], exponential=metadata["exponential"], **mean)
    summary = Summary(
        name=metadata["name"],
        description=metadata["description"],
        inputs=tuple(metadata["inputs"]),
        response=metadata["response"],
        metrics=Metrics(**metadata["metrics"]),
    )

    def details() -> Details:
        sections: dict[str, Arrays] = {section: {} for section in SECTIONS}
        for key, values in read_details().items():
            section, name = key.split("_", 1)
            sections[section][name] = values
        return Details(**{name: SECTIONS[name](**arrays) for name, arrays in sections.items()})

    return ResponseModel(summary, form, details)


def _arrays(part: Any) -> Arrays:
    values = {f.name: getattr(part, f.name) for f in fields(part) if not f.metadata.get("static")}
    return {name: np.asarray(value) for name, value in values.items() if value is not None}
