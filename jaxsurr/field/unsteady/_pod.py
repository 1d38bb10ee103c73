"""Proper orthogonal decomposition of the fluctuations, by Sirovich's (1987) method of snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Mask
from jaxsurr.field._products import Snapshots, projections
from jaxsurr.field._traced import Traced
from jaxsurr.field.unsteady._device_matrix import placed
from jaxsurr.field.unsteady._matrix import Matrix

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
        return projections(cells, mean, self.sqrt_weights, self.modes)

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
    matrix = placed(Matrix(used, means, sqrt_weights), most + further)
    eps = float(np.finfo(matrix.dtype).eps)
    gram, energies = matrix.gram()
    uses_held = is_whole and (from_all or np.count_nonzero(~is_held) < least)
    is_learnt = ~is_held if is_whole and not uses_held else np.ones(len(gram), bool)
    eigenvalues, vectors = matrix.leading(gram, is_learnt, most + further)
    total = energies[is_learnt].sum()
    needed = 1 + int(np.cumsum(eigenvalues).searchsorted(kept * total))
    count = min(max(needed, least), most, len(eigenvalues))
    floor = max(TAIL_VARIANCE * total, TAIL_ROUNDINGS * eps * eigenvalues[0])
    end = count + np.count_nonzero(eigenvalues[count : count + further] > floor)

    squared_lengths = eigenvalues[:end].copy()
    is_exact = bool(eigenvalues[count - 1] > eps**0.5 * eigenvalues[0])
    if not is_exact:  # the Gram matrix leaves weak modes inexact, so QR sets their lengths
        squared_lengths[:count] = 1
    weights = matrix.run(_weights, vectors, squared_lengths)
    found = matrix.run(_modes, matrix.combined(weights), count=count, is_exact=is_exact)
    modes, tail_modes, signs = matrix.fetched(found)
    if is_whole:  # the Gram matrix has the projections already
        z, rest = np.hsplit(matrix.fetched(matrix.run(_product, gram, weights)), [count])
        z, energies = (z * signs.T, energies) if is_exact else matrix.projected(found[0])
    else:
        both, energies = matrix.streaming(records).projected(*found[:2])
        z, rest = np.hsplit(both, [count])
    z, rest, modes = map(np.ascontiguousarray, (z, rest, modes))
    tail = Tail(tail_modes, rest, _missed(energies, z, rest)) if end > count else None

    tested = _by_the_others(matrix, gram, is_held, count) if uses_held else z[is_held]
    explained = np.sum(tested**2) / (energies[is_held].sum() or 1.0)
    return Decomposition(Pod(modes, sqrt_weights), z, energies, min(float(explained), 1.0)), tail


def _by_the_others(matrix: Matrix, gram: Any, is_held: Mask, count: int) -> Floats:
    """The held-out snapshots' coefficients in `count` modes of the other snapshots."""
    eigenvalues, vectors = matrix.leading(gram, ~is_held, count)
    is_resolved = eigenvalues > np.finfo(matrix.dtype).eps * len(gram) ** 0.5 * eigenvalues[0]
    weights = matrix.run(_weights, vectors, eigenvalues[is_resolved])
    return np.asarray(matrix.fetched(matrix.run(_product, gram, weights))[is_held])


def _drawn(records: Sequence[Snapshots], count: int) -> list[Snapshots]:
    """At most about `count` of the snapshots that are not held out."""
    rows = [np.flatnonzero(~held_out([record])) for record in records]
    share = min(1, count / sum(map(len, rows)))
    random = np.random.default_rng(0)
    chosen = (random.choice(own, int(np.ceil(share * len(own))), replace=False) for own in rows)
    return [record[own] for record, own in zip(records, chosen, strict=True)]


def _weights(xp: Namespace, vectors: Any, squared_lengths: Any) -> Any:
    """Of each snapshot in each of the first modes, such that those have unit length."""
    return vectors[:, : len(squared_lengths)] / xp.sqrt(squared_lengths)


def _product(xp: Namespace, gram: Any, weights: Any) -> Any:
    return gram @ weights


def _modes(xp: Namespace, combined: Any, count: int, is_exact: bool) -> tuple[Any, Any, Any]:
    """The first `count` modes, the tail's, and the signs that were given to the first."""
    modes = combined[:count] if is_exact else xp.linalg.qr(combined[:count].T)[0].T
    signs = _signs(xp, modes)
    return modes * signs, combined[count:].astype(xp.float32), signs


def _signs(xp: Namespace, modes: Float[AnyArray, "latents cells"]) -> Any:
    """Not those of the peaks themselves: a symmetric flow has equal peaks of both signs."""
    sizes = xp.abs(modes)
    first = xp.argmax(sizes > NEAR_PEAK * sizes.max(axis=1, keepdims=True), axis=1, keepdims=True)
    return xp.sign(xp.take_along_axis(modes, first, axis=1))
