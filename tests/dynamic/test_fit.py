import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxsurr as js
from benchmarks.dynamic import systems
from tests.lagging import INPUTS, record


def fit(records, **options):
    return js.fit_dynamic(records, **{"response": "nox_g_s", "inputs": INPUTS} | options)


@pytest.mark.parametrize(
    ("records", "options", "words"),
    [
        ([], {}, "no records"),
        (record(0, 150), {}, "150 samples"),
        (record(0), {"inputs": None}, "name the inputs"),
        (record(0), {"inputs": ["nox_g_s"]}, "cannot also be an input"),
        (record(0), {"response": ["wall_K", "wall_K"]}, "each response once"),
        (record(0), {"dt": 1e-9}, "the most is"),
        (record(0), {"dt": 0}, "dt is a number"),
        (record(0).assign(nox_g_s=np.nan), {}, "0 samples"),
        (record(0).assign(speed_rpm=1.0, torque_Nm=2.0), {}, "Every input is constant"),
        (record(0).assign(speed_rpm=np.nan), {}, "no row has every input"),
        (pd.concat([record(0), record(1)], ignore_index=True), {}, "each part on its own"),
        ([record(0), record(1).rename(columns={"time_s": "time"})], {}, "no stated unit"),
        ([record(0), record(1).drop(columns="torque_Nm")], {}, "torque_Nm"),
        (record(0).drop(columns="time_s"), {}, "column of times"),
    ],
)
def test_bad_records_are_refused_before_any_training(records, options, words):
    with pytest.raises(js.InputError, match=words):
        fit(records, **options)


@pytest.mark.slow
def test_the_seed_decides_and_units_and_unused_columns_do_not():
    table, new = record(0), record(1)
    y = fit(table).predict(new)
    assert_array_equal(fit(table.assign(note="x", other=1.0)).predict(new), y)
    assert np.abs(fit(table, seed=1).predict(new) - y).max() > 1e-3

    def restated(rows):
        return rows.assign(speed_rpm=rows["speed_rpm"] + 1e6, nox_g_s=1e-6 * rows["nox_g_s"])

    assert_allclose(1e6 * fit(restated(table)).predict(restated(new)), y, atol=0.05)


@pytest.mark.slow
def test_constant_columns():
    with pytest.warns(js.DataWarning, match="Constant, and so ignored: 'speed_rpm'"):
        model = fit(record(0).assign(speed_rpm=2000.0, nox_g_s=0.3))
    assert_allclose(model.predict(record(1)), 0.3)
    assert not model.std(record(1)).any()


@pytest.mark.slow
def test_records_at_other_rates_are_resampled():
    fine = record(1, 2000)
    model = fit([record(0), fine[::2]])
    assert model.dt == 0.5
    assert model.validate(record(2)).rmse < 0.12 * fine["nox_g_s"].std()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "most"), [("tanks", 0.3), ("spring", 0.2), ("battery", 0.15)])
def test_slow_and_ringing_systems(name, most):
    system = systems.DEVELOPMENT[name]()
    response = system.responses[0]
    model = js.fit_dynamic(system.train, response=response, inputs=system.inputs)
    assert model.validate(system.test[0]).rmse < most * system.test[0][response].std()
