import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsurr._compiled import jit
from jaxsurr.field.unsteady.vae import ConvolutionalVae, _convolution
from jaxsurr.field.unsteady.vae._normalisation import NormalisedTanh
from jaxsurr.field.unsteady.vae._steps import initial_state


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def with_gradient(function, *arguments):
    def both(*arguments):
        value, pull = jax.vjp(function, *arguments)
        return value, pull(normal(*value.shape))

    with jax.default_matmul_precision("highest"):
        return jax.tree.leaves(jit(both)(*arguments))


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5 * np.abs(b).max())


@pytest.mark.parametrize(("channels", "filters"), [(1, 16), (3, 5), (16, 32)])
def test_convolutions_equal_laxs_in_value_and_gradient(monkeypatch, channels, filters):
    monkeypatch.setattr(_convolution, "GROUP_VALUES", 3000)
    fine, coarse, kernel = (
        normal(6, 10, 8, channels),
        normal(6, 5, 4, filters),
        normal(4, 4, channels, filters),
    )

    def halve(x, k):
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, k, (2, 2), [(1, 1)] * 2, dimension_numbers=layout)

    def double(x, k):
        return jax.linear_transpose(lambda image: halve(image, k), fine)(x)[0]

    assert_same(with_gradient(_convolution.halve, fine, kernel), with_gradient(halve, fine, kernel))
    for ours in (_convolution.double, _convolution.stock_double):
        assert_same(with_gradient(ours, coarse, kernel), with_gradient(double, coarse, kernel))


@pytest.mark.parametrize("shape", [(16, 5), (4, 6, 3, 5)])
@pytest.mark.parametrize("training", [True, False])
def test_batch_normalisation_equals_flaxs(shape, training):
    x, params = 1 + 2 * normal(*shape), {"scale": normal(5), "bias": normal(5)[::-1]}
    stats = {"mean": normal(5), "var": 1 + normal(5) ** 2}

    def ours(x, params):
        variables = {"params": params, "batch_stats": stats}
        return NormalisedTanh().apply(variables, x, training, mutable="batch_stats")

    def flaxs(x, params):
        variables = {"params": params, "batch_stats": stats}
        y, new = nn.BatchNorm(not training, momentum=0.9).apply(variables, x, mutable="batch_stats")
        return jnp.tanh(y), new

    assert_same(*(with_gradient(lambda *a, f=f: f(*a)[0], x, params) for f in (ours, flaxs)))
    assert_same(*(jax.tree.leaves(jit(f)(x, params)[1]) for f in (ours, flaxs)))


def test_the_convolutional_network_has_its_stated_layers():
    params = initial_state(ConvolutionalVae(2, (64, 32, 1)), 1, jax.random.key(0)).variables[
        "params"
    ]
    for depth, pair in enumerate([(1, 16), (16, 32), (32, 64), (64, 128), (128, 256)]):
        assert params[f"halve_{depth}"].shape == params[f"double_{depth}"].shape == (4, 4, *pair)
    dense = [params[name]["kernel"].shape for name in ("narrow", "mean", "spread", "widen")]
    assert dense == [(512, 128), (128, 2), (2, 128), (128, 512)]
    assert np.abs(params["halve_4"]).max() == pytest.approx(np.sqrt(6 / (16 * 384)), rel=1e-3)
