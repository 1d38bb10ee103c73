import gpjax as gpx
import jax
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging._sparse import _Features
from jaxsurr.response.fitting import _left_out
from jaxsurr.response.fitting._learner import Sample
from tests.tables import error, fit, points, table, truth


def test_the_posterior_is_that_of_gpjax():
    x, new, rows = points(300), points(20, seed=5), np.arange(300)
    y = truth(x) + 0.1 * np.random.default_rng(0).standard_normal(300)
    theta = Parameters(np.log([2.0, 3.0]), np.zeros(2), np.zeros(2), np.log(0.01), 0.0)
    found = _Features(
        Structure("matern52"), theta, Sample(x, y, None, rows, rows, rows), 25
    ).weights(0.01)
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        kernel = gpx.kernels.Matern52(lengthscale=jax.numpy.array([1 / 2, 1 / 3]))
        prior = gpx.gps.Prior(kernel=kernel, mean_function=gpx.mean_functions.Zero(), jitter=1e-12)
        sparse = gpx.variational_families.CollapsedVariationalGaussian(
            model=prior * gpx.likelihoods.Gaussian(obs_stddev=0.1),
            inducing_inputs=jax.numpy.array(found.centres),
        )
        data = gpx.Dataset(jax.numpy.array(x), jax.numpy.array(y - found.coefficients)[:, None])
        expected = sparse.condition(data)(jax.numpy.array(new)).mean
        ours = np.asarray(kernel.cross_covariance(new, found.centres)) @ found.weights
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_long_table_moves_to_inducing_points_and_gains_from_its_rows(tmp_path):
    js.save(fit(table(12_000, 0.1), "matern52"), tmp_path / "m")
    model, new = js.load(tmp_path / "m"), table(4000, 0.1, seed=1)
    assert "sparse" in model.description
    assert len(model.formula.weights) <= 2000
    assert error(model) < 0.6 * error(fit(table(1000, 0.1)))
    assert model.metrics.held_out_rmse == pytest.approx(0.1, rel=0.03)
    assert np.mean(abs(model.predict(new) - new.y) < 1.96 * model.std(new)) == pytest.approx(
        0.95, abs=0.015
    )
    assert model.std([9.0, 9.0]) > 3 * model.std([0.5, 0.5])


@pytest.mark.parametrize(
    ("name", "options"), [("matern32", {"centres": 30}), ("hrbf-gaussian", {})]
)
@pytest.mark.parametrize("size", [3, 200])
def test_tiles_change_nothing(name, options, size, monkeypatch):
    rows = table(900)
    whole = fit(rows, name, groups=rows.index // size, **options)
    monkeypatch.setattr(_left_out, "TILE_VALUES", 1)
    tiled = fit(rows, name, groups=rows.index // size, **options)
    pd.testing.assert_frame_equal(tiled.residuals, whole.residuals, rtol=0, atol=1e-5)


def test_exact_data_stay_accurate():
    assert error(fit(table(1200, 0), "matern52", centres=400)) < 1e-4
