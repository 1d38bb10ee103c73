"""Proper orthogonal decomposition of the fluctuations, by the method of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from jaxsurr._blas import serial_blas
from jaxsurr._types import Array, Floats, Mask
from jaxsurr.data import runs
from jaxsurr.field._products import gram_matrix, scaled_bands

# The modes are learnt from at most about this many snapshots, drawn at random.
MOST_SNAPSHOTS = 2_000


@dataclass(frozen=True, eq=False)
class Pod:
    """snapshot ≈ mean + z @ modes / root, the modes being orthonormal."""

    modes: Array  # (latents, cells)
    root: Floats  # of each cell's weight

    def encode(self, cells: Array, mean: Floats, point: Floats) -> Floats:
        return self.project(cells, mean)[0]

    def project(self, cells: Array, mean: Floats) -> tuple[Floats, Floats]:
        """Each snapshot's coefficients, and its whole squared distance from the mean."""
        z, energies = np.zeros((len(cells), len(self.modes))), np.zeros(len(cells))
        for rows in runs(cells):
            for band, part in scaled_bands([cells[rows]], self.root, self.modes.dtype, [mean]):
                z[rows] += part @ self.modes[:, band].T
                energies[rows] += np.vecdot(part, part)
        return z, energies

    def decode(self, z: Floats, mean: Floats, point: Floats) -> Array:
        dtype = self.modes.dtype
        cells = z.astype(dtype) @ self.modes
        cells /= self.root.astype(dtype)
        cells += mean.astype(dtype)
        return cells

    def spread(self, z: Floats, point: Floats) -> tuple[Floats, Floats]:
        """Each cell's mean and standard deviation over the fluctuations that `z` decode to."""
        middle, zero = z.mean(axis=0, keepdims=True), np.zeros_like(self.root)
        axes = self.decode(np.asarray(np.linalg.qr(z - middle, mode="r")), zero, point)
        return self.decode(middle, zero, point)[0], np.linalg.norm(axes, axis=0) / np.sqrt(len(z))

    def turned(self, z: Floats, wanted: Floats) -> "Pod":
        """The basis of the same span in which snapshots with coefficients `z` have `wanted`."""
        left, _, right = np.linalg.svd(wanted.T.astype(float) @ z)
        return Pod((left @ right).astype(self.modes.dtype) @ self.modes, self.root)


class Decomposition(NamedTuple):
    pod: Pod
    coefficients: Floats  # of every snapshot
    energies: Floats  # each snapshot's squared distance from its mean
    explained: float  # of the held-out snapshots' energy, by as many modes of the others


def held_out(records: Sequence[Array]) -> Mask:
    """The second and seventh tenth of each record: a snapshot between two known ones is no test."""
    tenths = [np.arange(len(r)) * min(len(r), 10) // len(r) for r in records]
    return np.concatenate(tenths) % 5 == 1


def fit_pod(
    records: Sequence[Array],
    means: Sequence[Floats],
    root: Floats,
    least: int,
    most: int,
    kept: float,
    *,
    from_all: bool = True,
) -> Decomposition:
    """As many modes, from `least` to `most`, as keep the share `kept` of the variance.

    The modes are learnt from the held-out snapshots too if `from_all`, unless there are enough
    without them.
    """
    whole, is_held = records, held_out(records)
    is_learnt = ~is_held
    if len(is_held) > (enough := max(MOST_SNAPSHOTS, 2 * most)):
        records = _drawn(records, enough)
        is_learnt = np.ones(sum(map(len, records)), bool)
    dtype = np.result_type(*{record.dtype for record in records})
    gram = gram_matrix(records, root, dtype, means)
    is_refitted = records is whole and (from_all or is_learnt.sum() < least)
    sizes, axes = _leading(gram, is_learnt | is_refitted, most)
    total = gram.diagonal()[is_learnt | is_refitted].sum()
    count = np.clip(1 + np.searchsorted(np.cumsum(sizes), kept * total), least, len(sizes))
    sizes, axes = sizes[:count], axes[:, :count]

    modes, mixtures = np.empty((count, len(root)), dtype, order="C"), axes.T.astype(dtype)
    for band, part in scaled_bands(records, root, dtype, means):
        modes[:, band] = mixtures @ part
    if is_exact := sizes[-1] > np.finfo(dtype).eps ** 0.5 * sizes[0]:
        modes /= np.sqrt(sizes[:, None])
    else:  # the Gram matrix leaves weak modes inexact
        modes = np.linalg.qr(modes.T)[0].T
    signs = _signs(modes)
    pod = Pod(np.ascontiguousarray(modes * signs), root)
    if is_exact and records is whole:  # the Gram matrix has it already
        z, energies = gram @ axes / np.sqrt(sizes) * signs.T, gram.diagonal()
    else:
        z, energies = map(np.concatenate, zip(*map(pod.project, whole, means), strict=True))

    tested = z[is_held]
    if is_refitted:
        sizes, axes = _leading(gram, is_learnt, count)
        real = sizes > np.finfo(dtype).eps * len(gram) ** 0.5 * sizes[0]
        tested = gram[is_held] @ axes[:, real] / np.sqrt(sizes[real])
    explained = np.sum(tested**2) / (energies[is_held].sum() or 1.0)
    return Decomposition(pod, z, energies, min(float(explained), 1.0))


def _drawn(records: Sequence[Array], count: int) -> list[Array]:
    """At most about `count` of the snapshots that are not held out."""
    rows = [np.flatnonzero(~held_out([record])) for record in records]
    share, random = min(1, count / sum(map(len, rows))), np.random.default_rng(0)
    return [
        record[random.choice(own, int(np.ceil(share * len(own))), False)]
        for record, own in zip(records, rows, strict=True)
    ]


def _leading(gram: Floats, used: Mask, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues among the `used` snapshots, and eigenvectors over all of them."""
    size = np.count_nonzero(used)
    # SciPy has a BLAS of its own, whose threads would compete with NumPy's.
    with serial_blas():
        sizes, vectors = eigh(
            gram[np.ix_(used, used)].T,
            subset_by_index=[max(size - count, 0), size - 1],
            overwrite_a=True,
            check_finite=False,
        )
    axes = np.zeros((len(gram), len(sizes)))
    axes[used] = vectors[:, ::-1]
    return sizes[::-1], axes


def _signs(modes: Array) -> Array:
    """Of each mode's first cell near its peak. A symmetric flow has equal peaks of both signs."""
    sizes = np.abs(modes)
    first = np.argmax(sizes > 0.9 * sizes.max(axis=1, keepdims=True), axis=1, keepdims=True)
    return np.sign(np.take_along_axis(modes, first, axis=1))
