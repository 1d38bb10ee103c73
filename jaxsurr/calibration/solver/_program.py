"""The problem as the solver sees it: scaled so that the maps can move each term by about one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.calibration.solver._probes import Probes, Rows
from jaxsurr.calibration.solver._quantities import Quantity, Sites
from jaxsurr.calibration.solver._region import Faces

# A face joins a point's limits once the point is this near to it, or beyond it.
NEAR_FACE = 0.02


class MeanLimit(NamedTuple):
    """weights · quantity + constant <= 0."""

    quantity: int
    weights: Floats
    constant: float
    penalty: float
    owner: int


class PointLimit(NamedTuple):
    """factor × quantity + constant <= 0, at each of some points."""

    quantity: int
    points: Indices
    factor: float
    constant: Floats
    penalty: Floats
    owner: int


class Fence(NamedTuple):
    """No point goes more than its `allowance` beyond a face, if it has a penalty."""

    faces: Faces
    allowance: Floats
    penalty: Floats
    owner: int


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise Σ objective × quantities + ½ Σ stiffness |reading|², within the limits.

    The first probes read the settings at the `sites`.
    """

    probes: Probes
    sites: Sites
    quantities: list[Quantity]
    objective: Float[np.ndarray, "quantities points"]
    stiffness: Float[np.ndarray, " probes"]
    means: list[MeanLimit]
    at_points: list[PointLimit]
    steps: Rows
    fence: Fence | None
    low: Float[np.ndarray, "cells maps"]
    high: Float[np.ndarray, "cells maps"]


class LinearLimits:
    """The steps, and those faces that points have come near to.

    A hull has thousands of faces, of which a point meets a few. They are added as cutting planes.
    """

    def __init__(self, program: Program) -> None:
        self.rows = program.steps
        self._program = program
        self._known = np.empty(0, np.intp)

    def extend(self, readings: Floats) -> None:
        sites, fence = self._program.sites, self._program.fence
        if fence is None:
            return
        u = readings[: len(sites)]
        distance, gradient, face = fence.faces.farthest(sites, u)
        excess = distance - fence.allowance
        codes = face * len(sites) + np.arange(len(sites))
        is_new = (excess > -NEAR_FACE) & (fence.penalty > 0) & ~np.isin(codes, self._known)
        self._known = np.r_[self._known, codes[is_new]]
        owners = np.full(len(sites), fence.owner)
        constants = excess - np.vecdot(gradient, u)
        self.rows += Rows(np.arange(len(sites)), gradient, constants, fence.penalty, owners)[is_new]
