import re
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.field.unsteady import _fit, vae
from jaxsurr.field.unsteady._pod import Pod, fit_pod
from tests.flows import KINDS, YAW, fit, fitted, snapshots

SHORT = {"model": "vae", "epochs": 12}


def weights(field):
    return np.concatenate(
        [leaf.ravel() for leaf in jax.tree.leaves(field.fluctuation.coder.vae.variables)]
    )


class Interrupted(Exception):
    pass


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    code = f"""
import os, signal
from tests.flows import fit
def kill(stage):
    if stage.startswith("epoch 5 "):
        os.kill(os.getpid(), signal.SIGKILL)
fit(**{SHORT}, checkpoint={str(tmp_path / "run")!r}, progress=kill)
"""
    root = Path(__file__).parents[4]
    assert subprocess.run([sys.executable, "-c", code], cwd=root).returncode == -signal.SIGKILL
    stages = []
    resumed = fit(**SHORT, checkpoint=tmp_path / "run", progress=stages.append)
    assert not any(stage.startswith("epoch 1 ") for stage in stages)
    assert re.fullmatch(r"epoch 12 of 12: loss \S+ validation \S+ up to 0:00:00 left", stages[-1])
    np.testing.assert_array_equal(weights(resumed), weights(fit(**SHORT)))


def test_a_resumed_run_keeps_its_basis_when_rounding_turns_the_modes(tmp_path, monkeypatch):
    def interrupt(stage):
        if stage.startswith("epoch 5 "):
            raise Interrupted

    def turned(*arguments, **options):
        pod, z, *rest = fit_pod(*arguments, **options)
        turn = np.eye(z.shape[1])
        turn[1:3, 1:3] = [[0.6, 0.8], [0.8, -0.6]]
        return Pod(turn @ pod.modes, pod.sqrt_weights), z @ turn, *rest

    whole = fit(**SHORT)
    with pytest.raises(Interrupted):
        fit(**SHORT, checkpoint=tmp_path / "run", progress=interrupt)
    monkeypatch.setattr(_fit, "fit_pod", turned)
    resumed = fit(**SHORT, checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(weights(resumed), weights(whole))
    z = whole.encode(snapshots(5), 5)
    np.testing.assert_allclose(resumed.encode(snapshots(5), 5), z, atol=1e-5)
    np.testing.assert_allclose(resumed.decode(z, 5), whole.decode(z, 5), atol=1e-5)


def test_the_convolutional_network_resumes_too(tmp_path):
    def interrupt(stage):
        if stage.startswith("epoch 2 "):
            raise Interrupted

    with pytest.raises(Interrupted):
        fit(**KINDS["paper"], checkpoint=tmp_path / "run", progress=interrupt)
    resumed = fit(**KINDS["paper"], checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(weights(resumed), weights(fitted("paper")))


def test_a_checkpoint_of_something_else_is_left_alone(tmp_path):
    fit(**SHORT, checkpoint=tmp_path / "run")
    js.save(fitted("pod"), tmp_path / "model")
    for options in ({"seed": 1}, {"cases": [2 * snapshots(yaw) for yaw in YAW]}):
        with pytest.raises(js.InputError, match="other data or settings"):
            fit(**SHORT, **options, checkpoint=tmp_path / "run")
    with pytest.raises(js.InputError, match="holds a saved model"):
        fit(**SHORT, checkpoint=tmp_path / "model")
    with pytest.raises(js.InputError, match="training run"):
        js.load(tmp_path / "run")


def test_seeds():
    assert not np.array_equal(weights(fit(**SHORT)), weights(fit(**SHORT, seed=1)))


def test_early_stopping_returns_the_best_weights():
    cases = np.random.default_rng(0).standard_normal((3, 40, 30))
    field = fit(cases, model="vae", epochs=500, patience=10)
    best = field.history["validation"].idxmin()
    assert len(field.history) - 1 == best + 10
    held = cases[:, np.arange(40) // 4 % 5 == 1]
    again = np.array([field.decode(field.encode(h, y), y) for h, y in zip(held, YAW, strict=True)])
    spread = np.sum((held - cases.mean(axis=1, keepdims=True)) ** 2)
    assert field.explained == pytest.approx(1 - np.sum((again - held) ** 2) / spread, abs=1e-4)


def test_divergence_is_reported():
    with pytest.raises(js.InputError, match="diverged in epoch 1"):
        fit(**SHORT, learning_rate=100)


def test_collapse_is_reported():
    with pytest.warns(js.DataWarning, match="collapsed"):
        fit(model="vae", epochs=60, kl_weight=30)


def test_the_paper_presets_split_and_decay(monkeypatch):
    def stop(network, examples, plan, progress):
        raise Interrupted(examples, plan)

    monkeypatch.setattr(vae, "train", stop)
    cases = [snapshots(yaw)[:count] for yaw, count in zip(YAW, (80, 40, 60), strict=True)]
    with pytest.raises(Interrupted) as stopped:
        fit(cases, model="vae", preset="paper")
    examples, plan = stopped.value.args
    for rows, each in ((examples.training, 32 + 1), (examples.validation, 8)):
        assert np.unique(examples.conditions[rows], return_counts=True)[1].tolist() == [each] * 3
    assert not set(examples.training) & set(examples.validation)
    np.testing.assert_allclose(
        examples.take([180]), examples.take(range(80)).mean(0)[None], atol=1e-5
    )
    assert len(plan.rates) == 300
    assert plan.rates[0] == 5e-4
    assert plan.rates[200] == pytest.approx(plan.rates[199] / (1 + 1e-4 * 200))


def test_bfloat16_learns_as_float32_does():
    coarse = fit(**KINDS["paper"], precision="bfloat16")
    assert weights(coarse).dtype == np.float32
    assert not np.array_equal(weights(coarse), weights(fitted("paper")))
    losses = [field.history["training"].iloc[-1] for field in (coarse, fitted("paper"))]
    assert losses[0] == pytest.approx(losses[1], rel=0.3)


def test_training_is_float32_under_the_callers_float64():
    with jax.enable_x64(True):
        field = fit(**SHORT)
        assert np.isfinite(field.sample(7.5)).all()
    assert weights(field).dtype == np.float32
