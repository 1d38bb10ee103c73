"""The plan of a run, and what its history of losses says: the best epoch, the end, and failure."""

import warnings
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats

# A history has a row for each epoch from 0. The last three columns are of the validation examples.
TRAINING_LOSS, VALIDATION_LOSS, SQUARED_ERROR, KL = COLUMNS = range(4)
# Training has diverged once its validation loss is this many times 1 + that before training.
DIVERGENCE = 100
# A latent is idle if under this share of its variance comes from the examples.
IDLE = 0.05
# From a warning here up to the caller of `fit_field`.
STACK_LEVEL = 6


class Start(NamedTuple):
    """After so many epochs, training starts afresh: from these variables, and others drawn."""

    epoch: int
    given: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """How to train."""

    rates: tuple[float, ...]  # the learning rate of each epoch
    batch_size: int
    patience: int
    kl_weight: float
    seed: int
    checkpoint: Path | None
    # These follow from the network and the rest, so they take no part in a checkpoint's identity.
    starts: tuple[Start, ...] = field(default=(Start(0, {}),), repr=False)
    judged_by: int = field(default=VALIDATION_LOSS, repr=False)  # a column of the history

    def best_epoch(self, history: Floats) -> int:
        return int(np.nanargmin(history[:, self.judged_by]))

    def is_over(self, history: Floats) -> bool:
        if len(history) > len(self.rates) or _has_diverged(history):
            return True
        # Only the last start can run out of patience, and only against its own best.
        own = history[self.starts[-1].epoch + 1 :] if len(self.starts) > 1 else history
        return len(own) > 0 and len(own) - 1 - self.best_epoch(own) >= self.patience

    def status(self, history: Floats, ends: list[float]) -> str:
        """The pace is taken from the second epoch on, since the first also compiles."""
        epoch = len(history) - 1
        epochs = len(self.rates)
        training, validation = history[-1, [TRAINING_LOSS, VALIDATION_LOSS]]
        status = f"epoch {epoch} of {epochs}: loss {training:.4g}, validation {validation:.4g}"
        if len(ends) == 1:
            return status
        left = (ends[-1] - ends[0]) / (len(ends) - 1) * (epochs - epoch)
        return f"{status}, up to {timedelta(seconds=round(left))} left"


def _has_diverged(history: Floats) -> bool:
    return not history[-1, VALIDATION_LOSS] < DIVERGENCE * (1 + history[0, VALIDATION_LOSS])


def report_divergence(history: Floats, best: int) -> None:
    if _has_diverged(history):
        message = f"Training diverged in epoch {len(history) - 1}. Lower learning_rate."
        if not best:
            raise InputError(message)
        message += f" Kept the weights of epoch {best}."
        warnings.warn(message, DataWarning, stacklevel=STACK_LEVEL)


def report_collapse(codes: Floats, history: Floats) -> None:
    signal = codes[:, 0].var(axis=0)
    noise = np.exp(codes[:, 1]).mean(axis=0)
    if (signal < IDLE * (signal + noise)).all():
        warnings.warn(
            f"The VAE has collapsed: after {len(history) - 1} epoch(s) its latents barely depend "
            "on the snapshots. Lower kl_weight, or train for longer.",
            DataWarning,
            stacklevel=STACK_LEVEL,
        )
