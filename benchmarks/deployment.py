"""A model at work: latency against deadlines, exported code, and a measured transient."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import peers, tables
from benchmarks.accuracy import fit, rmse
from benchmarks.jobs.responses import engine_split
from benchmarks.jobs.snapshots import snapshots
from benchmarks.report import heading, verdict
from benchmarks.timing import first_and_steady, timed
from jaxsurr.studies import CANDIDATES

FAST = "-O3 -march=native -ffast-math"
DEADLINES = {"10 ms": 1e-2, "1 ms": 1e-3, "100 µs": 1e-4}
# Each call waits for the last one's answer, as in a control loop. Reading the clock is included.
TIMER = """
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "m.h"

int main(void) {
    volatile double y = 0;
    for (int call = 0; call < 200000; ++call) {
        double x[M_INPUTS];
        struct timespec a, b;
        for (int j = 0; j < M_INPUTS; ++j) x[j] = (double)rand() / RAND_MAX + 1e-300 * y;
        clock_gettime(CLOCK_MONOTONIC, &a);
        CALL;
        clock_gettime(CLOCK_MONOTONIC, &b);
        printf("%ld\\n", 1000000000L * (b.tv_sec - a.tv_sec) + b.tv_nsec - a.tv_nsec);
    }
}
"""


def latencies() -> None:
    heading("One call from Python: µs, and the share of calls within each deadline")
    x, y, _, _ = engine_split()
    calls = {name: (fit(x, y, name), "predict") for name in ("auto", *CANDIDATES, "polynomial")}
    cases = [snapshots((120, 88, 64), seed) + seed for seed in range(3)]
    for name, options in {
        "pod": {},
        "vae": {"model": "vae", "epochs": 20},
        "paper preset": {"model": "vae", "preset": "paper", "epochs": 2},
    }.items():
        model = js.fit_field(cases, {"yaw": [2.5, 5, 10]}, **options)
        calls |= {f"{name}, {call}": (model, call) for call in ("predict", "decode")}
    rows = {}
    for name, (model, call) in calls.items():
        timing = js.latency(model, call=call, cold_start=False)
        rows[name] = {"p50": 1e6 * timing.p50, "p99.9": 1e6 * timing.p999}
        rows[name] |= {label: np.mean(timing.times <= limit) for label, limit in DEADLINES.items()}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format))
    verdict("The slowest p99.9, ms", max(row["p99.9"] for row in rows.values()) / 1e3, most=10)


def _microseconds(model: Any, flags: str, call: str = "y = m_predict(x)") -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        js.export(model, Path(folder, "m.c"))
        Path(folder, "timer.c").write_text(TIMER.replace("CALL", call))
        subprocess.run(["cc", *flags.split(), "m.c", "timer.c", "-lm"], cwd=folder, check=True)
        times = np.array(subprocess.check_output("./a.out", cwd=folder).split(), float) / 1e3
    return np.percentile(times, [50, 99.9])


def exports() -> None:
    heading("The C of a Matérn 5/2 model of 920 rows and 5 inputs: µs a call")
    x, y, new, _ = engine_split()
    model = fit(x, y, "matern52")
    verdict("-O2", _microseconds(model, "-O2")[0])
    median, tail = _microseconds(model, FAST)
    verdict(FAST, median)
    verdict("Its p99.9", tail, most=100)
    others = peers.installed("egobox", "GPJax", "scikit-learn").values()
    calls = [partial(fitter(x, (y - y.mean()) / y.std()), new[:1]) for fitter in others]
    fastest = 1e6 * min((first_and_steady(call, False)[1] for call in calls), default=np.nan)
    verdict(
        f"Times faster than the fastest Python peer, at {fastest:.1f}", fastest / median, least=10
    )
    small = _microseconds(js.compress(model, centres=100).model, FAST)[0]
    verdict(f"With 100 centres, at {small:.2f}, times faster again", median / small, least=5)

    for response in ("NOx", "HC", "specific_fuel_consumption"):
        for table in tables.measured(tables.BOSCH, response):
            errors = []
            for x, y, new, truth in table.splits:
                small = js.compress(model := fit(x, y), centres=100).model
                errors.append([rmse(each.predict(new) - truth) for each in (model, small)])
            before, after = np.linalg.norm(errors, axis=0)
            verdict(
                f"{table.name}: hold-out error at 100 centres, over before",
                after / before,
                most=1.1,
            )


def _body(resolution: int, conditions: np.ndarray, stretch: float) -> js.FieldModel:
    """A sphere with a suction peak, which the first condition may also stretch."""
    import pyvista as pv

    sphere = pv.Sphere(radius=1, theta_resolution=resolution, phi_resolution=resolution)
    r = sphere.points.astype(float)
    cases = []
    for c in conditions:
        cases.append(pv.PolyData(r * [1 + stretch * c[0], 1, 1], sphere.faces))
        cases[-1].point_data["p"] = (1 + c[-1]) * np.exp(np.sin(2 * r[:, 0] + c.mean() * r[:, 1]))
    return js.fit_field(cases, pd.DataFrame(conditions), steady=True)


def field_exports() -> None:
    heading("A surface's forces as C at -O2, and its mean field as ONNX")
    import onnxruntime

    random = np.random.default_rng(0)
    rows = {}
    for resolution, cases, inputs, stretch in (
        (50, 9, 1, 0.0),
        (500, 9, 1, 0.0),
        (50, 40, 3, 0.0),
        (500, 40, 3, 0.0),
        (50, 9, 1, 0.3),
        (50, 40, 3, 0.3),
    ):
        x = random.random((cases, inputs))
        model = _body(resolution, x, stretch)
        with tempfile.TemporaryDirectory() as folder:
            seconds, result = timed(partial(js.export, model, Path(folder, "m.c")))
            row = {"export, s": seconds, "kB": result.files[0].stat().st_size / 1e3}
            (graph,) = js.export(model, Path(folder, "m.onnx")).files
            run = partial(onnxruntime.InferenceSession(graph).run, None, {"x": x[:1]})
        calls = {"force": partial(model.force, x[0]), "predict": partial(model.predict, x[0])}
        row["off by"] = result.error
        row["C, µs"] = _microseconds(model, "-O2", "double f[6]; m_predict(x, f); y = f[0]")[0]
        for name, call in (calls | {"ONNX": run}).items():
            row[f"{name}, µs"] = 1e6 * first_and_steady(call, False)[1]
        shape = "changing" if stretch else "fixed"
        rows[f"{model.grid.valid.size} points, {cases} × {inputs}, {shape}"] = row
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))


def transients() -> None:
    heading("A static model of Bosch Research's transient record, replayed on another: R²")
    if "JAXSURR_DATA" not in os.environ:
        print("Skipped: JAXSURR_DATA is not set.")
        return
    folder = Path(os.environ["JAXSURR_DATA"], "bosch-engine-transient")
    train, test = (js.read_table(folder / f"gengine1_{k}.csv") for k in ("train_10", "test_53"))
    models = js.fit(train, response=train.columns[6:], inputs=train.columns[1:6], ordered=True)
    for name, model in models.items():
        run = js.replay(model, test)
        about = f"{name}, delay {run.errors.delay:.1f} s, {run.outside:.0%} outside"
        verdict(about, run.errors.r_squared)
