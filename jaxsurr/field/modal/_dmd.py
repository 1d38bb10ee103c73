"""Optimized dynamic mode decomposition, through the snapshots' Gram matrix."""

from typing import Any

import numpy as np
from jaxtyping import Complex, Inexact

from jaxsurr import data
from jaxsurr._blas import serial_blas
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._options import check_whole
from jaxsurr.field._products import Snapshots, gram_matrix, scaled_bands
from jaxsurr.field.modal._eigenvalues import best_fit, orthonormal_states
from jaxsurr.field.modal._exponentials import Series
from jaxsurr.field.modal._held_out import HeldOut
from jaxsurr.field.modal._modes import Modes
from jaxsurr.field.modal._record import Record, read_record
from jaxsurr.field.modal._time_steps import even_step

# Enough for a mean and the harmonics of a few oscillations.
DEFAULT_RANK = 20
# A mean more than this many times the fluctuation would cost the Gram matrix its digits.
LARGEST_MEAN = 100
# About so many cells are enough to tell.
SAMPLED_CELLS = 500
# Up to here, the idle threads of NumPy's and SciPy's BLAS cost more than they save.
SERIAL_SNAPSHOTS = 1_500
# The Gram matrix then takes 800 MB. Complex snapshots count twice.
MOST_SNAPSHOTS = 10_000
# The logarithms of energies are compared to this many decimals, so that a pair stays in order.
ENERGY_DECIMALS = 4
TINY = np.finfo(float).tiny


def dmd(
    snapshots: Any,
    *,
    dt: float | None = None,
    rank: int | None = None,
    delays: int | None = None,
    times: Any = None,
    coords: Any = None,
    mesh: Any = None,
    weights: Any = None,
    channels: Any = None,
) -> Modes:
    """The growing, steady or decaying oscillations whose sum best fits all the snapshots.

    Args:
        snapshots: (time, *space), real or complex, at even steps. NaN marks masked cells.
        dt: the time step, unless `times` or a DataArray gives the times.
        rank: the most modes; 20 by default. Those that do not stand out of the noise are dropped.
        delays: how many consecutive snapshots to stack. A standing wave needs 2. By default 1,
            unless that fits poorly and 2, 4 or 8 fit clearly better.
        times: of the snapshots, in place of `dt`.
        coords: an array for each axis, by name; or the positions (n, d) of scattered points.
        mesh: on which the values of a plain array lie, as for `fit_field`.
        weights: the cells' areas or volumes. By default they follow from the coordinates.
        channels: the names of the fields along a last axis, such as ["u", "v"].

    Returns:
        The `Modes`, which also `predict`. Noise does not bias their growth or amplitude.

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
    record = read_record(
        snapshots, times=times, dt=dt, coords=coords, mesh=mesh, weights=weights, channels=channels
    )
    grid = record.grid
    count = len(record.times)
    most = MOST_SNAPSHOTS // len(record.parts)
    step = even_step(record.times) * (record.seconds or 1.0)
    for name, value in (("rank", rank), ("delays", delays)):
        if value is not None:
            check_whole(name, value, 1, MOST_SNAPSHOTS)
    if not (delays or 1) + 1 < count <= most:
        raise InputError(f"DMD takes {(delays or 1) + 2} to {most:,} snapshots, not {count:,}.")

    sqrt_weights = np.sqrt(grid.cell_areas / grid.cell_areas.mean())
    offset = _excess_mean(record)
    offsets = [offset.real, offset.imag][: len(record.parts)]
    is_narrow = len(offset) <= count
    if is_narrow:
        states = (record.columns(slice(None)) - offset) * sqrt_weights
    else:
        states = _gram(record, sqrt_weights, offsets if offset.any() else None)
    with serial_blas(count <= SERIAL_SNAPSHOTS):
        states = states if is_narrow else orthonormal_states(states)
        best = best_fit(states, rank or DEFAULT_RANK, delays)

    terms = _mixed(best.mixtures, record.parts[0], offset.real)
    if record.is_complex:
        terms += 1j * _mixed(best.mixtures, record.parts[1], offset.imag)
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
        shapes=record.fields(terms[order] / np.maximum(amplitude[order, None], TINY)),
        energy=energy[order],
        error=best.error,
        delays=best.delays,
        times=record.times,
        is_complex=record.is_complex,
        grid=grid,
        seconds=record.seconds,
        _held_out=HeldOut(best.reduced, best.rates, rank or DEFAULT_RANK, delays),
    )


def _gram(record: Record, sqrt_weights: Floats, offsets: list[Floats] | None) -> Series:
    """X Xᴴ, from the products of the real and imaginary parts of the snapshots X."""
    gram = gram_matrix(record.parts, sqrt_weights, np.float64, offsets)
    if not record.is_complex:
        return gram
    real, imaginary = slice(len(record.times)), slice(len(record.times), None)
    crossed = gram[imaginary, real]
    return gram[real, real] + gram[imaginary, imaginary] + 1j * (crossed - crossed.T)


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


def _excess_mean(record: Record) -> Inexact[np.ndarray, " cells"]:
    """The part of a huge mean, such as atmospheric pressure, that would drown the fluctuation.

    Taking a constant from every snapshot changes only the steady mode, which gets it back.
    """
    first = record.columns(slice(None), slice(1))[0]
    precise = np.result_type(first, float)
    some = record.columns(slice(None, None, 1 + len(first) // SAMPLED_CELLS)).astype(precise)
    spread = np.linalg.norm(some.std(axis=0))
    size = np.linalg.norm(some[0])
    share = 1 - LARGEST_MEAN * spread / size if size > LARGEST_MEAN * spread > 0 else 0.0
    return (share * first.astype(precise)).astype(first.dtype)
