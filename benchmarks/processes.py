"""What a fresh process costs: start-up, restoring, the command line, and memory."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

import jaxsurr as js
from benchmarks.accuracy import fit
from benchmarks.report import heading, verdict
from benchmarks.speed import seconds, standard_split

FIT = "fit {rows}.csv --response y --inputs all --out {rows}.model"
# A child's own peak: the figure that getrusage gives starts from its parent's.
PEAK_AT_EXIT = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""
MEASURED = PEAK_AT_EXIT + "from jaxsurr.cli import main; main()"


def _python(folder: str, *arguments: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def _write_table(folder: str, rows: int) -> None:
    x, y, _, _ = standard_split(rows)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(Path(folder, f"{rows}.csv"), index=False)


def starting() -> None:
    heading("A fresh process, 920 × 5, seconds")
    with tempfile.TemporaryDirectory() as folder:
        _write_table(folder, 920)
        js.save(fit(*standard_split()[:2], "matern52"), Path(folder, "m"))
        programs = {
            "import jax and orbax": "import jax, orbax.checkpoint",
            "load, predict one point": "import jaxsurr as js; js.load('m').predict([0.5] * 5)",
            "load, predict a batch": "import jaxsurr as js; js.load('m').predict([[0.5] * 5] * 99)",
        }
        times = {
            name: seconds(partial(_python, folder, "-c", code), 7)
            for name, code in programs.items()
        }
        for line in ("--help", FIT.format(rows=920), "predict 920.model 920.csv", "info m"):
            call = partial(_python, folder, "-m", "jaxsurr", *line.split())
            times[f"jaxsurr {line.split()[0]}"] = seconds(call)
    print(pd.Series(times).to_string(float_format="{:.2f}".format))
    for name in list(programs)[1:]:
        verdict(f"{name}, over the imports", times[name] / times["import jax and orbax"], most=1.5)


def memory() -> None:
    heading("jaxsurr fit on 4,000 × 5")
    if sys.platform != "linux":
        print("Skipped: peak memory is read from Linux's /proc.")
        return
    with tempfile.TemporaryDirectory() as folder:
        _write_table(folder, 4000)
        for model in ("auto", "matern52", "hrbf-multiquadric", "rbf-thinplate --interpolate"):
            line = f"{FIT.format(rows=4000)} --model {model}"
            start = time.perf_counter()
            peak = int(_python(folder, "-c", MEASURED, *line.split()).split()[-1]) / 2**20
            took = time.perf_counter() - start
            verdict(f"{model}, {took:.1f} s, peak GiB", peak, most=2)
