"""Files, cycles, exports, reports, and whole processes."""

import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import peers
from benchmarks.accuracy import fit
from benchmarks.jobs.responses import ROWS, engine_split, ready
from benchmarks.timing import Call, Feature, Job
from jaxsurr import plants

PEER_FIT = """
import pickle, pandas as pd
from benchmarks.peers import scikit_learn
table = pd.read_csv("t.csv")
y = table.pop("y")
pickle.dump(scikit_learn(table.values, (y - y.mean()) / y.std()), open("fitted.pickle", "wb"))
"""
PEER_LOAD = "import pickle; predict = pickle.load(open('m.pickle', 'rb'))"
PEER_PREDICT = f"""{PEER_LOAD}
import sys, pandas as pd
table = pd.read_csv("t.csv")
table["y"], table["y_std"] = predict(table.values[:, :5], True)
table.to_csv(sys.stdout, index=False)
"""


def table_of(rows: int) -> pd.DataFrame:
    x, y, _, _ = engine_split(rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def saved(rows: int = 920) -> js.ResponseModel:
    js.save(model := js.fit(table_of(rows), response="y", inputs="all", model="matern52"), "m")
    return model


def python(*arguments: str) -> None:
    subprocess.run(
        [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def command(line: str) -> Call:
    return partial(python, "-m", "jaxsurr", *line.split())


def _pickled(code: str, rows: int = 920) -> Call:
    x, y, _, _ = engine_split(rows)
    Path("m.pickle").write_bytes(pickle.dumps(peers.scikit_learn(x, (y - y.mean()) / y.std())))
    return partial(python, "-c", code)


def reading(suffix: str, rows: int) -> Job:
    table, path = table_of(rows), f"t.{suffix}"
    kind = {"xlsx": "excel"}.get(suffix, suffix)
    getattr(table, f"to_{kind}")(path, index=False)
    options = {"engine": "calamine"} if kind == "excel" else {}
    theirs = ready(getattr(pd, f"read_{kind}"), path, **options)
    return Job(partial(js.read_table, path), {"pandas": theirs}, is_baseline=suffix != "csv")


def replaying(step: float) -> Job:
    model, trace = fit(*engine_split()[:2], "matern52"), js.drive_cycle("nedc", step=step)
    x = np.random.default_rng(0).random((len(trace), 5))
    trace[model.inputs] = x

    def theirs() -> Call:
        predict = peers.scikit_learn(*engine_split()[:2])
        return lambda: np.trapezoid(predict(trace[model.inputs].values), trace["time_s"])

    return Job(partial(js.replay, model, trace), {"scikit-learn": theirs})


def cosimulating(step: float) -> Job:
    model, demand = (
        fit(*engine_split()[:2], "matern52"),
        js.Vehicle().drive(js.drive_cycle("nedc", step=step)),
    )
    inputs = dict.fromkeys(model.inputs, "egr")
    return Job(partial(js.replay, model, demand, inputs=inputs, plant=plants.AirPath()))


def exporting(suffix: str, rows: int) -> Job:
    return Job(partial(js.export, saved(rows), f"m.{suffix}"))


def exporting_as(path: str, rows: int, **options: Any) -> Job:
    return Job(partial(js.export, js.compress(saved(rows), centres=30).model, path, **options))


def reporting(rows: int) -> Job:
    return Job(partial(js.write_report, saved(rows), "m.html"))


def restoring(rows: int) -> Job:
    saved(rows)
    ours = partial(python, "-c", "import jaxsurr as js; js.load('m').predict([0.5] * 5)")
    return Job(
        ours,
        {"scikit-learn, pickled": partial(_pickled, f"{PEER_LOAD}; predict([[0.5] * 5])", rows)},
    )


def helping(_: str) -> Job:
    return Job(
        command("--help"), {"import typer": ready(python, "-c", "import typer")}, is_baseline=True
    )


def importing(module: str) -> Job:
    """The floor under every process that needs the module."""
    return Job(partial(python, "-c", f"import {module}"))


def fitting(model: str, rows: int) -> Job:
    table_of(rows).to_csv("t.csv", index=False)
    ours = command(f"fit t.csv --response y --inputs all --model {model} --out m")

    def theirs() -> Call:
        import sklearn  # noqa: F401  (so that it is skipped by name)

        return partial(python, "-c", PEER_FIT)

    return Job(ours, {"a scikit-learn script": theirs}, is_baseline=model == "auto")


def predicting(rows: int) -> Job:
    saved()
    table_of(rows).to_csv("t.csv", index=False)
    return Job(
        command("predict m t.csv"), {"a scikit-learn script": partial(_pickled, PEER_PREDICT)}
    )


FEATURES = [
    Feature("read_table csv", partial(reading, "csv"), [920, 100_000, 1_000_000]),
    Feature("read_table xlsx", partial(reading, "xlsx"), [920, 50_000]),
    Feature("read_table parquet", partial(reading, "parquet"), [920, 1_000_000]),
    Feature("replay", replaying, [1.0, 0.1, 0.01]),
    Feature("replay with the air path", cosimulating, [1.0, 0.1, 0.01]),
    *(Feature(f"export {s}", partial(exporting, s), ROWS[:2]) for s in ("c", "fmu", "onnx")),
    Feature("export c, float32", partial(exporting_as, "m.c", precision="float32"), ROWS[1:2]),
    Feature("export fmu, FMI 3", partial(exporting_as, "m.fmu", fmi=3), ROWS[1:2]),
    Feature("write_report", reporting, ROWS),
    Feature("process: import", importing, ["jax", "gpjax"]),
    Feature("process: load and predict", restoring, ROWS[:2]),
    Feature("process: jaxsurr --help", helping, [""]),
    Feature("process: jaxsurr fit matern52", partial(fitting, "matern52"), ROWS[:2]),
    Feature("process: jaxsurr fit auto", partial(fitting, "auto"), ROWS[:2]),
    Feature("process: jaxsurr predict", predicting, [920, 100_000]),
]
