"""A fitted Kriging model as a GPJax posterior, rebuilt from its form and its variance alone."""

import operator
from functools import reduce

import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.linalg import solve_triangular

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._errors import InputError
from jaxsurr.response.model._form import PANEL_ROWS, Form, Variance
from jaxsurr.response.model._kernels import DISTANCE_FACTORS
from jaxsurr.response.model._monomials import monomials

GPJAX_KERNELS = {
    "matern32": gpx.kernels.Matern32,
    "matern52": gpx.kernels.Matern52,
    "gaussian": gpx.kernels.RBF,
}
# Rows whose noise variances differ by less than this, over the signal's, differ only by rounding.
EVEN_NOISE = 1e-11


class Trend(gpx.mean_functions.AbstractMeanFunction):
    """The polynomial p(u)·β, as a GPJax mean function."""

    terms: Array
    coefficients: Array

    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n 1"]:
        if not jax.config.jax_enable_x64:
            raise InputError("Kriging needs float64. Call it inside `with jax.enable_x64(True):`.")
        return monomials(x, self.terms, jnp) @ self.coefficients[:, None]


@jax.enable_x64(True)
@with_numpy_rules
def gpjax_posterior(form: Form, variance: Variance) -> gpx.conditioning.Posterior:
    """The posterior of p(u)·β + Σ wᵢ k(u, cᵢ), given the trend."""
    trend = Trend(jnp.asarray(form.terms), jnp.asarray(form.coefficients))
    # The noise holds the nugget, and inducing points were chosen to be independent: no jitter.
    prior = gpx.gps.Prior(_kernel(form, float(variance.level)), trend, jitter=0.0)
    is_exact = len(variance.signs) == form.basis_size
    return (_exact if is_exact else _sparse)(prior, form, variance)


def _kernel(form: Form, signal_variance: float) -> gpx.kernels.AbstractKernel:
    kind = GPJAX_KERNELS[form.kernel]
    lengths = jnp.asarray(DISTANCE_FACTORS[form.kernel] / form.scale)
    if form.share is None:
        return kind(lengthscale=lengths, variance=signal_variance)
    numeric = [(j,) for j in range(len(form.share) - len(form.blocks))]
    factors = (
        kind(active_dims=list(own), lengthscale=lengths[np.array(own)], variance=share)
        + _constant(1 - share)
        for own, share in zip([*numeric, *form.blocks], form.share.tolist(), strict=True)
    )
    return reduce(operator.mul, factors, _constant(signal_variance))


def _constant(value: float) -> gpx.kernels.AbstractKernel:
    return gpx.kernels.Constant(constant=gpx.parameters.NonNegativeReal(jnp.asarray(value)))


def _exact(prior: gpx.gps.Prior, form: Form, variance: Variance) -> gpx.conditioning.Posterior:
    """Each row's noise N and target follow from the factor F = L⁻¹, where LLᵀ = K + N.

    The diagonal of F (K + N) = Lᵀ gives N, and the targets less the trend are (K + N) w.
    """
    n = len(form.centres)
    factor = variance.factor[:n, :n]
    parts = np.split(form.centres, range(PANEL_ROWS, n, PANEL_ROWS))
    among = np.vstack([form.kernels(part, np) for part in parts])
    noise = np.maximum(factor.diagonal() ** -2 - np.vecdot(factor, among) / factor.diagonal(), 0)
    centres = jnp.asarray(form.centres)
    targets = prior.mean_function(centres) + (among @ form.weights + noise * form.weights)[:, None]
    noise = noise.mean() if np.ptp(noise) < EVEN_NOISE else noise
    model = prior * gpx.likelihoods.Gaussian(obs_stddev=jnp.sqrt(variance.level * noise))
    # Compiled, a kernel's matrix needs no array of every difference in every input.
    return jax.jit(type(model).condition)(model, gpx.Dataset(centres, targets))


def _sparse(prior: gpx.gps.Prior, form: Form, variance: Variance) -> gpx.conditioning.Posterior:
    """The factor's first rows are L⁻¹, where LLᵀ = K; the next hold the inducing values' spread."""
    m = len(form.centres)
    whitening = variance.factor[:m, :m]
    mean = solve_triangular(whitening, form.weights, lower=True, trans="T")
    spread = solve_triangular(whitening, variance.factor[m : 2 * m, :m].T, lower=True, trans="T")
    triangle = np.linalg.qr(spread.T, mode="r")
    family = gpx.variational_families.WhitenedVariationalGaussian(
        model=prior * gpx.likelihoods.Gaussian(jnp.sqrt(variance.level * variance.noise)),
        inducing_inputs=jnp.asarray(form.centres),
        variational_mean=jnp.asarray(mean[:, None] / np.sqrt(variance.level)),
        variational_root_covariance=jnp.asarray(triangle.T * np.sign(triangle.diagonal())),
    )
    return jax.jit(type(family).condition)(family, None)
