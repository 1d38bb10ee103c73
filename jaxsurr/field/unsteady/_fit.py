"""Fitting the model of the snapshots: POD, one of the two VAEs, or the paper preset."""

import math
from typing import SupportsIndex

import numpy as np
from jaxtyping import Float

from jaxsurr._errors import InputError
from jaxsurr._types import Indices, Progress
from jaxsurr.field._options import Options
from jaxsurr.field._statistics import channel_moments
from jaxsurr.field.unsteady import vae
from jaxsurr.field.unsteady._canvas import Canvas
from jaxsurr.field.unsteady._coders import ImageCoder, ModalCoder, Vae
from jaxsurr.field.unsteady._convolutional import by_convolutional_vae
from jaxsurr.field.unsteady._flow import Flow as Flow
from jaxsurr.field.unsteady._flow import Unsteady
from jaxsurr.field.unsteady._plans import (
    cosine_decay,
    epochs_for,
    patience_for,
    training_dtype,
    training_plan,
)
from jaxsurr.field.unsteady._pod import fit_pod, fit_pod_and_tail, fit_tail, held_out

# POD takes modes until they keep this share of the variance, but no more than are quick to decode.
POD_VARIANCE = 0.99
POD_MOST_MODES = 64
# The default VAE can keep no more than the modes that it is given, so it is given nearly all.
VAE_VARIANCE = 0.999
VAE_MOST_MODES = 256
# It trains for about this many steps, however many snapshots there are.
VAE_STEPS = 20_000
VAE_LEARNING_RATE = 3e-3
# The paper's own settings. It does not give a patience.
PAPER_EPOCHS = 300
PAPER_LEARNING_RATE = 5e-4
PAPER_DECAY = 1e-4
PAPER_HELD_OUT_ONE_IN = 5
PAPER_PATIENCE = 30


def check_flow(flow: Flow, options: Options) -> None:
    """Refuse a model of the fluctuation that these cases cannot support."""
    if (options.preset or options.model == "convolutional") and len(flow.grid.space) != 2:
        chosen = "preset='paper'" if options.preset else "model='convolutional'"
        raise InputError(
            f"{chosen} needs a 2-D grid, not one of shape {flow.grid.space}. Name the channels if "
            "the last axis holds them, or pass model='vae' alone, which takes any points."
        )
    if options.preset and (min(map(len, flow.records)) < 3 or not flow.rms.any()):
        raise InputError("preset='paper' needs unsteady cases of 3 snapshots or more.")
    sizes = len(flow.case), len(flow.sqrt_weights)
    if flow.rms.any() and (wanted := options.least_latents) > min(sizes):
        raise InputError(
            f"{wanted} latents are too many for {sizes[0]} snapshots of {sizes[1]} cells."
        )


def fit_unsteady(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    """The model of the snapshots that the options name."""
    if options.model == "pod":
        return by_pod(flow, options, progress)
    fits = {"vae": by_modal_vae, "convolutional": by_convolutional_vae, "paper": by_image_vae}
    found = fits[options.preset or options.model](flow, options, progress)
    return found._replace(tail=fit_tail(flow.records, list(flow.means), flow.sqrt_weights))


def by_pod(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    """Linear modes."""
    progress("finding the POD modes")
    counts = options.least_latents, options.latents or POD_MOST_MODES
    found, tail = fit_pod_and_tail(
        flow.records, list(flow.means), flow.sqrt_weights, *counts, POD_VARIANCE
    )
    return Unsteady(found.pod, found.coefficients, found.explained, None, tail)


def by_modal_vae(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    """A dense VAE of the POD coefficients, which is told the condition."""
    progress("finding the POD modes")
    latents = options.least_latents
    counts = latents, max(latents, VAE_MOST_MODES)
    pod, z, energies, _ = fit_pod(
        flow.records, list(flow.means), flow.sqrt_weights, *counts, VAE_VARIANCE, from_all=False
    )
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
    epochs = epochs_for(VAE_STEPS, len(examples.training), options)
    rates = (options.learning_rate or VAE_LEARNING_RATE) * cosine_decay(epochs)
    plan = training_plan(options, rates, patience_for(epochs))
    network = vae.ModalVae(latents, z.shape[1:], training_dtype(options))
    trained = vae.train(network, examples, plan, progress)

    if not np.array_equal(trained.coefficients, coefficients):
        pod = pod.rotated(coefficients, trained.coefficients)
    coder = ModalCoder(pod, size, Vae("modal", latents, network.shape, trained.variables))
    missed = trained.squared_error * energies.mean()
    kept = (np.sum(z[is_held] ** 2, axis=1).mean() - missed) / (energies[is_held].mean() or 1.0)
    return Unsteady(coder, trained.latents, float(kept), trained.history)


def by_image_vae(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    """The paper preset: a convolutional VAE of whole snapshots.

    After "Toward the Usage of Deep Learning Surrogate Models in Ground Vehicle Aerodynamics".
    """
    case = flow.case
    middle, variance = channel_moments(flow.grid, flow.means, flow.rms)
    canvas = Canvas(flow.grid, middle, np.sqrt(np.where(variance > 0, variance, 1.0)))
    rows = [(each, time) for each in (*flow.records, flow.means) for time in range(len(each))]

    def cells(row: SupportsIndex) -> Float[np.ndarray, " cells"]:
        record, time = rows[row]
        return record[time]

    def take(chosen: Indices) -> Float[np.ndarray, "chosen height width channels"]:
        images = np.empty((len(chosen), *canvas.shape), np.float32)
        for image, row in zip(images, chosen, strict=True):
            image[:] = canvas.images(cells(row)[None])[0]
        return images

    # As many snapshots from every case, and each case's mean field too.
    random = np.random.default_rng(options.seed)
    fewest = min(map(len, flow.records))
    drawn = np.array([random.choice(np.flatnonzero(case == c), fewest, False) for c in set(case)])
    held, trained_on = np.split(drawn, [math.ceil(fewest / PAPER_HELD_OUT_ONE_IN)], axis=1)
    shares = flow.grid.cell_areas / flow.grid.cell_areas.sum()
    examples = vae.Examples(
        take=take,
        conditions=np.vstack([flow.u[case], flow.u]),
        training=np.r_[trained_on.ravel(), len(case) : len(rows)],
        validation=held.ravel(),
        weights=canvas.placed(shares[None])[0],
        fingerprint=flow.fingerprint() if options.checkpoint else "",
    )
    decay = np.cumprod(1 + PAPER_DECAY * np.arange(options.epochs or PAPER_EPOCHS))
    plan = training_plan(
        options, (options.learning_rate or PAPER_LEARNING_RATE) / decay, PAPER_PATIENCE
    )
    network = vae.ConvolutionalVae(options.least_latents, canvas.shape, training_dtype(options))
    trained = vae.train(network, examples, plan, progress)

    saved = Vae("convolutional", network.latents, canvas.shape, trained.variables)
    fluctuations = ((cells(row) - flow.means[case[row]]) / canvas.spread for row in held.ravel())
    kept = float(1 - trained.squared_error / np.mean([each**2 @ shares for each in fluctuations]))
    return Unsteady(ImageCoder(canvas, saved), trained.latents[: len(case)], kept, trained.history)
