"""The mean of a model with a prior f: y = w₀ m(x) + Σ wₖ cₖ(x, linkₖ(f(x))).

m is the model of the new rows alone. Each correction cₖ has the one fitted form, with the prior's
prediction as one more input.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.response.model._encoding import Encoding
from jaxsurr.response.model._form import Form, Formula


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Translated(Formula):
    """The prior's formula, of the new model's inputs and in the unit of its response."""

    prior: Formula
    positions: Int[AnyArray, " d"]  # of the prior's inputs among the new ones
    gains: Float[AnyArray, " d"]  # to the prior's units; 0 for text
    offsets: Float[AnyArray, " d"]
    labels: Encoding | None  # the values that text levels have in the prior
    gain: float  # from the prior's response to the new one
    offset: float

    def arguments(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """The points as the prior takes them."""
        numbers = x[..., self.positions] * self.gains + self.offsets
        return numbers if self.labels is None else numbers + self.labels.columns(x, xp)

    def mean(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        return self.prior.mean(self.arguments(x, xp), xp) * self.gain + self.offset


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Link:
    """The scale on which a correction sees the prior: as it is, or as log(f - pole)."""

    pole: float | None = None
    least: float = 0.0  # of f - pole, where the prior extrapolates towards the pole

    def of(self, f: Any, xp: Namespace) -> Any:
        return f if self.pole is None else xp.log(xp.maximum(f - self.pole, self.least))

    def appended(self, x: Float[AnyArray, "*points inputs"], f: Any, xp: Namespace) -> Any:
        """(*points, inputs + 1): what a correction takes."""
        return xp.concatenate([x, self.of(f, xp)[..., None]], axis=-1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Blend(Formula):
    """The weighted sum, held within any bounds that the rows pile up on."""

    alone: Form | None  # None if its weight is 0
    prior: Translated
    links: tuple[Link, ...]
    corrections: tuple[Form, ...]
    weights: Float[AnyArray, " members"]  # of the corrections, and last of `alone`
    floor: float | None
    ceiling: float | None

    def mean(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        total = self.corrected(x, self.prior.mean(x, xp), xp)
        if self.alone is not None:
            total = total + self.alone.mean(x, xp) * self.weights[-1]
        if self.floor is not None:
            total = xp.maximum(total, self.floor)
        return total if self.ceiling is None else xp.minimum(total, self.ceiling)

    def corrected(self, x: Float[AnyArray, "*points inputs"], f: Any, xp: Namespace) -> Any:
        """The corrections' part of the sum, where the prior predicts `f`."""
        members = enumerate(zip(self.links, self.corrections, strict=True))
        parts = (
            form.mean(link.appended(x, f, xp), xp) * self.weights[k] for k, (link, form) in members
        )
        return reduce(operator.add, parts)

    def _forms(self) -> Iterator[Formula]:
        yield from (self.prior.prior, *self.corrections)
        if self.alone is not None:
            yield self.alone

    @property
    def centre_count(self) -> int:
        """Only `compress` asks, and it works on one sum of kernels."""
        raise InputError(
            "A model with a prior cannot be compressed. Compress the prior, and refit."
        )

    @property
    def basis_size(self) -> int:
        return sum(form.basis_size for form in self._forms())

    def for_export(self, one_for_all: Callable[[Any, Any], tuple[Any, Any]]) -> "Blend":
        """An export has one loop. The prior's many centres get it, and the rest are written out."""
        looped = self.prior.prior.for_export(one_for_all)
        return replace(self, prior=replace(self.prior, prior=looped))

    def cancellation(self, x: Floats) -> Floats:
        """The corrections' own, and the prior's as they pass it on."""
        prior = self.prior
        f = prior.mean(x, np)
        of_prior = abs(prior.gain) * prior.prior.cancellation(prior.arguments(x, np))
        step = np.sqrt(np.finfo(float).eps) * (np.ptp(f) + np.abs(f).max()) or 1.0
        slope = (self.corrected(x, f + step, np) - self.corrected(x, f, np)) / step
        total = np.abs(slope) * of_prior
        for weight, link, form in zip(self.weights, self.links, self.corrections, strict=False):
            total += weight * form.cancellation(link.appended(x, f, np))
        if self.alone is not None:
            total += self.weights[-1] * self.alone.cancellation(x)
        return np.asarray(total)
