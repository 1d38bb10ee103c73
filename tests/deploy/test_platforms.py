"""FMUs for other machines and other tools: their platforms, their standard and their units."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import fmpy
import numpy as np
import pefile
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose

import jaxsurr as js
from jaxsurr.data.units._si import in_si
from jaxsurr.deploy.exports import _compiler
from tests.deploy.test_export import HOSTILE, STRICT, X, several
from tests.dynamic.test_handover import KEPT
from tests.lagging import DT, INPUTS, record
from tests.tables import fitted, table

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
on_linux = pytest.mark.skipif(_compiler.HOST.name != "x86_64-linux", reason="it reads ELF files")
HEADERS = next(Path(fmpy.__file__).parent.rglob("fmi3Functions.h")).parent
# It loads a DLL as an importer does, and prints the first output at the start values.
WINDOWS_IMPORTER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>
#include "fmi2FunctionTypes.h"
#include "fmi3FunctionTypes.h"
#define CALL(name) ((name##TYPE *)GetProcAddress(dll, #name))
int main(int count, char **given) {
    HMODULE dll = LoadLibraryA(given[1]);
    fmi2CallbackFunctions host = {NULL, calloc, free};
    unsigned reference = 2;
    double y = 0;
    if (CALL(fmi2GetVersion)) {
        void *c = CALL(fmi2Instantiate)("", fmi2CoSimulation, given[2], "", &host, 0, 0);
        CALL(fmi2GetReal)(c, &reference, 1, &y);
    } else {
        void *c = CALL(fmi3InstantiateCoSimulation)("", given[2], "", 0, 0, 0, 0, 0, 0, 0, 0, 0);
        CALL(fmi3GetFloat64)(c, &reference, 1, &y, 1);
    }
    printf("%.17g", y);
}
"""


def binaries(path):
    return sorted(name for name in zipfile.ZipFile(path).namelist() if name.startswith("binaries"))


def standard_functions(fmi):
    """All of FMI 3.0's, and those of FMI 2.0 that are not for model exchange."""
    text = (HEADERS / f"fmi{fmi}Functions.h").read_text()
    if fmi == 2:
        text = re.sub(
            r"FMI2_Export fmi2EnterEventMode.*?(?=FMI2_Export fmi2SetRealInput)",
            "",
            text,
            flags=re.S,
        )
    return set(re.findall(rf"FMI{fmi}_Export (fmi{fmi}\w+)TYPE", text))


def test_an_fmi_3_unit_is_valid_and_follows_its_inputs(tmp_path):
    js.export(several(), path := tmp_path / "engine.fmu", fmi=3)
    assert validate_fmu(str(path)) == []
    description = fmpy.read_model_description(path)
    assert description.fmiVersion == "3.0"
    assert [each.name for each in description.modelVariables][-3:] == ["inside", "inside_2", "time"]
    signals = np.rec.fromarrays([np.arange(20.0), *X[:20].T], names=["time", *HOSTILE[:2]])
    result = fmpy.simulate_fmu(path, input=signals, stop_time=19, output_interval=1)
    x = X[np.r_[0, :19]]  # FMPy records after a step, with the inputs from its start
    assert_allclose(result["inside"], several().predict(x)[:, 1], 1e-7)
    assert result["inside_2"].tolist() == several().inside(x).tolist()


def test_a_dynamic_fmi_3_unit_steps_and_goes_back(tmp_path):
    model = js.load(KEPT)["wall_K"]
    js.export(model, path := tmp_path / "wall.fmu", fmi=3)
    assert validate_fmu(str(path)) == []
    folder, description = fmpy.extract(path, tmp_path / "m"), fmpy.read_model_description(path)
    fmu = fmpy.instantiate_fmu(folder, description)
    fmu.enterInitializationMode(startTime=7)
    fmu.exitInitializationMode()
    x = record(7, 200)[INPUTS].to_numpy()[:60]

    def run(samples):
        for k in samples:
            fmu.setFloat64([0, 1], x[k])
            yield fmu.getFloat64([2])[0]
            fmu.doStep(7 + k * DT, DT)

    early = list(run(range(30)))
    saved = fmu.serializeFMUState(fmu.getFMUState())
    late = list(run(range(30, 60)))
    assert_allclose(early + late, model.predict(x), 1e-5)
    assert fmu.getFloat64([4]) == pytest.approx([7 + 60 * DT])
    fmu.setFMUState(fmu.deserializeFMUState(saved))
    assert list(run(range(30, 60))) == late
    for mistake in (lambda: fmu.setFloat64([2], [0.0]), lambda: fmu.getInt32([0])):
        with pytest.raises(FMICallException):
            mistake()


@pytest.mark.parametrize("fmi", [2, 3])
def test_a_unit_of_sources_builds_with_the_standards_headers_or_without(fmi, tmp_path):
    result = js.export(fitted("polynomial"), path := tmp_path / "m.fmu", platform="source", fmi=fmi)
    assert result.error < 1e-12
    assert not binaries(path)
    assert validate_fmu(str(path)) == []
    zipfile.ZipFile(path).extractall(tmp_path)
    (build,) = fmpy.read_model_description(path).buildConfigurations
    files = [f"sources/{name}" for name in build.sourceFileSets[0].sourceFiles]
    for prefix, flags in (
        ("m_", []),
        ("", [f"-I{HEADERS}", f"-DFMI{fmi}_OVERRIDE_FUNCTION_PREFIX"]),
    ):
        command = ["cc", *STRICT, *flags, "-shared", "-fPIC", *files, "-o", f"{prefix}m.so", "-lm"]
        subprocess.run(command, cwd=tmp_path, check=True)
        library = ctypes.CDLL(tmp_path / f"{prefix}m.so")
        assert not [name for name in standard_functions(fmi) if not hasattr(library, prefix + name)]


@on_linux
def test_a_linux_binary_needs_only_an_old_glibc(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # so no compiler is found but the extra's
    result = js.export(fitted("matern52"), path := tmp_path / "m.fmu")
    assert result.error < 1e-7
    assert "glibc 2.17" in str(result)
    assert js.export(fitted("matern52"), tmp_path / "m.c").error < 1e-7
    needs = re.findall(rb"GLIBC_2\.(\d+)", zipfile.ZipFile(path).read("binaries/linux64/m.so"))
    assert 0 < max(map(int, needs)) <= 17


def test_without_the_extra_only_this_machine_and_sources_are_served(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    model, path = fitted("polynomial"), tmp_path / "m.fmu"
    with pytest.raises(js.InputError, match=r"\[zig\]"):
        js.export(model, path, platform="win32")
    assert not path.exists()
    assert js.export(model, path).error < 1e-12
    monkeypatch.setenv("PATH", "")
    with pytest.warns(js.DataWarning, match="not checked"):
        assert js.export(model, path, platform="source").error is None


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.fmu", {"platform": "windows"}, "platform is one of win64"),
        ("m.fmu", {"platform": []}, "platform is one of"),
        ("m.fmu", {"platform": "aarch64-linux"}, "Set fmi to 3"),
        ("m.fmu", {"fmi": 1}, "fmi is one of"),
        ("m.fmu", {"precision": "float32"}, r"precision is for a \.c file"),
        ("m.c", {"platform": "win64"}, r"platform is for a \.fmu file"),
        ("m.c", {"precision": "float16"}, "precision is one of"),
    ],
)
def test_options_that_cannot_be_met_are_refused(name, options, message, tmp_path):
    with pytest.raises(js.InputError, match=message):
        js.export(fitted("polynomial"), tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("unit", "exponents", "factor", "offset"),
    [
        # The first five are the standard's own examples.
        ("bar", {"kg": 1, "m": -1, "s": -2}, 1e5, 0),
        ("deg", {"rad": 1}, np.pi / 180, 0),
        ("Hz", {"rad": 1, "s": -1}, 2 * np.pi, 0),
        ("°F", {"K": 1}, 5 / 9, 273.15 - 32 * 5 / 9),
        ("ppm", {}, 1e-6, 0),
        ("1/min", {"rad": 1, "s": -1}, np.pi / 30, 0),
        ("Nm", {"kg": 1, "m": 2, "s": -2}, 1, 0),
        ("g/kWh", {"m": -2, "s": 2}, 1e-3 / 3.6e6, 0),
        ("°C/s", {"K": 1, "s": -1}, 1, 0),
        ("-", {}, 1, 0),
    ],
)
def test_units_in_si(unit, exponents, factor, offset):
    assert in_si(unit) == (exponents, pytest.approx(factor), pytest.approx(offset))


@pytest.mark.parametrize("unit", ["barg", "mg/stroke", "dB", "FSN", "°CA bTDC", "widgets"])
def test_units_that_no_factor_converts(unit):
    assert in_si(unit) is None


@pytest.mark.parametrize("fmi", [2, 3])
def test_an_importer_can_convert_the_units(fmi, tmp_path):
    rows = table().set_axis(["speed [rpm]", "boost [barg]", "delta T [°C]"], axis=1)
    model = js.fit(rows, response=rows.columns[2], inputs="all", model="polynomial")
    js.export(model, path := tmp_path / "m.fmu", platform="source", fmi=fmi)
    assert validate_fmu(str(path)) == []
    description = fmpy.read_model_description(path)
    rpm, barg, celsius = (unit.baseUnit for unit in description.unitDefinitions)
    assert (rpm.rad, rpm.s, rpm.factor) == (1, -1, pytest.approx(np.pi / 30))
    assert barg is None
    assert (celsius.K, celsius.offset) == (1, 273.15)
    tree = ElementTree.fromstring(zipfile.ZipFile(path).read("modelDescription.xml"))
    assert [each.get("unit") for each in tree.findall(".//*[@relativeQuantity='true']")] == ["°C"]


@pytest.mark.slow  # Zig's first build for Windows takes minutes
@on_linux
@pytest.mark.parametrize(
    ("fmi", "folders"), [(2, "linux64 win64"), (3, "x86_64-linux x86_64-windows")]
)
def test_a_windows_binary(fmi, folders, tmp_path):
    model, path = fitted("auto"), tmp_path / "m.fmu"
    result = js.export(model, path, platform=["win64", "linux64"], fmi=fmi)
    assert "not run here" in str(result)
    assert validate_fmu(str(path)) == []
    assert [name.split("/")[1] for name in binaries(path)] == folders.split()
    file = zipfile.ZipFile(path).extract(binaries(path)[1], tmp_path)
    dll = pefile.PE(file)
    assert dll.FILE_HEADER.Machine == pefile.MACHINE_TYPE["IMAGE_FILE_MACHINE_AMD64"]
    assert {s.name.decode() for s in dll.DIRECTORY_ENTRY_EXPORT.symbols} == standard_functions(fmi)
    for each in dll.DIRECTORY_ENTRY_IMPORT:  # only what is part of Windows
        assert re.fullmatch(rb"KERNEL32\.dll|api-ms-win-crt-.*", each.dll)

    if not shutil.which("wine"):
        pytest.skip("the DLL was read, but there is no Wine to run it")
    (tmp_path / "importer.c").write_text(WINDOWS_IMPORTER)
    build = [
        *_compiler.ZIG,
        "--target=x86_64-windows-gnu",
        "-O2",
        "-s",
        f"-I{HEADERS}",
        "importer.c",
    ]
    subprocess.run([*build, "-o", "importer.exe"], cwd=tmp_path, check=True)
    command = ["wine", "importer.exe", file, fmpy.read_model_description(path).guid]
    wine = os.environ | {"WINEPREFIX": str(tmp_path.parent / "wine")}
    printed = subprocess.check_output(command, cwd=tmp_path, env=wine)
    assert float(printed) == pytest.approx(model.predict(model.typical), 1e-9)


def test_units_at_the_end_of_a_name_are_declared_unless_their_meaning_is_open(tmp_path):
    units = {"speed_rpm": "rpm", "p / bar": "bar", "T_K": "K", "T_diff_oil [°C]": None}
    rows = js.design(dict.fromkeys(units, (1, 2)), 20)
    rows["nox_g_h"] = rows.sum(axis=1)
    model = js.fit(rows, response="nox_g_h", inputs="all", model="polynomial", degree=1)
    js.export(model, tmp_path / "m.fmu")
    variables = fmpy.read_model_description(tmp_path / "m.fmu").modelVariables
    assert {v.name: v.unit for v in variables} == units | {"nox_g_h": "g/h", "inside": None}
    assert in_si("Nm³/h") is None
