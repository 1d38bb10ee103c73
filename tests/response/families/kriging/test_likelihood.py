import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import NUGGET, Likelihood
from jaxsurr.response.families.kriging._parameters import Parameters, Structure, free_directions
from jaxsurr.response.families.kriging._search import Optimum, search
from jaxsurr.response.fitting._learner import Sample
from tests.tables import points, truth

THETA = Parameters(np.array([0.3, -0.2]), np.array([0.8, -1.1]), np.array([0.5, -0.5]), -4.0, 0.9)
GPJAX = {
    "matern32": gpx.kernels.Matern32,
    "matern52": gpx.kernels.Matern52,
    "gaussian": gpx.kernels.RBF,
}


def sample(rows=170, noise=None):
    x, labels = points(rows), np.arange(rows)
    y = truth(x) + 0.05 * np.random.default_rng(0).standard_normal(rows)
    y = 2 * (y - y.min()) / np.ptp(y) - 1
    return Sample(2 * x - 1, y, noise, labels, labels, labels % 5)


@pytest.mark.parametrize("product", [False, True])
@pytest.mark.parametrize("kernel", GPJAX)
def test_value_and_gradient_equal_gpjax(kernel, product):
    """The restricted likelihood is GPJax's with a very wide prior on the constant."""
    rows, structure = sample(), Structure(kernel, product)
    likelihood, wide = Likelihood(structure, rows), 1e6
    variance = likelihood.evaluate(THETA).signal_variance

    def stock(vector):
        lengths, shares = jnp.exp(-vector[:2]), jax.nn.sigmoid(vector[4:6])
        correlation = GPJAX[kernel](lengthscale=lengths)
        if product:
            first, second = (
                gpx.kernels.Constant(constant=1 - shares[j])
                + GPJAX[kernel](active_dims=[j], lengthscale=lengths[j], variance=shares[j])
                for j in range(2)
            )
            correlation = first * second
        covariance = correlation + gpx.kernels.Constant(constant=jnp.array(wide))
        prior = gpx.gps.Prior(covariance, gpx.mean_functions.Zero(), jitter=NUGGET)
        model = prior * gpx.likelihoods.Gaussian(obs_stddev=jnp.exp(vector[6] / 2))
        data = gpx.Dataset(jnp.array(rows.u), jnp.array(rows.y[:, None] / np.sqrt(variance)))
        return -gpx.objectives.conjugate_mll(model, data)

    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        expected, expected_gradient = jax.device_get(
            jax.jit(jax.value_and_grad(stock))(THETA.vector())
        )
    value, gradient = likelihood.value_and_gradient(THETA)
    constant = (
        len(rows) * np.log(2 * np.pi) + np.log(wide) - (len(rows) - 1) * np.log(variance)
    ) / 2
    assert value + constant == pytest.approx(expected, abs=1e-3)
    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-3)


@pytest.mark.parametrize(
    ("structure", "noise"),
    [
        (Structure("matern52", warped=True, transformed=True), None),
        (Structure("matern32", product=True, warped=True, transformed=True), None),
        (Structure("matern52", trend_degree=2), None),
        (Structure("matern52", warped=True), np.linspace(0.001, 0.01, 170)),
    ],
)
def test_gradient_equals_finite_differences(structure, noise):
    likelihood, free = (
        Likelihood(structure, sample(noise=noise)),
        free_directions(structure, Columns(2)),
    )

    def value(step):
        return likelihood.value(Parameters.of(THETA.vector() + step))

    differences = [(value(step) - value(-step)) / 2e-5 for step in 1e-5 * free.T]
    np.testing.assert_allclose(
        likelihood.value_and_gradient(THETA)[1] @ free, differences, atol=1e-4
    )


def test_a_noise_free_start_does_not_stick():
    rows, structure = sample(500), Structure("matern52")
    stuck = Optimum(THETA._replace(log_scale=np.full(2, 2.0), log_noise=-25.0).vector(), 0.0, 100)
    assert search(structure, rows, stuck).cost == pytest.approx(
        search(structure, rows).cost, abs=0.5
    )
