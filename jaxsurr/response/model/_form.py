"""The one fitted form: y = g⁻¹( p(u)·β + Σ wᵢ k(u, cᵢ) ), and the variance about it."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.data import Levels
from jaxsurr.response.model._encoding import Encoding
from jaxsurr.response.model._kernels import KERNELS, TINY, warp
from jaxsurr.response.model._monomials import monomials

# Rows of the variance's factor that are multiplied at a time.
PANEL_ROWS = 256
ONE = np.ones(1)

type Blocks = tuple[tuple[int, ...], ...]  # the columns of u that stand for each category


class Formula(ABC):
    """A pure function and its arrays, as a pytree. The arrays are all NumPy's or all JAX's."""

    @abstractmethod
    def mean(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """The response (*points). `xp` is numpy, jax.numpy, or the symbols of an export."""

    @property
    def centre_count(self) -> int:
        """How many kernels the formula sums, which is what `compress` reduces."""
        return 0

    @property
    def basis_size(self) -> int:
        """About how many values one point takes, which sizes a batch."""
        return 1

    def for_export(self, one_for_all: Callable[[Any, Any], tuple[Any, Any]]) -> "Formula":
        """`one_for_all(centres, weights)` gives one symbolic centre, exported as a loop."""
        return self

    def cancellation(self, x: Floats) -> Floats | float:
        """The size of the terms that the mean sums, which sets its rounding error."""
        return 0.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class Form(Formula):
    """The mean of Kriging, of an RBF network and of a polynomial."""

    # u = warp((x[active] - middle) × stretch, bend), then any categories' columns
    active: Int[AnyArray, " d"] | None = None  # the numeric inputs that vary; None if all do
    middle: Float[AnyArray, " d"] | float = 0.0
    stretch: Float[AnyArray, " d"] | float = 1.0
    bend: Float[AnyArray, " d"] | None = None  # None without warping
    encoding: Encoding | None = None  # None if no input has levels
    latent: Float[AnyArray, "d k"] | None = None  # further columns, as sums of those before

    # k is radial in scale × (u - c), or, given `share`, Π (1 - shareⱼ + shareⱼ kⱼ) over inputs.
    kernel: str = field(metadata={"static": True})
    scale: Float[AnyArray, " d"]
    share: Float[AnyArray, " d"] | None = None
    blocks: Blocks = field(default=(), metadata={"static": True})  # each is one kⱼ, and last
    centres: Float[AnyArray, "m d"]
    weights: Float[AnyArray, " m"]

    terms: Int[AnyArray, "p degree"]  # as `monomials` reads them
    coefficients: Float[AnyArray, " p"]

    # g⁻¹(z) = offset + gain × (exp z or z), held between the floor and the ceiling if there are any
    exponential: bool = field(default=False, metadata={"static": True})
    offset: float = 0.0
    gain: float = 1.0
    floor: float | None = None
    ceiling: float | None = None

    @classmethod
    def unfitted(
        cls,
        kernel: str,
        scale: Float[AnyArray, " d"],
        centres: Float[AnyArray, "m d"],
        terms: Int[AnyArray, "p degree"],
        bend: Float[AnyArray, " d"] | None = None,
    ) -> "Form":
        """A basis with all its weights zero."""
        zeros: Any = {"weights": np.zeros(len(centres)), "coefficients": np.zeros(len(terms))}
        return cls(kernel=kernel, scale=scale, centres=centres, terms=terms, bend=bend, **zeros)

    @property
    def centre_count(self) -> int:
        return len(self.weights)

    @property
    def basis_size(self) -> int:
        return len(self.weights) + len(self.terms)

    @property
    def used_inputs(self) -> Any:
        """An index into the inputs."""
        return slice(None) if self.active is None else self.active

    def mean(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        u = self.coordinates(x, xp)
        if self.terms.shape == (1, 0):
            latent = self.coefficients[0]
        else:
            latent = monomials(u, self.terms, xp).dot(self.coefficients)
        mean = self.untransformed(latent + self.kernels(u, xp).dot(self.weights), xp)
        return mean if self.encoding is None else mean + self.encoding.nan_if_unseen(x, xp)

    def basis(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """(*points, m + p): each centre's kernel, then each polynomial term."""
        u = self.coordinates(x, xp)
        return xp.concatenate([self.kernels(u, xp), monomials(u, self.terms, xp)], axis=-1)

    def coordinates(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """u (*points, d): the inputs that vary, scaled and warped."""
        t = ((x if self.active is None else x[..., self.active]) - self.middle) * self.stretch
        if self.encoding is not None:
            t = xp.concatenate([t, self.encoding.columns(x, xp)], axis=-1)
        return bent_and_extended(t, self.bend, self.latent, xp)

    def kernels(self, u: Float[AnyArray, "*points d"], xp: Namespace) -> Any:
        """(*points, m): k(u, cᵢ)."""
        if self.share is None:
            return self.radial(self.squared_distances(u, xp), xp)

        radial = KERNELS[self.kernel]
        scaled = u * self.scale
        odds, shares = self._factored

        def factors(j: int | slice) -> AnyArray:
            apart = scaled[..., j, None] - self._scaled_centres[j]
            return radial(xp.abs(apart), apart * apart, xp) + odds[j]

        # NumPy pays for each call, whereas XLA fuses a written-out product into one loop.
        numeric = len(self.share) - len(self.blocks)
        if xp is np:
            product = np.multiply.reduce(factors(slice(numeric)), axis=-2, initial=shares)
        else:
            product = reduce(operator.mul, map(factors, range(numeric)), shares)
        for j, block in enumerate(map(np.array, self.blocks), numeric):
            expanded = _expanded(self._scaled_centres[block])
            squared = _squared_distances(scaled[..., block], *expanded, xp)
            product = product * (self.radial(squared, xp) + odds[j])
        return product

    def squared_distances(self, u: Float[AnyArray, "*points d"], xp: Namespace) -> Any:
        if xp is np and u.ndim == 1:  # here NumPy's calls take longer than their arithmetic
            by_powers, least = self._for_one_point
            return np.maximum(np.concatenate((u * u, u, ONE)).dot(by_powers), least)
        return _squared_distances(u * self.scale, *self._expanded, xp)

    def radial(self, squared: Float[AnyArray, "..."], xp: Namespace) -> Any:
        return KERNELS[self.kernel](xp.sqrt(squared), squared, xp)

    def untransformed(self, latent: Float[AnyArray, "..."], xp: Namespace) -> Any:
        """g⁻¹."""
        response = self.offset + self.gain * (xp.exp(latent) if self.exponential else latent)
        return self.bounded(response, xp)

    def bounded(self, response: Float[AnyArray, "..."], xp: Namespace) -> Any:
        if self.floor is not None:
            response = xp.maximum(response, self.floor)
        return response if self.ceiling is None else xp.minimum(response, self.ceiling)

    def slope(self, response: Floats) -> Any:
        """|dg⁻¹/dz| where the model gives `response`."""
        return np.abs(response - self.offset if self.exponential else self.gain)

    def converted(self, gain: Floats, offset: Floats, discrete: dict[int, Levels]) -> "Form":
        """For inputs in other units, in which x becomes gain × x + offset and has these levels."""
        gain, offset = gain[self.used_inputs], offset[self.used_inputs]
        encoding = self.encoding and self.encoding.restated(discrete)
        middle = self.middle * gain + offset
        return replace(self, middle=middle, stretch=self.stretch / gain, encoding=encoding)

    def for_export(self, one_for_all: Callable[[Any, Any], tuple[Any, Any]]) -> "Form":
        if not self.centre_count:
            return self
        centres, weights = one_for_all(self.centres, self.weights)
        return replace(self, centres=centres, weights=weights)

    def cancellation(self, x: Floats) -> Floats:
        terms = np.abs(self.basis(x, np)) @ np.abs(np.r_[self.weights, self.coefficients])
        return self.slope(self.mean(x, np)) * terms

    @cached_property
    def _scaled_centres(self) -> Float[AnyArray, "d m"]:
        return (self.centres * self.scale).T.copy()

    @cached_property
    def _expanded(self) -> tuple[Float[AnyArray, "d m"], Float[AnyArray, " m"]]:
        return _expanded(self._scaled_centres)

    @cached_property
    def _for_one_point(self) -> tuple[Floats, Floats]:
        """The squared distances' coefficients of (u², u, 1), and TINY for each centre."""
        doubled, lengths = self._expanded
        scale = np.asarray(self.scale)[:, None]
        by_powers = np.vstack([scale**2 * np.ones_like(doubled), scale * doubled, lengths])
        return by_powers, np.full(len(lengths), TINY)

    @cached_property
    def _factored(self) -> tuple[Float[AnyArray, "d m"], Any]:
        """Π (1 - s + s k) is Π s × Π (k + (1 - s) / s), which saves a pass over the centres."""
        assert self.share is not None
        odds = (1.0 - self.share) / self.share
        return odds[:, None].repeat(len(self.weights), axis=1), self.share.prod()


def bent_and_extended(
    t: Float[AnyArray, "*points d"], bend: Any, latent: Any, xp: Namespace
) -> Any:
    """u from t. `bend` is for the first columns, which are the numeric ones. Either may be None."""
    if bend is None:
        parts = [t]
    elif (bent := bend.shape[-1]) == t.shape[-1]:
        parts = [warp(t, bend, xp)]
    else:
        parts = [warp(t[..., :bent], bend, xp), t[..., bent:]]
    if latent is not None:
        parts.append(t.dot(latent) if latent.ndim == 2 else t @ latent)
    return parts[0] if len(parts) == 1 else xp.concatenate(parts, axis=-1)


def _expanded(centres: Float[AnyArray, "d m"]) -> tuple[Any, Any]:
    """-2c and |c|², which turn all the distances to a point into one matrix product."""
    return -2.0 * centres, (centres**2).sum(axis=0)


def _squared_distances(points: Any, doubled: Any, lengths: Any, xp: Namespace) -> Any:
    squared = points.dot(doubled) + lengths + xp.vecdot(points, points)[..., None]
    return xp.maximum(squared, TINY)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Variance:
    """A new observation's variance before g⁻¹: level × (noise + max(0, prior + Σ sⱼ (Fφ)ⱼ²))."""

    factor: Float[np.ndarray, "r basis"]  # F, over the basis φ of the form
    signs: Float[np.ndarray, " r"]  # s
    prior: float
    noise: float
    level: float

    def at(self, basis: Floats, relative_noise: Floats | float = 1.0) -> Floats:
        of_mean: Floats | float = self.prior
        for panel, signs in self._panels:
            of_mean = of_mean + np.square(basis[..., : panel.shape[1]] @ panel.T) @ signs
        return self.level * (self.noise * relative_noise + np.maximum(of_mean, 0.0))

    @cached_property
    def _panels(self) -> list[tuple[Floats, Floats]]:
        """Bands of rows without their trailing zeros, since F is usually triangular."""
        starts = range(0, len(self.signs), PANEL_ROWS)
        bands = [slice(start, start + PANEL_ROWS) for start in starts]
        widths = [len(np.trim_zeros(self.factor[band].any(axis=0), "b")) for band in bands]
        return [(self.factor[b, :w], self.signs[b]) for b, w in zip(bands, widths, strict=True)]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """The factor on the noise's variance: exp of a piecewise linear function of each input."""

    inputs: Int[np.ndarray, " k"]  # the positions of the inputs that the noise varies with
    knots: Float[np.ndarray, "k knots"]  # in those inputs' own units
    logarithms: Float[np.ndarray, "k knots"]

    def at(self, x: Floats) -> Any:
        lines = zip(self.inputs, self.knots, self.logarithms, strict=True)
        return np.exp(sum(np.interp(x[..., j], knots, values) for j, knots, values in lines))
