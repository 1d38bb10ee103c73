import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import jaxsurr as js
from tests.tables import fit, frame, points, rmse, table, truth


def drift(rows, memory, random):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.standard_normal(rows))


def log(rows, seed):
    """Smooth inputs, and a sensor error that drifts."""
    time, random = np.arange(rows), np.random.default_rng(seed)
    x = 0.5 + 0.5 * np.sin(np.outer(time, [0.031, 0.0473]) + 6 * random.random(2))
    return frame(x, truth(x) + 0.1 * drift(rows, 0.95, random))


def is_blocked(rows, **options):
    return "blocks" in fit(rows, "polynomial", **options).metrics.held_out_method


@pytest.mark.parametrize("name", ["auto", "matern52", "rbf-gaussian", "hrbf-thinplate"])
def test_a_log_does_not_flatter_the_error_or_std(name):
    model, new = fit(log(900, 0), name), log(6000, 1)
    errors = model.predict(new) - new["y"]
    assert model.metrics.held_out_rmse > 0.7 * rmse(errors)
    assert np.mean(np.abs(errors) < 1.96 * model.std(new)) > 0.85
    assert fit(log(900, 0), name, ordered=False).metrics.held_out_rmse < 0.7 * rmse(errors)


def test_sorted_tables_and_grids_are_not_logs():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 25)] * 2), axis=-1).reshape(-1, 2)
    assert not is_blocked(frame(grid, truth(grid)))
    assert not is_blocked(table().sort_values("x1"))
    assert not is_blocked(log(300, 0).sample(frac=1, random_state=0))
    assert is_blocked(table(), ordered=True)


def test_a_clock_makes_one_drifting_input_enough():
    rows = log(300, 0).assign(x1=np.arange(300) // 30 / 10)
    rows["y"] = truth(rows[["x0", "x1"]].to_numpy())
    assert not is_blocked(rows)
    for clock in ({"Time [s]": np.arange(300)}, {"stamp": pd.date_range("2020", periods=300)}):
        assert is_blocked(rows.assign(**clock), inputs=["x0", "x1"])


def test_real_tables_are_told_apart(data):
    def blocked(file, inputs, response):
        rows = js.read_table(data / file)[:1000].rename(columns={response: "y"})
        return is_blocked(rows, inputs=list(rows.columns[inputs]))

    assert blocked("bosch-engine-transient/gengine1_train_10.csv", slice(1, 5), "NOx")
    assert blocked("uci/gas_turbine.csv", slice(9), "NOX")
    assert not blocked("uci/airfoil_self_noise.csv", slice(5), "spl_dB")
    assert not blocked("smt-aero-tables/b777_engine.csv", slice(3), "thrust")


@pytest.mark.parametrize("name", ["auto", "matern52", "rbf-thinplate"])
def test_groups_give_the_error_at_a_new_operating_point(name):
    random, point = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    x = points(20)[point] + 0.002 * random.standard_normal((160, 2))
    y = (
        3 * truth(x)
        + 0.15 * random.standard_normal(20)[point]
        + 0.005 * random.standard_normal(160)
    )
    rows = frame(x, y).assign(point=[f"OP{p}" for p in point]).sample(frac=1, random_state=0)
    assert fit(rows, name, inputs=["x0", "x1"]).metrics.held_out_rmse < 0.08
    grouped = fit(rows, name, groups="point")
    assert grouped.metrics.held_out_rmse > 0.12
    assert "one group at a time" in grouped.metrics.held_out_method


def test_one_group_is_refused():
    with pytest.raises(js.InputError, match="1 group"):
        fit(table(), groups=np.zeros(100))
