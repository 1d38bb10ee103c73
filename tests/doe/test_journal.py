import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.doe.running import _ledger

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
    table = js.evaluate(simulator, changed, journal="runs", reuse=True)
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
        return js.evaluate(
            lambda row: {"y": row["a"] + 1}, plan, vectorize=True, journal=journal, reuse=True
        )

    run(PLAN[::2], tmp_path / "runs")
    table = run(PLAN, tmp_path / "runs")
    assert table.attrs["resumed"] == 4
    assert np.array_equal(table["y"], PLAN.a + 1)


def interrupted(simulator, plan, after, **options):
    def stop(stage):
        if stage.startswith(f"{after} of") and stage.endswith("runs"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        js.evaluate(simulator, plan, journal="runs", progress=stop, **options)


@pytest.mark.parametrize("vectorize", [False, True])
def test_finished_runs_are_reused_only_when_asked_and_never_erased(calls, vectorize):
    settings = {"gain": 1.0}

    def run(**options):
        table = js.evaluate(
            lambda row: {"y": settings["gain"] * row["b"]},
            PLAN,
            journal="runs",
            vectorize=vectorize,
            **options,
        )
        return set(table["y"]), table.attrs["resumed"]

    assert run() == ({2}, 0)
    first = Path("runs").read_bytes()
    settings["gain"] = 3.0
    assert run(reuse=True) == ({2}, 8)
    assert run() == ({6}, 0)
    assert run(reuse=True) == ({6}, 8)
    assert Path("runs").read_bytes().startswith(first)


def test_a_changed_input_deck_gives_fresh_results(calls):
    command = [sys.executable, "-S", "-c", "print('y =', open('deck').read())", "{a}"]
    for gain in (1, 2):
        Path("deck").write_text(str(gain))
        assert js.evaluate(command, PLAN[:1], journal="runs")["y"][0] == gain


@pytest.mark.parametrize("options", [{}, {"retry": True}])
def test_resuming_takes_nothing_from_an_earlier_evaluation(calls, options):
    js.evaluate(lambda row: {"y": 1}, PLAN, journal="runs")
    interrupted(lambda row: {"y": 2}, PLAN, after=3)
    table = js.evaluate(lambda row: {"y": 2}, PLAN, journal="runs", **options)
    assert (set(table["y"]), table.attrs["resumed"]) == ({2}, 3)


def test_another_simulator_does_not_carry_on_an_unfinished_evaluation(simulator):
    interrupted(simulator, PLAN, after=3)
    with pytest.raises(js.InputError, match="another simulator"):
        js.evaluate(lambda row: {"y": -1}, PLAN, journal="runs")
    table = js.evaluate(lambda row: {"y": -1}, PLAN, journal="runs", reuse=True)
    assert table["y"].tolist() == [*2 * PLAN.a[:3], *[-1] * 5]


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: np.nan])
def test_retry_repeats_the_failed_runs_alone(calls, failure):
    def flaky(row):
        calls.append(row["a"])
        return {"y": failure() if len(calls) == 2 else 1.0}

    for options in ({}, {"reuse": True}):
        with pytest.warns(js.DataWarning, match="retry=True"):
            js.evaluate(flaky, PLAN, journal="runs", **options)
    assert "failure" not in js.evaluate(flaky, PLAN, journal="runs", retry=True)
    assert calls == [*PLAN.a, PLAN.a[1]]


def test_a_study_resumes_across_its_batches_and_is_then_finished(calls):
    settings = {"gain": 1.0, "last": 11}

    def wave(row):
        if len(calls) == settings["last"]:
            raise KeyboardInterrupt
        calls.append(row["a"])
        return {"y": settings["gain"] * np.sin(9 * row["a"])}

    def study(**options):
        options |= {"response": "y", "target": 0, "budget": 12, "start": 8, "model": "polynomial"}
        with pytest.warns(js.DataWarning, match="after all 12 runs"):
            table = js.refine(wave, {"a": (0, 1)}, journal="runs", **options).table
        return table["y"] / np.sin(9 * table["a"])

    with pytest.raises(KeyboardInterrupt):
        study()
    settings["last"] = None
    assert np.allclose(study(), 1)
    assert len(calls) == 12
    settings["gain"] = 2.0
    assert np.allclose(study(reuse=True), 1)
    assert np.allclose(study(), 2)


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


def test_a_journal_is_not_given_the_name_of_a_table(simulator, calls):
    with pytest.raises(js.InputError, match=r"runs\.journal"):
        js.evaluate(simulator, PLAN, journal="runs.csv")
    assert not calls


@pytest.mark.parametrize("seed", [None, -1, 0.5, "1", 10**400, [1, 2]])
def test_a_bad_seed_is_an_input_error(simulator, seed):
    with pytest.raises(js.InputError, match="seed"):
        js.design({"a": (0, 1)}, 4, seed=seed)
    with pytest.raises(js.InputError, match="seed"):
        js.evaluate(simulator, PLAN, seed=seed)
    with pytest.raises(js.InputError, match="seed"):
        js.refine(simulator, {"a": (0, 1)}, response="y", target=0, budget=9, seed=seed)
