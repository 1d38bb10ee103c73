import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from jaxsurr.response.fitting import Sample
from jaxsurr.response.prior._correction import Correction, _Process

ROWS = np.arange(15)


def sample(**others):
    u = np.random.default_rng(0).uniform(-1, 1, (15, 4))
    y = np.sin(2 * u[:, 0]) * u[:, 1] / 2 + u[:, 3] / 2
    return Sample(u, y, others.pop("noise", None), ROWS, ROWS, ROWS % 5, **others)


@pytest.mark.parametrize(
    ("learner", "others"),
    [
        (Correction("matern52", None), {}),
        (Correction("matern32", -1.5, (0.1, 0.9)), {"categories": (2,)}),
        (Correction("gaussian", None, has_prior=False), {"noise": np.full(15, 0.01)}),
    ],
)
def test_the_gradient_equals_finite_differences(learner, others):
    process = _Process(learner, sample(**others))
    vector = process.usual + np.random.default_rng(1).normal(0, 0.5, len(process.usual))
    differences = approx_fprime(vector, lambda v: process.cost(v)[0], 1e-6)
    assert np.allclose(process.cost(vector)[1], differences, atol=1e-4)


def test_the_solution_is_scikit_learns_posterior():
    rows = sample()
    process = _Process(Correction("matern52", None, has_prior=False), rows)
    constant, trend, signal, noise = variances = np.array([0.2, 0.1, 0.3, 0.01])
    scale = np.array([1.0, 2.0, 0.5, 1.5])
    solution = process.solution(np.log(np.r_[variances / rows.y.var(), scale]))
    kernel = signal * Matern(np.sqrt(5) / scale, nu=2.5) + trend * DotProduct(1e-9) + constant
    theirs = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    centred = rows.y - rows.y.mean()

    new = np.random.default_rng(2).uniform(-1, 1, (9, 4))
    mean, std = theirs.fit(rows.u, centred).predict(new, return_std=True)
    assert np.allclose(solution.form.mean(new, np), mean + rows.y.mean())
    assert np.allclose(solution.variance.at(solution.form.basis(new, np)), std**2 + noise)
    missed = centred[0] - theirs.fit(rows.u[1:], centred[1:]).predict(rows.u[:1])
    assert np.allclose(solution.left_out(ROWS, ROWS[:1])[0], missed)
