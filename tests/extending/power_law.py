"""A new kind of model: y = exp(b₀) Π xⱼ^bⱼ, which is not of the one fitted form."""

from dataclasses import dataclass

import jax
import numpy as np

from jaxsurr import response
from jaxsurr.response import Formula, Record, Residuals, ResponseSurrogate, Summary


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Powers(Formula):
    b: np.ndarray

    def mean(self, x, xp):
        return xp.exp(xp.log(x).dot(self.b[1:]) + self.b[0])


class PowerLaw(ResponseSurrogate, kind="power law"):
    formula = boundary = points = rows = None  # each is set below

    def __init__(self, inputs, name, x, y):
        logs = np.column_stack([np.ones(len(x)), np.log(x)])
        self.formula = Powers(np.linalg.lstsq(logs, np.log(y))[0])
        self.boundary = response.boundary_of(x)
        self.points = x

        fitted = self.formula.mean(x, np)
        leverage = np.diag(logs @ np.linalg.pinv(logs))
        left_out = np.log(y / fitted) / (1 - leverage)
        self.relative_error = left_out.std()
        press = y - y / np.exp(left_out)
        scores = left_out / self.relative_error
        self.rows = Residuals(np.arange(len(y)), y, y - fitted, scores, press, press)
        metrics = response.fit_metrics(self.rows, logs.shape[1], "one row at a time")
        self.summary = Summary("power law", "A product of powers", tuple(inputs), name, metrics)

    def std(self, points):
        return self.relative_error * self.predict(points)

    def to_record(self):
        rows = {"x": self.points, "y": self.rows.observed}
        return Record({"inputs": self.inputs, "name": self.response}, {"rows": rows})

    @classmethod
    def from_record(cls, metadata, parts):
        return cls(metadata["inputs"], metadata["name"], **parts.read("rows"))
