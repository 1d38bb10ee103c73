from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.response.families.kriging import Kriging, Structure
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.model._gpjax import gpjax_posterior
from tests.response.families.kriging.test_likelihood import THETA, sample
from tests.tables import fit, frame, points, table, truth

KEPT = Path(__file__).parents[3] / "deploy/checkpoints"


def moments(posterior, u):
    @jax.jit
    def predicted(posterior, u):
        found = posterior(u, covariance="diagonal")
        return found.mean, found.variance

    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        return jax.device_get(predicted(posterior, u))


def assert_reproduced(model, x):
    posterior = model.to_gpjax()
    mean, variance = moments(posterior, model.to_latent(x))
    expected = model.predict(x)
    np.testing.assert_allclose(model.from_latent(mean), expected, atol=1e-6 * np.ptp(expected))
    # GPJax takes the trend as known, which leaves out the last rows of the variance's factor.
    form, ours = model.formula, model.details.variance
    rows = slice(-len(form.terms))
    given_trend = ours.prior + (form.basis(x, np) @ ours.factor[rows].T) ** 2 @ ours.signs[rows]
    np.testing.assert_allclose(variance / ours.level, given_trend, rtol=1e-4, atol=1e-10)
    return posterior


@pytest.mark.parametrize(
    "structure",
    [
        Structure("matern32", product=True, warped=True, transformed=True),
        Structure("matern52", trend_degree=2),
        Structure("gaussian", product=True),
        Structure("gaussian", transformed=True),
    ],
)
def test_every_structure_gives_back_its_rows_their_noise_and_its_mean(structure):
    relative = np.linspace(0.2, 5, 50)
    rows = replace(sample(50), relative_noise=relative)
    solution = Kriging(structure).solve(rows, Optimum(THETA.vector(), 0, 0))
    form, x = solution.form, 3 * points(30, seed=3) - 1.5
    posterior = gpjax_posterior(form, solution.variance)
    mean, _ = moments(posterior, form.coordinates(x, np))
    np.testing.assert_allclose(form.untransformed(mean, np), form.mean(x, np), atol=1e-8)
    np.testing.assert_allclose(np.asarray(posterior.train_data.y)[:, 0], solution.target, atol=1e-9)
    with jax.enable_x64(True):
        noise = np.asarray(posterior.likelihood.noise_vector(50)) / solution.variance.level
    np.testing.assert_allclose(noise, np.exp(THETA.log_noise) * relative, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0},
        {"noise": np.linspace(0.01, 0.3, 60)},
        {"trend": "linear", "shared_scale": True},
        {"centres": 25, "trend": "quadratic"},
    ],
)
def test_the_posterior_reproduces_a_fit(options):
    assert_reproduced(fit(table(60), "matern52", **options), points(30, seed=3))


def test_replicates_copies_and_a_constant_input():
    rows = table(25).assign(x2=7.0)
    noisy = rows.assign(y=rows["y"] + 0.05 * np.random.default_rng(0).standard_normal(25))
    with pytest.warns(js.DataWarning, match="constant"):
        model = fit(pd.concat([rows, noisy[:10], rows[20:]]), "matern32")
    assert_reproduced(model, np.c_[points(30, seed=3), np.full(30, 7.0)])


def test_exact_data_with_an_idle_input():
    x = points(150, 3)
    assert_reproduced(fit(frame(x, truth(x[:, :2])), "matern52"), points(30, 3, seed=3))


@pytest.mark.parametrize("name", ["1/auto", "1/matern32", "1/matern52", "2/sparse"])
def test_a_checkpoint_of_any_format_converts(name):
    model = js.load(KEPT / f"format-{name}.model")
    assert_reproduced(model, model.points[:30])


def test_std_is_gpjaxs_plus_a_little_for_the_trend():
    model, x = fit(table(60), "matern52"), 0.1 + 0.8 * points(30, seed=3)
    posterior = model.to_gpjax()
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        observed = posterior.likelihood(posterior(jax.numpy.asarray(model.to_latent(x))))
        mean, std = np.asarray(observed.mean), np.sqrt(np.asarray(observed.variance))
    theirs = model.from_latent(mean + std) - model.from_latent(mean)
    np.testing.assert_allclose(model.std(x) / theirs, 1.005, atol=0.0051)
    with pytest.raises(js.InputError, match="float64"), jax.numpy_rank_promotion("allow"):
        posterior.prior.mean_function(model.to_latent(x))


@pytest.mark.parametrize("name", ["1/rbf", "1/interpolant", "1/polynomial", "2/compressed"])
def test_other_models_are_refused(name):
    with pytest.raises(js.InputError, match="Kriging"):
        js.load(KEPT / f"format-{name}.model").to_gpjax()
