"""The rows as the kernel sees them, and how each hyperparameter moves them.

Hyperparameters and rows may have a leading axis, for several searches at once.
"""

from functools import cache
from typing import Any

import numpy as np

from jaxsurr._namespace import Namespace
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging.equations._correlations import Grouping
from jaxsurr.response.model._form import bent_and_extended
from jaxsurr.response.model._kernels import warp

# The warp divides by its bend, and one this small is a straight line.
LEAST_BEND = 1e-6


def nonzero(bend: Any, xp: Namespace = np) -> Any:
    return xp.where(xp.abs(bend) < LEAST_BEND, LEAST_BEND, bend)


def log_slope(bend: Any, mean_z: Any, xp: Namespace = np) -> Any:
    """The mean of log dz/dy, where z = warp(y, bend)."""
    return xp.log(xp.expm1(bend) / bend) - bend * (mean_z + 1) / 2


def warp_by_bend(t: Any, bend: Any, value: Any, xp: Namespace) -> Any:
    """∂ warp(t, bend) / ∂ bend within [-1, 1], given warp's value."""
    return ((t + 1) * xp.exp(bend - bend * (value + 1) / 2) - (value + 1)) / bend


class Coordinates:
    """For one structure. A *motion* is one hyperparameter's effect on one column of the points."""

    def __init__(self, structure: Structure, columns: Columns) -> None:
        self.structure = structure
        self.columns = columns
        inputs = columns.inputs
        given, latent = columns.is_entry.shape
        self.of_columns = Grouping.of_columns(given + latent, columns.blocks, structure.product)

        # The scales' motions, then the bends', then those of the latent entries.
        bent = np.arange(columns.numeric * structure.warped)
        self._sources, targets = columns.is_entry.nonzero()
        self.moved_column = np.r_[np.arange(given), bent, given + targets]
        self.of_motions = Grouping(self.of_columns.factor_of[self.moved_column])

        # Which hyperparameter each motion belongs to; then the shares, the noise and the transform.
        place = self.named(np.arange(3 * inputs + 2 + columns.entries))
        owners = [place.log_scale[columns.input_of], place.bend[bent], place.latent]
        owners += [place.share_logit] * structure.product
        owners += [place.log_noise] + [place.response_bend] * structure.transformed
        self.to_hyperparameters = np.eye(len(place.vector()))[np.hstack(owners)]

    @staticmethod
    @cache
    def of(structure: Structure, columns: Columns) -> "Coordinates":
        return Coordinates(structure, columns)

    def named(self, vectors: Any) -> Parameters:
        d = self.columns.inputs
        scales, bends, shares = (vectors[..., k * d : (k + 1) * d] for k in range(3))
        rest = vectors[..., 3 * d :]
        return Parameters(scales, bends, shares, rest[..., 0], rest[..., 1], rest[..., 2:])

    def input_map(self, theta: Parameters, xp: Namespace = np) -> tuple[Any, Any]:
        """The `bend` and the `latent` of a form."""
        columns = self.columns
        bend = nonzero(theta.bend[..., : columns.numeric], xp) if self.structure.warped else None
        return bend, columns.matrix(theta.latent, xp) if columns.entries else None

    def warped(self, theta: Parameters, t: Any, y: Any, xp: Namespace = np) -> tuple[Any, Any, Any]:
        """The inputs and the response as the kernel sees them, and a product kernel's shares."""
        bend, latent = self.input_map(theta, xp)
        u = bent_and_extended(t, None if bend is None else bend[..., None, :], latent, xp)
        if self.structure.transformed:
            y = warp(y, nonzero(theta.response_bend, xp)[..., None], xp)
        return u, y, 1 / (1 + xp.exp(-theta.share_logit)) if self.structure.product else None

    def rates(self, theta: Parameters, t: Any, u: Any, scale: Any, xp: Namespace) -> Any:
        """(..., motions, n): how fast each motion moves the points, which are u times `scale`."""
        rates = [(u * scale)[..., : t.shape[-1]]]
        if self.structure.warped:
            own = (..., slice(self.columns.numeric))
            bend = nonzero(theta.bend[own], xp)[..., None, :]
            rates.append(scale[own] * warp_by_bend(t[own], bend, u[own], xp))
        if self.columns.entries:
            rates.append(t[..., self._sources])
        return xp.concatenate(rates, axis=-1).mT
