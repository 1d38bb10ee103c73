"""The accelerator's programs, run on the CPU beside the CPU's own, and lowered for CUDA."""

from collections import Counter
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxsurr import _placement
from jaxsurr.response.families.kriging import Kriging, Structure, _evaluator
from jaxsurr.response.families.kriging._evaluator import Evaluator, expansion
from jaxsurr.response.families.kriging.equations import _accelerated
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.model import _batches
from tests.response.families.kriging.test_likelihood import THETA, expanded, sample
from tests.tables import fit, frame, points, table, truth

PROGRAMS = ((_evaluator, "_answered"), (_accelerated, "_solved"), (_batches, "_mean_at_once"))


@pytest.fixture
def accelerate(monkeypatch):
    """Once called, the CPU stands in for an accelerator. It returns what then happens, counted."""
    counts = Counter()

    def count(owner, name, check=lambda function, *arguments: None):
        function = getattr(owner, name)

        def counted(*arguments):
            counts[name] += 1
            if counts[name] == 1:
                check(function, *arguments)
            with jax.transfer_guard("disallow"):  # any but `device_put` and `device_get`
                return function(*arguments)

        monkeypatch.setattr(owner, name, counted)

    def lowers_for_cuda(program, *arguments):
        text = program.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
        assert "lapack" not in text
        assert "callback" not in text

    def start(least_operations=0):
        monkeypatch.setattr(_placement, "accelerator", lambda: jax.devices()[0])
        monkeypatch.setattr(_placement, "LEAST_OPERATIONS", least_operations)
        monkeypatch.setattr(_accelerated, "ROW_MULTIPLE", 64)
        monkeypatch.setattr(_batches, "ACCELERATED_VALUES", 2**15)
        count(jax, "device_put")
        count(jax, "device_get")
        for module, name in PROGRAMS:
            count(module, name, lowers_for_cuda)
        return counts

    return start


def test_only_a_large_job_goes_to_a_gpu(monkeypatch):
    assert _placement.accelerator_for(1e12) is None or jax.default_backend() == "gpu"
    gpu = SimpleNamespace(platform="gpu")
    monkeypatch.setattr(jax, "local_devices", lambda: [gpu])
    assert _accelerated.accelerator_for_rows(4000) is gpu
    assert _accelerated.accelerator_for_rows(500) is None


def test_a_small_fit_and_its_predictions_leave_the_accelerator_alone(accelerate):
    counts = accelerate(_placement.LEAST_OPERATIONS)
    fit(table(61), "matern52").predict(points(1000))
    assert not any(counts[name] for _, name in PROGRAMS)


def test_a_step_of_every_fold_takes_one_transfer_each_way(accelerate):
    structure, rows = Structure("matern32", True, True, True), sample()
    parts = [rows[:170], rows[:140]]
    expected = [expanded(structure, part) for part in parts]
    counts = accelerate()
    evaluate = Evaluator(structure, parts)
    counts.clear()
    found = evaluate(expansion, [0, 1], [THETA.vector()] * 2)
    assert counts == {"device_put": 1, "_answered": 2, "device_get": 1}
    for ours, lapacks in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        np.testing.assert_allclose(ours, lapacks, rtol=1e-7, atol=1e-7)


def test_a_solve_takes_one_transfer_each_way(accelerate):
    learner, rows = Kriging(Structure("gaussian", trend_degree=2)), sample()
    settings = Optimum(THETA.vector(), 0, 0)
    expected = learner.solve(rows, settings)
    counts = accelerate()
    found = learner.solve(rows, settings)
    assert counts == {"device_put": 1, "_solved": 1, "device_get": 1}
    pairs = (jax.tree.leaves((each.form, each.variance)) for each in (found, expected))
    for ours, lapacks in zip(*pairs, strict=True):
        np.testing.assert_allclose(ours, lapacks, rtol=1e-7, atol=1e-9)


def test_a_fit_of_exact_data_is_as_good_as_lapacks(accelerate):
    """Its matrix is as nearly singular as any."""
    x, new = points(190), points(300, seed=3)
    rows = frame(x, truth(x))
    expected = fit(rows, "matern52", noise=0)
    errors = [np.std(expected.predict(at) - truth(at)) for at in (x, new)]
    counts = accelerate()
    found = fit(rows, "matern52", noise=0)
    assert counts["_solved"]
    assert np.std(found.predict(x) - truth(x)) < 1.1 * errors[0]
    assert np.std(found.predict(new) - truth(new)) < 1.1 * errors[1]
    np.testing.assert_allclose(found.std(new), expected.std(new), rtol=0.02)


def test_a_batch_of_points_takes_one_transfer_each_way(accelerate):
    model, x = fit(table(60), "matern52"), points(300, seed=3)
    expected = model.predict(x)
    assert model.device_formula  # which is put there once
    counts = accelerate()
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-9)
    assert counts == {"device_put": 1, "_mean_at_once": 3, "device_get": 1}
