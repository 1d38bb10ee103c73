"""Spectral proper orthogonal decomposition, by Welch's method."""

from typing import Any

import numpy as np
from jaxtyping import Inexact

from jaxsurr._errors import InputError
from jaxsurr.field._options import check_whole
from jaxsurr.field._products import bands
from jaxsurr.field.modal._cross_spectra import decomposed
from jaxsurr.field.modal._default_segment import default_segment
from jaxsurr.field.modal._record import Record, read_record
from jaxsurr.field.modal._spod_result import Spod
from jaxsurr.field.modal._time_steps import even_step
from jaxsurr.field.modal._welch import (
    check_confidence,
    check_length,
    segments_of,
)

# The default segment is chosen on the leading POD coefficients of a sample of the cells.
PROBES = 48
PROBE_TIMES = 32
PROBE_MODES = 2


def spod(
    snapshots: Any,
    *,
    dt: float | None = None,
    modes: int = 3,
    segment: int | None = None,
    overlap: float = 0.5,
    window: Any = "hann",
    confidence: float = 0.95,
    times: Any = None,
    coords: Any = None,
    mesh: Any = None,
    weights: Any = None,
    channels: Any = None,
) -> Spod:
    """The structures that hold the most energy at each frequency of a stationary record.

    They are the eigenvectors of the cross-spectral density about the record's mean.

    Args:
        snapshots: (time, *space), real or complex, at even steps. NaN marks masked cells.
        dt: the time step, unless `times` or a DataArray gives the times.
        modes: the most shapes to form at each frequency. With 0 there are only the energies.
        segment: the snapshots in each segment. Longer ones give finer bins, but wider bands and
            fewer modes. By default about 4 √snapshots, or as many more as the record's peaks need.
        overlap: the share of a segment that the next one repeats.
        window: "hann", "hamming", or a weight for each snapshot of the `segment`.
        confidence: of the bands.
        times: of the snapshots, in place of `dt`.
        coords: an array for each axis, by name; or the positions (n, d) of scattered points.
        mesh: on which the values of a plain array lie, as for `fit_field`.
        weights: the cells' areas or volumes. By default they follow from the coordinates.
        channels: the names of the fields along a last axis, such as ["u", "v"].

    Returns:
        The `Spod`: energies with their bands, shapes by frequency, and peaks.

    Raises:
        InputError: if the time step is unknown or uneven, the record is steady or too short, or an
            option is out of range.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> t, x = np.ogrid[:100:0.25, :6:0.2]
        >>> result = js.spod(np.sin(x - 2 * np.pi * 0.2 * t), dt=0.25)
        >>> result.peaks["frequency"].round(2).tolist(), result.at(0.2).shape
        ([0.2], (3, 30))
    """
    check_whole("modes", modes, 0)
    check_confidence(confidence)
    record = read_record(
        snapshots, times=times, dt=dt, coords=coords, mesh=mesh, weights=weights, channels=channels
    )
    check_length(len(record.times))
    step = even_step(record.times, "SPOD") * (record.seconds or 1.0)
    if segment is None:
        segment = default_segment(_probed(record))
    segments = segments_of(len(record.times), segment, overlap, window)
    values, shapes = decomposed(record, segments, modes)
    if not values.any():
        raise InputError("The record is steady, so it has no spectrum.")
    bin_width = 1 / (step * segment)
    return Spod(
        frequency=bin_width * segments.bins(record.is_complex),
        energy=values * segments.sides(record.is_complex)[:, None] * step / segments.count,
        shapes=np.moveaxis(shapes.reshape(len(shapes), *record.grid.shape, shapes.shape[2]), -1, 1),
        is_complex=record.is_complex,
        grid=record.grid,
        _segments=segments,
        in_hertz=bool(record.seconds),
        **segments.settings(bin_width, confidence),
    )


def _probed(record: Record) -> Inexact[np.ndarray, "time series"]:
    """The leading POD coefficients of a few cells, drawn in proportion to their energy."""
    areas = record.grid.cell_areas
    count = len(record.times)
    # Irregular times, so that no oscillation can hide between them.
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, PROBE_TIMES), replace=False))
    samples = (record.columns(band, rows) for band in bands(len(rows), len(areas)))
    precise = complex if record.is_complex else float
    variance = np.hstack([(each - each[0]).astype(precise).var(axis=0) for each in samples])
    energy = np.cumsum(areas * variance)
    if not energy[-1]:
        return np.zeros((len(record.times), 1))
    drawn = np.searchsorted(energy, energy[-1] * (np.arange(PROBES) + 0.5) / PROBES)
    cells, repeats = np.unique(drawn, return_counts=True)
    scales = np.sqrt(repeats / variance[cells])
    probes = record.columns(cells) * scales
    probes -= probes.mean(axis=0)
    vectors = np.linalg.eigh(probes.conj().T @ probes).eigenvectors
    return np.asarray(probes @ vectors[:, -PROBE_MODES:])
