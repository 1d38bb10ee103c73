"""A forecast in the cells, and how far it can be trusted."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.linalg import eigh

from jaxsurr._types import Floats
from jaxsurr.field._products import Snapshots, bands, scaled_bands
from jaxsurr.field.ensemble._ensemble import Ensemble, Modes, cell_variance
from jaxsurr.field.ensemble._records import Coefficients
from jaxsurr.field.forecasting._predictor import Predictor
from jaxsurr.field.unsteady._pod import Pod

# A history adds up to so many modes of its own, each with at least this share of its energy.
OWN_MODES = 32
OWN_ENERGY = 1e-8
# A flow is predictable while the error is under this share of the fluctuation's RMS.
PREDICTABLE = 0.5


@dataclass(frozen=True, eq=False)
class Predictability:
    """How far a forecast can be trusted.

    Attributes:
        error: at each step, the expected relative L2 error of the fluctuation. The mean gives 1.
        dt: the time step, in the cases' unit; None if it is not known.
    """

    error: Float[np.ndarray, " steps"]
    dt: float | None

    @property
    def horizon(self) -> int | None:
        """How many steps have an error under half the fluctuation; None if all of them have."""
        beyond = np.flatnonzero(self.error > PREDICTABLE)
        return int(beyond[0]) if len(beyond) else None


@dataclass(frozen=True, eq=False)
class Forecaster:
    ensemble: Ensemble
    own_modes: Modes  # of what the ensemble's modes miss of the history
    history: Coefficients  # on the ensemble's modes and then those, evenly in time
    predictor: Predictor
    leftover: Float[np.ndarray, " cells"]  # the variance that no mode forecasts

    def cells(self, steps: int) -> Float[np.ndarray, "steps cells"]:
        values = self.predictor.run(self.history, steps)
        weights = self.ensemble.sqrt_weights
        cells = np.empty((steps, len(weights)), self.ensemble.modes.dtype)
        for band in bands(max(values.shape), len(weights)):
            pod = Pod(self._modes(band), weights[band])
            cells[:, band] = pod.decode(values, self.ensemble.mean[band], np.zeros(0))
        return cells

    def std(self, steps: int) -> Float[np.ndarray, "steps cells"]:
        errors = self.predictor.outlook(np.arange(1.0, steps + 1))[1]
        weights = self.ensemble.sqrt_weights
        cells = np.empty((steps, len(weights)), self.ensemble.modes.dtype)
        for band in bands(max(errors.shape), len(weights)):
            variance = cell_variance(self.predictor.axes.T @ self._modes(band), errors)
            cells[:, band] = np.sqrt(variance / weights[band] ** 2 + self.leftover[band])
        return cells

    def error(self, leads: Floats) -> Floats:
        """The expected error at those leads, over the RMS of the fluctuation."""
        errors = self.predictor.outlook(leads)[1].sum(axis=1)
        leftover = self.leftover @ self.ensemble.sqrt_weights**2
        variance = self.predictor.variances.sum() + leftover + np.finfo(float).tiny
        return np.asarray(np.sqrt((errors + leftover) / variance))

    def _modes(self, band: slice) -> Modes:
        return np.vstack([self.ensemble.modes[:, band], self.own_modes[:, band]])


@dataclass(frozen=True, eq=False)
class Relay:
    """One forecaster for the first steps, and another from then on."""

    early: Forecaster
    late: Forecaster
    count: int  # of the first steps

    def cells(self, steps: int) -> Float[np.ndarray, "steps cells"]:
        cells = self.late.cells(steps)
        cells[: self.count] = self.early.cells(min(steps, self.count))
        return cells

    def std(self, steps: int) -> Float[np.ndarray, "steps cells"]:
        cells = self.late.std(steps)
        cells[: self.count] = self.early.std(min(steps, self.count))
        return cells

    def error(self, leads: Floats) -> Floats:
        return np.where(leads <= self.count, self.early.error(leads), self.late.error(leads))


def expanded(ensemble: Ensemble, cells: Snapshots) -> tuple[Coefficients, Modes, Floats]:
    """A history's coefficients, the modes that it adds, and each cell's variance beyond those."""
    z, energies = ensemble.pod.project(cells, ensemble.mean)
    modes, weights = ensemble.modes, ensemble.sqrt_weights
    rests = np.empty((len(cells), len(weights)), modes.dtype)
    for band, part in scaled_bands([cells], weights, modes.dtype, [ensemble.mean]):
        rests[:, band] = part - z.astype(modes.dtype) @ modes[:, band]
    wanted = [max(len(cells) - OWN_MODES, 0), len(cells) - 1]
    squares, vectors = eigh((rests @ rests.T).astype(float), subset_by_index=wanted)
    is_kept = squares > OWN_ENERGY * energies.sum()
    sizes = np.sqrt(squares[is_kept])
    own = (vectors[:, is_kept] / sizes).T.astype(modes.dtype) @ rests
    beyond = np.einsum("tc,tc->c", rests, rests) - cell_variance(own, sizes**2)
    leftover = np.maximum(beyond, 0) / (len(cells) * weights**2)
    return np.hstack([z, vectors[:, is_kept] * sizes]), own, leftover
