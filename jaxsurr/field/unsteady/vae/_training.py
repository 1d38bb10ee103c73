"""The training loop: epochs, early stopping, progress, and what it says when a run goes wrong."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.field.unsteady.vae._devices import Devices
from jaxsurr.field.unsteady.vae._resume import Journal
from jaxsurr.field.unsteady.vae._steps import (
    Loss,
    Network,
    State,
    Variables,
    assessed,
    encoded,
    initial_state,
    train_steps,
)

# The batches sent to the device at once hold at most about this many values.
CHUNK_VALUES = 2**26
# Those fetched for validation hold a quarter as many, as they lie beside the training's.
FETCHED_VALUES = CHUNK_VALUES // 4
# Training has diverged once its validation loss is this many times 1 + that before training.
DIVERGENCE = 100
# A latent is idle if under this share of its variance comes from the examples.
IDLE = 0.05


# The history's columns, after the training loss.
VALIDATION_LOSS = 1
SQUARED_ERROR = 2


class Start(NamedTuple):
    """After so many epochs, training starts afresh: from these variables, and others drawn."""

    epoch: int
    given: Variables


@dataclass(frozen=True)
class Plan:
    """How to train."""

    rates: tuple[float, ...]  # the learning rate of each epoch
    batch_size: int
    patience: int
    kl_weight: float
    seed: int
    checkpoint: Path | None
    # These follow from the network and the rest, so they take no part in a checkpoint's identity.
    starts: tuple[Start, ...] = field(default=(Start(0, {}),), repr=False)
    judges_error_alone: bool = field(default=False, repr=False)  # and not the KL too

    def scores(self, history: Floats) -> Floats:
        """For each epoch, the number by which the best is chosen."""
        return history[:, SQUARED_ERROR if self.judges_error_alone else VALIDATION_LOSS]


class Examples(NamedTuple):
    """Rows are fetched as they are needed, so the network's inputs are never all in memory."""

    take: Callable[[Indices], Any]
    conditions: Floats
    training: Indices
    validation: Indices
    weights: Floats  # of each value in the squared error
    fingerprint: str
    # All the inputs, if they are coefficients in a basis that rounding can turn. Every host then
    # trains on the first host's, and a resumed run on those that it began with.
    coefficients: Any = None


class Run(NamedTuple):
    """All that a checkpoint keeps."""

    state: State
    best: Variables
    history: Floats  # for each epoch from 0: training loss; validation loss, squared error and KL
    coefficients: Any


class Trained(NamedTuple):
    variables: Variables
    history: Floats
    latents: Floats  # of every example
    squared_error: float  # on the validation examples
    coefficients: Any  # those that were trained on


def train(network: Network, examples: Examples, plan: Plan, progress: Progress) -> Trained:
    """Adam until the validation loss stops falling. Returns the weights at its lowest."""
    devices = Devices(min(plan.batch_size, len(examples.training)), plan.seed)
    loss = jax.device_put(Loss(np.float32(examples.weights), np.float32(plan.kl_weight)))
    shared_loss = devices.replicated(loss)

    def validate(state: State) -> Floats:
        program = partial(assessed, network, devices.local(state.variables), loss)
        return devices.agreed(_over(program, network, examples, examples.validation).mean(axis=0))

    progress("compiling the network")

    def started(start: Start) -> State:
        drawn = initial_state(network, examples.conditions.shape[1], jax.random.key(plan.seed))
        given = {
            name: drawn.variables[name] | devices.agreed(start.given[name]) for name in start.given
        }
        return drawn._replace(variables=drawn.variables | given)

    state = started(plan.starts[0])
    identity = replace(plan, checkpoint=None), (network, examples.fingerprint)
    journal = Journal(plan.checkpoint, identity)
    run = Run(state, _copy(state.variables), np.empty((0, 4)), examples.coefficients)
    run = journal.restore(run)
    devices.check_alike(len(run.history), len(examples.conditions))
    run = run._replace(state=devices.replicated(run.state))
    if run.coefficients is not None:
        run = run._replace(coefficients=devices.agreed(run.coefficients))
        examples = examples._replace(take=run.coefficients.__getitem__)
    if not len(run.history):
        run = run._replace(history=np.r_[np.nan, validate(run.state)][None])

    ends = []
    while not _is_over(run.history, plan):
        epoch = len(run.history)
        for start in plan.starts[1:]:
            if start.epoch == epoch - 1:
                run = run._replace(state=devices.replicated(started(start)))
        state, training_loss = _epoch(
            network, shared_loss, run.state, examples, plan, epoch, devices
        )
        history = np.vstack([run.history, np.r_[training_loss, validate(state)]])
        best = _copy(state.variables) if _best_epoch(plan.scores(history)) == epoch else run.best
        run = Run(state, best, history, run.coefficients)
        journal.record(run, is_last=_is_over(history, plan))
        ends.append(time.monotonic())
        progress(_status(history, ends, len(plan.rates)))

    _report_divergence(run.history, plan)
    encoder = partial(encoded, network, jax.device_put(run.best))
    codes = _over(encoder, network, examples, np.arange(len(examples.conditions)))
    _report_collapse(codes, run.history)
    squared_error = run.history[_best_epoch(plan.scores(run.history)), SQUARED_ERROR]
    return Trained(run.best, run.history, codes[:, 0], squared_error, run.coefficients)


def _epoch(
    network: Network,
    loss: Loss,
    state: State,
    examples: Examples,
    plan: Plan,
    epoch: int,
    devices: Devices,
) -> tuple[State, float]:
    """The shuffle depends only on the seed and the epoch, so a resumed run repeats it."""
    order = np.random.default_rng([plan.seed, epoch]).permutation(examples.training)
    size = devices.batch_size
    steps = len(order) // size
    chunks = math.ceil(steps / max(1, CHUNK_VALUES // (size * math.prod(network.shape))))
    each = math.ceil(steps / chunks)
    rate = np.float32(plan.rates[epoch - 1])
    total = 0.0
    for done in range(0, steps, each):
        rows = np.resize(order[done * size :], (each, size))
        sources = examples.take, examples.conditions.__getitem__
        batches = [devices.split(rows, take) for take in sources]
        count = min(each, steps - done)
        state, part = train_steps(network, loss, rate, state, batches, count, devices.key)
        total += float(part)
    return state, total / steps


def _over(program: Callable[..., Any], network: Network, examples: Examples, rows: Indices) -> Any:
    """Run a program over some of the examples, fetching a part of them at a time."""
    count = min(len(rows), 1 + len(rows) * math.prod(network.shape) // FETCHED_VALUES)
    parts = np.array_split(rows, count)
    return np.concatenate([program(examples.take(p), examples.conditions[p]) for p in parts])


def _status(history: Floats, ends: list[float], epochs: int) -> str:
    """The pace is taken from the second epoch on, since the first also compiles."""
    epoch = len(history) - 1
    training, validation = history[-1, :2]
    status = f"epoch {epoch} of {epochs}: loss {training:.4g}, validation {validation:.4g}"
    if len(ends) == 1:
        return status
    left = (ends[-1] - ends[0]) / (len(ends) - 1) * (epochs - epoch)
    return f"{status}, up to {timedelta(seconds=round(left))} left"


def _copy(variables: Variables) -> Variables:
    """To the host, since the next step overwrites the device's."""
    return dict(jax.tree.map(np.array, variables))


def _best_epoch(scores: Floats) -> int:
    return int(np.nanargmin(scores))


def _has_diverged(history: Floats) -> bool:
    return not history[-1, 1] < DIVERGENCE * (1 + history[0, 1])


def _is_over(history: Floats, plan: Plan) -> bool:
    epoch = len(history) - 1
    if epoch >= len(plan.rates) or _has_diverged(history):
        return True
    # Only the last start can run out of patience, and only against its own best.
    scores = plan.scores(history)[plan.starts[-1].epoch + (len(plan.starts) > 1) :]
    return len(scores) > 0 and len(scores) - 1 - _best_epoch(scores) >= plan.patience


def _report_divergence(history: Floats, plan: Plan) -> None:
    if _has_diverged(history):
        message = f"Training diverged in epoch {len(history) - 1}. Lower learning_rate."
        if not (best := _best_epoch(plan.scores(history))):
            raise InputError(message)
        warnings.warn(f"{message} Kept the weights of epoch {best}.", DataWarning, stacklevel=5)


def _report_collapse(codes: Floats, history: Floats) -> None:
    signal = codes[:, 0].var(axis=0)
    noise = np.exp(codes[:, 1]).mean(axis=0)
    if (signal < IDLE * (signal + noise)).all():
        warnings.warn(
            f"The VAE has collapsed: after {len(history) - 1} epoch(s) its latents barely depend "
            "on the snapshots. Lower kl_weight, or train for longer.",
            DataWarning,
            stacklevel=5,
        )
