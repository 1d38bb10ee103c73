"""Proper orthogonal decomposition of the fluctuations, by the method of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxsurr._types import Array, Floats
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

    def turned(self, z: Floats, wanted: Floats) -> "Pod":
        """The basis of the same span in which snapshots with coefficients `z` have `wanted`."""
        left, _, right = np.linalg.svd(wanted.T.astype(float) @ z)
        return Pod((left @ right).astype(self.modes.dtype) @ self.modes, self.root)


def fit_pod(
    records: Sequence[Array],
    means: Sequence[Floats],
    root: Floats,
    least: int,
    most: int,
    kept: float,
) -> tuple[Pod, Floats, Floats]:
    """As many modes, from `least` to `most`, as keep the share `kept` of the variance.

    With them comes every snapshot's `project`.
    """
    whole = records
    if (share := max(MOST_SNAPSHOTS, 2 * most) / sum(map(len, records))) < 1:
        random = np.random.default_rng(0)
        records = [r[random.choice(len(r), int(np.ceil(share * len(r))), False)] for r in records]
    dtype = np.result_type(*{record.dtype for record in records})
    gram = gram_matrix(records, root, dtype, means)
    # NumPy's, because SciPy has a BLAS of its own, whose threads would compete with these.
    sizes, axes = np.linalg.eigh(gram)
    enough = 1 + np.searchsorted(np.cumsum(sizes[::-1]), kept * np.trace(gram))
    count = np.clip(enough, least, most)
    sizes, axes = sizes[::-1][:count], axes[:, ::-1][:, :count].astype(dtype)

    modes = np.empty((axes.shape[1], len(root)), dtype, order="C")
    for band, part in scaled_bands(records, root, dtype, means):
        modes[:, band] = axes.T @ part
    if is_exact := sizes[-1] > np.finfo(dtype).eps ** 0.5 * sizes[0]:
        modes /= np.sqrt(sizes[:, None])
    else:  # the Gram matrix leaves weak modes inexact
        modes = np.linalg.qr(modes.T)[0].T
    signs = _signs(modes)
    pod = Pod(np.ascontiguousarray(modes * signs), root)
    if is_exact and records is whole:  # the Gram matrix has it already
        return pod, axes * np.sqrt(sizes) * signs.T, gram.diagonal()
    z, energies = zip(*map(pod.project, whole, means), strict=True)
    return pod, np.vstack(z), np.concatenate(energies)


def _signs(modes: Array) -> Array:
    """Of each mode's first cell near its peak. A symmetric flow has equal peaks of both signs."""
    sizes = np.abs(modes)
    first = np.argmax(sizes > 0.9 * sizes.max(axis=1, keepdims=True), axis=1, keepdims=True)
    return np.sign(np.take_along_axis(modes, first, axis=1))
