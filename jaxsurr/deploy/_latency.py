"""`latency`: how long one answer takes, against a deadline."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._display import Described, Facts, duration
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Surrogate
from jaxsurr._types import Floats
from jaxsurr.deploy._checkpoints import load, save

# By default the calls stop at the first number, or at the second once the patience has run out.
SAMPLES = 20_000
LEAST_SAMPLES = 1_000
PATIENCE_SECONDS = 3.0
TRIAL_POINTS = 256
WARM_UP_CALLS = 10
FIRST_ANSWER = """
import sys
from jaxsurr.deploy import _latency, load
_latency.question(load(sys.argv[1]), sys.argv[2])(0)()
print(flush=True)
"""


@dataclass(frozen=True, eq=False, repr=False)
class Latency(Described):
    """The result of `latency`. Times are in seconds.

    Attributes:
        times: of each call, in order.
        cold_start: from launching Python to the first answer of the loaded model.
    """

    times: Floats
    deadline: float
    cold_start: float | None

    def percentile(self, percent: float) -> float:
        """A time that was observed, and that at least this share of the calls did not exceed."""
        data.check_range("percentile", percent, Real, 0, 100)
        rank = math.ceil(round(percent / 100 * len(self.times), 6))
        return float(np.sort(self.times)[max(rank - 1, 0)])

    @property
    def p50(self) -> float:
        return self.percentile(50)

    @property
    def p99(self) -> float:
        return self.percentile(99)

    @property
    def p999(self) -> float:
        return self.percentile(99.9)

    @property
    def maximum(self) -> float:
        return float(self.times.max())

    @property
    def missed(self) -> int:
        """How many calls took longer than the deadline."""
        return int(np.count_nonzero(self.times > self.deadline))

    @property
    def real_time_factor(self) -> float:
        """How many times faster than real time it runs, at one call for each deadline."""
        return float(self.deadline / self.times.mean())

    def facts(self) -> Facts:
        times = {"p50": self.p50, "p99": self.p99, "p99.9": self.p999, "Maximum": self.maximum}
        deadline = duration(self.deadline)
        return [
            *((label, duration(seconds)) for label, seconds in times.items()),
            ("Missed", f"{self.missed:,} of {len(self.times):,} deadlines of {deadline}"),
            ("Real time", f"{self.real_time_factor:.3g} times faster"),
            *([("Cold start", duration(self.cold_start))] if self.cold_start else []),
        ]

    def __repr__(self) -> str:
        return (
            f"<p50 {1e6 * self.p50:,.1f} µs, p99.9 {1e6 * self.p999:,.1f} µs; "
            f"{self.missed} of {len(self.times):,} calls missed {1e6 * self.deadline:,g} µs>"
        )


def latency(
    model: Any,
    *,
    deadline: float = 1e-3,
    call: str | None = None,
    samples: int | None = None,
    paced: bool = False,
    cold_start: bool = True,
) -> Latency:
    """Time single calls of a model, at changing points within its data.

    Nothing is done to flatter the tail: the garbage collector stays on, and no call is discarded.

    Args:
        model: any surrogate, or the path of a saved one.
        deadline: in seconds.
        call: "predict", the default, or "std"; for a field model, also "decode", of one snapshot.
            A dynamic model has only "step".
        samples: how many calls. By default 20,000, or what 3 s allow, but at least 1,000.
        paced: start one call in each deadline, as a control loop does. Caches cool in between.
        cold_start: also time a fresh process, which takes a few seconds.

    Returns:
        Every call's time, with the percentiles and the deadlines missed.

    Raises:
        InputError: if the model has no such `call`, or a number is out of range.
    """
    data.check_range("deadline", deadline or 0, Real, 1e-9, 3600)
    data.check_range("samples", samples, Integral, 1, 10**8)
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    model = load(path) if path else model
    ask = question(model, call)
    for index in range(WARM_UP_CALLS):
        ask(index)()

    times = np.empty(samples or SAMPLES)
    clock = time.perf_counter
    began = clock()
    for index in range(len(times)):
        answer = ask(index)
        if paced:
            time.sleep(max(began + index * deadline - clock(), 0.0))
        start = clock()
        answered = answer()
        if type(answered) is tuple:  # of JAX's arrays, which may still be on their way
            answered[-1].block_until_ready()
        times[index] = clock() - start
        if not samples and index + 1 >= LEAST_SAMPLES and start > began + PATIENCE_SECONDS:
            break
    return Latency(
        times[: index + 1], deadline, _cold_start(model, path, call) if cold_start else None
    )


def question(model: Any, call: str | None) -> Callable[[int], Callable[[], Any]]:
    """For each index, a call with its arguments made ready."""
    if not isinstance(model, Surrogate):
        raise InputError(f"latency takes a fitted model or its path, not a {type(model).__name__}.")
    calls = model.trial_calls(TRIAL_POINTS, np.random.default_rng(0))
    call = call or next(iter(calls))
    if call not in calls:
        raise InputError(f"For this model, call is one of {', '.join(calls)}; not {call!r}.")
    method = getattr(model, call)
    return lambda index: partial(method, *calls[call][index % TRIAL_POINTS])


def _cold_start(model: Any, path: Path | None, call: str | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            save(model, path := Path(folder, "model"))
        command = [sys.executable, "-c", FIRST_ANSWER, str(path), call or ""]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            assert process.stdout
            answered = process.stdout.readline()
            took = time.perf_counter() - start
    if not answered:
        raise InputError("A fresh process could not load the model. Pass cold_start=False.")
    return took
