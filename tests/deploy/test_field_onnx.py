"""A field's mean and decoder as ONNX, run by ONNX Runtime and compared with NumPy's results."""

import json
from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import jaxsurr as js
from jaxsurr.deploy.exports import _onnx
from jaxsurr.deploy.exports.jaxpr import BATCH, _arithmetic, _translation, translated
from tests.field.mean import test_following
from tests.field.test_pure import STEADY, assert_close, steady, surface, unsteady
from tests.flows import fit


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


def run(path, **inputs):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, inputs)


def check_mean(field, x, folder, tolerance=1e-6):
    result = js.export(field, folder / "m.onnx")
    assert_close(run(folder / "m.onnx", x=x)[0], field.predict(x), tolerance)
    return result


@pytest.mark.parametrize("name", STEADY)
def test_every_interpolator_within_and_beyond_the_cases(name, tmp_path):
    field = steady(name)
    x = np.random.default_rng(1).uniform(-0.2, 1.2, (7, len(field.conditions)))
    assert check_mean(field, x, tmp_path).files == (tmp_path / "m.onnx",)


@pytest.mark.parametrize(
    "conditions",
    [list(product([0, 0.1, 0.2, 0.3, 0.4], [0, 0.5, 1])), [(0, 0), (0.5, 0.5), (1, 1)]],
    ids=["grid", "line"],
)
def test_linear_on_designs_with_ties(conditions, tmp_path):
    a, b = np.transpose(conditions)
    cases = [np.r_[surface(*c), np.sign(c[0] + c[1] - np.linspace(0, 1, 30))] for c in conditions]
    field = js.fit_field(cases, {"a": a, "b": b}, steady=True)
    assert "linear" in field.blend.shares
    check_mean(field, np.random.default_rng(2).uniform(-0.1, 0.6, (60, 2)), tmp_path)


@pytest.mark.parametrize("kind", ["masked", *slow("vae", "paper")])
def test_an_unsteady_model_has_its_decoder_beside_it(kind, tmp_path):
    field = unsteady(kind)
    result = check_mean(field, np.array([[3.0], [7.5], [11.0]]), tmp_path, 1e-5)
    assert [path.name for path in result.files] == ["m.onnx", "m_decoder.onnx"]
    z = np.random.default_rng(0).normal(size=(5, field.latents))
    assert_close(run(result.files[1], z=z, x=np.array([6.0]))[0], field.decode(z, [6.0]), 1e-5)
    about = {each.key: json.loads(each.value) for each in onnx.load(result.files[0]).metadata_props}
    assert (about["inputs"], about["low"], about["high"]) == (["yaw"], [2.5], [10])


@pytest.mark.slow
def test_the_convolutional_decoder_of_the_fluctuation(tmp_path):
    field = fit(model="convolutional", latents=2, epochs=1)
    random = np.random.default_rng(0)
    coder = field.fluctuation.coder
    # The last layers start at zero, and would hide the others.
    shaken = jax.tree.map(
        lambda w: w + random.normal(0, 0.1, w.shape).astype(w.dtype), coder.vae.variables
    )
    coder = replace(coder, vae=replace(coder.vae, variables=shaken))
    field = replace(field, fluctuation=replace(field.fluctuation, coder=coder))
    z = random.normal(size=(5, field.latents))
    (y,) = run(js.export(field, tmp_path / "m.onnx").files[1], z=z, x=np.array([6.0]))
    assert_close(y, field.decode(z, [6.0]), 1e-5)


@pytest.mark.parametrize(
    "name", ["ringing", *slow("outline", "masked", "arrival", "sphere", "two conditions")]
)
def test_features_that_move_across_points_or_in_time(name, tmp_path):
    field = test_following.fitted(name)
    assert {"moving points", "shifted in time"} & set(field.blend.shares)
    check_mean(field, np.random.default_rng(1).random((3, len(field.conditions))), tmp_path, 1e-5)


def test_a_transient(tmp_path):
    times, rates = np.linspace(0, 1, 9), [1.0, 2.0, 3.0]
    cases = [np.exp(-rate * times[:, None] * np.arange(5)) for rate in rates]
    field = js.fit_field(cases, {"rate": rates}, transient=True, dt=0.125)
    check_mean(field, np.array([[1.5], [2.2]]), tmp_path)


def test_a_file_of_the_users_beside_it_is_kept(tmp_path):
    for _ in range(2):  # its own is replaced
        js.export(unsteady("masked"), tmp_path / "m.onnx")
    (tmp_path / "n_decoder.onnx").write_text("mine")
    with pytest.raises(js.InputError, match=r"Not replacing .*n_decoder"):
        js.export(unsteady("masked"), tmp_path / "n.onnx")
    assert not (tmp_path / "n.onnx").exists()


def test_a_wrong_or_oversized_graph_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(_translation.RULES, "sub", _arithmetic.RULES["mul"])
    with pytest.raises(js.InputError, match="is off by"):
        js.export(steady("two cases"), tmp_path / "m.onnx")
    monkeypatch.setattr(_onnx, "MOST_BYTES", 1000)
    with pytest.raises(js.InputError, match="an ONNX file holds"):
        js.export(steady("two cases"), tmp_path / "m.onnx")
    assert not any(tmp_path.iterdir())


TABLE = np.arange(60.0).reshape(3, 4, 5)


def index(x):
    return (3 * x).astype(int)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: jnp.asarray(TABLE)[index(x[0]), :, index(x[1:3])],
        lambda x: (x[0] * TABLE)[:, index(x[:2]), 1:4],
        lambda x: jax.lax.dynamic_slice(x[0] * TABLE, index(x[:3]), (2, 4, 3)),
        lambda x: jnp.einsum("ijk,kj->ji", x[0] * TABLE, jnp.outer(x, x[:4])),
        lambda x: jnp.zeros((3, 2)).at[np.array([2, 0, 2, 1, 2])].add(jnp.stack([x, x**2], 1)),
        lambda x: jnp.pad(x[::-1], (2, 1))[::2] * (x > 0.5).any(),
        lambda x: jax.lax.while_loop(lambda y: y.sum() < 9, lambda y: 1.5 * y, x),
        lambda x: 1e60 * (0 * x + 1e-60),
        lambda x: 1e12 * jnp.log1p(1e-12 * x),
    ],
)
def test_translations_agree_with_jax(function):
    x = np.random.default_rng(0).random((4, 5))
    content = translated(lambda x: {"y": jax.vmap(function)(x)}, {"x": (BATCH, 5)}, {})
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        expected = jax.jit(jax.vmap(function))(x)
    assert_allclose(_onnx.session(content).run(None, {"x": x})[0], expected, 1e-12)


def test_what_has_no_translation_is_named():
    with pytest.raises(js.InputError, match="uses lgamma"):
        translated(lambda x: {"y": jax.lax.lgamma(x)}, {"x": (BATCH, 5)}, {})
