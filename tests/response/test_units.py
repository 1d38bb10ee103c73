"""Restating a column in another unit changes no answer to a design question."""

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data
from tests.data.test_schema import INPUTS, STYLES, fitted, rows, stated


@pytest.mark.parametrize("style", STYLES)
def test_optimize(style):
    at = pd.DataFrame({"speed": [1800.0, 2200.0], "T": [50.0, 60.0]})
    plain = js.optimize(fitted("row"), minimize="fuel", at=at, limits={"p": (1.5, None)})
    limits = {"p [kPa]": (150, None)}
    other = js.optimize(fitted("row"), minimize="fuel", at=stated(at, style, 4), limits=limits)
    assert np.allclose(other[[*INPUTS, "fuel"]], plain[[*INPUTS, "fuel"]])
    assert np.allclose(other["p"], 1.5)


@pytest.mark.parametrize("style", STYLES)
def test_compare(style):
    def error(validation):
        names = {"response": "fuel", "inputs": INPUTS, "models": ["polynomial"]}
        result = js.compare(stated(rows(0), "row"), validation=validation, **names)
        return result.table["validation_rmse"].iloc[0]

    assert error(stated(rows(1), style, 4)) == pytest.approx(error(rows(1)))


def test_next_runs():
    limits = {"speed": (1000, 3000), "T": (20, 90)}
    plain = js.next_runs(fitted("row"), limits | {"p": (1, 2)}, 3, avoid=rows(1))
    avoid = stated(rows(1), "row", 4)
    other = js.next_runs(fitted("row"), limits | {"p [kPa]": (100, 200)}, 3, avoid=avoid)
    assert np.allclose(other, plain * [1, 1, 100])


def test_noise():
    table = stated(rows(0), "brackets").assign(**{"sd [g/s]": 0.1})
    assert np.allclose(data.observations(table, "fuel", INPUTS, noise="sd").noise, 0.36)


def test_files_that_are_concatenated_keep_their_units(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("speed,p,T\n1/min,kPa,K\n2000,150,323.15\n")
    table = pd.concat([js.read_table(tmp_path / f"{name}.csv") for name in "ab"])
    assert np.allclose(fitted("row").predict(table), fitted("row").predict([2000, 1.5, 50]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, 20) for name in ("T_rise", "delta T", "T_diff", "temperature difference", "dT")),
        *((name, 293.15) for name in ("T_oil", "T_sunrise", "T_diffuser")),
        *((name, None) for name in ("T_diff_oil", "superheat", "T_drop")),
    ],
)
def test_a_temperature_is_a_difference_only_if_its_name_leaves_no_doubt(name, expected):
    rows = {f"{name} [K]": np.linspace(0, 400, 9), "y": np.linspace(0, 400, 9)}
    model = js.fit(rows, response="y", inputs="all", model="polynomial", degree=1)
    if expected is None:
        with pytest.raises(js.InputError, match="temperature or a difference"):
            model.predict({f"{name} [°C]": 20})
    else:
        assert model.predict({f"{name} [°C]": 20}) == pytest.approx(expected)
