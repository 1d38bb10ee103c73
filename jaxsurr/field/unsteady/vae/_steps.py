"""The compiled programs that train a VAE, the same on every platform."""

from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsurr._compiled import jit, with_numpy_rules
from jaxsurr.field.unsteady.vae._feed import Batches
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

    return State(*jax.tree.map_with_path(first, jax.eval_shape(with_numpy_rules(shapes))))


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
    network: Network, loss: Loss, rate: Array, state: State, batches: Batches, key: Array
) -> tuple[State, Array]:
    """Take a step on each batch, and sum their losses. Each call pays for fresh memory."""

    def body(step: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
        state, total = carried
        noise = jax.random.fold_in(key, optax.tree.get(state.optimiser, "ScaleByAdamState").count)
        state, value = _step(network, loss, rate, state, *batches.at(step), noise)
        return state, total + value

    return jax.lax.fori_loop(0, batches.wanted // batches.size, body, (state, jnp.float32(0)))


@partial(jit, convolves=True, static_argnums=0)
def validation_sums(
    network: Network, loss: Loss, variables: Variables, batches: Batches
) -> Float[Array, " 3"]:
    """The sums of the loss, its squared error and its KL, decoding the encoder's mean."""

    def round_trip(module: Network, x: Array, condition: Conditions) -> Array:
        mean, log_variance = module.encode(x, condition, False)
        return loss.terms(x, module.decode(mean, condition, False), mean, log_variance)

    def body(step: Array, sums: Array) -> Array:
        terms: Any = network.apply(variables, *batches.at(step), method=round_trip)
        is_wanted = step * batches.size + jnp.arange(batches.size) < batches.wanted
        return sums + jnp.sum(terms, axis=0, where=is_wanted[:, None], dtype=sums.dtype)

    steps = -(-batches.wanted // batches.size)
    with jax.default_matmul_precision(PRECISION):
        return jnp.asarray(jax.lax.fori_loop(0, steps, body, jnp.zeros(3, jnp.float32)))


@jit
def copied(variables: Variables) -> Variables:
    """On the devices, since the next step overwrites the original."""
    return dict(jax.tree.map(jnp.copy, variables))
