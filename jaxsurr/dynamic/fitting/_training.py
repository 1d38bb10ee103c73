"""Training one network on its free-running error, by truncated backpropagation through time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._placement import on_cpu
from jaxsurr._types import Mask
from jaxsurr.dynamic.fitting._soap import scale_by_soap, with_new_axes
from jaxsurr.dynamic.model._network import SLOWNESS_SCALE, Weights, weight_shapes
from jaxsurr.dynamic.model._sequences import Chunks, free_run, run_chunks

BATCH_CHUNKS = 16
ROUND_STEPS = 25  # in one call of the compiled program
WARM_UP_STEPS = 30
# How often the whole record is run, to validate and to renew the states that windows start from.
FREE_RUNS = 12
PATHS = 4
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.03
# An error beyond this many standard deviations of the response counts less than its square.
HUBER_WIDTH = 0.5


@dataclass(frozen=True)
class Examples:
    """The records in chunks. The response is scaled, and 0 where it was not measured."""

    features: Float[np.ndarray, "chunks CHUNK features"]
    y: Float[np.ndarray, "chunks CHUNK"]
    opens: Mask
    inputs: int


class Plan(NamedTuple):
    """How one network is trained."""

    width: int
    states: int
    steps: int
    window_chunks: int  # how far back a gradient reaches
    slowest: float  # of the inner lags' first time constants, in samples
    main_time_constant: float
    is_used: Mask  # for each feature
    has_inner_lags: bool = True

    @property
    def masks(self) -> dict[str, Any]:
        """Factors that switch weights off, so that every structure runs in the same program."""
        rows = self.is_used[:, None].astype(np.float32)
        inner = np.float32(self.has_inner_lags)
        return {"input": rows, "direct": rows, "target": inner, "pull": inner}


class Network(nn.Module):
    """The weights of `network`, run along chunks. `first_weights` draws them, in NumPy."""

    width: int
    states: int

    @nn.compact
    def __call__(self, chunks: Chunks, masks: Weights) -> Float[Array, "chunks CHUNK"]:
        shapes = weight_shapes(chunks.features.shape[-1], self.width, self.states, PATHS)
        weights = {k: self.param(k, nn.initializers.zeros, shape) for k, shape in shapes.items()}
        return run_chunks(masked(weights, masks), chunks)[0]


def masked(weights: Weights, masks: Weights) -> dict[str, Any]:
    return {**weights, **{name: weights[name] * mask for name, mask in masks.items()}}


def first_weights(plan: Plan, inputs: int, random: np.random.Generator) -> dict[str, Any]:
    """Mostly a function of the present inputs, with lags spread over the decades."""
    shapes = weight_shapes(len(plan.is_used), plan.width, plan.states, PATHS)
    gains = {"input": 0.5, "input_bias": 0.5, "target": 1, "mix": 1, "mix_bias": 0.3, "output": 0.1}
    weights = {
        name: gains.get(name, 0) * random.normal(size=shape) / np.sqrt(shape[0])
        for name, shape in shapes.items()
    }
    weights["input"][:inputs] = 0.8 * random.normal(size=(inputs, plan.width)) / np.sqrt(inputs)
    weights["slowness"][0] = np.log(np.geomspace(1, plan.slowest, plan.states)) / SLOWNESS_SCALE
    of_paths = np.geomspace(0.3, max(plan.main_time_constant, 5), PATHS)
    weights["output_slowness"][0] = np.log(of_paths) / SLOWNESS_SCALE
    return {name: values.astype(np.float32) for name, values in weights.items()}


def train(
    examples: Examples,
    plan: Plan,
    fitted: Mask,
    held_out: Mask,
    random: np.random.Generator,
    on_round: Callable[[], None],
) -> tuple[Weights, Float[np.ndarray, " held_out"]]:
    """The weights with the least free-running error where held out, and their output there."""
    weights = first_weights(plan, examples.inputs, random)
    state = jax.tree.map(
        lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(SOAP.init, weights)
    )
    rates = _learning_rates(plan).reshape(-1, ROUND_STEPS)
    stored = np.zeros((len(examples.opens), plan.states + PATHS), np.float32)
    least = np.inf
    best = None
    for rounds in np.array_split(rates, min(FREE_RUNS, len(rates))):
        for round_rates in rounds:
            batches = _batches(examples, fitted, stored, plan.window_chunks, random)
            with on_cpu():  # a batch is too small, and too serial, for a GPU
                weights, state = _round(weights, state, batches, round_rates, plan.masks)
            on_round()
        now = masked(jax.device_get(weights), plan.masks)
        output, ends = free_run(now, examples.features, examples.opens)
        stored = np.roll(ends, 1, axis=0)
        error = np.mean((output[held_out] - examples.y[held_out]) ** 2)
        if best is None or error < least:
            least = error
            best = now, output[held_out]
    assert best is not None
    return best


def _learning_rates(plan: Plan) -> Any:
    """Up, level for the first third, and then down in a straight line."""
    steps = 1 + np.arange(-(-plan.steps // ROUND_STEPS) * ROUND_STEPS)
    shares = np.minimum(steps / WARM_UP_STEPS, 1) * np.minimum(1.51 - 1.5 * steps / len(steps), 1)
    return (LEARNING_RATE * shares).astype(np.float32)


def _batches(
    examples: Examples, fitted: Mask, stored: Any, window: int, random: np.random.Generator
) -> tuple[Chunks, Any, Any]:
    """For each step of a round, windows of chunks that end where something was measured."""
    lasts = random.choice(
        np.flatnonzero(fitted.any(axis=1)), (ROUND_STEPS, BATCH_CHUNKS // window, 1)
    )
    picked = ((lasts + np.arange(1 - window, 1)) % len(fitted)).reshape(ROUND_STEPS, -1)
    resumes = np.broadcast_to(np.arange(BATCH_CHUNKS) % window == 0, picked.shape)
    chunks = Chunks(examples.features[picked], examples.opens[picked], resumes, stored[picked])
    return chunks, examples.y[picked], fitted[picked]


SOAP = scale_by_soap()


@partial(jit, is_narrow=True)
def _round(
    weights: Weights, state: Any, batches: Any, rates: Array, masks: Weights
) -> tuple[Weights, Any]:
    module = Network(*weights["target"].shape)

    def loss(weights: Weights, chunks: Chunks, y: Array, counts: Array) -> Array:
        errors = jnp.asarray(module.apply({"params": weights}, chunks, masks)) - y
        return jnp.mean(counts * HUBER_WIDTH * jnp.sqrt(errors**2 + HUBER_WIDTH**2))

    def step(carried: Any, now: Any) -> tuple[Any, None]:
        (weights, state), (batch, rate) = carried, now
        gradients = jax.grad(loss)(weights, *batch)
        gradients, _ = optax.clip_by_global_norm(1.0).update(gradients, optax.EmptyState())
        steps, state = SOAP.update(gradients, state)
        decay = {k: WEIGHT_DECAY * w * (len(w) > 1) for k, w in weights.items()}
        updates = {k: -rate * (steps[k] + decay[k]) for k in weights}
        return (optax.apply_updates(weights, updates), state), None

    return jax.lax.scan(step, (weights, with_new_axes(state)), (batches, rates))[0]
