"""A saved dynamic model: that it opens whole, and its exports, report and commands."""

import ctypes
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import fmpy
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import jaxsurr as js
from jaxsurr.cli import app
from jaxsurr.data import Schema
from tests.deploy.test_export import STRICT
from tests.lagging import DT, INPUTS, RESPONSES, record

# Written once by the release that introduced its kind, and never again.
KEPT = Path(__file__).parents[1] / "deploy/checkpoints/format-4/lagging.dynamic"
X = np.ascontiguousarray(record(7, 200)[INPUTS].to_numpy())


@pytest.fixture(scope="module")
def kept():
    return js.load(KEPT)


def test_the_kept_checkpoint_opens_whole(kept):
    expected = json.loads(KEPT.with_suffix(".json").read_text("utf-8"))
    assert_allclose(kept.predict(expected["x"]), expected["mean"], rtol=1e-5)
    assert_allclose(kept.std(expected["x"]), expected["std"], rtol=1e-3)
    assert kept.inside(expected["x"]).tolist() == expected["inside"]
    assert_allclose(kept.steady.predict(expected["x"]), expected["steady"], rtol=1e-8)
    assert str(kept) == expected["facts"]


def test_c_steps_as_python_does(kept, tmp_path):
    hostile = replace(kept, input_schema=Schema.of(["a */ b", "??/"]))
    assert js.export(hostile, tmp_path / "nox.c").error < 1e-5
    (tmp_path / "size.c").write_text('#include "nox.h"\nconst int size = sizeof(nox_state);\n')
    command = ["cc", *STRICT, "-shared", "-fPIC", "nox.c", "size.c", "-o", "nox.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert b"alloc" not in (tmp_path / "nox.so").read_bytes()

    library = ctypes.CDLL(str(tmp_path / "nox.so"))
    state = np.full(ctypes.c_int.in_dll(library, "size").value // 8, np.nan)
    x = X.copy()
    x[100, 1] = 900
    y, inside = np.empty((len(x), 2)), []
    library.nox_start(state.ctypes, x[0].ctypes)
    for sample, row in zip(x, y, strict=True):
        library.nox_step(state.ctypes, sample.ctypes, row.ctypes)
        inside.append(library.nox_inside(state.ctypes))
    assert_allclose(y, kept.predict(x), rtol=1e-5, atol=1e-5)
    assert_array_equal(inside, kept.inside(x))


def test_a_wrong_build_is_not_written(kept, tmp_path, monkeypatch):
    (tmp_path / "wrong.h").write_text("#include <math.h>\n#define expf fabsf\n")
    monkeypatch.setenv("CFLAGS", f"-O0 -include {tmp_path / 'wrong.h'}")
    with pytest.raises(js.InputError, match="nothing was written"):
        js.export(kept, tmp_path / "nox.c")
    assert not (tmp_path / "nox.c").exists()


def test_the_fmu_takes_any_step_and_restores_its_state(kept, tmp_path):
    js.export(kept, path := tmp_path / "nox.fmu")
    assert validate_fmu(str(path)) == []
    fmu = fmpy.instantiate_fmu(
        fmpy.extract(path, tmp_path / "m"), fmpy.read_model_description(path)
    )

    def run(step, first, last):
        outputs = []
        for k in range(first, last):
            fmu.setReal([0, 1], X[k])
            outputs.append(fmu.getReal([2, 3]))
            fmu.doStep(100 + k * step, step)
        return outputs

    for step in (DT, 0.1, 0.37, 1.3):
        fmu.reset()
        fmu.setupExperiment(startTime=100)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        early = run(step, 0, 60)
        saved = fmu.serializeFMUstate(fmu.getFMUstate())
        late = run(step, 60, 120)
        fmu.setFMUstate(fmu.deSerializeFMUstate(saved))
        assert run(step, 60, 120) == late

        # Each sample takes the inputs that were set last, and each output is the last sample's.
        held = X[(np.arange(round(120 * step / DT)) * DT / step + 1e-9).astype(int)]
        latest = (np.arange(120) * step / DT + 1e-9).astype(int)
        assert_allclose(early + late, kept.predict(held)[latest], rtol=1e-5, atol=1e-5)


def test_onnx_is_one_step(kept, tmp_path):
    js.export(kept["wall_K"], path := tmp_path / "wall.onnx")
    session = onnxruntime.InferenceSession(path)
    state = np.zeros(session.get_inputs()[1].shape)
    for sample in [X[0], *X]:
        y, state = session.run(["y", "next_state"], {"x": sample, "state": state})
    assert_allclose(y, kept.predict(X)[-1, 1:], rtol=1e-6)


def test_the_commands(kept, tmp_path, monkeypatch):
    def run(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result.output

    monkeypatch.chdir(tmp_path)
    (table := record(7, 200)).to_csv("r.csv", index=False)
    run(f"predict {KEPT} r.csv --out p.csv")
    assert_allclose(pd.read_csv("p.csv")[RESPONSES], kept.predict(table), rtol=1e-6)
    run(f"predict {KEPT} r.csv --steady --out s.csv")
    assert_allclose(js.read_table("s.csv")[RESPONSES], kept.steady.predict(table), rtol=1e-6)
    assert "g/kWh" in run(f"cycle {KEPT} r.csv --response nox_g_s")
    assert "p50" in run(f"latency {KEPT} --samples 20 --no-cold-start --deadline 9s")
    run(f"info {KEPT} --report m.html")
    assert Path("m.html").read_text("utf-8").count("<h2>Step responses") == 2

    fit = "fit r.csv --response wall_K --inputs torque_Nm --out m"
    assert "--dt needs --dynamic" in run(f"{fit} --dt 1", 2)
    assert "--degree does not go with" in run(f"{fit} --dynamic --degree 2", 2)
    assert "one table, not 2" in run(f"{fit} r.csv", 2)
    assert "has 42 samples" in run(f"{fit} r.csv --dynamic --dt 5", 2)
