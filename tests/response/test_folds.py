import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import jaxsurr as js
from tests.tables import assert_same_figures, fit, frame, points, rmse, table, truth


def drift(rows, memory, random):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.standard_normal(rows))


def log(rows, seed):
    """Smooth inputs, and a sensor error that drifts."""
    time, random = np.arange(rows), np.random.default_rng(seed)
    x = 0.5 + 0.5 * np.sin(np.outer(time, [0.031, 0.0473]) + 6 * random.random(2))
    return frame(x, truth(x) + 0.1 * drift(rows, 0.95, random))


def grid(speeds, loads):
    axes = np.meshgrid(np.linspace(0, 1, speeds), np.linspace(0, 1, loads), indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, 2)


def noisy(x, noise=0.01, seed=0):
    return frame(x, truth(x) + noise * np.random.default_rng(seed).standard_normal(len(x)))


def assert_is_honest(model, new, within=2.0):
    errors = model.predict(new) - new["y"]
    assert 1 / within < model.metrics.held_out_rmse / rmse(errors) < within
    assert np.mean(np.abs(errors) < 1.96 * model.std(new)) > 0.85


@pytest.mark.parametrize("name", ["auto", "matern52", "rbf-gaussian", "hrbf-thinplate"])
def test_a_stated_log_does_not_flatter_the_error_or_std(name):
    model = fit(log(900, 0), name, ordered=True)
    assert "blocks" in model.metrics.held_out_method
    assert_is_honest(model, log(6000, 1), within=1 / 0.7)


@pytest.mark.parametrize("name", ["auto", "rbf-gaussian"])
def test_an_unstated_log_is_caught_by_its_near_copies_in_any_order(name):
    rows, new = log(900, 0), log(6000, 1)
    model = fit(rows, name)
    assert "near-repeats" in model.metrics.held_out_method
    assert model.metrics.held_out_rmse > 0.5 * rmse(model.predict(new) - new["y"])
    assert_same_figures(fit(rows.sample(frac=1, random_state=0), name), model)


LOOK_LIKE_LOGS = {
    "grid": noisy(grid(10, 25)),
    "grid with a clock": noisy(grid(10, 25)).assign(Time=np.arange(250.0)),
    "scattered grid": noisy(grid(10, 25) + 0.001 * points(250)),
    "sorted hypercube": noisy(points(150)).sort_values("x0"),
}


@pytest.mark.parametrize("case", LOOK_LIKE_LOGS)
def test_a_table_in_run_order_is_fitted_as_when_shuffled(case):
    rows = LOOK_LIKE_LOGS[case]
    model = fit(rows, inputs=["x0", "x1"])
    assert_is_honest(model, noisy(points(2000, seed=5), seed=5), within=1.3)
    assert_same_figures(fit(rows[["x0", "x1", "y"]].sample(frac=1, random_state=0)), model)


def test_a_sweep_is_not_a_log():
    random = np.random.default_rng(0)
    heat = np.linspace(20, 90, 120)
    rows = pd.DataFrame({"T [°C]": heat, "y": np.sin(heat / 9) + random.normal(0, 0.01, 120)})
    assert fit(rows).metrics.held_out_rmse == pytest.approx(0.01, rel=0.3)


def test_real_tables_keep_every_row_in_file_order(data):
    rows = js.read_table(data / "uci/gas_turbine.csv")[:1000].rename(columns={"NOX": "y"})
    inputs = list(rows.columns[:9])
    model = fit(rows, "polynomial", inputs=inputs)
    assert_same_figures(fit(rows[::-1], "polynomial", inputs=inputs), model)
    assert "blocks" not in model.metrics.held_out_method


@pytest.mark.parametrize("name", ["auto", "matern52", "rbf-thinplate"])
def test_repeats_with_scattered_inputs_are_held_out_together(name):
    def wavy(x):
        return np.sin(6 * x[:, 0]) * np.cos(5 * x[:, 1])

    random = np.random.default_rng(0)
    x = np.repeat(points(25, seed=3), 6, axis=0) + random.normal(0, 0.001, (150, 2))
    model = fit(frame(x, wavy(x) + random.normal(0, 0.003, 150)), name)
    new = points(2000, seed=4)
    new = new[model.inside(new)]
    assert model.metrics.held_out_rmse > 0.5 * rmse(model.predict(new) - wavy(new))


def test_a_coarse_grid_gives_the_error_between_its_levels_too():
    def wavy(x):
        return np.sin(8 * x[:, 0]) + x[:, 1] ** 2 * (1 + x[:, 0])

    x = grid(5, 15)
    model = fit(frame(x, wavy(x) + np.random.default_rng(0).normal(0, 0.01, 75)), "auto")
    between = np.column_stack([np.resize([0.125, 0.375, 0.625, 0.875], 200), points(200)[:, 0]])
    real = rmse(model.predict(between) - wavy(between))
    assert "at the tested levels of 'x0'" in model.metrics.held_out_method
    assert 0.5 * real < model.metrics.between_levels_rmse < 3 * real
    assert "Between levels" in str(model)
    assert fit(table()).metrics.between_levels_rmse is None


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
    grouped = fit(rows, name, groups="point")
    assert grouped.metrics.held_out_rmse > 0.12
    assert "one group at a time" in grouped.metrics.held_out_method


def test_one_group_is_refused():
    with pytest.raises(js.InputError, match="1 group"):
        fit(table(), groups=np.zeros(100))
