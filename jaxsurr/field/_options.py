"""The options of `fit_field` that choose and train the model of the snapshots."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.data import check_range

CHOICES = {
    "model": ("pod", "vae", "convolutional"),
    "preset": (None, "paper"),
    "precision": (None, "float32", "bfloat16", "fastest"),
}
# The upper limits only catch mistakes. A patience under 10 stops on the noise of the loss.
RANGES = {
    "latents": (Integral, 1, 1_000),
    "epochs": (Integral, 1, 100_000),
    "batch_size": (Integral, 2, 100_000),
    "patience": (Integral, 10, 100_000),
    "learning_rate": (Real, 1e-12, 1e6),
    "kl_weight": (Real, 0, 1e6),
}
TRAINING = (
    "epochs",
    "batch_size",
    "learning_rate",
    "kl_weight",
    "patience",
    "precision",
    "checkpoint",
)
# A JAX seed must fit in it.
LARGEST_INT32 = 2**31 - 1


def check_whole(name: str, value: Any, low: int, high: int = LARGEST_INT32) -> None:
    """Raise an `InputError` unless the value is a whole number in that range."""
    if value is None or isinstance(value, bool):
        raise InputError(f"{name} is a whole number from {low:,} to {high:,}, not {value!r}.")
    check_range(name, value, Integral, low, high)


def refuse_unused(reason: str, **options: Any) -> None:
    """Raise an `InputError` that names those of the options that were given."""
    if given := [name for name, value in options.items() if value is not None]:
        names = ", ".join(f"{name} (--{name.replace('_', '-')})" for name in given)
        raise InputError(f"{names} would have no effect: {reason}")


@dataclass(frozen=True)
class Options:
    """As `fit_field` describes them. None stands for a default that depends on the model."""

    model: str
    preset: str | None
    latents: int | None
    seed: int
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    kl_weight: float | None
    patience: int | None
    precision: str | None
    checkpoint: str | os.PathLike[str] | None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (choice := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {' or '.join(map(repr, choices))}, not {choice!r}.")
        for name, limits in RANGES.items():
            check_range(name, getattr(self, name), *limits)
        check_whole("seed", self.seed, 0)
        if self.preset and self.model != "vae":
            raise InputError("preset='paper' is a VAE of its own. Pass model='vae' with it.")
        if self.model == "pod":
            reason = "POD is not trained. Drop that, or pass model='vae' (--model vae)."
            refuse_unused(reason, **{name: getattr(self, name) for name in TRAINING})

    @property
    def least_latents(self) -> int:
        """A VAE has this many. POD takes more if it needs them and was not given a number."""
        return self.latents or (1 if self.model == "pod" else 2)
