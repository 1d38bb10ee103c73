"""Dynamic models beside their peers: free-running error, intervals, and speed."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import jaxsurr as js
from benchmarks.dynamic import peers, systems
from benchmarks.dynamic.systems import System
from benchmarks.report import heading, verdict
from benchmarks.timing import first_and_steady, in_fresh_process, peak_gib, timed
from jaxsurr.deploy.exports.dynamic import _c

STEPS = 2000


def fitted(system: System) -> js.DynamicModel:
    return js.fit_dynamic(system.train, response=system.responses, inputs=system.inputs)


def figures(system: System) -> pd.DataFrame:
    """A row for each response, with every model's RMSE on the test records."""
    measured = pd.concat(system.test)[system.responses].to_numpy(float)
    model = fitted(system)
    ours, std, inside = (
        np.concatenate([call(record) for record in system.test])
        for call in (model.predict, model.std, model.inside)
    )
    runs = {"jaxsurr": ours}
    for name, peer in peers.PEERS.items():
        try:
            runs[name] = peer(system)
        except ModuleNotFoundError as error:
            print(f"Skipping {name}: {error.name} is not installed.", file=sys.stderr)
    errors = {name: np.sqrt(np.mean((y - measured) ** 2, axis=0)) for name, y in runs.items()}
    table = pd.DataFrame(errors, system.responses)
    return table.assign(
        ratio=table["jaxsurr"] / table.drop(columns="jaxsurr").min(axis=1),
        covered=np.mean(np.abs(ours - measured) <= 1.96 * std, axis=0),
        inside=inside.mean(),
    )


def compared(title: str, group: dict[str, Callable[[], System]], mean: float, worst: float) -> None:
    heading(f"Free-running RMSE, {title}")
    if "JAXSURR_DATA" not in os.environ:
        print("Skipped: JAXSURR_DATA is not set.")
        return
    table = pd.concat({name: figures(make()) for name, make in group.items()})
    print(table.to_string(float_format="{:.4g}".format))
    verdict("over the best peer, geometric mean", gmean(table["ratio"]), most=mean)
    verdict("over the best peer, worst", table["ratio"].max(), most=worst)
    verdict("95% intervals cover, on average", table["covered"].mean(), 0.9, 0.98)
    verdict("95% intervals cover, least", table["covered"].min(), 0.9)
    verdict("95% intervals cover, most", table["covered"].max(), most=0.98)


def dynamic_reference() -> None:
    compared("measured engines", systems.REFERENCE, 0.8, 1.05)


def dynamic_development() -> None:
    compared("simulators that the design was tried on", systems.DEVELOPMENT, 1.0, 1.25)


def dynamic_unseen() -> None:
    compared("systems that played no part in the design", systems.UNSEEN, 1.0, 1.25)


def petrol(responses: int, copies: int = 1) -> System:
    system = systems.REFERENCE["petrol"]()
    return replace(system, train=system.train * copies, responses=system.responses[:responses])


def fit_cost(responses: int, copies: int) -> tuple[float, float]:
    system = petrol(responses, copies)
    return timed(lambda: fitted(system))[0], peak_gib()


def dynamic_speed() -> None:
    heading("Dynamic models: fitting 51,228 samples in a fresh process, and one step")
    if "JAXSURR_DATA" not in os.environ or not find_spec("torch"):
        print("Skipped: it needs JAXSURR_DATA and PyTorch.")
        return
    import torch

    theirs = timed(lambda: peers.gru(petrol(4)))[0]
    verdict("the GRU, for one response or four, s", theirs)
    costs = {size: in_fresh_process(fit_cost, *size) for size in ((1, 1), (4, 1), (1, 10))}
    for (responses, copies), (seconds, gib) in costs.items():
        about = f"{responses} response(s), {copies} x the samples"
        verdict(f"{about}, s", seconds)
        verdict(f"{about}, GiB", gib, most=2)
        if copies == 1:
            verdict(f"{about}, times as fast as the GRU", theirs / seconds, 3)
    verdict("ten times the samples, times as long", costs[1, 10][0] / costs[1, 1][0], most=10)

    system = petrol(1)
    model = fitted(system)
    x = np.ascontiguousarray(system.test[0][system.inputs].to_numpy(float)[:STEPS])
    cell, head = peers.gru_layers(len(system.inputs), 1)
    stepper = torch.nn.GRUCell(cell.input_size, cell.hidden_size)

    def our_steps() -> None:
        state = model.start(x[0])
        for sample in x:
            state, y = model.step(state, sample)
            y.item()

    @torch.inference_mode()
    def their_steps() -> None:
        state = torch.zeros(cell.hidden_size)
        for sample in x:
            state = stepper(torch.from_numpy(sample).float(), state)
            head(state).item()

    ours, gru = (first_and_steady(call, False)[1] / STEPS for call in (our_steps, their_steps))
    verdict("a step from Python, µs", 1e6 * ours)
    verdict("times as fast as the GRU's", gru / ours, 2)
    for flags, most in (("-O2", np.inf), ("-O3 -march=native -ffast-math", 5)):
        verdict(f"a step in C with {flags}, µs", 1e6 * step_in_c(model, x, flags), most=most)


def step_in_c(model: js.DynamicModel, x: np.ndarray, flags: str) -> float:
    os.environ["CFLAGS"] = flags
    style = _c.Style("model")
    with tempfile.TemporaryDirectory() as folder:
        run = _c.runner(_c.sources(model, style), style, Path(folder))
    del os.environ["CFLAGS"]
    y = np.empty(len(x))
    seconds = first_and_steady(lambda: run(x.ctypes, y.ctypes, ctypes.c_long(len(x))), False)[1]
    return seconds / len(x)
