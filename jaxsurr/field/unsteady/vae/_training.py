"""The training loop. The host sets an epoch going on the devices, and waits once, for its losses.

The weights, the best of them so far and any examples that fit stay on the devices throughout.
"""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from jaxsurr._types import Floats, Progress
from jaxsurr.field.unsteady.vae._devices import Devices
from jaxsurr.field.unsteady.vae._feed import CHUNK_VALUES, Batches, Examples, Feed, prefetched
from jaxsurr.field.unsteady.vae._history import (
    COLUMNS,
    SQUARED_ERROR,
    Plan,
    Start,
    report_collapse,
    report_divergence,
)
from jaxsurr.field.unsteady.vae._inference import encoded
from jaxsurr.field.unsteady.vae._resume import Journal
from jaxsurr.field.unsteady.vae._steps import (
    Loss,
    Network,
    State,
    Variables,
    copied,
    initial_state,
    train_steps,
    validation_sums,
)


class Run(NamedTuple):
    """All that a checkpoint keeps."""

    state: State
    best: Variables
    history: Floats
    coefficients: Any


class Trained(NamedTuple):
    variables: Variables
    history: Floats
    latents: Floats  # of every example
    squared_error: float  # on the validation examples
    coefficients: Any  # those that were trained on


def train(network: Network, examples: Examples, plan: Plan, progress: Progress) -> Trained:
    """Adam until the validation stops improving. Returns the weights at its best."""
    progress("compiling the network")
    devices = Devices(min(plan.batch_size, len(examples.training)), plan.seed)
    drawn = initial_state(network, examples.conditions.shape[1], jax.random.key(plan.seed))
    first, *later = (_started(drawn, start, devices) for start in plan.starts)
    restarts = {start.epoch: state for start, state in zip(plan.starts[1:], later, strict=True)}

    identity = replace(plan, checkpoint=None), (network, examples.fingerprint)
    journal = Journal(plan.checkpoint, identity)
    no_epochs = np.empty((0, len(COLUMNS)))
    run = journal.restore(Run(first, first.variables, no_epochs, examples.coefficients))
    devices.check_alike(len(run.history), len(examples.conditions))
    current, best = devices.replicated(run[:2])
    run = Run(current, best, run.history, devices.agreed(run.coefficients))
    if run.coefficients is not None:
        examples = examples._replace(take=run.coefficients.__getitem__)
    epochs = Epochs(network, examples, plan, devices)
    if not len(run.history):
        run = run._replace(history=epochs.losses(run.state, [])[None])

    ends = []
    while not plan.is_over(run.history):
        epoch = len(run.history)
        state = devices.replicated(restarts[epoch - 1]) if epoch - 1 in restarts else run.state
        state, losses = epochs.train(state, epoch)
        history = np.vstack([run.history, losses])
        best = copied(state.variables) if plan.best_epoch(history) == epoch else run.best
        run = Run(state, best, history, run.coefficients)
        journal.record(run, is_last=plan.is_over(history))
        ends.append(time.monotonic())
        progress(plan.status(history, ends))

    best_epoch = plan.best_epoch(run.history)
    report_divergence(run.history, best_epoch)
    variables = jax.tree.map(np.array, run.best)
    codes = _codes(network, jax.device_put(variables), examples)
    report_collapse(codes, run.history)
    squared_error = run.history[best_epoch, SQUARED_ERROR]
    return Trained(variables, run.history, codes[:, 0], squared_error, run.coefficients)


class Epochs:
    """What every epoch needs, placed on the devices once."""

    def __init__(self, network: Network, examples: Examples, plan: Plan, devices: Devices) -> None:
        self._network = network
        self._examples = examples
        self._plan = plan
        self._devices = devices
        self._feed = Feed(examples, network.shape, devices)
        loss = Loss(np.float32(examples.weights), np.float32(plan.kl_weight))
        self._loss = devices.replicated(loss)
        self._steps = len(examples.training) // devices.batch_size

    def train(self, state: State, epoch: int) -> tuple[State, Floats]:
        """The state after an epoch, and its row of the history."""
        devices = self._devices
        # The order depends only on the seed and the epoch, on any device and in a resumed run.
        order = np.random.default_rng([self._plan.seed, epoch]).permutation(self._examples.training)
        rate = devices.replicated(np.float32(self._plan.rates[epoch - 1]))

        def program(batches: Batches) -> Array:
            nonlocal state
            state, total = train_steps(self._network, self._loss, rate, state, batches, devices.key)
            return total

        totals = prefetched(program, self._feed.batches(order[: self._steps * devices.batch_size]))
        return state, self.losses(state, totals)

    def losses(self, state: State, totals: list[Array]) -> Floats:
        """Validate, and fetch the results with any sums of the training loss."""
        program = partial(validation_sums, self._network, self._loss, state.variables)
        totals, sums = jax.device_get((totals, prefetched(program, self._feed.validation())))
        training = np.sum(totals, dtype=float) / self._steps if totals else np.nan
        validation = np.sum(sums, axis=0, dtype=float) / len(self._examples.validation)
        return self._devices.agreed(np.r_[training, validation])


def _started(drawn: State, start: Start, devices: Devices) -> State:
    given = devices.agreed(start.given)
    variables = {name: own | given.get(name, {}) for name, own in drawn.variables.items()}
    return drawn._replace(variables=variables)


def _codes(network: Network, variables: Variables, examples: Examples) -> Floats:
    """The encoder's output for every example, fetching a part of them at a time."""
    count = len(examples.conditions)
    parts = min(count, math.ceil(count * math.prod(network.shape) / CHUNK_VALUES))
    return np.concatenate(
        [
            encoded(network, variables, examples.take(rows), examples.conditions[rows])
            for rows in np.array_split(np.arange(count), parts)
        ]
    )
