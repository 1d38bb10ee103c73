"""Fitting the model of the snapshots: POD, the default VAE, or the convolutional one."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from jaxsurr._types import Array, Floats, Indices, Progress
from jaxsurr.data import Grid
from jaxsurr.field._options import Options
from jaxsurr.field._statistics import channel_moments
from jaxsurr.field.unsteady._coders import Canvas, Coder, ImageCoder, ModalCoder, Vae
from jaxsurr.field.unsteady._pod import Decomposition, fit_pod, held_out

if TYPE_CHECKING:
    from jaxsurr.field.unsteady.vae import Plan

MOST_MODES = 256
# The default VAE trains for about this many steps, however many snapshots there are.
STEPS = 20_000
BATCH_SIZE, KL_WEIGHT = 32, 1e-3


@dataclass(frozen=True, eq=False)
class Flow:
    """Every case's snapshots, as cells."""

    grid: Grid
    records: Sequence[Array]
    means: Floats
    rms: Floats
    u: Floats
    root: Floats

    @property
    def case(self) -> Indices:
        """Of each snapshot."""
        return np.repeat(np.arange(len(self.records)), list(map(len, self.records)))

    def fingerprint(self) -> str:
        # The weights' last digits depend on the machine.
        arrays = (*self.records, self.u, [self.root.astype(np.float32)])
        rows = (row for array in arrays for row in array)
        return str([zlib.crc32(np.ascontiguousarray(row).data) for row in rows])


class Unsteady(NamedTuple):
    coder: Coder
    latents: Floats  # of every snapshot
    explained: float  # the share of the held-out fluctuation's variance
    history: Floats | None


def by_pod(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    found = _modes(flow, options.least_latents, options.latents or 64, 0.99, progress)
    return Unsteady(found.pod, found.coefficients, found.explained, None)


def by_modal_vae(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    from jaxsurr.field.unsteady import vae

    latents = options.least_latents
    most = max(latents, MOST_MODES)
    pod, z, energies, _ = _modes(flow, latents, most, 0.999, progress, from_all=False)
    size = np.sqrt(np.mean(z[:, 0] ** 2))
    is_held = held_out(flow.records)
    coefficients = (z / size).astype(np.float32)
    examples = vae.Examples(
        take=coefficients.__getitem__,
        conditions=flow.u[flow.case],
        training=np.flatnonzero(~is_held),
        validation=np.flatnonzero(is_held),
        weights=np.full(z.shape[1], size**2 / energies.mean()),
        fingerprint=flow.fingerprint() if options.checkpoint else "",
        coefficients=coefficients,
    )
    steps = max(1, len(examples.training) // (options.batch_size or BATCH_SIZE))
    epochs = options.epochs or int(np.clip(STEPS // steps, 10, 1_000))
    rates = (options.learning_rate or 3e-3) * np.cos(np.pi / 2 * np.arange(epochs) / epochs) ** 2
    network = vae.ModalVae(latents, z.shape[1:], _dtype(options))
    trained = vae.train(network, examples, _plan(options, rates, max(10, epochs // 4)), progress)

    if not np.array_equal(trained.coefficients, coefficients):
        pod = pod.turned(coefficients, trained.coefficients)
    coder = ModalCoder(pod, size, Vae("modal", latents, network.shape, trained.variables))
    missed = trained.squared_error * energies.mean()
    kept = (np.sum(z[is_held] ** 2, axis=1).mean() - missed) / (energies[is_held].mean() or 1.0)
    return Unsteady(coder, trained.latents, float(kept), trained.history)


def by_image_vae(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    from jaxsurr.field.unsteady import vae

    grid, case, latents = flow.grid, flow.case, options.least_latents
    middle, variance = channel_moments(grid, flow.means, flow.rms)
    canvas = Canvas(grid, middle, np.sqrt(np.where(variance > 0, variance, 1.0)))
    rows = [(each, time) for each in (*flow.records, flow.means) for time in range(len(each))]

    def take(chosen: Indices) -> Array:
        images = np.empty((len(chosen), *canvas.shape), np.float32)
        for image, row in zip(images, chosen, strict=True):
            record, time = rows[row]
            image[:] = canvas.images(record[time][None])[0]
        return images

    # The same numbers from every case, four fifths to train on, and each case's mean field too.
    random, fewest = np.random.default_rng(options.seed), min(map(len, flow.records))
    drawn = np.array([random.choice(np.flatnonzero(case == c), fewest, False) for c in set(case)])
    held, trained_on = np.split(drawn, [math.ceil(fewest / 5)], axis=1)
    shares = grid.cell_areas / grid.cell_areas.sum()
    examples = vae.Examples(
        take=take,
        conditions=np.vstack([flow.u[case], flow.u]),
        training=np.r_[trained_on.ravel(), len(case) : len(rows)],
        validation=held.ravel(),
        weights=canvas.placed(shares[None])[0],
        fingerprint=flow.fingerprint() if options.checkpoint else "",
    )
    decay = np.cumprod(1 + 1e-4 * np.arange(options.epochs or 300))
    plan = _plan(options, (options.learning_rate or 5e-4) / decay, 30)
    network = vae.ConvolutionalVae(latents, canvas.shape, _dtype(options))
    trained = vae.train(network, examples, plan, progress)

    coder = ImageCoder(canvas, Vae("convolutional", latents, canvas.shape, trained.variables))
    fluctuations = (rows[row][0][rows[row][1]] - flow.means[case[row]] for row in held.ravel())
    fluctuating = np.mean([(each / canvas.spread) ** 2 @ shares for each in fluctuations])
    kept = float(1 - trained.squared_error / fluctuating)
    return Unsteady(coder, trained.latents[: len(case)], kept, trained.history)


def _modes(
    flow: Flow, least: int, most: int, kept: float, progress: Progress, from_all: bool = True
) -> Decomposition:
    progress("finding the POD modes")
    most = min(most, len(flow.root))
    return fit_pod(flow.records, list(flow.means), flow.root, least, most, kept, from_all=from_all)


def _plan(options: Options, rates: Floats, patience: int) -> "Plan":
    from jaxsurr.field.unsteady.vae import Plan

    return Plan(
        rates=tuple(rates.tolist()),
        batch_size=options.batch_size or BATCH_SIZE,
        patience=options.patience or patience,
        kl_weight=KL_WEIGHT if options.kl_weight is None else options.kl_weight,
        seed=options.seed,
        checkpoint=Path(options.checkpoint) if options.checkpoint else None,
    )


def _dtype(options: Options) -> str:
    if options.precision != "fastest":
        return options.precision or "float32"
    # On a CPU bfloat16 is often slower, and the default network is too small to gain from it.
    return "bfloat16" if options.preset and jax.default_backend() != "cpu" else "float32"
