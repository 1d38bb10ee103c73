import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js


@pytest.mark.parametrize(
    "levels", ["'pilots={0,1,2}' injector=A,B", "pilots=0 pilots=1 pilots=2 'injector={B, A}'"]
)
def test_levels_are_those_of_the_call(run, levels):
    result = run(f"design egr=0,0.4 {levels} --runs 12 --out p.csv")
    plan = js.design({"egr": (0, 0.4), "pilots": {0, 1, 2}, "injector": {"A", "B"}}, 12)
    assert Path("p.csv").read_text() == plan.to_csv(index=False)
    assert "levels' runs differ by 0" in result.stderr


def test_a_program_gets_levels_as_they_were_written(run):
    run(
        """design 'n={1,2}' injector=A,BB --runs 3 --where 'injector == "A" or n < 2' --out p.csv"""
    )
    Path("solver.py").write_text("import sys; print('y =', int(sys.argv[1]) * len(sys.argv[2]))")
    python = shlex.quote(sys.executable)
    run(f"evaluate p.csv --out r.csv -- {python} -S solver.py {{n}} {{injector}}")
    assert sorted(pd.read_csv("r.csv").values.tolist()) == [[1, "A", 1], [1, "BB", 2], [2, "A", 2]]


def test_a_mixture(run):
    run("design a=0,1 b=0,1 c=0,1 --runs 9 --where 'a + b + c == 1' --out p.csv")
    assert np.allclose(pd.read_csv("p.csv").sum(axis=1), 1, rtol=1e-14)


def test_a_transient_plan_is_that_of_the_call(run):
    timing = "--duration 60 --dt 0.5 --max-rate speed=500 --ramps 0.5 --min-hold 1"
    run(f"design speed=800,4000 load=0,200 --runs 8 {timing} --out p.csv")
    options = {"duration": 60, "dt": 0.5, "max_rate": {"speed": 500}, "ramps": 0.5, "min_hold": 1}
    plan = js.design({"speed": (800, 4000), "load": (0, 200)}, 8, **options)
    written = js.read_table("p.csv")
    assert list(written) == ["time [s]", "speed", "load"]
    assert np.array_equal(written, plan)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a=0,1,2", "'a={0,1,2}'"),
        ("a=0,1 a=2,3", "come once"),
        ("a=9O,110", "(low, high)"),
        ("'a={}'", "0 levels"),
        ("a=0,1 --max-rate a=1", "--duration"),
        ("a=0,1 --duration 9 --dt 1 --max-rate a=fast", "positive number"),
    ],
)
def test_mistakes_are_one_message(run, words, message):
    assert message in run(f"design {words} --runs 4", status=2).stderr
