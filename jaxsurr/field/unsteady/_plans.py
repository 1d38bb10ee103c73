"""From the options of `fit_field` to a plan of training. Every VAE shares these defaults."""

from pathlib import Path

import jax
import numpy as np

from jaxsurr._types import Floats
from jaxsurr.field._options import Options
from jaxsurr.field.unsteady import vae

BATCH_SIZE = 32
# A latent costs a few nats, so it pays for itself once it explains about 0.5% of the variance.
KL_WEIGHT = 1e-3
LEAST_EPOCHS = 10
MOST_EPOCHS = 1_000
# Training waits this share of its epochs for a better validation, as the decay brings late gains.
PATIENCE = 1 / 4


def epochs_for(steps: int, examples: int, options: Options) -> int:
    """Those that were asked for, or as many as make about so many steps."""
    each = max(1, examples // (options.batch_size or BATCH_SIZE))
    return options.epochs or int(np.clip(steps // each, LEAST_EPOCHS, MOST_EPOCHS))


def patience_for(epochs: int) -> int:
    return max(LEAST_EPOCHS, int(PATIENCE * epochs))


def cosine_decay(epochs: int) -> Floats:
    return np.asarray(np.cos(np.pi / 2 * np.arange(epochs) / epochs) ** 2)


def training_plan(options: Options, rates: Floats, patience: int) -> "vae.Plan":
    return vae.Plan(
        rates=tuple(rates.tolist()),
        batch_size=options.batch_size or BATCH_SIZE,
        patience=options.patience or patience,
        kl_weight=KL_WEIGHT if options.kl_weight is None else options.kl_weight,
        seed=options.seed,
        checkpoint=Path(options.checkpoint) if options.checkpoint else None,
    )


def training_dtype(options: Options) -> str:
    if options.precision != "fastest":
        return options.precision or "float32"
    # On a CPU bfloat16 is often slower, and only the paper's network is large enough to gain.
    return "bfloat16" if options.preset and jax.default_backend() != "cpu" else "float32"
