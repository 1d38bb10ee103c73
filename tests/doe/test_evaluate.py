import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import psutil
import pytest

import jaxsurr as js

PLAN = pd.DataFrame({"a": np.linspace(0.1, 1, 10), "b": 1e8 + np.arange(10) / 7})


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(code, *words):
    return [sys.executable, "-S", "-c", code, *words]


@pytest.mark.parametrize("options", [{}, {"vectorize": True}, {"vectorize": True, "chunk": 3}])
def test_results_join_the_plan_in_float64(options):
    table = js.evaluate(
        lambda row: {"y": row["b"] - 1e8 + row["a"], "a": -row["a"]}, PLAN, **options
    )
    assert list(table) == ["a", "b", "y", "a_out"]
    assert table[["a", "b"]].equals(PLAN)
    assert np.allclose(table["y"], PLAN.b - 1e8 + PLAN.a, rtol=0, atol=1e-7)
    assert not os.listdir()


def test_each_run_has_its_own_key_however_it_is_run():
    def noisy(row, key):
        return {"y": jax.random.bits(key, dtype=jnp.uint32)}

    replicates = pd.concat([PLAN, PLAN], ignore_index=True)
    draws = js.evaluate(noisy, replicates, vectorize=True)["y"]
    assert draws.is_unique
    assert list(js.evaluate(noisy, replicates, vectorize=True, chunk=7)["y"]) == list(draws)
    assert list(js.evaluate(noisy, PLAN[::-1])["y"]) == list(draws[9::-1])
    assert not set(js.evaluate(noisy, PLAN, vectorize=True, seed=1)["y"]) & set(draws)


def test_all_local_devices_share_the_runs():
    code = """
import jax, jaxsurr as js
def simulate(row):
    is_spread = jax.sharding.get_abstract_mesh().axis_names
    return {"y": 2 * row["a"], "device": jax.lax.axis_index("runs") if is_spread else 0}
table = js.evaluate(simulate, {"a": range(101)}, vectorize=True)
print((table.y == 2 * table.a).all(), table.device.nunique())
"""
    devices = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    done = subprocess.run([sys.executable, "-c", code], env=devices, capture_output=True, text=True)
    assert done.stdout.split() == ["True", "4"], done.stderr


def test_a_simulator_that_cannot_be_traced_is_named():
    with pytest.raises(js.InputError, match="JAX can trace"):
        js.evaluate(lambda row: {"y": float(row["a"])}, PLAN, vectorize=True)


def test_failures_keep_their_reason_and_the_rest_go_on():
    def fragile(row):
        while row["i"] == 1:
            time.sleep(0.01)
        return {"y": [1.0, None, np.nan, None, 5.0][row["i"]] * 1}

    with pytest.warns(js.DataWarning, match="3 of 5 runs failed"):
        table = js.evaluate(fragile, {"i": range(5)}, timeout=0.5)
    assert list(table["y"].dropna()) == [1, 5]
    reasons = table["failure"].dropna().str[:9].to_dict()
    assert reasons == {1: "timed out", 2: "y is nan", 3: "TypeError"}


def test_a_real_dask_cluster():
    distributed = pytest.importorskip("distributed")

    def simulator(row):
        time.sleep(0.01)
        return {"y": 1 / row["a"], "process": os.getpid()}

    with (
        distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client,
        pytest.warns(js.DataWarning, match="ZeroDivisionError"),
    ):
        table = js.evaluate(simulator, {"a": [*range(40), 2]}, executor=client.get_executor())
    assert np.allclose(table["y"][1:], 1 / table["a"][1:])
    assert table["process"].nunique() == 2
    assert os.getpid() not in set(table["process"])


def test_values_reach_a_command_whole_and_never_a_shell():
    texts = ["; touch made", "$(touch made)", "two words", "{a}", "'\""]
    echo = """
import json, sys
print("a log line")
print(json.dumps(dict(got=sys.argv[1], y=float(sys.argv[2]))))
"""
    with ThreadPoolExecutor(2) as pool:
        table = js.evaluate(
            python(echo, "{text}", "{a}"), PLAN[:5].assign(text=texts), executor=pool
        )
    assert list(table["got"]) == texts
    assert list(table["y"]) == list(PLAN.a[:5])
    assert not os.listdir()


def test_a_command_that_fails_or_hangs_is_recorded_and_its_children_stopped():
    code = """
import subprocess, sys
if sys.argv[1] == "1": sys.exit("no licence")
if sys.argv[1] == "2":
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(99)"])
    print(child.pid, file=open("child", "w"), flush=True)
    child.wait()
print("NOx = 4.5D+02")
"""
    with pytest.warns(js.DataWarning, match="2 of 3"):
        table = js.evaluate(python(code, "{i}"), {"i": range(3)}, timeout=1.5)
    assert table["NOx"][0] == 450
    assert list(table["failure"][1:]) == ["exit status 1: no licence", "timed out after 1.5 s"]
    with open("child") as file:
        child = int(file.read())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("simulator", "plan", "message"),
    [
        (["solver", "{maf}"], PLAN, "no column 'maf'"),
        (["solver"], PLAN, "names no column"),
        (dict, PLAN[:0], "no runs"),
        (dict, PLAN.where(PLAN.a < 1), "no value in row 9"),
    ],
)
def test_nothing_runs_on_bad_input(simulator, plan, message):
    with pytest.raises(js.InputError, match=message):
        js.evaluate(simulator, plan)


@pytest.mark.parametrize("vectorize", [False, True])
@pytest.mark.parametrize("column", ["maf", "maf [kg/h]"])
def test_a_jitted_simulator_takes_its_row(column, vectorize):
    simulator = jax.jit(lambda row: {"y": 2 * row["maf"]})
    assert js.evaluate(simulator, {column: [1.0, 3.0]}, vectorize=vectorize)["y"].tolist() == [2, 6]
