import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.tables import fitted

SOLVER = f"{shlex.quote(sys.executable)} -S solver.py {{speed_rpm}} {{torque_Nm}}"


def test_from_limits_to_grams_a_kilometre(run):
    Path("full.csv").write_text("speed_rpm,torque_Nm\n3000,250\n700,150\n")
    limits = "speed_rpm=700,3000 torque_Nm=0,250 --below full.csv"
    run(f"design {limits} --runs 12 --validation 4 --out p.csv")
    plan = js.read_table("p.csv")
    assert (plan.torque_Nm <= np.interp(plan.speed_rpm, [700, 3000], [150, 250])).all()

    Path("solver.py").write_text(
        "import sys; n, t = map(float, sys.argv[1:]); print('fuel_g_s =', 1e-4 * n + 0.01 * t)"
    )
    evaluate = f"evaluate p.csv --workers 2 --out r.csv -- {SOLVER}"
    run(evaluate)
    again = evaluate.replace(" -- ", " --reuse -- ")
    assert "16 of 16 runs came from r.csv.journal" in run(again).stderr
    run("fit r.csv --response fuel_g_s --inputs speed_rpm,torque_Nm --model polynomial --out m")

    driven = js.Vehicle(mass_kg=1200).drive("nedc")
    grams = np.trapezoid((1e-4 * driven.speed_rpm + 0.01 * driven.torque_Nm) * ~driven.fuel_cut)
    assert f"{grams:.4g} g" in run("cycle m nedc --vehicle mass_kg=1200 --out trace.csv").stdout
    driven.to_csv("engine.csv", index=False)
    assert f"{grams:.4g} g" in run("cycle m engine.csv").stdout
    js.drive_cycle("nedc").to_csv("road.csv", index=False)
    assert run("cycle m road.csv").stdout == run("cycle m nedc").stdout
    assert js.read_table("trace.csv")["cumulative"].iloc[-1] == pytest.approx(grams)


def test_a_written_plan_is_the_plan(run):
    pd.DataFrame({"maf": [60.0, 90.0]}).to_csv("points.csv", index=False)
    run("design maf=+-10% swirl=-1,1 --runs 5 --around points.csv --where 'swirl<0.5' --out p.csv")
    limits = {"maf": "±10%", "swirl": (-1, 1)}
    plan = js.design(limits, 5, around="points.csv", constraint=lambda runs: runs.swirl < 0.5)
    assert js.read_table("p.csv").equals(plan)


def test_a_function_is_imported_and_failures_are_written(run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_simulator.py").write_text("def f(row): return {'y': 1 / row['a'], 'note': '=1+1'}")
    Path("p.csv").write_text("a\n0\n4\n")
    lines = run("evaluate p.csv --function my_simulator:f").stdout.splitlines()
    assert lines[1].startswith("0,,,ZeroDivisionError")
    assert lines[2] == "4,0.25,'=1+1,"


def test_latency_fails_when_the_deadline_is_missed(run):
    js.save(fitted("polynomial"), "m")
    assert "0 of 20" in run("latency m --deadline 60s --samples 20 --no-cold-start").stdout
    assert "misses" in run("latency m --deadline 1ns --samples 20 --no-cold-start", 1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("design a --runs 4", "maf=90,110"),
        ("design a=0,1 --runs 4 --where 'b>0'", "'b'"),
        ("design x0=0,1 --runs 4 --extend t.csv --out t.csv", "would replace"),
        ("evaluate t.csv", "Give a command"),
        ("evaluate t.csv --function nowhere:f", "nowhere"),
        ("evaluate t.csv --out t.csv -- solver {x0}", "Not replacing"),
        ("latency m --deadline 1", "such as 1ms"),
        ("cycle m nedc --vehicle mass=1", "mass_kg"),
    ],
)
def test_mistakes_are_one_message(run, line, message):
    js.save(fitted("polynomial"), "m")
    assert message in run(line, status=2).stderr
