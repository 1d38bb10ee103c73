"""A response model as JSON and named arrays. The fields' names are the checkpoint format."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from jaxsurr._surrogate import Arrays, Record, SavedParts
from jaxsurr.data import saved_levels
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details, Residuals, Summary
from jaxsurr.response.model._encoding import Encoding, LevelFaces
from jaxsurr.response.model._form import Form, NoiseProfile, Variance
from jaxsurr.response.model._metrics import Metrics

SECTIONS = {"variance": Variance, "boundary": Boundary, "residuals": Residuals}
OPTIONAL_SECTIONS = {"noise": NoiseProfile, "outliers": Residuals}
# Fields that are themselves groups of arrays, which are named field__array.
GROUPS = {"encoding": Encoding, "by_level": LevelFaces}


def to_record(summary: Summary, form: Form, details: Details) -> Record:
    """The part "mean" has the arrays that `predict` needs, and "details" all the others."""
    metadata = {**asdict(summary), "kernel": form.kernel, "exponential": form.exponential}
    metadata["blocks"] = form.blocks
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
    blocks = tuple(map(tuple, metadata.get("blocks", ())))
    form = partial(
        Form, kernel=metadata["kernel"], exponential=metadata["exponential"], blocks=blocks
    )
    summary = Summary(
        name=metadata["name"],
        description=metadata["description"],
        inputs=tuple(metadata["inputs"]),
        response=metadata["response"],
        metrics=Metrics(**metadata["metrics"]),
        units=tuple(metadata.get("units", ())),
        compression_error=metadata.get("compression_error", 0.0),
        levels=saved_levels(metadata.get("levels", ())),
    )
    read_details = parts.read_later("details")

    def details() -> Details:
        sections: dict[str, Arrays] = defaultdict(dict)
        for key, values in read_details().items():
            section, name = key.split("_", 1)
            sections[section][name] = values
        return Details(
            **{name: kind(**_grouped(sections[name])) for name, kind in SECTIONS.items()},
            **{n: kind(**sections[n]) for n, kind in OPTIONAL_SECTIONS.items() if sections[n]},
            points=sections["points"].get("x"),
            original=form(**_grouped(sections["original"])) if sections["original"] else None,
        )

    return summary, form(**_grouped(parts.read("mean"))), details


def _arrays(part: Any) -> Arrays:
    if part is None:
        return {}
    values = {f.name: getattr(part, f.name) for f in fields(part) if not f.metadata.get("static")}
    arrays: Arrays = {}
    for name, value in values.items():
        if is_dataclass(value):
            arrays |= {f"{name}__{inner}": array for inner, array in _arrays(value).items()}
        elif value is not None:
            arrays[name] = np.asarray(value)
    return arrays


def _grouped(arrays: Arrays) -> Arrays:
    """The reverse of `_arrays`: a dataclass's fields."""
    values = {name: array for name, array in arrays.items() if "__" not in name}
    for group, kind in GROUPS.items():
        prefix = f"{group}__"
        if own := {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}:
            values[group] = kind(**own)
    return values
