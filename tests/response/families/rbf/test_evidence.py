import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.stats import multivariate_normal

from jaxsurr._compiled import jit
from jaxsurr.response.families.rbf import Network
from jaxsurr.response.families.rbf._evidence import Evidence, Posterior
from jaxsurr.response.families.rbf._relevance import likely_terms
from jaxsurr.response.families.rbf._roughness import take_centres
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.model._form import Form
from tests.tables import KERNELS, NETWORKS, fit, frame, points

RANDOM = np.random.default_rng(0)
U = RANDOM.uniform(-1, 1, (40, 3))
Y = np.sin(3 * U[:, 0]) * U[:, 1] + 0.1 * RANDOM.standard_normal(40)
SAMPLE = Sample(U, Y, None, *[np.arange(40)] * 3)
VECTOR = np.array([0.3, -0.2, 0.1, -3, -1, 0.5, 1])


def evidence(kernel, most, terms):
    centres, sample = take_centres(kernel, SAMPLE, 15, most)
    return Evidence(kernel, centres, likely_terms(np.ones(3), min(terms, 4), terms), sample)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_evidence_compiles_and_its_gradient_is_that_of_autodiff(kernel):
    at = evidence(kernel, 100, 12).cost_and_gradient
    with jax.enable_x64(True):
        both = jit(jax.value_and_grad(lambda vector: at(vector, jnp), has_aux=True))
        (cost, by_hand), by_autodiff = jax.device_get(both(VECTOR))
    np.testing.assert_allclose(np.r_[cost, by_hand], np.hstack(at(VECTOR, np)), atol=1e-7)
    np.testing.assert_allclose(by_hand, by_autodiff, atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("most", [2, 100])
def test_the_gradient_equals_finite_differences(kernel, most):
    at = Posterior(evidence(kernel, most, 12), None).cost_and_gradient
    slopes = [(at(VECTOR + step)[0] - at(VECTOR - step)[0]) / 2e-5 for step in 1e-5 * np.eye(7)]
    np.testing.assert_allclose(at(VECTOR)[1], slopes, atol=1e-4)


def test_the_likelihood_is_that_of_a_gaussian_process_of_low_rank():
    def theirs(vector):
        scale, ridge = np.exp(vector[:3]), np.exp(vector[3])
        k = np.exp(-np.sum(((U[:, None] - U[:15]) * scale) ** 2, axis=-1))
        contrasts = np.linalg.svd(np.ones((1, 40)))[2][1:]
        shape = contrasts @ (np.eye(40) + k @ np.linalg.solve(ridge * k[:15], k.T)) @ contrasts.T
        variance = (z := contrasts @ Y) @ np.linalg.solve(shape, z) / 39
        return -multivariate_normal(cov=variance * shape).logpdf(z)

    ours = evidence("gaussian", 100, 1).cost_and_gradient
    change = ours(VECTOR, np)[0] - ours(VECTOR / 3, np)[0]
    assert change == pytest.approx(theirs(VECTOR) - theirs(VECTOR / 3), abs=1e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "multiquadric"])
def test_a_network_with_every_centre_is_scipys_smoothing_spline(kernel, monkeypatch):
    monkeypatch.setattr("jaxsurr.response.families.rbf._network.PRICE", 0.0)
    network = Network(kernel, hybrid=False, width=0.3)
    layout = network.search(SAMPLE)
    form, ridge = (
        network.solve(SAMPLE, layout).form,
        np.exp(layout.tuning.optimum.vector[3].round(2)),
    )
    peer = RBFInterpolator(U, Y, smoothing=ridge, kernel=kernel, epsilon=form.scale[0], degree=0)
    np.testing.assert_allclose(form.mean(U / 2, np), peer(U / 2), atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(3))
def test_roughness_is_positive_even_for_centres_in_a_plane(kernel, seed):
    spots = np.random.default_rng(seed).uniform(-1, 1, (20, 3))
    spots[:, 2] = spots[:, 0] if seed else spots[:, 2]
    centres = take_centres(kernel, Sample(spots, Y[:20], None, *[np.arange(20)] * 3), 20, 100)[0]
    form = Form.unfitted(kernel, np.ones(3), centres.points, np.empty((0, 0), int))
    roughness = centres.roughness(centres.tied(form.kernels(centres.points, np)), np)
    assert np.linalg.eigvalsh(roughness).min() > 1e-9


@pytest.mark.filterwarnings("ignore:the model predicts")
@pytest.mark.parametrize("name", NETWORKS[2:5])
@pytest.mark.parametrize(
    "options", [{"centres": 1}, {"centres": 4}, {"width": 1e-6}, {"width": 1e6}]
)
def test_extreme_options_give_a_finite_model_within_the_budget(name, options):
    x = points(60)
    model = fit(frame(x, x[:, 0] + 0.01 * np.sin(50 * x[:, 1])), name, **options)
    assert np.isfinite([model.predict(x[0]), model.std(x[0])]).all()
    assert len(model.formula.centres) + len(model.formula.terms) <= options.get("centres", 100)
