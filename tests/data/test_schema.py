"""Restating a column in another unit changes nothing, in any call that takes a table."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache

import jax
import numpy as np
import pandas as pd
import pint
import pytest

import jaxsurr as js
from jaxsurr import data

POUND = 0.45359237
# For each quantity the model's unit, and others with their gain and offset from it.
UNITS = {
    "speed": {"rpm": (1, 0), "rad/s": (np.pi / 30, 0), "1/min": (1, 0), "Hz": (1 / 60, 0)},
    "p": {"bar": (1, 0), "kPa": (100, 0), "PSI": (1e5 * 0.0254**2 / POUND / 9.80665, 0)},
    "T": {"degC": (1, 0), "K": (1, 273.15), "°F": (1.8, 32)},
    "fuel": {"kg/h": (1, 0), "g/s": (1 / 3.6, 0), "lb/h": (1 / POUND, 0)},
}
INPUTS = ["speed", "p", "T"]
STYLES = ["row", "brackets", "ending"]


def rows(seed, count=30):
    speed, p, heat = np.random.default_rng(seed).uniform((1e3, 1, 20), (3e3, 2, 90), (count, 3)).T
    fuel = speed / 500 + 3 * (p - 1.4) ** 2 + np.sin(heat / 30)
    return pd.DataFrame({"speed": speed, "p": p, "T": heat, "fuel": fuel})


def stated(table, style, seed=None):
    """In the model's units, or given a seed in random ones."""
    random, columns, units = np.random.default_rng(seed), {}, {}
    for name, values in table.items():
        choices = list(UNITS[name])
        unit = choices[0 if seed is None else random.integers(len(choices))]
        gain, offset = UNITS[name][unit]
        key = {"row": name, "brackets": f"{name} [{unit}]", "ending": f"{name}_{unit}"}[style]
        columns[key if style != "ending" else key.replace("/", "_")] = gain * values + offset
        units[name] = unit
    return data.with_units(pd.DataFrame(columns), units if style == "row" else {})


@cache
def fitted(style, seed=None, response="fuel"):
    table = stated(rows(0), style, seed)
    if response != "fuel":
        table[response] = rows(0).fuel
    return js.fit(table, response=response, inputs=INPUTS, model="polynomial", degree=2)


@pytest.fixture(params=range(9))
def case(request):
    """A model, and a function that restates a table: every pair of styles, in random units."""
    ours, theirs = divmod(request.param, 3)
    return fitted(STYLES[ours]), lambda table: stated(table, STYLES[theirs], request.param)


def test_predictions(case):
    (model, restate), table = case, rows(1)
    x, other = table[INPUTS].to_numpy(), restate(table)
    assert 0 < model.inside(x).mean() < 1
    for call in (model.predict, model.std, model.inside, js.ResponseModels([model]).predict):
        assert np.allclose(call(other), call(x), rtol=1e-11)
        assert np.allclose(call(dict(other.items())), call(x), rtol=1e-11)
        assert np.allclose(call(other[5:].copy().iloc[0]), call(x[5]), rtol=1e-11)


def test_validation(case):
    model, restate = case
    truth = np.sqrt(np.mean((model.predict(rows(1)[INPUTS].to_numpy()) - rows(1).fuel) ** 2))
    assert model.validate(restate(rows(1))).rmse == pytest.approx(truth, rel=1e-9)
    assert model.validate(dict(restate(rows(1)).items())).rmse == pytest.approx(truth, rel=1e-9)


def test_replay(case):
    (model, restate), table = case, rows(1)
    run = js.replay(model, restate(table).assign(time_s=table.index), delay=0)
    predicted = model.predict(table[INPUTS].to_numpy())
    assert run.total == pytest.approx(np.trapezoid(predicted) / 3.6, rel=1e-10)
    assert run.errors.measured_total == pytest.approx(np.trapezoid(table.fuel) / 3.6, rel=1e-10)
    assert model.validate(run.trace).rmse < 1e-10


@dataclass(frozen=True)
class Boosted:
    longest_step: float = 1.0

    def start(self, demand):
        return demand["speed_rpm"]

    def step(self, state, demand, dt):
        return state, {"p_kPa": demand["speed_rpm"] / 20 + demand.get("T_degC", 0.0)}


@pytest.mark.parametrize("style", STYLES)
def test_cosimulation(style):
    model, table = fitted("row"), rows(1)
    trace = stated(table, style, seed=4).assign(time_s=table.index)
    run = js.replay(model, trace, plant=Boosted(), delay=0)
    x = np.c_[table.speed, (table.speed / 20 + table["T"]) / 100, table["T"]]
    assert np.allclose(run.trace["fuel"], model.predict(x), rtol=1e-10)
    assert np.array_equal(run.trace["inside"], model.inside(x))


@pytest.mark.parametrize("style", STYLES)
def test_models_in_different_units_go_together(style):
    first, second = fitted("row"), fitted(style, 4, "other")
    models, table = js.ResponseModels([first, second]), rows(1)
    x = table[INPUTS].to_numpy()
    assert second.schema.units != first.schema.units
    assert np.allclose(models.predict(x), first.predict(x)[:, None], rtol=1e-8)
    assert np.allclose(models.std(x), first.std(x)[:, None], rtol=1e-6)
    assert np.allclose(jax.jit(lambda m: m(x))(models), first.predict(x)[:, None], rtol=1e-4)
    assert np.array_equal(models["other"].inside(x), first.inside(x))
    assert np.allclose(models["other"].points, first.points)
    assert models.get("absent") is None


def test_limits_and_constants():
    model = fitted("row")
    limits = {"p [kPa]": (120, 150), "T [K]": (None, 323.15)}
    ours, theirs = (
        js.sensitivity(model, each) for each in (limits, {"p": (1.2, 1.5), "T": (None, 50)})
    )
    assert np.allclose(ours, theirs)
    trace = {"time_s": [0, 3.6], "speed": 2000, "T": 50}
    total = js.replay(model, trace, inputs={"p [kPa]": 150}).total
    assert total == pytest.approx(model.predict([2000, 1.5, 50]))


def test_quantities_and_bare_names():
    model, quantity = fitted("brackets"), pint.Quantity
    point = {"speed": 2000, "p": quantity(150, "kPa"), "T": quantity(122, "degF")}
    assert model.predict(point) == pytest.approx(model.predict([2000, 1.5, 50]))


@pytest.mark.parametrize("unit", ["kW", "barg", "blorbs", "-"])
def test_a_unit_that_does_not_convert_is_refused_naming_both(unit):
    table = data.with_units(rows(1), {"p": unit}).assign(time_s=range(30))
    model = fitted("brackets")
    for call in (model.predict, model.validate, lambda table: js.replay(model, table)):
        with pytest.raises(js.InputError, match=f"'p' is in {unit}, .* to the bar of"):
            call(table)


def test_codes_for_no_value_are_found_before_conversion():
    table = stated(rows(1), "row", seed=4)
    table.loc[3, "T"] = -999
    with pytest.warns(js.DataWarning, match="left out 1 of 30"):
        fitted("row").validate(table, missing=[-999])
    assert np.isnan(fitted("row").schema.read(table, [-999])).sum() == 1


def test_differences_and_spreads_convert_without_an_offset():
    assert data.as_points({"delta_T [°F]": 18}, ("delta_T [K]",)) == pytest.approx([10])
    table = pd.DataFrame({"T [°C]": [50], "sd [°F]": [1.8], "share [%]": [2]})
    assert data.spreads(table, "sd", "T [°C]") == pytest.approx([1])
    with pytest.raises(js.InputError, match="share of each reading"):
        data.spreads(table, "share", "T [°C]")


@pytest.mark.parametrize(
    ("wanted", "columns", "found"),
    [
        ("NOx", ["NO [ppm]", "NOx [ppm]"], "NOx [ppm]"),
        ("nox", ["NOx_g_s"], "NOx_g_s"),
        ("NOx (ppm)", ["NOx"], "NOx"),
        ("n [rpm]", ["n [1/min]"], "n [1/min]"),
        ("p", ["P [kW]", "p [bar]"], "p [bar]"),
        ("NOx", ["NOx [ppm]", "NOx [g/h]"], None),
        ("p [bar]", ["p [kPa]"], None),
        ("P [mW]", ["P [MW]"], None),
        ("T", ["t [s]", "T_in", "T (outlet)", "T[1]"], None),
        ("egr", ["egr_hp", "egr_min"], None),
    ],
)
def test_names_match_with_or_without_their_unit(wanted, columns, found):
    if found:
        assert data.match([wanted], columns) == [found]
    else:
        with pytest.raises(js.InputError):
            data.match([wanted], columns)


def test_units_choose_between_namesakes_or_the_user_is_asked():
    schema = data.Schema.of(["speed"], ["rpm"])
    assert data.as_points({"speed_kmh": 50, "speed_Hz": 10}, schema) == [600]
    with pytest.raises(js.InputError, match="2 columns are called 'speed'"):
        data.as_points({"speed_rad_s": 50, "speed_Hz": 10}, schema)
    with pytest.raises(js.InputError, match="would both be the column 'speed'"):
        data.as_points({"speed": 50}, ("speed_rpm", "speed_kmh"))


def test_pint_is_imported_only_to_convert(tmp_path):
    js.save(fitted("row"), tmp_path / "m")
    code = f"""
import sys, jaxsurr as js
model = js.load({str(tmp_path / "m")!r})
model.predict({{"speed [1/min]": 2000, "p_bar": 1.5, "T": 50}})
assert not {{"pint", "pandas"}} & set(sys.modules)
js.replay(model, {{"time_s": [0, 1], "speed": 2e3, "p": 1.5, "T": 50, "v_kmh": 9, "M_Nm": 1}})
assert "pint" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_name_in_one_unit_is_no_column_in_another():
    with pytest.raises(js.InputError, match="'p' is in kPa, not the bar"):
        data.numbers(data.with_units(rows(1), {"p": "kPa"}), ["p [bar]"])
