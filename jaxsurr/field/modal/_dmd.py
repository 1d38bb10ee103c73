"""Optimized dynamic mode decomposition, through the snapshots' Gram matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Complex, Float

from jaxsurr import data
from jaxsurr._blas import serial_blas
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._options import check_whole
from jaxsurr.field._products import Snapshots, gram_matrix, scaled_bands
from jaxsurr.field.modal._eigenvalues import best_fit, orthonormal_states
from jaxsurr.field.modal._time_steps import even_step, required_times

# Enough for a mean and the harmonics of a few oscillations.
DEFAULT_RANK = 20
# A mean more than this many times the fluctuation would cost the Gram matrix its digits.
LARGEST_MEAN = 100
# About so many cells are enough to tell.
SAMPLED_CELLS = 500
# Up to here, the idle threads of NumPy's and SciPy's BLAS cost more than they save.
SERIAL_SNAPSHOTS = 1_500
# The Gram matrix then takes 800 MB.
MOST_SNAPSHOTS = 10_000
# The logarithms of energies are compared to this many decimals, so that a pair stays in order.
ENERGY_DECIMALS = 4
MODES_PRINTED = 6
TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Described):
    """snapshot(t) ≈ Σ amplitude × shape × exp((growth + 2πi frequency) t), from t = 0 at the first.

    Modes come by falling energy over the record. An oscillation is a pair, at ± its frequency.

    Attributes:
        frequency: (modes,), in cycles per unit time.
        growth: (modes,), per unit time.
        amplitude: (modes,), real and not negative, fitted over all the snapshots.
        shapes: (modes, *space), complex, of unit norm. They carry the phase.
        energy: (modes,), the mean square of each mode's term over the record.
        error: the norm of what the modes leave out, over that of the fluctuation about the mean.
        delays: how many consecutive snapshots were stacked.
    """

    frequency: Floats
    growth: Floats
    amplitude: Floats
    shapes: Complex[np.ndarray, " modes *space"]
    energy: Floats
    error: float
    delays: int

    def facts(self) -> Facts:
        """The lines that printing the modes shows."""
        strongest = [
            f"frequency {self.frequency[j]:.4g}, growth {self.growth[j]:.3g}, "
            f"amplitude {self.amplitude[j]:.4g}"
            for j in np.flatnonzero(self.frequency >= 0)[:MODES_PRINTED]
        ]
        missed = f"{len(self.frequency)}, which leave {self.error:.1%} of the fluctuation out"
        return [("Modes", missed), *listing("Strongest", strongest)]

    __repr__ = Described.__str__


def dmd(
    snapshots: Any,
    *,
    dt: float | None = None,
    rank: int | None = None,
    delays: int | None = None,
    times: Any = None,
    coords: Any = None,
    weights: Any = None,
    channels: Any = None,
) -> Modes:
    """The growing, steady or decaying oscillations whose sum best fits all the snapshots.

    Args:
        snapshots: (time, *space), at even steps. NaN marks masked cells.
        dt: the time step, unless `times` or a DataArray gives the times.
        rank: the most modes; 20 by default. Those that do not stand out of the noise are dropped.
        delays: how many consecutive snapshots to stack. A standing wave needs 2. By default 1,
            unless that fits poorly and 2, 4 or 8 fit clearly better.
        times: of the snapshots, in place of `dt`.
        coords: an array for each axis, by name; or the positions (n, d) of scattered points.
        weights: the cells' areas or volumes. By default they follow from the coordinates.
        channels: the names of the fields along a last axis, such as ["u", "v"].

    Returns:
        The `Modes`. Noise in the snapshots does not bias their growth or amplitude.

    Raises:
        InputError: if the time step is unknown or uneven, or the record is too short, too long or
            zero everywhere.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> t, x = np.ogrid[:10:0.1, :6:0.2]
        >>> js.dmd(np.sin(x - 2 * np.pi * 0.7 * t), dt=0.1, rank=2).frequency.round(6)
        array([ 0.7, -0.7])
    """
    grid, (case,) = data.on_one_grid(
        [snapshots],
        ["The record"],
        times=times,
        dt=dt,
        coords=coords,
        weights=weights,
        channels=channels,
    )
    count = len(case.values)
    step = even_step(required_times(case.times))
    for name, value in (("rank", rank), ("delays", delays)):
        if value is not None:
            check_whole(name, value, 1, MOST_SNAPSHOTS)
    if not (delays or 1) + 1 < count <= MOST_SNAPSHOTS:
        raise InputError(
            f"DMD takes {(delays or 1) + 2} to {MOST_SNAPSHOTS:,} snapshots, not {count:,}."
        )

    cells = grid.cells(case.values)
    sqrt_weights = np.sqrt(grid.cell_areas / grid.cell_areas.mean())
    offset = _excess_mean(cells)
    is_narrow = cells.shape[1] <= count
    if is_narrow:
        states = (np.asarray(cells) - offset) * sqrt_weights
    else:
        states = gram_matrix([cells], sqrt_weights, np.float64, [offset] if offset.any() else None)
    with serial_blas(count <= SERIAL_SNAPSHOTS):
        states = states if is_narrow else orthonormal_states(states)
        best = best_fit(states, rank or DEFAULT_RANK, delays)

    terms = _mixed(best.mixtures, cells, offset)
    rates = best.rates / step
    if offset.any():  # the steady mode drifts as much as was fitted, but is now far larger
        steady = np.abs(rates).argmin()
        rates[steady] *= np.linalg.norm(terms[steady]) / np.linalg.norm(terms[steady] + offset)
        terms[steady] += offset
    amplitude = np.linalg.norm(terms * sqrt_weights, axis=1)
    energy = amplitude**2 * best.mean_squares
    order = np.lexsort((-rates.imag, -np.log(energy + TINY).round(ENERGY_DECIMALS)))
    return Modes(
        frequency=rates.imag[order] / (2 * np.pi),
        growth=rates.real[order],
        amplitude=amplitude[order],
        shapes=grid.fields(terms[order] / np.maximum(amplitude[order, None], TINY)),
        energy=energy[order],
        error=best.error,
        delays=best.delays,
    )


def _mixed(
    mixtures: Complex[np.ndarray, "modes time"], cells: Snapshots, offset: Floats
) -> Complex[np.ndarray, "modes cells"]:
    """mixtures @ (cells - offset) in real arithmetic, without a copy of the snapshots."""
    parts = np.vstack([mixtures.real, mixtures.imag]).astype(cells.dtype)
    summed = np.zeros((len(parts), len(offset)))
    if isinstance(cells, data.Spool) or offset.any():
        for band, part in scaled_bands([cells], np.ones(len(offset)), cells.dtype, [offset]):
            summed[:, band] = parts @ part
    else:
        summed[:] = parts @ cells
    return summed[: len(mixtures)] + 1j * summed[len(mixtures) :]


def _excess_mean(cells: Snapshots) -> Float[np.ndarray, " cells"]:
    """The part of a huge mean, such as atmospheric pressure, that would drown the fluctuation.

    Taking a constant from every snapshot changes only the steady mode, which gets it back.
    """
    some = cells[:, :: 1 + cells.shape[1] // SAMPLED_CELLS].astype(float)
    spread = np.linalg.norm(some.std(axis=0))
    size = np.linalg.norm(some[0])
    share = 1 - LARGEST_MEAN * spread / size if size > LARGEST_MEAN * spread > 0 else 0.0
    return (share * cells[0].astype(float)).astype(cells.dtype)
