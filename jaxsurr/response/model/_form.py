"""The one fitted form: y = g⁻¹( p(u)·β + Σ wᵢ k(u, cᵢ) ), and the variance about it."""

import operator
from dataclasses import dataclass, field
from functools import cached_property, reduce

import jax
import numpy as np

from jaxsurr._types import Array, Floats, Namespace
from jaxsurr.response.model._kernels import KERNELS, TINY, bent
from jaxsurr.response.model._monomials import monomials


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class Form:
    """The mean of a response model. Its arrays are all NumPy's or all JAX's."""

    # u = bent((x[active] - middle) × stretch, bend)
    active: Array = None  # (d,) indices of the inputs that vary; None if all do
    middle: Array = 0.0  # (d,)
    stretch: Array = 1.0  # (d,)
    bend: Array = None  # (d,); None without warping

    # k is radial in scale × (u - c), or, given `share`, Π (1 - shareⱼ + shareⱼ kⱼ) over inputs.
    kernel: str = field(metadata={"static": True})
    scale: Array  # (d,)
    share: Array = None  # (d,)
    centres: Array  # (m, d)
    weights: Array  # (m,)

    terms: Array  # (p, degree), as `monomials` reads them
    coefficients: Array  # (p,)

    # g⁻¹(z) = offset + gain × (exp z or z), held between the floor and the ceiling if there are any
    exponential: bool = field(default=False, metadata={"static": True})
    offset: Array = 0.0
    gain: Array = 1.0
    floor: Array = None
    ceiling: Array = None

    @classmethod
    def unfitted(
        cls, kernel: str, scale: Array, centres: Array, terms: Array, bend: Array = None
    ) -> "Form":
        """A basis with all its weights zero."""
        zeros: dict[str, Array] = {
            "weights": np.zeros(len(centres)),
            "coefficients": np.zeros(len(terms)),
        }
        return cls(kernel=kernel, scale=scale, centres=centres, terms=terms, bend=bend, **zeros)

    def mean(self, x: Array, xp: Namespace) -> Array:
        """The response at points (..., inputs)."""
        u = self.coordinates(x, xp)
        if self.terms.shape == (1, 0):
            latent = self.coefficients[0]
        else:
            latent = monomials(u, self.terms, xp).dot(self.coefficients)
        return self.untransformed(latent + self.kernels(u, xp).dot(self.weights), xp)

    def basis(self, x: Array, xp: Namespace) -> Array:
        """Each centre's kernel, then each polynomial term."""
        u = self.coordinates(x, xp)
        return xp.concatenate([self.kernels(u, xp), monomials(u, self.terms, xp)], axis=-1)

    def coordinates(self, x: Array, xp: Namespace) -> Array:
        if self.active is not None:
            x = x[..., self.active]
        t = (x - self.middle) * self.stretch
        return t if self.bend is None else bent(t, self.bend, xp)

    def kernels(self, u: Array, xp: Namespace) -> Array:
        if self.share is None:
            return self.radial(self.squared_distances(u, xp), xp)

        radial, scaled = KERNELS[self.kernel], u * self.scale
        odds, shares = self._factored

        def factors(j: int | slice) -> Array:
            apart = scaled[..., j, None] - self._scaled_centres[j]
            return radial(xp.abs(apart), apart * apart, xp) + odds[j]

        # NumPy pays for each call, whereas XLA fuses a written-out product into one loop.
        if xp is np:
            return np.multiply.reduce(factors(slice(None)), axis=-2, initial=shares)
        return reduce(operator.mul, map(factors, range(u.shape[-1])), shares)

    def squared_distances(self, u: Array, xp: Namespace) -> Array:
        scaled, (doubled, lengths) = u * self.scale, self._expanded
        squared = scaled.dot(doubled) + lengths + xp.vecdot(scaled, scaled)[..., None]
        return xp.maximum(squared, TINY)

    def radial(self, squared: Array, xp: Namespace) -> Array:
        return KERNELS[self.kernel](xp.sqrt(squared), squared, xp)

    def untransformed(self, latent: Array, xp: Namespace) -> Array:
        response = self.offset + self.gain * (xp.exp(latent) if self.exponential else latent)
        return self.bounded(response, xp)

    def bounded(self, response: Array, xp: Namespace) -> Array:
        if self.floor is not None:
            response = xp.maximum(response, self.floor)
        return response if self.ceiling is None else xp.minimum(response, self.ceiling)

    def slope(self, response: Floats) -> Floats:
        """|dg⁻¹/dz| where the model gives `response`."""
        return np.abs(response - self.offset if self.exponential else self.gain)

    @cached_property
    def _scaled_centres(self) -> Array:
        return (self.centres * self.scale).T.copy()

    @cached_property
    def _expanded(self) -> tuple[Array, Array]:
        """-2c and |c|², which turn all the distances to a point into one matrix product."""
        return -2.0 * self._scaled_centres, (self._scaled_centres**2).sum(axis=0)

    @cached_property
    def _factored(self) -> tuple[Array, Array]:
        """Π (1 - s + s k) is Π s × Π (k + (1 - s) / s), which saves a pass over the centres."""
        odds = (1.0 - self.share) / self.share
        return odds[:, None].repeat(len(self.weights), axis=1), self.share.prod()


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Variance:
    """A new observation's variance before g⁻¹: level × (noise + max(0, prior + Σ sⱼ (Fφ)ⱼ²))."""

    factor: Array  # F, over the basis φ of the form
    signs: Array  # s
    prior: Array
    noise: Array
    level: Array

    def at(self, basis: Floats, relative_noise: Floats | float = 1.0) -> Floats:
        of_mean = self.prior
        for panel, signs in self._panels:
            of_mean = of_mean + np.square(basis[..., : panel.shape[1]] @ panel.T) @ signs
        return self.level * (self.noise * relative_noise + np.maximum(of_mean, 0.0))

    @cached_property
    def _panels(self) -> list[tuple[Floats, Floats]]:
        """Bands of rows without their trailing zeros, since F is usually triangular."""
        bands = [slice(start, start + 256) for start in range(0, len(self.signs), 256)]
        widths = [len(np.trim_zeros(self.factor[band].any(axis=0), "b")) for band in bands]
        return [(self.factor[b, :w], self.signs[b]) for b, w in zip(bands, widths, strict=True)]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """The factor on the noise's variance: exp of a sum of broken lines, level outside the data."""

    inputs: Array  # (k,) positions of the inputs that the noise varies with
    knots: Array  # (k, knots), in those inputs' own units
    logarithms: Array  # (k, knots)

    def at(self, x: Floats) -> Floats:
        lines = zip(self.inputs, self.knots, self.logarithms, strict=True)
        return np.exp(sum(np.interp(x[..., j], knots, values) for j, knots, values in lines))
