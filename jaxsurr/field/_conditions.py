"""The cases' conditions, and the scaled coordinates in which they are interpolated."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response import Boundary, boundary_of, varying


@dataclass(frozen=True, eq=False)
class Conditions:
    names: tuple[str, ...]
    values: Floats  # (cases, names)

    def points(self, given: Any) -> Floats:
        """(names,) or (n, names), from what a user passes."""
        points = data.as_points([given] if isinstance(given, Real) else given, self.names)
        if np.isnan(points).any() or points.ndim > 2:
            raise InputError(f"A condition is a number for each of {', '.join(self.names)}.")
        return points

    def one(self, given: Any) -> Floats:
        """A single condition, scaled."""
        points = self.points(given).reshape(-1, len(self.names))
        if len(points) != 1:
            raise InputError(f"Give one condition here, not {len(points)}.")
        return self.scaled(points[0])

    def scaled(self, points: Floats) -> Floats:
        """The conditions that vary, each mapped to [-1, 1]; or a lone 0 if none does."""
        varies, low, span = self._scaling
        if not varies.any():
            return np.zeros((*points.shape[:-1], 1))
        return np.asarray(2 * (points[..., varies] - low) / span - 1)

    @cached_property
    def _scaling(self) -> tuple[Mask, Floats, Floats]:
        varies = varying(self.values)
        return varies, self.values.min(axis=0)[varies], np.ptp(self.values, axis=0)[varies]

    @cached_property
    def sites(self) -> tuple[Indices, Indices]:
        """A case for each distinct condition, in sorted order; and each case's place among them."""
        rounded = self.scaled(self.values).round(7) + 0.0
        return np.unique(rounded, axis=0, return_index=True, return_inverse=True)[1:]

    @cached_property
    def u(self) -> Floats:
        return self.scaled(self.values[self.sites[0]])

    def pooled(self, fields: Floats) -> Floats:
        """One field for each distinct condition: repeated cases are averaged."""
        return np.array([fields[self.sites[1] == s].mean(axis=0) for s in range(len(self.u))])

    @cached_property
    def boundary(self) -> Boundary:
        return boundary_of(self.values[self.sites[0]])

    @property
    def ranges(self) -> list[tuple[str, float, float]]:
        return list(zip(self.names, self.values.min(axis=0), self.values.max(axis=0), strict=True))

    def labels(self) -> list[str]:
        return [
            ", ".join(f"{name} = {value:.12g}" for name, value in zip(self.names, row, strict=True))
            for row in self.values
        ]
