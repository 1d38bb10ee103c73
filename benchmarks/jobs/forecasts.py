"""Going on in time, and fields from sensors. Each job starts from a model that was just restored.

A model learns both on first use, so a second call on the same one would time little.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import jaxsurr as js
from benchmarks import forecasts
from benchmarks.jobs.interfaces import command
from benchmarks.jobs.snapshots import SHAPES, snapshots
from benchmarks.timing import Feature, Job

type Shape = tuple[int, int, int]
AHEAD, TAPS, NOISE = 50, 6, 0.05
# Enough for the twelve waves of `snapshots`.
RANK = 24
AT = {"yaw": 5}


def _saved(shape: Shape) -> tuple[np.ndarray, np.ndarray, Callable[[Any], float]]:
    """The record that the model "m" was fitted to, what followed it, and a judge of that."""
    known = snapshots(shape).reshape(shape[0], -1)
    true = snapshots((AHEAD, *shape[1:]), first=shape[0]).reshape(AHEAD, -1)
    js.save(js.fit_field([known], {"yaw": [AT["yaw"]]}), "m")
    return known, true, partial(forecasts.error, true=true, mean=known.mean(axis=0))


def forecasting(shape: Shape) -> Job:
    known, _, error = _saved(shape)
    theirs = partial(forecasts.bopdmd, known, AHEAD, RANK, "from exact DMD")
    return Job(
        lambda: js.load("m").forecast(known, AHEAD, AT), {"PyDMD, BOPDMD": lambda: theirs}, error
    )


def sensing(shape: Shape) -> Job:
    known, true, error = _saved(shape)
    noise = NOISE * known.std() * np.random.default_rng(0).standard_normal((AHEAD, TAPS))

    def ours() -> np.ndarray:
        model = js.load("m")
        taps = model.sensors(TAPS)
        return model.reconstruct(true[:, taps] + noise, taps, AT)

    def theirs() -> np.ndarray:
        return forecasts.linear(known, true, TAPS, noise)[1]

    return Job(ours, {"SciPy, QR and ridge": lambda: theirs}, error)


def asking(line: str, shape: Shape) -> Job:
    np.save("yaw_5.npy", _saved(shape)[0])
    return Job(command(f"field {line}"))


FEATURES = [
    Feature("forecast", forecasting, SHAPES[:2]),
    Feature("sensors and reconstruct", sensing, SHAPES[:2]),
    Feature(
        "process: jaxsurr field forecast",
        partial(asking, f"forecast m yaw_5.npy --steps {AHEAD} --out next.nc"),
        SHAPES[:2],
    ),
    Feature(
        "process: jaxsurr field sensors", partial(asking, f"sensors m --count {TAPS}"), SHAPES[:2]
    ),
]
