import ctypes
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import fmpy
import numpy as np
import onnx
import onnxruntime
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import jaxsurr as js
from tests.response.test_measured_rows import saturated
from tests.tables import fit, fitted, points, table
from tests.test_package import run

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
HOSTILE = ["<b>NOx</b> [µg/m³]", '*/ #error "x" /* ??/', "a&b\x01\n\\", "inside"]
X = 1.4 * points(200) - 0.2


@cache
def several():
    rows = table().assign(z=lambda rows: np.exp(3 * rows.x0) * rows.y).set_axis(HOSTILE, axis=1)
    return js.fit(rows, response=HOSTILE[2:], inputs="all", model="matern32")


def library(source, *flags, mode=ctypes.DEFAULT_MODE):
    """Linked without the flags, as the manual asks: -ffast-math would change this process."""
    folder, built = source.with_suffix(".objects"), source.with_suffix(".so")
    folder.mkdir(exist_ok=True)
    subprocess.run(["cc", *STRICT, *flags, "-fPIC", "-c", source], cwd=folder, check=True)
    subprocess.run(["cc", "-shared", *folder.iterdir(), "-o", built, "-lm"], check=True)
    return ctypes.CDLL(built, mode)


def called(function, x, kind=ctypes.c_double):
    function.restype = kind
    return np.array([function(point.ctypes) for point in np.ascontiguousarray(x)])


def assert_agrees(found, model, x):
    expected = model.predict(x)
    np.testing.assert_allclose(found, expected, 0, 1e-7 * (expected.std() or 1))


def check_c_and_onnx(model, x, folder):
    assert js.export(model, folder / "nox.c").error < 1e-7
    nox = library(folder / "nox.c")
    assert_agrees(called(nox.nox_predict, x), model, x)
    assert called(nox.nox_inside, x, ctypes.c_int).tolist() == model.inside(x).tolist()
    js.export(model, folder / "nox.onnx")
    onnx.checker.check_model(folder / "nox.onnx", full_check=True)
    (y,) = onnxruntime.InferenceSession(folder / "nox.onnx").run(None, {"x": x})
    assert y.shape == (len(x),)
    assert_agrees(y, model, x)


def test_every_model(model, tmp_path):
    check_c_and_onnx(model, X, tmp_path)


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("checkpoints/*/*.model")), ids=str
)
def test_kept_checkpoints(path, tmp_path):
    model = js.load(path)
    x = 1.2 * model.points[:50] - 0.2 * model.points[::-1][:50]
    check_c_and_onnx(model, model.schema.on_levels(x), tmp_path)


def test_warps_a_transform_a_product_kernel_and_a_constant_input(tmp_path):
    rows = table(150, 0, function=lambda x: np.exp(2 * np.sqrt(x[:, 0]) + np.sin(5 * x[:, 1] ** 2)))
    with pytest.warns(js.DataWarning, match="constant"):
        model = fit(rows.assign(c=2.0), "auto", inputs=["x0", "c", "x1"])
    form = model.formula
    assert form.exponential
    assert all(part is not None for part in (form.bend, form.share, form.active))
    check_c_and_onnx(model, np.insert(X, 1, 2.0, axis=1), tmp_path)


@pytest.mark.parametrize("rows", [table().assign(y=3.0), table(inputs=6), table(400, 0)])
def test_a_constant_many_inputs_and_exact_data(rows, tmp_path):
    check_c_and_onnx(fit(rows), 1.1 * points(200, rows.shape[1] - 1), tmp_path)


def test_the_fast_flags_keep_the_answers_and_the_range_check(tmp_path):
    js.export(model := fitted("auto"), tmp_path / "2 fast.c")
    fast = library(tmp_path / "2 fast.c", "-O3", "-ffast-math")
    assert_agrees(called(fast.model_2_fast_predict, X), model, X)
    x = np.array([[0.5, 0.5], [0.5, 1.1], [np.nan, 0.5], [0.5, -np.inf]])
    assert called(fast.model_2_fast_in_range, x, ctypes.c_int).tolist() == [1, 0, 0, 0]


def test_a_fit_survives_a_library_that_flushes_tiny_numbers_to_zero(tmp_path):
    (tmp_path / "f.c").write_text("int f(void) { return 1; }")
    subprocess.run(["cc", "-shared", "-ffast-math", "f.c", "-o", "f.so"], cwd=tmp_path, check=True)
    code = """
import ctypes, numpy as np, jaxsurr as js
ctypes.CDLL("./f.so")
a = np.random.default_rng(1).random((30, 2))[:, 0]
rows = {"a": a, "on": np.arange(30) % 2, "y": a**2}
print(js.fit(rows, response="y", inputs="all", model="polynomial").metrics.rows)
"""
    assert run(code, cwd=tmp_path) == "30"


def test_the_c_has_no_state_and_calls_only_mathematics(tmp_path):
    js.export(several(), tmp_path / "e.c")
    subprocess.run(["cc", *STRICT, "-c", "e.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "-P", "e.o"], cwd=tmp_path, text=True).splitlines()
    kinds = {name.lstrip("_"): kind for name, kind, *_ in map(str.split, symbols)}
    assert not set("bBdDC") & set(kinds.values())
    assert {n for n, kind in kinds.items() if kind == "U"} <= {
        "exp",
        "sqrt",
        "memcpy",
        "stack_chk_fail",
        "GLOBAL_OFFSET_TABLE_",
    }
    y = np.empty(2)
    library(tmp_path / "e.c").e_predict(X[0].ctypes, y.ctypes)
    np.testing.assert_allclose(y, several().predict(X[0]))


def test_an_fmu_is_valid_and_follows_its_inputs_without_delay(tmp_path):
    js.export(several(), path := tmp_path / "engine.fmu")
    assert validate_fmu(str(path)) == []
    variables = fmpy.read_model_description(path).modelVariables
    names = [variable.name for variable in variables]
    assert names == [*HOSTILE[:2], "a&b  \\", "inside", "inside_2"]
    assert variables[0].unit == "µg/m³"
    signals = np.rec.fromarrays([np.arange(20.0), *X[:20].T], names=["time", *names[:2]])
    result = fmpy.simulate_fmu(path, input=signals, stop_time=19, output_interval=1)
    # FMPy records after a step, with the inputs from its start.
    x = X[np.r_[0, :19]]
    assert_agrees(np.c_[result[names[2]], result[names[3]]], several(), x)
    assert result["inside_2"].tolist() == several().inside(x).tolist()


def test_fmu_instances_are_apart_and_can_go_back(tmp_path):
    js.export(model := fitted("matern52"), path := tmp_path / "m.fmu")
    folder, description = fmpy.extract(path, tmp_path / "m"), fmpy.read_model_description(path)
    one, other = (fmpy.instantiate_fmu(folder, description) for _ in range(2))
    one.setReal([0, 1], [0.2, 0.3])
    state = one.getFMUstate()
    one.setReal([0], [0.9])
    assert one.getReal([2]) == pytest.approx([model.predict([0.9, 0.3])])
    assert other.getReal([2]) == pytest.approx([model.predict(model.typical)])
    one.setFMUstate(state)
    assert one.getReal([2]) == pytest.approx([model.predict([0.2, 0.3])])
    for mistake in (lambda: one.setReal([2], [0.0]), lambda: one.getReal([3])):
        with pytest.raises(FMICallException):
            mistake()


def test_fmu_sources_match_the_standard_headers(tmp_path):
    js.export(fitted("polynomial"), tmp_path / "m.fmu")
    zipfile.ZipFile(tmp_path / "m.fmu").extractall(tmp_path)
    header = next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h"))
    for flags in ([], ["-include", header], ["-DFMI2_FUNCTION_PREFIX=m_"]):
        subprocess.run(["cc", *STRICT, *flags, "-c", "sources/m_fmi.c"], cwd=tmp_path, check=True)
    assert b"m_fmi2DoStep" in (tmp_path / "m_fmi.o").read_bytes()


def test_the_sources_of_two_fmus_link_into_one_program(tmp_path):
    models = {"a": fitted("polynomial"), "b": fitted("matern52")}
    main = ["#include <stdio.h>", "#include <stdlib.h>", "int main(void) {"]
    main += ["void *host[5] = {0, calloc, free}; unsigned y = 2; double value;"]
    for name, model in models.items():
        js.export(model, path := tmp_path / f"{name}.fmu")
        zipfile.ZipFile(path).extractall(tmp_path)
        guid = fmpy.read_model_description(path).guid
        main += [
            f"void *{name}_fmi2Instantiate(char *, int, char *, void *, void *, int, int);",
            f"int {name}_fmi2GetReal(void *, unsigned *, size_t, double *);",
            f'void *{name} = {name}_fmi2Instantiate("", 1, "{guid}", 0, host, 0, 0);',
            f'{name}_fmi2GetReal({name}, &y, 1, &value); printf("%.17g ", value);',
        ]
    (tmp_path / "main.c").write_text("\n".join([*main, "}"]))
    subprocess.run(["cc", "main.c", *tmp_path.glob("sources/*.c"), "-lm"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(tmp_path / "a.out", text=True).split()
    assert list(map(float, printed)) == pytest.approx(
        [m.predict(m.typical) for m in models.values()]
    )


def test_a_shared_library_built_from_an_fmus_sources_has_the_plain_names(tmp_path):
    js.export(fitted("polynomial"), tmp_path / "m.fmu")
    zipfile.ZipFile(tmp_path / "m.fmu").extractall(tmp_path)
    headers = next(Path(fmpy.__file__).parent.rglob("fmi2Functions.h")).parent
    source, other = tmp_path / "sources/m_fmi.c", tmp_path / "sources/m_model.c"
    for number, flag in enumerate(["-DFMI2_OVERRIDE_FUNCTION_PREFIX", f"-I{headers}"]):
        built = library(Path(shutil.copy(source, source.with_stem(f"m{number}"))), flag, other)
        assert hasattr(built, "fmi2DoStep")
        assert not hasattr(built, "m_model_predict")


def test_an_older_export_of_the_same_name_does_not_answer_for_a_newer(tmp_path):
    older = js.fit(table().eval("z = y"), response=["y", "z"], inputs="all", model="polynomial")
    rows = table().eval("z = 5 * y").eval("y = y + 1").eval("x0 = x0 + 2")
    newer = js.fit(rows, response=["y", "z"], inputs="all", model="polynomial")
    x = newer["y"].typical
    for name, models, mode in (
        ("old", older, ctypes.RTLD_GLOBAL),
        ("new", newer, ctypes.RTLD_LOCAL),
    ):
        js.export(models, path := tmp_path / name / "twice.fmu")
        folder = fmpy.extract(path, path.with_suffix(""))
        ctypes.CDLL(next(Path(folder).glob("binaries/*/*")), mode)
        js.export(models, path.with_suffix(".c"))
        plain = library(path.with_suffix(".c"), mode=mode)
    instance = fmpy.instantiate_fmu(folder, fmpy.read_model_description(path))
    plain.twice_predict(x.ctypes, (y := np.empty(2)).ctypes)
    expected = [model.predict(x) for model in newer.values()]
    assert instance.getReal([2, 3]) == pytest.approx(expected)
    assert y == pytest.approx(expected)
    assert plain.twice_inside(x.ctypes) == 1


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "absent-cc")
    with pytest.raises(js.InputError, match="'absent-cc' was not found"):
        js.export(fitted("polynomial"), tmp_path / "m.fmu")
    with pytest.warns(js.DataWarning, match="not checked.*absent-cc"):
        assert js.export(fitted("polynomial"), tmp_path / "m.c").error is None
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(js.InputError, match=r"\[onnx\]"):
        js.export(fitted("polynomial"), tmp_path / "m.onnx")
    assert {path.name for path in tmp_path.iterdir()} == {"m.c", "m.h"}


def test_a_wrong_export_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-fsingle-precision-constant")
    with pytest.raises(js.InputError, match="is off by"):
        js.export(fit(table(noise=0)), tmp_path / "m.c")
    assert not any(tmp_path.iterdir())


def test_a_header_of_the_users_is_kept(tmp_path):
    (tmp_path / "nox.h").write_text("int mine;")
    with pytest.raises(js.InputError, match=r"Not replacing .*nox\.h"):
        js.export(fitted("polynomial"), tmp_path / "nox.c")
    with pytest.raises(js.InputError, match=r"\.c, \.fmu, \.onnx"):
        js.export(fitted("polynomial"), tmp_path / "nox.h")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["int mine;"]


def test_exports_keep_within_the_bounds_that_the_rows_pile_up_on(tmp_path):
    check_c_and_onnx(saturated(), X, tmp_path)
    y = called(library(tmp_path / "nox.c").nox_predict, np.vstack([X, [np.nan, 0.5]]))
    assert (y[:-1].min(), y[:-1].max(), np.isnan(y[-1])) == (0, 1, True)
