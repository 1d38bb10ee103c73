"""The compiled programs of a VAE, the same on every platform."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsurr._compiled import jit, with_numpy_rules
from jaxsurr.field.unsteady.vae._keypoints import KeypointVae
from jaxsurr.field.unsteady.vae._networks import Conditions, ConvolutionalVae, Latents, ModalVae

type Variables = dict[str, Any]
type Network = ConvolutionalVae | KeypointVae | ModalVae
ADAM = optax.chain(optax.scale_by_adam())
# A spot that meets a structure gives a sudden gradient. So that is clipped and soon forgotten, and
# the first steps are short.
CAUTIOUS_ADAM = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.scale_by_adam(b2=0.99),
    optax.scale_by_schedule(optax.linear_schedule(0.02, 1.0, transition_steps=50)),
)
# Inference runs in tiles of about this many values, so any number of examples shares one program.
TILE_VALUES = 2**19
MOST_IN_TILE = 256
# A GPU multiplies float32 with 10 bits unless asked, so a prediction would depend on its tile.
PRECISION = "highest"


class State(NamedTuple):
    variables: Variables
    optimiser: Any


class Loss(NamedTuple):
    """Σ weights × (x - decoded)² + kl_weight × KL, for each example."""

    weights: Any
    kl_weight: Any

    def terms(
        self, x: Array, decoded: Array, mean: Latents, log_variance: Latents
    ) -> Float[Array, "batch 3"]:
        """The loss, its squared error, and its KL divergence from a standard normal prior."""
        chex.assert_equal_shape([x, decoded])
        # Flat, because XLA does not vectorise over a last axis of one channel.
        errors = decoded.reshape(len(x), -1) - x.reshape(len(x), -1)
        missed = jnp.square(errors) @ jnp.ravel(self.weights)
        divergence = jnp.sum(mean**2 + jnp.exp(log_variance) - 1 - log_variance, axis=1) / 2
        return jnp.stack([missed + self.kl_weight * divergence, missed, divergence], axis=1)


def _optimiser(network: Network) -> optax.GradientTransformation:
    return CAUTIOUS_ADAM if isinstance(network, KeypointVae) else ADAM


def initial_state(network: Network, conditions: int, key: Array) -> State:
    """Drawn in NumPy, since XLA takes up to a second to compile the draw of each kernel."""
    random = np.random.default_rng(np.asarray(jax.random.key_data(key)))

    def both(module: Network, x: Array, condition: Array) -> Array:
        return module.decode(module.encode(x, condition, False)[0], condition, False)

    def shapes() -> State:
        x = jnp.zeros((1, *network.shape), jnp.float32)
        variables = dict(network.init(key, x, jnp.zeros((1, conditions), x.dtype), method=both))
        return State(variables, _optimiser(network).init(variables["params"]))

    def first(keys: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        path = jax.tree_util.keystr(keys, simple=True, separator="/")
        if path.startswith("variables/params") and leaf.ndim > 1:
            return network.first_kernel(path, leaf.shape, random).astype(leaf.dtype)
        is_one = path.startswith("variables") and path.endswith(("/scale", "/var"))
        return np.full(leaf.shape, is_one, leaf.dtype)

    return jax.device_put(jax.tree.map_with_path(first, jax.eval_shape(with_numpy_rules(shapes))))


def _step(
    network: Network,
    loss: Loss,
    rate: Array,
    state: State,
    x: Array,
    condition: Conditions,
    key: Array,
) -> tuple[State, Array]:
    """One step of Adam on one batch, with the latents sampled by reparameterisation."""

    def sampled(module: Network) -> Array:
        mean, log_variance = module.encode(x, condition, True)
        z = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape, mean.dtype)
        return loss.terms(x, module.decode(z, condition, True), mean, log_variance)[:, 0].mean()

    def objective(params: Any) -> Any:
        variables = state.variables | {"params": params}
        return network.apply(variables, method=sampled, mutable="batch_stats")

    params = state.variables["params"]
    (value, statistics), gradient = jax.value_and_grad(objective, has_aux=True)(params)
    direction, optimiser = _optimiser(network).update(gradient, state.optimiser)
    params = jax.tree.map(lambda param, step: param - rate * step, params, direction)
    return State({**state.variables, **statistics, "params": params}, optimiser), value


@partial(jit, convolves=True, static_argnums=0, donate_argnums=3)
def train_steps(
    network: Network,
    loss: Loss,
    rate: Array,
    state: State,
    batches: tuple[Array, Array],
    count: Array,
    key: Array,
) -> tuple[State, Array]:
    """Take the first `count` batches, and sum their losses. Each call pays for fresh memory."""
    chex.assert_equal_shape_prefix(batches, 2)

    def body(index: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
        state, total = carried
        noise = jax.random.fold_in(key, optax.tree.get(state.optimiser, "ScaleByAdamState").count)
        x, condition = (values[index] for values in batches)
        state, value = _step(network, loss, rate, state, x, condition, noise)
        return state, total + value

    return jax.lax.fori_loop(0, count, body, (state, jnp.float32(0)))


@partial(jit, static_argnums=0)
def _encode(network: Network, variables: Variables, x: Array, condition: Array) -> Array:
    code: Any = network.apply(variables, x, condition, False, method="encode")
    return jnp.stack(code, axis=1)


def decode(network: Network, variables: Variables, z: Any, condition: Any) -> Any:
    """The decoder as a pure function, for a caller's own transforms."""
    with jax.default_matmul_precision(PRECISION):
        return network.apply(variables, z, condition, False, method="decode")


_decode = jit(decode, static_argnums=0)


@partial(jit, static_argnums=0)
def _assess(
    network: Network, variables: Variables, loss: Loss, x: Array, condition: Array
) -> Array:
    def round_trip(module: Network) -> Array:
        mean, log_variance = module.encode(x, condition, False)
        return loss.terms(x, module.decode(mean, condition, False), mean, log_variance)

    return jnp.asarray(network.apply(variables, method=round_trip))


def encoded(network: Network, variables: Variables, x: Any, conditions: Any) -> Any:
    """(examples, 2, latents): the means, and the log variances."""
    return _in_tiles(partial(_encode, network, variables), network, x, conditions)


def decoded(network: Network, variables: Variables, z: Any, conditions: Any) -> Any:
    """(examples, *shape), in NumPy."""
    return _in_tiles(partial(_decode, network, variables), network, z, conditions)


def assessed(network: Network, variables: Variables, loss: Loss, x: Any, conditions: Any) -> Any:
    """(examples, 3): the loss, its squared error and its KL, decoding the encoder's mean."""
    return _in_tiles(partial(_assess, network, variables, loss), network, x, conditions)


def _in_tiles(program: Callable[..., Array], network: Network, *arrays: Any) -> np.ndarray:
    """Run a program on equal tiles of the examples, the last one padded with copies."""
    count = len(arrays[0])
    tile = int(np.clip(TILE_VALUES // math.prod(network.shape), 1, MOST_IN_TILE))
    tile = 1 if count == 1 else tile  # a control loop should not wait for the padding
    rows = np.minimum(np.arange(count + -count % tile), count - 1).reshape(-1, tile)
    # The results are wanted now, even while a caller's `jit` is tracing.
    with jax.default_matmul_precision(PRECISION), jax.core.eval_context():
        parts = [np.asarray(program(*(np.float32(array[r]) for array in arrays))) for r in rows]
    return np.concatenate(parts)[:count]
