"""What holds for every command: its inputs stay as they are, and no option or row is dropped."""

import io
import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _guards, app
from tests.deploy.test_forces import body
from tests.tables import fitted, table

SOLVER = f"""{shlex.quote(sys.executable)} -S -c 'print("z =", open("deck.txt").read())' {{x0}}"""
FIT = "fit t.csv --model polynomial --out new.model"
# Each line works as it is. Its inputs are the words that name something in the folder.
LINES = {
    "design": "design x0=0,1 x1=+-0.1 --runs 2 --method sobol --around at.csv --below top.csv",
    "evaluate": f"evaluate at.csv --out new.csv -- {SOLVER} deck.txt",
    "fit": f"{FIT} --response y --inputs x0,x1",
    "compare": "compare t.csv --response y --inputs all --validation v.csv --external at.csv",
    "predict": "predict m t.csv --out new.parquet",
    "cycle": "cycle m trace.csv --out new.xlsx",
    "sensitivity": "sensitivity m --out new.tsv",
    "optimize": "optimize m --minimize y --at x0.csv --out new.csv",
    "calibrate": "calibrate m3 --minimize y --axis x0=2 --axis x1=2 --over at.csv --start old.csv",
    "trade-off": "trade-off m3 --minimize y --against w --points 2",
    "maps": "maps old.csv --out new.dcm",
    "export": "export m new.onnx",
    "latency": "latency m --samples 2 --no-cold-start --deadline 9s",
    "info": "info m",
    "field fit": "field fit a.npy b.npy --condition k=1,2 --steady --out new.model",
    "field predict": "field predict f --at k=1.5 --out new.npy",
    "field force": "field force car --at a=0 --out new.csv",
    "field forecast": "field forecast flow waves.npy --steps 2 --out new.npz",
    "field sensors": "field sensors f --count 1",
    "field reconstruct": "field reconstruct f x0.csv --taps 3 --out new.npz",
    "field spectra": "field spectra waves.npy --dt 1",
    "field dmd": "field dmd waves.npy --dt 1 --out new.npz",
    "field spod": "field spod waves.npy --dt 1 --out new.npz",
}
SLOW = {"compare"}


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands())


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    js.save(fitted("polynomial"), folder / "m")
    table(20, seed=1).to_csv(folder / "v.csv", index=False)
    table(2).to_csv(folder / "at.csv", index=False)
    table(5).assign(time_s=range(5)).to_csv(folder / "trace.csv", index=False)
    rows = table(inputs=3).eval("w = x2 - y")
    js.save(js.fit(rows, response=["y", "w"], inputs="all", model="polynomial"), folder / "m3")
    (folder / "old.csv").write_text("x2\nx0 \\ x1,0,1\n0,0.5,0.5\n1,0.5,0.5\n")
    (folder / "top.csv").write_text("x0,x1\n0,2\n1,2\n")
    (folder / "x0.csv").write_text("x0\n0.5\n")
    (folder / "deck.txt").write_text("1")
    cases = np.random.default_rng(0).random((2, 4, 3))
    np.save(folder / "a.npy", cases[0])
    np.save(folder / "b.npy", cases[1])
    t, y, x = np.ogrid[:64, :4, :5]
    np.save(folder / "waves.npy", np.sin(x + y - 0.8 * t))
    js.save(js.fit_field([np.load(folder / "waves.npy")], {"k": [1]}), folder / "flow")
    js.save(js.fit_field(list(cases), {"k": [1, 2]}, steady=True), folder / "f")
    js.save(body("three cases"), folder / "car")
    return folder


@pytest.fixture
def inputs(run, originals):
    shutil.copytree(originals, ".", dirs_exist_ok=True)
    return contents()


def contents():
    files = (file for file in Path().rglob("*") if file.is_file() and not file.is_symlink())
    return {file: file.read_bytes() for file in files}


def csv(text):
    return pd.read_csv(io.StringIO(text))


def test_every_command_is_guarded_and_tried_here():
    assert COMMANDS.keys() == LINES.keys() | {"demo"}
    assert all(isinstance(command, _guards.Command) for command in COMMANDS.values())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in LINES]
)
def test_no_command_alters_its_inputs(run, inputs, name):
    run(LINES[name])
    assert inputs.items() <= contents().items()


def ways_to_reach(source, suffix):
    """Paths by which an output would land on an input, or inside it."""
    name = Path(source).name
    os.symlink(source, f"soft-{name}{suffix}")
    yield f"soft-{name}{suffix}"
    if os.path.isdir(source):
        yield f"{source}/inside{suffix}"
        yield f"soft-{name}{suffix}/inside{suffix}"
        source = f"{source}/jaxsurr.json"
    os.link(source, f"hard-{name}{suffix}")
    yield f"hard-{name}{suffix}"
    if suffix != ".html":
        yield from (source, f"m/../{source}", os.path.abspath(source))


@pytest.mark.parametrize(
    ("name", "option"),
    [
        (name, option)
        for name, command in COMMANDS.items()
        for option in ("--out", "--report", "--journal")
        if any(option in parameter.opts for parameter in command.params)
    ],
)
def test_no_output_reaches_an_input(run, inputs, name, option):
    words = shlex.split(LINES[name])
    if option in words:
        del words[words.index(option) : words.index(option) + 2]
    start = len(name.split())
    sources = list(filter(os.path.exists, (word for word in words if not os.path.isabs(word))))
    assert sources
    for source in sources:
        for path in ways_to_reach(source, ".html" if option == "--report" else ".csv"):
            message = run([*words[:start], option, path, *words[start:]], status=2).stderr
            assert f"the input {source}" in message
    assert inputs.items() <= contents().items()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("field fit '*.npy' --condition k=1,2 --out b.npy", "the input b.npy"),
        ("evaluate at.csv --out v.csv -- solver --deck=v.csv {x0}", "the input v.csv"),
        ("evaluate at.csv --out new.csv --journal ./new.csv -- solver {x0}", "its own name"),
        ("fit t.csv --response y --out new.html --report new.html", "its own name"),
        ("export m new.c new.c", "its own name"),
        ("export m m/new.c", "inside the input m"),
        ("evaluate at.csv --out new.dcm -- solver {x0}", ".csv, .tsv, .xlsx or .parquet"),
        ("cycle absent trace.csv --out new.mat", ".csv, .tsv, .xlsx or .parquet"),
        ("fit absent.csv --response y --out new.onnx", "new.model"),
        ("fit absent.csv --response y --out t.csv/new.model", "t.csv is not a folder"),
        ("predict absent t.csv --out f", "it is a folder"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(run, inputs, line, message):
    assert message in run(line, status=2).stderr
    assert contents() == inputs


def test_a_model_named_like_its_response_can_be_fitted_again(run):
    for _ in range(2):
        run("fit t.csv --response y --inputs all --model polynomial --out y")


@pytest.mark.parametrize("name", LINES)
def test_an_option_that_takes_one_value_is_refused_twice(run, name):
    options = [each for each in COMMANDS[name].params if each.opts[0].startswith("--")]
    for option in (each for each in options if not each.multiple):
        once = option.opts[0] + " 1" * (not option.is_flag)
        assert "is given 2 times" in run(f"{name} {once} {once}", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "optimize m --minimize y --at x0=0.1 --at x0=0.2",
        "field predict f --at k=1,j=2 --at j=3 --out new.npy",
        "cycle m nedc --vehicle mass_kg=900 --vehicle 'mass_kg = 1200'",
        "compare t.csv --response y --signs x0=+ --signs x0=-",
    ],
)
def test_a_name_is_not_set_twice(run, line):
    assert "more than once" in run(line, status=2).stderr


def test_repeated_lists_add_up(run):
    rows = table().eval("z = 2 * y")
    rows.loc[10, "x0"], rows.loc[11, "x1"] = -999, 9999
    rows.to_csv("t.csv", index=False)
    run(
        f"{FIT} --response y --response z --inputs x0 --inputs x1 --exclude 2-4 --exclude 9 "
        "--missing=-999 --missing 9999"
    )
    model = js.load("new.model")
    assert (model.responses, model.inputs) == (["y", "z"], ["x0", "x1"])
    assert set(range(2, 102)) - set(model["z"].residuals.index) == {2, 3, 4, 9, 12, 13}


def test_every_where_counts(run):
    line = "design a=0,1 b=0,1 --runs 20 --method sobol --where 'a <= 0.5' --where 'a>=b'"
    plan = csv(run(line).stdout)
    assert len(plan.query("a <= 0.5 and a >= b")) == 20
    assert "not a comparison" in run(f"{line} --where a+b", status=2).stderr


def test_a_limit_curve_is_not_extended_by_a_guess(run, inputs):
    line = "design x0=0,2 x1=0,3 --runs 4 --method sobol --below top.csv"
    assert "no limit outside x0 0 to 1" in run(line, status=2).stderr


@pytest.mark.parametrize(("seed", "suffix"), list(enumerate([".csv", ".tsv", ".xlsx", ".parquet"])))
def test_no_row_disappears(run, inputs, seed, suffix):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"x0": random.choice([0.3, 0.6, 7.0], 4), "x1": random.random(4)})
    rows = pd.concat([rows, rows[:1]], ignore_index=True).assign(time_s=range(5))
    rows.to_csv("rows.csv", index=False)
    rows[["x0"]].to_csv("x0.csv", index=False)
    rows.assign(x1=rows["x1"].mask(rows.index == seed)).to_csv("gaps.csv", index=False)
    fails_outside = "sh -c 'test $0 != 7.0 && echo z = 1' {x0}"
    lines = [
        "predict m gaps.csv --out {out}",
        "cycle m rows.csv --out {out}",
        "optimize m --minimize y --at x0.csv --out {out}",
        "design x1=0,1 --runs 1 --method sobol --around x0.csv --out {out}",
        f"evaluate rows.csv --out {{out}} -- {fails_outside}",
    ]
    for number, line in enumerate(lines):
        run(line.replace("{out}", f"{number}{suffix}"))
        assert js.read_table(f"{number}{suffix}")["x0"].tolist() == rows["x0"].tolist(), line


def test_evaluating_again_gives_fresh_results_and_keeps_the_earlier(run, inputs):
    run(LINES["evaluate"])
    run(LINES["evaluate"])
    assert not os.path.exists("new.1.csv")
    Path("deck.txt").write_text("2")
    assert "kept as new.1.csv" in run(LINES["evaluate"]).stderr
    assert [set(js.read_table(name)["z"]) for name in ("new.csv", "new.1.csv")] == [{2}, {1}]


def test_runs_whose_table_could_not_be_written_are_resumed(run, inputs, monkeypatch):
    def full_disk(*_):
        raise js.InputError("No space left on device.")

    with monkeypatch.context() as patch:
        patch.setattr(data, "write_table", full_disk)
        run(LINES["evaluate"], status=2)
    assert "2 of 2 runs came from" in run(LINES["evaluate"]).stderr
