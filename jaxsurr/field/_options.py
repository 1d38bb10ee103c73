"""The options of `fit_field` that choose and train the model of the snapshots."""

import os
from dataclasses import dataclass
from numbers import Integral, Real

from jaxsurr._errors import InputError
from jaxsurr.data import check_range

CHOICES = {
    "model": ("pod", "vae"),
    "preset": (None, "paper"),
    "precision": ("float32", "bfloat16", "fastest"),
}
RANGES = {
    "latents": (Integral, 1, 1_000),
    "epochs": (Integral, 1, 100_000),
    "batch_size": (Integral, 2, 100_000),
    "patience": (Integral, 10, 100_000),
    "seed": (Integral, 0, 2**31 - 1),
    "learning_rate": (Real, 1e-12, 1e6),
    "kl_weight": (Real, 0, 1e6),
}


@dataclass(frozen=True)
class Options:
    """None stands for a default that depends on the model."""

    model: str
    preset: str | None
    latents: int | None
    seed: int
    epochs: int | None
    batch_size: int
    learning_rate: float | None
    kl_weight: float
    patience: int | None
    precision: str
    checkpoint: str | os.PathLike[str] | None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (choice := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {' or '.join(map(repr, choices))}, not {choice!r}.")
        for name, limits in RANGES.items():
            check_range(name, getattr(self, name), *limits)
        if self.preset and self.model != "vae":
            raise InputError("preset='paper' is a VAE. Pass model='vae' too.")

    @property
    def least_latents(self) -> int:
        """A VAE has this many. POD takes more if it needs them and was not given a number."""
        return self.latents or (2 if self.model == "vae" else 1)
