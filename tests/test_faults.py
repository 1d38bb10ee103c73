"""Kills, a full disk, and input past the limits, each in a real process."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import jaxsurr as js
from tests.tables import fit, fitted, table
from tests.test_package import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's resource limits")
# Every run kills each job once, and the slow run a hundred times.
KILLS = pytest.mark.parametrize("count", [1, pytest.param(100, marks=pytest.mark.slow)])
SAVING = """
models = js.load("a"), js.load("b")
js.save(models[0], "m")
print(flush=True)
while True:
    for model in models:
        js.save(model, "m")
"""
TRAINING = """
from jaxsurr.field.unsteady.vae import _resume
_resume.WORK_PER_SAVE = 0
t, x = np.ogrid[:40, :6:0.2]
tell = lambda stage: stage.startswith("epoch") and print(flush=True)
cases, options = [np.sin(x - t / 2)], dict(model="vae", epochs=5000, patience=5000)
js.fit_field(cases, {"a": [1]}, checkpoint="run", progress=tell, **options)
"""
EVALUATING = """
def simulator(row):
    print(flush=True)
    with open("calls", "a") as calls:
        print(row["a"], file=calls)
    time.sleep(0.005)
    return {"y": 2 * row["a"]}
table = js.evaluate(simulator, {"a": range(runs)}, journal="runs")
assert table["y"].tolist() == list(range(0, 2 * runs, 2))
"""
IMPORTS = "import time, numpy as np, jaxsurr as js\n"


def kills(code, folder, within, count):
    """Each comes at a random moment after the first line of output."""
    for delay in np.random.default_rng(0).uniform(0, within, count):
        command = [sys.executable, "-c", IMPORTS + code]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        yield


@KILLS
def test_a_killed_save_leaves_the_old_model_or_the_new(tmp_path, count):
    models = {"a": fitted("matern52"), "b": fitted("polynomial")}
    for name, model in models.items():
        js.save(model, tmp_path / name)
    found = {js.load(tmp_path / "m").std([0.5, 0.5]) for _ in kills(SAVING, tmp_path, 0.5, count)}
    assert found <= {model.std([0.5, 0.5]) for model in models.values()}
    assert len(found) == min(count, 2)


@KILLS
def test_killed_training_always_resumes(tmp_path, count):
    from jaxsurr.store import Checkpoint

    epochs = [0]
    for _ in kills(TRAINING, tmp_path, 0.3, count):
        arrays = Checkpoint(tmp_path / "run").read("run")
        epochs.append(len(arrays[f"leaf_{len(arrays) - 1}"]))
    assert (np.diff(epochs) > 0).all()


@KILLS
def test_a_killed_evaluation_repeats_at_most_the_run_under_way(tmp_path, count):
    runs = 60 + 40 * count
    code = f"runs = {runs}\n{EVALUATING}"
    list(kills(code, tmp_path, 0.1, count))
    run(IMPORTS + code, tmp_path)
    assert runs <= len((tmp_path / "calls").read_text().split()) <= runs + count


def test_a_full_disk_leaves_the_old_files_whole(tmp_path):
    js.save(fit(table(300)), tmp_path / "large")
    js.save(fitted("polynomial"), tmp_path / "m")
    (tmp_path / "m.onnx").write_text("old")
    code = """
import resource, signal
model = js.load("large")
model.details
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
for write, path in ((js.save, "m"), (js.export, "m.onnx")):
    try:
        write(model, path)
    except js.InputError as error:
        print(str(error)[:12])
"""
    assert run(IMPORTS + code, tmp_path).splitlines() == ["Cannot write"] * 2
    assert js.load(tmp_path / "m").std([0.5, 0.5]) == fitted("polynomial").std([0.5, 0.5])
    assert (tmp_path / "m.onnx").read_text() == "old"
    assert not list(tmp_path.rglob(".saving-*"))


def test_input_past_the_limits_is_refused_under_caps_on_memory_and_time(tmp_path):
    code = """
import resource, openpyxl
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
random = np.random.default_rng(0).random
book = openpyxl.Workbook()
book.active["A1"], book.active["XFD1048576"] = "a", 1
book.save("stray.xlsx")
with open("long.csv", "wb") as file:
    file.truncate(2**33)
np.lib.format.open_memmap("wide.npy", "w+", np.float32, (50, 9000, 9000))
for attempt in (
    lambda: js.fit(random((2_000_001, 2)), response="0", inputs="all"),
    lambda: js.fit(random((300, 5000)), response="0", inputs="all"),
    lambda: js.fit(random((20_000, 2)), response="0", inputs="all", noise=0),
    lambda: js.read_table("stray.xlsx"),
    lambda: js.read_table("long.csv"),
    lambda: js.fit_field(["wide.npy"], {"a": [1]}),
):
    try:
        attempt()
    except js.InputError as error:
        print(any(words in str(error) for words in ("limit", "at most", "up to")))
"""
    assert run(IMPORTS + code, tmp_path).split() == ["True"] * 6
