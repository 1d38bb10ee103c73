"""Running a network along many samples at once, in chunks that may start from stored states."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxsurr._compiled import jit
from jaxsurr._namespace import AnyArray
from jaxsurr._placement import on_cpu
from jaxsurr.dynamic.model._network import Weights, network

CHUNK = 64  # samples. A stretch is padded to whole chunks.
BLOCK_CHUNKS = 64  # in one call, so that every length of record shares one program

type Signals = Float[Array, "samples lags"]


class Chunks(NamedTuple):
    """A chunk opens a stretch, or resumes from its stored states, or follows the one before."""

    features: Float[AnyArray, "chunks CHUNK features"]
    opens: Bool[AnyArray, " chunks"]
    resumes: Bool[AnyArray, " chunks"]
    stored: Float[AnyArray, "chunks lags"]


def run_chunks(weights: Weights, chunks: Chunks) -> tuple[Array, Array]:
    """The output (chunks, CHUNK), and the lags' states (chunks, lags) at each chunk's end."""
    count = len(chunks.opens)
    ends: list[Array] = []
    restarts = (chunks.opens | chunks.resumes)[:, None, None] & (jnp.arange(CHUNK) == 0)[:, None]

    def lag(rate: Array, target: Array, opening: Array) -> Array:
        rate, target, opening = (
            jnp.broadcast_to(each, target.shape).reshape(count, CHUNK, -1)
            for each in (rate, target, opening)
        )
        taken = sum(end.shape[1] for end in ends)
        stored = chunks.stored[:, taken : taken + target.shape[-1]]
        before = jnp.where(chunks.opens[:, None], opening[:, 0], stored)[:, None]
        # A restart is a lag that jumps all the way to where its first step would have led.
        target = jnp.where(restarts, before + rate * (target - before), target)
        rate = jnp.where(restarts, 1.0, rate)
        values = lagged(rate.reshape(count * CHUNK, -1), target.reshape(count * CHUNK, -1))
        ends.append(values[CHUNK - 1 :: CHUNK])
        return values

    paths = network(weights, jnp.reshape(chunks.features, (count * CHUNK, -1)), lag, jnp)
    return paths.sum(axis=-1).reshape(count, CHUNK), jnp.concatenate(ends, axis=1)


def free_run(weights: Weights, features: Any, opens: Any) -> tuple[Any, Any]:
    """`run_chunks` for any number of chunks that follow each other, in NumPy's arrays."""
    lags = weights["slowness"].size + weights["output_slowness"].size
    with on_cpu():
        weights = jax.device_put(dict(weights))
    outputs = np.empty(features.shape[:2], np.float32)
    ends = np.zeros((len(features), lags), np.float32)
    resumes = np.arange(BLOCK_CHUNKS) == 0
    for first in range(0, len(features), BLOCK_CHUNKS):
        block = slice(first, first + BLOCK_CHUNKS)
        count = len(opens[block])
        stored = np.tile(ends[first - 1], (BLOCK_CHUNKS, 1))
        chunks = Chunks(_whole(features[block]), _whole(opens[block]), resumes, stored)
        with on_cpu():
            found = jax.device_get(_run_block(weights, chunks))
        outputs[block], ends[block] = (each[:count] for each in found)
    return outputs, ends


def _whole(block: Any) -> Any:
    missing = BLOCK_CHUNKS - len(block)
    return np.pad(block, [(0, missing)] + [(0, 0)] * (block.ndim - 1)) if missing else block


@partial(jit, is_narrow=True)
def _run_block(weights: Weights, chunks: Chunks) -> tuple[Array, Array]:
    return run_chunks(weights, chunks)


@jax.custom_vjp
def lagged(rate: Signals, target: Signals) -> Signals:
    """s ← s + rate (target - s) at each sample, from s = 0."""
    return _recurrence(rate, rate * target)


def _lagged_forward(rate: Signals, target: Signals) -> tuple[Signals, Any]:
    values = lagged(rate, target)
    return values, (rate, target, values)


def _lagged_backward(saved: Any, cotangent: Signals) -> tuple[Signals, Signals]:
    """The adjoint is the same recurrence, run backwards."""
    rate, target, values = saved
    adjoint = _recurrence(jnp.roll(rate, -1, axis=0), cotangent, reverse=True)
    previous = jnp.pad(values[:-1], ((1, 0), (0, 0)))
    return adjoint * (target - previous), adjoint * rate


lagged.defvjp(_lagged_forward, _lagged_backward)


def _recurrence(rate: Signals, inflow: Signals, reverse: bool = False) -> Signals:
    """s ← s - rate s + inflow, in order, which is quickest on the CPU that it always runs on."""

    def advance(state: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        state = state + (now[1] - now[0] * state)
        return state, state

    return jax.lax.scan(advance, jnp.zeros_like(inflow[0]), (rate, inflow), reverse=reverse)[1]
