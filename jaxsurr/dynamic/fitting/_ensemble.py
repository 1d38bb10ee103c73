"""Fitting every structure on every fold, and blending them."""

import os
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from itertools import product
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.dynamic.fitting._ridge import moments, ridge
from jaxsurr.dynamic.fitting._structures import Structure, blend
from jaxsurr.dynamic.fitting._training import Examples, train
from jaxsurr.dynamic.model._network import Weights


class Ensemble(NamedTuple):
    """In terms of the scaled response, as `Dynamics` takes them."""

    networks: Weights
    shares: Floats
    linear: Floats
    constant: float
    predicted: Floats  # at the held-out samples, by the members that were fitted without them
    description: str


def fit_ensemble(
    examples: Examples,
    candidates: list[Structure],
    parts: Indices,
    folds: int,
    seed: int,
    progress: Progress,
) -> Ensemble:
    """`parts` gives each sample's part, or -1 where nothing was measured."""
    features = examples.features.reshape(len(parts), -1)
    y = examples.y.ravel()
    held_out = np.flatnonzero((parts >= 0) & (parts < folds))
    fold_of = parts[held_out]
    trained = _trained(examples, candidates, parts.reshape(examples.y.shape), folds, seed, progress)

    sums = moments(features, y, parts)
    predicted = np.empty((len(candidates), len(held_out)))
    linear = np.zeros((len(candidates), features.shape[1] + 1))
    for k, structure in enumerate(candidates):
        if structure.plan is None:
            fitted = ridge(sums, folds, structure.is_used)
            predicted[k] = fitted.output(features)[held_out, fold_of]
            linear[k] = fitted.weights.mean(axis=0)
        else:
            for fold in range(folds):
                predicted[k, fold_of == fold] = trained[k, fold][1]

    errors = predicted - y[held_out]
    shares = blend(errors, np.array([structure.is_slow for structure in candidates]))
    # Even if linear models take every share, one structure stays: `std` needs its disagreement.
    networks = sorted({k for k, _ in trained}, key=lambda k: np.sum(errors[k] ** 2))
    kept = [k for k in networks if shares[k]] or networks[:1]
    members = [trained[key][0] for key in product(kept, range(folds))]
    *weights, constant = shares @ linear
    largest_first = (k for k in np.argsort(-shares, stable=True) if shares[k])
    return Ensemble(
        networks={name: np.stack([each[name] for each in members]) for name in members[0]},
        shares=np.repeat(shares[kept], folds) / folds,
        linear=np.array(weights),
        constant=float(constant),
        predicted=shares @ predicted,
        description=", ".join(f"{shares[k]:.0%} {candidates[k].name}" for k in largest_first),
    )


def _trained(
    examples: Examples,
    candidates: list[Structure],
    parts: Indices,
    folds: int,
    seed: int,
    progress: Progress,
) -> dict[tuple[int, int], tuple[Weights, Any]]:
    """By structure and fold: a network's weights, and its output where it was held out.

    One network is too small to keep several cores busy, so each gets a thread.
    """
    plans = {k: structure.plan for k, structure in enumerate(candidates) if structure.plan}
    is_stopped = Event()

    def stop_if_asked() -> None:
        if is_stopped.is_set():
            raise CancelledError

    def one(k: int, fold: int) -> tuple[Weights, Any]:
        held_out = parts == fold
        random = np.random.default_rng([seed, k, fold])
        return train(examples, plans[k], (parts >= 0) & ~held_out, held_out, random, stop_if_asked)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {key: pool.submit(one, *key) for key in product(plans, range(folds))}
        try:
            progress(f"trained 0 of {len(jobs)} networks")
            for done, _ in enumerate(as_completed(jobs.values()), 1):
                progress(f"trained {done} of {len(jobs)} networks")
        finally:
            is_stopped.set()  # so that Ctrl-C need not wait for the rest
    return {key: job.result() for key, job in jobs.items()}
