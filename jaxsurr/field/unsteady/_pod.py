"""Proper orthogonal decomposition of the fluctuations, by Sirovich's (1987) method of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.linalg import eigh

from jaxsurr._blas import serial_blas
from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats, Mask
from jaxsurr.data import runs
from jaxsurr.field._products import Snapshots, gram_matrix, scaled_bands
from jaxsurr.field._traced import Traced

# The modes are learnt from at most about this many snapshots, since the cost grows as their square.
MOST_SNAPSHOTS = 2_000
# A mode's sign is that of its first cell above this share of its peak.
NEAR_PEAK = 0.9
# A tail stays small beside the data, and quick beside the Gram matrix: it has at most this many
# values, and a mode for every fourth snapshot, within these limits.
TAIL_VALUES = 2**23
SNAPSHOTS_A_TAIL_MODE = 4
TAIL_MODES = (32, 192)
# It ends at modes with this share of the variance, or this many roundings of the Gram matrix.
TAIL_VARIANCE = 1e-6
TAIL_ROUNDINGS = 100

type Latents = Float[AnyArray, "time latents"]


@dataclass(frozen=True, eq=False)
class Pod(Traced):
    """snapshot ≈ mean + z @ modes / sqrt_weights. The modes are the same at every condition."""

    modes: Float[np.ndarray, "latents cells"]  # orthonormal
    sqrt_weights: Float[np.ndarray, " cells"]

    traced = ("modes", "sqrt_weights")

    def encode(self, cells: Snapshots, mean: Floats, point: Floats) -> Floats:
        return self.project(cells, mean)[0]

    def project(self, cells: Snapshots, mean: Floats) -> tuple[Floats, Floats]:
        """Each snapshot's coefficients, and its whole squared distance from the mean."""
        z = np.zeros((len(cells), len(self.modes)))
        energies = np.zeros(len(cells))
        for rows in runs(cells):
            parts = scaled_bands([cells[rows]], self.sqrt_weights, self.modes.dtype, [mean])
            for band, part in parts:
                z[rows] += part @ self.modes[:, band].T
                energies[rows] += np.vecdot(part, part)
        return z, energies

    def decode(self, z: Latents, mean: AnyArray, point: AnyArray) -> Float[AnyArray, "time cells"]:
        cells = z.astype(self.modes.dtype) @ self.modes
        cells /= self.sqrt_weights.astype(cells.dtype)
        cells += mean.astype(cells.dtype)
        return cells

    def moments(self, z: Floats, point: Floats) -> tuple[AnyArray, Floats]:
        """Each cell's mean and standard deviation over the fluctuations that `z` decode to."""
        middle = z.mean(axis=0, keepdims=True)
        # The triangle of a QR factorisation has the latents' covariance in far fewer rows.
        rows = np.vstack([middle, np.linalg.qr(z - middle, mode="r")])
        decoded = self.decode(rows, np.zeros_like(self.sqrt_weights), point)
        return decoded[0].copy(), np.linalg.norm(decoded[1:], axis=0) / np.sqrt(len(z))

    def rotated(self, z: Floats, wanted: Floats) -> "Pod":
        """The basis of the same span in which coefficients `z` become `wanted`, by Procrustes."""
        left, _, right = np.linalg.svd(wanted.T.astype(float) @ z)
        return Pod((left @ right).astype(self.modes.dtype) @ self.modes, self.sqrt_weights)


class Tail(NamedTuple):
    """POD modes that the latents are not coefficients of: the next ones, or for a VAE the first.

    Forecasts and sensors learn from these too, so that few latents do not limit them.
    """

    modes: Float[np.ndarray, "modes cells"]
    coefficients: Float[np.ndarray, "snapshots modes"]
    missed: Float[np.ndarray, " snapshots"]  # the energy that lies beyond these modes too


class Decomposition(NamedTuple):
    pod: Pod
    coefficients: Float[np.ndarray, "snapshots latents"]
    energies: Floats  # each snapshot's squared distance from its mean
    explained: float  # of the held-out snapshots' energy, by as many modes of the others


def held_out(records: Sequence[Snapshots]) -> Mask:
    """The second and seventh tenth of each record: a snapshot between two known ones is no test."""
    tenths = [np.arange(len(r)) * min(len(r), 10) // len(r) for r in records]
    return np.concatenate(tenths) % 5 == 1


def fit_pod(
    records: Sequence[Snapshots],
    means: Sequence[Floats],
    sqrt_weights: Float[np.ndarray, " cells"],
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
    return _decomposed(records, means, sqrt_weights, least, most, kept, from_all, 0)[0]


def fit_pod_and_tail(
    records: Sequence[Snapshots],
    means: Sequence[Floats],
    sqrt_weights: Float[np.ndarray, " cells"],
    least: int,
    most: int,
    kept: float,
) -> tuple[Decomposition, Tail | None]:
    """As `fit_pod`, and the modes that follow if there are any."""
    snapshots = sum(map(len, records))
    useful = int(np.clip(snapshots // SNAPSHOTS_A_TAIL_MODE, *TAIL_MODES))
    further = min(useful, TAIL_VALUES // (snapshots + len(sqrt_weights)))
    return _decomposed(records, means, sqrt_weights, least, most, kept, True, further)


def fit_tail(
    records: Sequence[Snapshots], means: Sequence[Floats], sqrt_weights: Float[np.ndarray, " cells"]
) -> Tail:
    """The tail of a model whose latents are not POD's."""
    first, rest = fit_pod_and_tail(records, means, sqrt_weights, 1, 1, 1.0)
    modes = first.pod.modes.astype(np.float32)
    if rest is None:
        return Tail(modes, first.coefficients, _missed(first.energies, first.coefficients))
    coefficients = np.hstack([first.coefficients, rest.coefficients])
    return Tail(np.vstack([modes, rest.modes]), coefficients, rest.missed)


def _missed(energies: Floats, *coefficients: Floats) -> Floats:
    return np.maximum(energies - sum(np.vecdot(each, each) for each in coefficients), 0.0)


def _decomposed(
    records: Sequence[Snapshots],
    means: Sequence[Floats],
    sqrt_weights: Float[np.ndarray, " cells"],
    least: int,
    most: int,
    kept: float,
    from_all: bool,
    further: int,
) -> tuple[Decomposition, Tail | None]:
    most = min(most, len(sqrt_weights))
    is_held = held_out(records)
    enough = max(MOST_SNAPSHOTS, 2 * most)
    is_whole = len(is_held) <= enough
    used = records if is_whole else _drawn(records, enough)
    dtype = np.result_type(*{record.dtype for record in used})
    gram = gram_matrix(used, sqrt_weights, dtype, means)
    uses_held = is_whole and (from_all or np.count_nonzero(~is_held) < least)
    is_learnt = ~is_held if is_whole and not uses_held else np.ones(len(gram), bool)
    eigenvalues, vectors = _leading(gram, is_learnt, most + further)
    total = gram.diagonal()[is_learnt].sum()
    needed = 1 + np.searchsorted(np.cumsum(eigenvalues), kept * total)
    count = min(max(needed, least), most, len(eigenvalues))
    floor = max(TAIL_VARIANCE * total, TAIL_ROUNDINGS * np.finfo(dtype).eps * eigenvalues[0])
    end = count + np.count_nonzero(eigenvalues[count : count + further] > floor)
    tail_vectors = vectors[:, count:end] / np.sqrt(eigenvalues[count:end])
    eigenvalues = eigenvalues[:count]
    vectors = vectors[:, :count]

    modes = np.empty((count, len(sqrt_weights)), dtype)
    tail_modes = np.empty((end - count, len(sqrt_weights)), np.float32)
    for band, part in scaled_bands(used, sqrt_weights, dtype, means):
        modes[:, band] = vectors.T.astype(dtype) @ part
        tail_modes[:, band] = tail_vectors.T.astype(dtype) @ part
    if is_exact := eigenvalues[-1] > np.finfo(dtype).eps ** 0.5 * eigenvalues[0]:
        modes /= np.sqrt(eigenvalues[:, None])
    else:  # the Gram matrix leaves weak modes inexact
        modes = np.linalg.qr(modes.T)[0].T
    signs = _signs(modes)
    pod = Pod(np.ascontiguousarray(modes * signs), sqrt_weights)
    if is_exact and is_whole:  # the Gram matrix has the projections already
        z = gram @ vectors / np.sqrt(eigenvalues) * signs.T
        energies = gram.diagonal()
    else:
        z, energies = map(np.concatenate, zip(*map(pod.project, records, means), strict=True))
    tail = None
    if len(tail_modes):
        projections = map(Pod(tail_modes.astype(dtype), sqrt_weights).project, records, means)
        rest = gram @ tail_vectors if is_whole else np.vstack([each[0] for each in projections])
        tail = Tail(tail_modes, rest, _missed(energies, z, rest))

    tested = z[is_held]
    if uses_held:
        eigenvalues, vectors = _leading(gram, ~is_held, len(modes))
        is_resolved = eigenvalues > np.finfo(dtype).eps * len(gram) ** 0.5 * eigenvalues[0]
        tested = gram[is_held] @ vectors[:, is_resolved] / np.sqrt(eigenvalues[is_resolved])
    explained = np.sum(tested**2) / (energies[is_held].sum() or 1.0)
    return Decomposition(pod, z, energies, min(float(explained), 1.0)), tail


def _drawn(records: Sequence[Snapshots], count: int) -> list[Snapshots]:
    """At most about `count` of the snapshots that are not held out."""
    rows = [np.flatnonzero(~held_out([record])) for record in records]
    share = min(1, count / sum(map(len, rows)))
    random = np.random.default_rng(0)
    chosen = (random.choice(own, int(np.ceil(share * len(own))), replace=False) for own in rows)
    return [record[own] for record, own in zip(records, chosen, strict=True)]


def _leading(gram: Floats, is_used: Mask, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues among some snapshots, and eigenvectors that are 0 for the rest."""
    size = np.count_nonzero(is_used)
    among = gram[np.ix_(is_used, is_used)].T
    wanted = [max(size - count, 0), size - 1]
    with serial_blas():  # SciPy has a BLAS of its own, whose threads would compete with NumPy's
        values, found = eigh(among, subset_by_index=wanted, overwrite_a=True, check_finite=False)
    vectors = np.zeros((len(gram), len(values)))
    vectors[is_used] = found[:, ::-1]
    return values[::-1], vectors


def _signs(modes: Float[np.ndarray, "latents cells"]) -> Float[np.ndarray, "latents 1"]:
    """Not those of the peaks themselves: a symmetric flow has equal peaks of both signs."""
    sizes = np.abs(modes)
    first = np.argmax(sizes > NEAR_PEAK * sizes.max(axis=1, keepdims=True), axis=1, keepdims=True)
    return np.sign(np.take_along_axis(modes, first, axis=1))
