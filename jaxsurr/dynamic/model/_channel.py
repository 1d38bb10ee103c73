"""All that a dynamic model keeps of one response, and how that is saved."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsurr._surrogate import Arrays
from jaxsurr._types import Floats, Mask
from jaxsurr.dynamic.model._dynamics import Dynamics
from jaxsurr.dynamic.model._layout import Layout
from jaxsurr.dynamic.model._scatter import Scatter
from jaxsurr.response import Boundary


@dataclass(frozen=True)
class Findings:
    """What the fit found. Times are in the unit of `dt`, and errors in that of the response.

    Attributes:
        delay: from a step in an input to the first clear move of the response.
        settling_time: from the step until the response stays within 5% of its move. None if that
            is longer than the longest record.
        held_out_rmse: of free runs, on stretches that the networks were not trained on.
        static_rmse: the same, for a model of the present inputs alone.
        response_std: the standard deviation of the measurements.
        samples: how many of them there were.
        structure: the blend, in words.
    """

    delay: float
    settling_time: float | None
    held_out_rmse: float
    static_rmse: float
    response_std: float
    samples: int
    structure: str

    @property
    def gain(self) -> float:
        """How many times smaller the error is than a static model's."""
        return self.static_rmse / self.held_out_rmse if self.held_out_rmse else 1.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Samples, each predicted by the networks that were trained without it."""

    sample: Int[np.ndarray, " n"]  # counted through all the records
    x: Float[np.ndarray, "n inputs"]
    measured: Float[np.ndarray, " n"]
    predicted: Float[np.ndarray, " n"]
    std: Float[np.ndarray, " n"]
    inside: Bool[np.ndarray, " n"]  # of the other samples' data


@dataclass(frozen=True, eq=False)
class Envelope:
    """Where there are data: a boundary of the present inputs, and a range for each feature."""

    boundary: Boundary
    low: Float[np.ndarray, " features"]
    high: Float[np.ndarray, " features"]

    def contains(self, x: Floats, features: Floats) -> Mask:
        is_within = ((features >= self.low) & (features <= self.high)).all(axis=1)
        return np.asarray(is_within & self.boundary.contains(x))


@dataclass(frozen=True, eq=False)
class Channel:
    dynamics: Dynamics
    scatter: Scatter
    envelope: Envelope
    findings: Findings
    held_out: HeldOut
    ranges: Float[np.ndarray, "2 inputs"]
    least_measured: float

    def predict(self, layout: Layout) -> Floats:
        return self.dynamics.run(layout)[0]

    def std(self, layout: Layout) -> Floats:
        y, among_networks = self.dynamics.run(layout)
        scatter = np.concatenate([self.scatter.along(each) for each in layout.split(y)])
        return np.sqrt(scatter + among_networks)

    def inside(self, layout: Layout) -> Mask:
        features = layout.features(self.dynamics.memory)[layout.places]
        return self.envelope.contains(np.concatenate(layout.inputs), features)


def taken_apart(value: Any, name: str, arrays: Arrays) -> Any:
    """Nested dataclasses as JSON. Arrays go into `arrays`, and leave their key behind."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: taken_apart(each, f"{name}_{key}", arrays) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return [name]
    return value


def put_together(kind: Any, saved: Any, arrays: Arrays) -> Any:
    """The inverse of `taken_apart`. So the fields' names are part of the checkpoint format."""
    if isinstance(saved, list):
        return arrays[saved[0]]
    if not isinstance(saved, dict):
        return saved
    if not isinstance(kind, type) or not is_dataclass(kind):
        return {key: put_together(None, each, arrays) for key, each in saved.items()}
    kinds = get_type_hints(kind)
    return kind(**{key: put_together(kinds[key], each, arrays) for key, each in saved.items()})
