"""The compiled programs of a VAE, the same on every platform."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxsurr._compiled import jit
from jaxsurr.field.unsteady.vae._networks import Network

Variables = dict[str, Any]
ADAM = optax.scale_by_adam()
# Inference runs in tiles of about this many values, so any number of examples shares one program.
TILE_VALUES = 2**19


class State(NamedTuple):
    variables: Variables
    optimiser: Any


class Loss(NamedTuple):
    """Σ weights × (x - decoded)² + kl_weight × KL, for each example."""

    weights: Any
    kl_weight: Any

    def terms(self, x: Array, decoded: Array, mean: Array, log_variance: Array) -> Array:
        # Flat, because XLA does not vectorise over a last axis of one channel.
        errors = decoded.reshape(len(x), -1) - x.reshape(len(x), -1)
        missed = jnp.square(errors) @ jnp.ravel(self.weights)
        divergence = jnp.sum(mean**2 + jnp.exp(log_variance) - 1 - log_variance, axis=1) / 2
        return jnp.stack([missed + self.kl_weight * divergence, missed, divergence], axis=1)


@partial(jit, static_argnums=(0, 1))
def initial_state(network: Network, conditions: int, key: Array) -> State:
    def both(module: Network, x: Array, condition: Array) -> Array:
        return module.decode(module.encode(x, condition, False)[0], condition, False)

    example = jnp.zeros((1, *network.shape), jnp.float32), jnp.zeros((1, conditions), jnp.float32)
    variables = dict(network.init(key, *example, method=both))
    return State(variables, ADAM.init(variables["params"]))


def _step(
    network: Network, loss: Loss, rate: Array, state: State, x: Array, condition: Array, key: Array
) -> tuple[State, Array]:
    def sampled(module: Network) -> Array:
        mean, log_variance = module.encode(x, condition, True)
        z = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape, mean.dtype)
        return loss.terms(x, module.decode(z, condition, True), mean, log_variance)[:, 0].mean()

    def objective(params: Any) -> Any:
        return network.apply(
            state.variables | {"params": params}, method=sampled, mutable="batch_stats"
        )

    params = state.variables["params"]
    (value, statistics), gradient = jax.value_and_grad(objective, has_aux=True)(params)
    direction, optimiser = ADAM.update(gradient, state.optimiser)
    params = jax.tree.map(lambda param, step: param - rate * step, params, direction)
    return State({**statistics, "params": params}, optimiser), value


@partial(jit, static_argnums=0, donate_argnums=3)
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

    def body(index: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
        state, total = carried
        noise = jax.random.fold_in(key, state.optimiser.count)
        x, condition = (values[index] for values in batches)
        state, value = _step(network, loss, rate, state, x, condition, noise)
        return state, total + value

    return jax.lax.fori_loop(0, count, body, (state, jnp.float32(0)))


@partial(jit, static_argnums=0)
def _encode(network: Network, variables: Variables, x: Array, condition: Array) -> Array:
    code: Any = network.apply(variables, x, condition, False, method="encode")
    return jnp.stack(code, axis=1)


@partial(jit, static_argnums=0)
def _decode(network: Network, variables: Variables, z: Array, condition: Array) -> Any:
    return network.apply(variables, z, condition, False, method="decode")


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
    return _in_tiles(partial(_decode, network, variables), network, z, conditions)


def assessed(network: Network, variables: Variables, loss: Loss, x: Any, conditions: Any) -> Any:
    """(examples, 3): the loss, its squared error and its KL, decoding the encoder's mean."""
    return _in_tiles(partial(_assess, network, variables, loss), network, x, conditions)


def _in_tiles(program: Callable[..., Array], network: Network, *arrays: Any) -> Any:
    tile, count = int(np.clip(TILE_VALUES // math.prod(network.shape), 1, 256)), len(arrays[0])
    tile = 1 if count == 1 else tile  # a control loop should not wait for the padding
    rows = (
        np.minimum(np.arange(start, start + tile), count - 1) for start in range(0, count, tile)
    )
    # A GPU multiplies float32 with 10 bits unless asked, so a prediction would depend on its tile.
    with jax.default_matmul_precision("highest"):
        parts = [np.asarray(program(*(np.float32(array[r]) for array in arrays))) for r in rows]
    return np.concatenate(parts)[:count]
