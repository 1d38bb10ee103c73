import ctypes
import io
import json
import shutil

import fmpy
import numpy as np
import onnx
import pandas as pd
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import jaxsurr as js
from tests.cli.conftest import run as run
from tests.deploy.test_export import called, check_c_and_onnx, library
from tests.levels.engine import bench, fit, fitted, fresh, nox
from tests.report.conftest import browser as browser
from tests.report.test_pages import opened

HOSTILE = {"A": "*/ <b>A</b>", "B": r"$\bad$ &", "C": "</script>", "D": "_µ"}
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(scope="module")
def awkward():
    """Its labels need escaping, and one level was run only at low load."""
    rows = fresh(200).query("injector != 'B' or load < 0.4")
    rows = rows.assign(nox=nox(rows), injector=rows.injector.astype(str).map(HOSTILE))
    return fit(rows, "polynomial")


@needs_cc
@pytest.mark.parametrize("name", ["matern52", pytest.param("auto", marks=pytest.mark.slow)])
def test_c_and_onnx(name, tmp_path):
    model = fitted(name)
    check_c_and_onnx(model, model.schema.read(fresh()), tmp_path)
    assert "#define NOX_INJECTOR_IS_C 2.0" in (tmp_path / "nox.h").read_text()
    built, unseen = library(tmp_path / "nox.c"), np.array([[0.5, 1.5, 3, 0.5], [0.5, 1, 3.5, 0.5]])
    assert np.isnan(called(built.nox_predict, unseen)).all()
    assert not called(built.nox_in_range, unseen, ctypes.c_int).any()
    about = {each.key: each.value for each in onnx.load(tmp_path / "nox.onnx").metadata_props}
    assert json.loads(about["levels"])["injector"]["labels"] == list("ABCD")


@needs_cc
def test_an_fmu_lists_its_levels_and_refuses_others(awkward, tmp_path):
    check_c_and_onnx(awkward, fitted().schema.read(fresh()), tmp_path)
    js.export(awkward, path := tmp_path / "nox.fmu")
    assert validate_fmu(str(path)) == []
    assert "2 for '</script>'" in fmpy.read_model_description(path).modelVariables[1].description
    point = {"egr": 0.5, "injector": 2, "pilots": 3, "load": 0.5}
    result = fmpy.simulate_fmu(path, start_values=point, stop_time=0.02)
    assert result["nox"][-1] == pytest.approx(awkward.predict(point | {"injector": "</script>"}))
    with pytest.raises(FMICallException):
        fmpy.simulate_fmu(path, start_values=point | {"injector": 0.5}, stop_time=0.02)


@pytest.mark.slow
def test_a_page_names_the_levels_and_its_sliders_step_through_them(awkward, browser, tmp_path):
    text = opened(browser, js.write_report(awkward, tmp_path / "r.html"))
    assert "one of '$\\\\bad$ &', '*/ <b>A</b>'" in text
    move = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
    for place, label in enumerate(awkward.levels["injector"]):
        for slider, value in zip(
            browser.find_elements("css selector", "[type=range]"), [0.5, place, 1, 0.8], strict=True
        ):
            browser.execute_script(move, slider, value)
        answer = browser.find_element("tag name", "output").text
        shown, _, outside = answer.split(" = ")[1].partition(",")
        assert float(shown) == pytest.approx(awkward.predict([0.5, label, 3, 0.8]), rel=1e-4)
        assert bool(outside) == (label == HOSTILE["B"])
        assert browser.find_element("css selector", "option:checked").text == label


@pytest.mark.slow
def test_the_commands(run):
    def table(line):
        return pd.read_csv(io.StringIO(run(line).stdout))

    bench().to_csv("b.csv", index=False)
    printed = run(
        "fit b.csv --response nox --inputs all --categorical pilots --model polynomial --out m"
    )
    assert "pilots, one of 2, 3, 4" in printed.stdout
    predicted = table("predict m b.csv")
    assert predicted.injector.tolist() == bench().injector.tolist()
    np.testing.assert_allclose(predicted.nox, js.load("m").predict(bench()))
    best = table("optimize m --minimize nox --at injector=B,A --at load=0.5 --limit 'pilots={2,4}'")
    assert best[["injector", "pilots"]].to_numpy().tolist() == [["B", 4], ["A", 4]]
    grid = table(
        "optimize m --minimize nox --at load=0.5 --at egr=0.2 --limit injector=B,C --table injector"
    )
    assert grid.iloc[0, 1] == "C"
    indices = table("sensitivity m --over b.csv --limit injector=A").set_index("input")
    assert indices.total["injector"] == 0 < indices.total["load"]
    bench().replace({"pilots": {4: 5}}).to_csv("b.csv", index=False)
    assert "unseen level in row" in run("predict m b.csv", 2).stderr
