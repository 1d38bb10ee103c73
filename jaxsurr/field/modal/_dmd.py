"""Optimized dynamic mode decomposition, through the snapshots' Gram matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._blas import serial_blas
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.field._options import check_whole
from jaxsurr.field._products import gram_matrix, scaled_bands
from jaxsurr.field.modal._eigenvalues import best_fit, orthonormal_states
from jaxsurr.field.modal._time_steps import even_step, required_times

DEFAULT_RANK = 20
LARGEST_MEAN = 100  # over the fluctuation
SERIAL_SNAPSHOTS, MOST_SNAPSHOTS = 1_500, 10_000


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
    shapes: Array
    energy: Floats
    error: float
    delays: int

    def facts(self) -> Facts:
        strongest = [
            f"frequency {self.frequency[j]:.4g}, growth {self.growth[j]:.3g}, "
            f"amplitude {self.amplitude[j]:.4g}"
            for j in np.flatnonzero(self.frequency >= 0)[:6]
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

    The other arguments are those of `fit_field`.

    Returns:
        The `Modes`. Noise in the snapshots does not bias their growth or amplitude.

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
    count, step = len(case.values), even_step(required_times(case.times))
    for name, value in (("rank", rank), ("delays", delays)):
        if value is not None:
            check_whole(name, value, 1, MOST_SNAPSHOTS)
    if not (delays or 1) + 1 < count <= MOST_SNAPSHOTS:
        raise InputError(
            f"DMD takes {(delays or 1) + 2} to {MOST_SNAPSHOTS:,} snapshots, not {count:,}."
        )

    cells, root = grid.cells(case.values), np.sqrt(grid.cell_areas / grid.cell_areas.mean())
    offset = _excess_mean(cells)
    is_narrow = cells.shape[1] <= count
    if is_narrow:
        states = (np.asarray(cells) - offset) * root
    else:
        states = gram_matrix([cells], root, np.float64, [offset] if offset.any() else None)
    # NumPy and SciPy each have a BLAS, and on small matrices their idle threads fight.
    with serial_blas(count <= SERIAL_SNAPSHOTS):
        states = states if is_narrow else orthonormal_states(states)
        best = best_fit(states, rank or DEFAULT_RANK, delays)

    parts = np.vstack([best.mixtures.real, best.mixtures.imag])
    parts, summed = parts.astype(cells.dtype), np.zeros((len(parts), cells.shape[1]))
    if offset.any() or isinstance(cells, data.Spool):
        for band, part in scaled_bands([cells], np.ones(len(root)), cells.dtype, [offset]):
            summed[:, band] = parts @ part
    else:
        summed[:] = parts @ cells
    real, imaginary = np.split(summed, 2)
    terms = real + 1j * imaginary
    rates = best.rates / step
    if offset.any():  # the steady mode drifts as much as was fitted, but is now far larger
        steady = np.abs(rates).argmin()
        rates[steady] *= np.linalg.norm(terms[steady]) / np.linalg.norm(terms[steady] + offset)
        terms[steady] += offset
    amplitude = np.linalg.norm(terms * root, axis=1)
    energy = amplitude**2 * best.mean_squares
    order = np.lexsort((-rates.imag, -np.log(energy + 1e-300).round(4)))
    return Modes(
        frequency=rates.imag[order] / (2 * np.pi),
        growth=rates.real[order],
        amplitude=amplitude[order],
        shapes=grid.fields(terms[order] / np.maximum(amplitude[order, None], 1e-300)),
        energy=energy[order],
        error=best.error,
        delays=best.delays,
    )


def _excess_mean(cells: Array) -> Array:
    """The part of a huge mean, such as atmospheric pressure, that would drown the fluctuation.

    Taking a constant from every snapshot changes only the steady mode, which gets it back.
    """
    some = cells[:, :: 1 + cells.shape[1] // 500].astype(float)
    spread, size = np.linalg.norm(some.std(axis=0)), np.linalg.norm(some[0])
    share = 1 - LARGEST_MEAN * spread / size if size > LARGEST_MEAN * spread > 0 else 0.0
    return (share * cells[0].astype(float)).astype(cells.dtype)
