import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

from jaxsurr.response.families.kriging import Kriging
from jaxsurr.response.families.kriging._evaluator import Evaluator, expansion
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import NUGGET
from jaxsurr.response.families.kriging._parameters import (
    Parameters,
    Prior,
    Structure,
    free_directions,
)
from jaxsurr.response.families.kriging._search import Optimum, Posterior, search, search_folds
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import FAILED
from jaxsurr.response.fitting._validation import Folds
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


def expanded(structure, rows, vector=None):
    """The likelihood's value, gradient and curvature."""
    vector = THETA.vector() if vector is None else vector
    return Evaluator(structure, [rows])(expansion, [0], [vector])[0]


def assert_gradient_equals_differences(structure, rows, vector, **tolerances):
    free = free_directions(structure, Columns.of(rows), Parameters.of(vector, rows).latent)
    ahead, behind = (
        np.array([expanded(structure, rows, vector + h * step)[0] for step in free.T])
        for h in (1e-5, -1e-5)
    )
    gradient = expanded(structure, rows, vector)[1] @ free
    np.testing.assert_allclose(gradient, (ahead - behind) / 2e-5, **tolerances)


@pytest.mark.parametrize("product", [False, True])
@pytest.mark.parametrize("kernel", GPJAX)
def test_value_and_gradient_equal_gpjax(kernel, product):
    """The restricted likelihood is GPJax's with a very wide prior on the constant."""
    rows, structure = sample(), Structure(kernel, product)
    wide = 1e6
    variance = Kriging(structure).solve(rows, Optimum(THETA.vector(), 0, 0)).variance.level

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
    value, gradient, _ = expanded(structure, rows)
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
    assert_gradient_equals_differences(structure, sample(noise=noise), THETA.vector(), atol=1e-4)


@pytest.mark.parametrize("noise", [None, np.linspace(0.001, 0.01, 170)])
@pytest.mark.parametrize(
    "structure",
    [
        Structure("matern32", product=True, warped=True, transformed=True),
        Structure("gaussian", warped=True),
        Structure("matern52", trend_degree=2),
    ],
)
def test_a_padded_batch_equals_tiles(structure, noise):
    """With a long sample among them, the short ones too are evaluated alone and by LAPACK."""
    rows = sample(noise=noise)
    short, vectors = [rows[:41], rows[50:80]], [THETA.vector(), THETA.vector() / 2]
    together = Evaluator(structure, short)(expansion, [1, 0], vectors)
    alone = Evaluator(structure, [*short, rows])(expansion, [1, 0], vectors)
    for found, expected in zip(jax.tree.leaves(together), jax.tree.leaves(alone), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("product", [False, True])
def test_the_curvature_is_the_average_information(product):
    """½ (∂Kα)ᵀQ(∂Kα) / σ² by differences of K, with σ² eliminated by its Schur complement."""
    rows, structure = sample(), Structure("gaussian", product, warped=True)

    def matrix(vector):
        theta = Parameters.of(vector)
        u = np.log1p((rows.u + 1) / 2 * np.expm1(theta.bend)) * 2 / theta.bend
        each = np.exp(-(((u[:, None] - u) * np.exp(theta.log_scale)) ** 2) / 2)
        share = 1 / (1 + np.exp(-theta.share_logit)) if product else 1.0
        return (1 - share + share * each).prod(-1) + np.exp(theta.log_noise) * np.eye(len(u))

    at = THETA.vector()
    inverse = np.linalg.inv(matrix(at))
    precision = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
    weights = precision @ rows.y
    images = [(matrix(at + h) - matrix(at - h)) @ weights / 2e-5 for h in 1e-5 * np.eye(len(at))]
    images = np.array([*images, rows.y])
    full = images @ precision @ images.T * (len(rows) - 1) / (2 * rows.y @ weights)
    expected = full[:-1, :-1] - np.outer(full[-1, :-1], full[-1, :-1]) / full[-1, -1]
    np.testing.assert_allclose(expanded(structure, rows)[2], expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "structure", [Structure("matern52"), Structure("matern32", True, True, True)]
)
def test_scipy_finds_nothing_better_near_the_whole_or_a_fold(structure):
    rows = sample(45)
    whole = search(structure, rows)
    split = Folds.of(rows, len(rows), whole)
    trainings, folds = split.trainings, search_folds(structure, [split])
    free, prior = free_directions(structure, Columns(2)), Prior(rows)

    def cost(position, part, origin):
        value, gradient, _ = expanded(structure, part, origin + free @ position)
        penalty, slope = prior.penalty(origin + free @ position)
        return value + penalty, (gradient + slope) @ free

    for part, found in zip([rows, *trainings], [whole, *folds], strict=True):
        start = np.zeros(free.shape[1])
        best = minimize(cost, start, (part, found.vector), jac=True, tol=1e-3)
        assert found.cost == pytest.approx(best.fun, abs=0.1)
        assert cost(start, part, found.vector)[0] < best.fun + 0.1


def test_a_matrix_that_cannot_be_factorised_spoils_no_other():
    posterior = Posterior(Structure("matern52"), sample(30))
    good = THETA.vector()
    with np.errstate(invalid="ignore"):
        costs = posterior.costs([np.r_[np.nan, good[1:]], good])
    assert costs.tolist() == [FAILED, pytest.approx(posterior.costs([good])[0])]


def test_a_noise_free_start_does_not_stick():
    rows, structure = sample(500), Structure("matern52")
    stuck = Optimum(THETA._replace(log_scale=np.full(2, 2.0), log_noise=-25.0).vector(), 0.0, 100)
    assert search(structure, rows, stuck).cost == pytest.approx(
        search(structure, rows).cost, abs=0.5
    )
