import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.doe import _ledger

PLAN = pd.DataFrame({"a": np.arange(8) / 7, "b": 2.0})


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return []


@pytest.fixture
def simulator(calls):
    def simulate(row):
        calls.append(row["a"])
        return {"y": row["a"] * row["b"]}

    return simulate


def test_a_killed_process_resumes_without_repeating(calls):
    code = """
import os, sys, jaxsurr as js
def simulate(row):
    print(row["i"], flush=True)
    if row["i"] == 4 and len(sys.argv) > 1:
        os.kill(os.getpid(), 9)
    return {"y": row["i"] ** 2}
print(js.evaluate(simulate, {"i": range(7)}, journal="runs").y.sum())
"""
    killed, resumed = (
        subprocess.run([sys.executable, "-c", code, *more], capture_output=True, text=True)
        for more in (["die"], [])
    )
    assert killed.stdout.split() == ["0", "1", "2", "3", "4"]
    assert resumed.stdout.split() == ["4", "5", "6", "91"]


def test_only_new_and_changed_runs_are_made(simulator, calls):
    js.evaluate(simulator, PLAN, journal="runs")
    changed = pd.concat([PLAN[::-1], PLAN[2:3]], ignore_index=True)[["b", "a"]]
    changed.loc[0, "a"] += 1e-12
    calls.clear()
    table = js.evaluate(simulator, changed, journal="runs")
    assert calls == [changed.a[0], PLAN.a[2]]
    assert np.array_equal(table["y"], 2 * changed.a)


def test_a_journal_cut_anywhere_resumes(simulator, calls):
    whole = js.evaluate(simulator, PLAN, journal="runs")
    content = Path("runs").read_bytes()
    for size in np.random.default_rng(0).integers(len(content), size=12):
        Path("runs").write_bytes(content[:size])
        calls.clear()
        assert js.evaluate(simulator, PLAN, journal="runs").equals(whole)
        assert len(calls) <= min(8, 9 - content[:size].count(b"\n"))


def test_vectorized_chunks_resume(tmp_path):
    def run(plan, journal):
        return js.evaluate(lambda row: {"y": row["a"] + 1}, plan, vectorize=True, journal=journal)

    run(PLAN[::2], tmp_path / "runs")
    table = run(PLAN, tmp_path / "runs")
    assert table.attrs["resumed"] == 4
    assert np.array_equal(table["y"], PLAN.a + 1)


def test_another_simulator_is_not_mistaken_for_the_old_one(calls):
    js.evaluate(lambda row: {"y": 1}, PLAN, journal="runs")
    with pytest.raises(js.InputError, match="another simulator"):
        js.evaluate(lambda row: {"y": 2}, PLAN, journal="runs")
    assert set(js.evaluate(lambda row: {"y": 2}, PLAN, journal="runs", reuse=True)["y"]) == {1}

    command = [sys.executable, "-S", "solver.py", "{a}"]
    Path("solver.py").write_text("print('y = 1')")
    js.evaluate(command, PLAN[:1], journal="commands")
    Path("solver.py").write_text("print('y = 2')")
    with pytest.raises(js.InputError, match="another simulator"):
        js.evaluate(command, PLAN[:1], journal="commands")


def test_failed_runs_are_repeated_only_when_asked(calls):
    def flaky(row):
        calls.append(row["a"])
        return {"y": 1 / (len(calls) != 2)}

    for _ in range(2):
        with pytest.warns(js.DataWarning, match="retry=True"):
            js.evaluate(flaky, PLAN, journal="runs")
    assert "failure" not in js.evaluate(flaky, PLAN, journal="runs", retry=True)
    assert calls == [*PLAN.a, PLAN.a[1]]


def test_an_interruption_leaves_a_rescue_journal(calls, monkeypatch):
    monkeypatch.setattr(_ledger, "CHEAP_SECONDS", 0.01)

    def slow(row):
        calls.append(time.sleep(0.02))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return {"y": row["a"]}

    with pytest.raises(KeyboardInterrupt) as caught:
        js.evaluate(slow, PLAN)
    (rescue,) = Path().iterdir()
    assert rescue.name in caught.value.__notes__[0]
    assert js.evaluate(slow, PLAN, journal=rescue).attrs["resumed"] == 3


def test_another_file_is_not_written_over(simulator):
    Path("notes").write_text("precious")
    with pytest.raises(js.InputError, match="not a journal"):
        js.evaluate(simulator, PLAN, journal="notes")
    assert Path("notes").read_text() == "precious"
