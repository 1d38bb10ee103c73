"""Fitting the convolutional VAE of the fluctuation, with its size and schedule set by the grid."""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.field._options import Options
from jaxsurr.field.unsteady import vae
from jaxsurr.field.unsteady._canvas import Canvas, smallest_patch
from jaxsurr.field.unsteady._coders import ConvolutionalCoder, Vae
from jaxsurr.field.unsteady._flow import Flow, Unsteady
from jaxsurr.field.unsteady._plans import (
    KL_WEIGHT,
    cosine_decay,
    epochs_for,
    patience_for,
    training_dtype,
    training_plan,
)
from jaxsurr.field.unsteady._pod import Pod, fit_pod, held_out

# On a CPU a step takes as long as its batch is large, and more steps learn more.
BATCH_SIZE = 16
LEARNING_RATE = 5e-3
# Steps times the values in an image: a minute or two on two cores, within limits on the steps.
WORK = 2 * 10**8
LEAST_STEPS = 1_500
MOST_STEPS = 5_000
# This share of the epochs goes to the start from POD, which has less to learn than the other.
FROM_POD = 1 / 5
# A mode's variance counts as at least this share of the whole, or rounding would be magnified.
LEAST_VARIANCE = 1e-6


def by_convolutional_vae(flow: Flow, options: Options, progress: Progress) -> Unsteady:
    """A convolutional VAE of the fluctuation, which is told the condition."""
    progress("finding the POD modes")
    latents = options.least_latents
    pod, z, energies, _ = fit_pod(
        flow.records, list(flow.means), flow.sqrt_weights, latents, latents, 1.0, from_all=False
    )
    energy = energies.mean()
    canvas = _canvas(flow, energy)
    examples = _examples(flow, canvas, energy, options)
    network = vae.KeypointVae(latents, canvas.shape, training_dtype(options))
    variances = np.maximum(np.mean(z**2, axis=0) / energy, LEAST_VARIANCE)
    linear_path = {
        "modes": _mode_images(pod, np.sqrt(variances * energy), canvas),
        "variances": variances.astype(np.float32),
        "weights": examples.weights.ravel(),
    }
    plan = _plan(network, linear_path, len(examples.training), options)
    trained = vae.train(network, examples, plan, progress)

    coder = ConvolutionalCoder(canvas, Vae("keypoint", latents, canvas.shape, trained.variables))
    held_energy = energies[examples.validation].mean()
    kept = (held_energy - trained.squared_error * energy) / (held_energy or energy)
    return Unsteady(coder, trained.latents, float(kept), trained.history)


def _canvas(flow: Flow, energy: float) -> Canvas:
    """Channels are scaled as the norm weighs them, and together to a mean square of 1."""
    weights = flow.sqrt_weights**2
    channel_weights = flow.grid.channel_means(weights)
    spread = np.sqrt(energy / np.sum(weights / channel_weights) / channel_weights)
    return Canvas.of_fluctuation(flow.grid, spread, smallest_patch(flow.grid.space))


def _examples(flow: Flow, canvas: Canvas, energy: float, options: Options) -> "vae.Examples":
    """With POD's norm and held-out stretches, so that the two are measured alike."""
    case = flow.case
    time = np.concatenate([np.arange(len(record)) for record in flow.records])
    means = [mean.astype(each.dtype) for mean, each in zip(flow.means, flow.records, strict=True)]

    def take(chosen: Indices) -> Float[np.ndarray, "chosen height width channels"]:
        images = np.empty((len(chosen), *canvas.shape), np.float32)
        for image, own, row in zip(images, case[chosen], time[chosen].tolist(), strict=True):
            image[:] = canvas.images((flow.records[own][row] - means[own])[None])[0]
        return images

    is_held = held_out(flow.records)
    return vae.Examples(
        take=take,
        conditions=flow.u[case],
        training=np.flatnonzero(~is_held),
        validation=np.flatnonzero(is_held),
        weights=canvas.placed((flow.sqrt_weights * canvas.spread)[None] ** 2 / energy)[0],
        fingerprint=flow.fingerprint() if options.checkpoint else "",
    )


def _mode_images(pod: Pod, sizes: Floats, canvas: Canvas) -> Float[np.ndarray, "latents values"]:
    """Each mode at its typical size, so that its latent has the prior's variance."""
    shapes = pod.modes * (sizes[:, None] / pod.sqrt_weights)
    return canvas.images(shapes).reshape(len(shapes), -1)


def _plan(
    network: "vae.KeypointVae", linear_path: dict[str, Floats], examples: int, options: Options
) -> "vae.Plan":
    """Two starts in turn, since each is a trap for some flows. The best epoch of either is kept.

    The first is exactly POD, so the result is never worse. It suits standing and broadband
    patterns. The second has keypoints as latents, and suits structures that travel.
    """
    options = replace(options, batch_size=options.batch_size or BATCH_SIZE)
    if options.kl_weight is None:  # the same total as for two latents, or weak ones are dropped
        options = replace(options, kl_weight=KL_WEIGHT * min(1, 2 / network.latents))
    steps = int(np.clip(WORK // math.prod(network.shape), LEAST_STEPS, MOST_STEPS))
    epochs = epochs_for(steps, examples, options)
    first = round(FROM_POD * epochs)
    decay = np.r_[cosine_decay(first), cosine_decay(epochs - first)]
    rates = (options.learning_rate or LEARNING_RATE) * decay
    starts = tuple(
        vae.Start(epoch, {"pod": linear_path, "params": network.gains(as_pod=as_pod)})
        for epoch, as_pod in ((0, True), (first, False))
    )
    plan = training_plan(options, rates, patience_for(epochs))
    return replace(plan, starts=starts, judged_by=vae.SQUARED_ERROR)
