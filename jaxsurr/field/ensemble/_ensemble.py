"""The snapshots to expect at one condition, from those that a model was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.field._products import bands
from jaxsurr.field.ensemble._records import Coefficients, Record, Rows
from jaxsurr.field.mean import Linear
from jaxsurr.field.unsteady._coders import ModalCoder
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._pod import Pod, fit_pod, fit_tail

# A case with less than this share in a condition is no neighbour of it.
LEAST_SHARE = 1e-4
# A mode with under this share of the first one's variance is rounding.
ROUNDING = 1e-13
# Where a flow is steady, its neighbour's snapshots keep this share of their variance.
QUIET = 1e-12
# The modes' variance differs from the RMS by about this share, which says nothing of their rest.
RMS_ERROR = 0.03

type Modes = Float[np.ndarray, "modes cells"]


class Expansion(NamedTuple):
    """Every fitted snapshot's fluctuation on orthonormal modes."""

    modes: list[Modes]  # in parts, which are too large to copy
    coefficients: Coefficients
    missed: Floats  # each snapshot's energy beyond the modes


@dataclass(frozen=True, eq=False)
class Ensemble:
    """snapshot = mean + coefficients @ modes / sqrt_weights + leftover."""

    mean: Float[np.ndarray, " cells"]
    modes: Modes  # by falling variance
    sqrt_weights: Float[np.ndarray, " cells"]
    variances: Float[np.ndarray, " modes"]
    records: list[Record]
    leftover: Float[np.ndarray, " cells"]  # the variance that the modes lack, and the mean's
    novelty: float  # 0 at a fitted condition, 1/2 midway between two, and at most 1

    @property
    def pod(self) -> Pod:
        return Pod(self.modes, self.sqrt_weights)

    @property
    def leftover_energy(self) -> float:
        return float(self.leftover @ self.sqrt_weights**2)


def expansion_of(fluctuation: Fluctuation, u: Floats, sqrt_weights: Floats) -> Expansion:
    """All that a model keeps of its snapshots. `u` is each case's scaled condition."""
    coder, tail, z = fluctuation.coder, fluctuation.tail, fluctuation.latents
    if tail and isinstance(coder, Pod):
        return Expansion([coder.modes, tail.modes], np.hstack([z, tail.coefficients]), tail.missed)
    if tail:
        return Expansion([tail.modes], tail.coefficients, tail.missed)

    # Without a tail there is only what the latents decode to.
    cases = [(z[fluctuation.case == case], point) for case, point in enumerate(u)]
    if isinstance(coder, Pod):
        modes = coder.modes
    elif isinstance(coder, ModalCoder):
        modes = coder.pod.modes
        z = np.vstack([coder.vae.decode(*case) for case in cases]) * coder.size
    else:
        zero = np.zeros_like(sqrt_weights)
        records = [np.asarray(coder.decode(own, zero, point)) for own, point in cases]
        modes, z, _ = fit_tail(records, [each.mean(axis=0) for each in records], sqrt_weights)
    kept = np.clip(fluctuation.explained, RMS_ERROR, 1)
    return Expansion([modes], z.astype(float), np.vecdot(z, z) * (1 / kept - 1))


def neighbours(u: Floats, point: Floats) -> tuple[Floats, float]:
    """Each distinct condition's share in another condition, and that one's novelty."""
    weights = Linear(u, u).weights(point) if len(u) > 1 else np.ones(1)
    weights = np.where(np.abs(weights) > LEAST_SHARE, weights, 0.0)
    weights /= weights.sum()
    return np.abs(weights) / np.abs(weights).sum(), min(abs(1 - weights @ weights), 1.0)


def fluctuating(
    expansion: Expansion,
    fluctuation: Fluctuation,
    site_of_case: Indices,
    shares: Floats,
    rms: Floats,
    sqrt_weights: Floats,
) -> Ensemble:
    """The records of the conditions that have `shares`, scaled to the energy of `rms`.

    Its mean and novelty are zero, for the caller to replace.
    """
    energies = fluctuation.rms.values**2 @ sqrt_weights**2
    if not (shares := shares * (energies > 0)).any():
        shares = 1.0 * (energies == energies[energies > 0].min())
    wanted = rms**2 @ sqrt_weights**2
    counts = np.bincount(site_of_case[fluctuation.case])
    records = []
    missed = 0.0
    for case in np.flatnonzero(shares[site_of_case]):
        site = site_of_case[case]
        rows = fluctuation.case == case
        gain = max(wanted / energies[site], QUIET)
        weight = shares[site] / shares.sum() / counts[site]
        times = None if fluctuation.times is None else fluctuation.times[rows]
        records.append(Record(np.sqrt(gain) * expansion.coefficients[rows], times, weight, site))
        missed += weight * gain * expansion.missed[rows].sum()

    ensemble = on_own_axes(expansion.modes, records, sqrt_weights)
    square = (rms * sqrt_weights) ** 2
    modal = cell_variance(ensemble.modes, ensemble.variances)
    shape = np.maximum(square - modal, 0) + RMS_ERROR * (modal + modal.mean())
    return replace(ensemble, leftover=missed * shape / shape.sum() / sqrt_weights**2)


def of_fields(deviations: Float[np.ndarray, "cases cells"], sqrt_weights: Floats) -> Ensemble:
    """Steady fields as an ensemble about zero, each a record of its own."""
    zero = np.zeros_like(sqrt_weights)
    pod, z, *_ = fit_pod([deviations], [zero], sqrt_weights, 1, len(deviations), 1 - QUIET)
    records = [Record(row[None], None, 1 / len(z), site) for site, row in enumerate(z)]
    return on_own_axes([pod.modes], records, sqrt_weights)


def on_own_axes(modes: Sequence[Modes], records: list[Record], sqrt_weights: Floats) -> Ensemble:
    """With the modes turned so that these records' coefficients are uncorrelated."""
    rows = Rows.of(records)
    variances, axes = principal_axes(rows.values, rows.weights)
    turned = np.empty((len(variances), len(sqrt_weights)), modes[0].dtype)
    for band in bands(len(axes), len(sqrt_weights)):
        stacked = np.vstack([m[:, band] for m in modes])
        turned[:, band] = axes.T.astype(turned.dtype) @ stacked
    records = [replace(record, values=record.values @ axes) for record in records]
    zero = np.zeros_like(sqrt_weights)
    return Ensemble(zero, turned, sqrt_weights, variances, records, zero, 0.0)


def principal_axes(values: Coefficients, weights: Floats) -> tuple[Floats, Floats]:
    """The mean squares of the rows along their principal axes, falling; and those as columns."""
    variances, axes = np.linalg.eigh(values.T * (weights / weights.sum()) @ values)
    count = max(np.count_nonzero(variances > ROUNDING * variances[-1]), 1)
    return variances[::-1][:count], axes[:, ::-1][:, :count]


def cell_variance(modes: Modes, variances: Float[np.ndarray, "*n modes"]) -> Floats:
    """Of uncorrelated coefficients with those variances, in each weighted cell."""
    cells = np.empty((*variances.shape[:-1], modes.shape[1]), modes.dtype)
    for band in bands(*modes.shape):
        cells[..., band] = variances @ modes[:, band] ** 2
    return cells
