import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import minimize

import jaxsurr as js
from jaxsurr.calibration._calibrator import Calibrator
from jaxsurr.calibration.reading._roles import _spread
from tests.calibration.engine import (
    AXES,
    FUEL,
    NOX,
    RANGES,
    SOOT,
    best_boost,
    calibrated,
    engine,
    fit,
    greatest_step,
    grid_of,
    looked_up,
    mean_of,
    nox_at,
    points,
    responses,
)


def test_maps_price_and_cost_are_those_of_the_closed_form():
    cal = calibrated(mean_limits={NOX: (None, nox_at(0.25))})
    assert list(cal.maps["egr"].index) == AXES["speed_rpm"]
    assert list(cal.maps["egr"].columns) == AXES["torque_Nm"]
    np.testing.assert_allclose(cal.maps["egr"], 0.25, atol=1e-4)
    np.testing.assert_allclose(
        cal.maps["boost"] - best_boost(np.array(AXES["torque_Nm"])), 0, atol=1e-3
    )
    assert cal.means[NOX] <= nox_at(0.25)
    assert cal.means[FUEL] == pytest.approx(mean_of(FUEL, cal.maps, points()), rel=1e-7)
    limit = cal.limits.loc[f"mean {NOX}"]
    assert (limit.status, limit.price) == ("binding", pytest.approx(800 * 0.15, rel=1e-3))
    assert cal.costs[f"mean {NOX}"] == pytest.approx(4 * 0.15**2, rel=1e-3)


def test_searches_that_end_badly_spoil_neither_the_front_nor_the_costs(monkeypatch):
    cal = calibrated(mean_limits={NOX: (None, nox_at(0.2))}, limits={"boost_bar": (1.01, None)})
    solve = Calibrator.solve

    def with_the_worst_boost(self, *arguments):
        optimum = solve(self, *arguments)
        return optimum._replace(z=np.column_stack([optimum.z[:, 0], np.ones(len(optimum.z))]))

    monkeypatch.setattr(Calibrator, "solve", with_the_worst_boost)
    table = cal.front(points=3).table
    assert table[FUEL][table[NOX] >= cal.means[NOX]].tolist() == [cal.objective]
    assert table.price[0] == cal.limits.price[f"mean {NOX}"]
    assert cal.costs[f"mean {NOX}"] == 0


def test_the_summary_has_plain_levels_and_the_bound_that_the_boundary_is_judged_by():
    cal = calibrated(limits={"boost_bar": 2})
    assert ("Held", "boost_bar at 2") in cal.facts()
    assert cal.limits.bound["distance beyond the data"] == 0.02


def test_every_kind_of_limit_at_once_agrees_with_slsqp_and_prices_with_differences():
    rows, most_nox = points(), nox_at(0.22)
    limits = {
        "mean_limits": {NOX: (None, most_nox)},
        "limits": {SOOT: (None, 1.8), "boost_bar": (1.35, None)},
        "max_step": {"egr": 0.04, "boost_bar": {"torque_Nm": 0.15}},
    }
    cal = calibrated(**limits)

    at, weights = rows[list(AXES)].to_numpy(), rows.weight.to_numpy()
    interpolation = RegularGridInterpolator(tuple(AXES.values()), np.eye(12).reshape(4, 3, 12))(at)

    def run_of(z):
        return responses(*at.T, *(z.reshape(2, 12) @ interpolation.T))

    def slack(z):
        egr, boost = z.reshape(2, 4, 3)
        run = run_of(z)
        steps = np.r_[
            np.diff(egr, axis=0).ravel() / 0.04,
            np.diff(egr).ravel() / 0.04,
            np.diff(boost).ravel() / 0.15,
        ]
        nox = np.average(run[NOX], weights=weights)
        return np.r_[1 - nox / most_nox, 1.8 - run[SOOT], 1 - steps, 1 + steps]

    ours = np.ravel(list(cal.maps.values()))
    peer = minimize(
        lambda z: np.average(run_of(z)[FUEL], weights=weights),
        0.9 * ours + 0.1 * np.repeat([0.2, 1.5], 12),
        method="SLSQP",
        bounds=[(0, 0.4)] * 12 + [(1.35, 2)] * 12,
        constraints={"type": "ineq", "fun": slack},
        options={"ftol": 1e-7},
    )
    assert peer.success
    assert slack(ours).min() >= 0
    assert cal.objective == pytest.approx(peer.fun, rel=1e-4)

    # Nodes that may break a limit at a small penalty would blur the prices.
    limits["every_cell"] = True
    cal = calibrated(**limits)
    eased = {
        f"{SOOT} at each point": {"limits": limits["limits"] | {SOOT: (None, 1.8002)}},
        "boost_bar in each cell": {"limits": limits["limits"] | {"boost_bar": (1.3498, None)}},
        "step of egr": {"max_step": limits["max_step"] | {"egr": 0.0402}},
    }
    for title, change in eased.items():
        gain = cal.objective - calibrated(**(limits | change)).objective
        assert cal.limits.price[title] == pytest.approx(gain / 2e-4, rel=0.03), title


def test_a_limit_that_cannot_be_met_is_named_with_the_closest_value():
    with pytest.warns(
        js.DataWarning, match=r"Not met: mean nox_g_s at most 0.001 g/s, the closest"
    ):
        cal = calibrated(mean_limits={NOX: (None, 0.001)}, max_step={"egr": 0.01})
    assert list(cal.unmet.index) == [f"mean {NOX}"]
    assert cal.unmet.reached.iloc[0] == pytest.approx(nox_at(0.4), rel=1e-4)
    assert np.isnan(cal.unmet.price.iloc[0])
    assert mean_of(FUEL, cal.maps, points()) == pytest.approx(cal.objective)


def test_limits_at_points_come_before_those_on_means():
    with pytest.warns(js.DataWarning, match="Not met: mean nox"):
        cal = calibrated(mean_limits={NOX: (None, nox_at(0.35))}, limits={SOOT: (None, 1.5)})
    assert engine(looked_up(cal.maps, points()))[SOOT].max() <= 1.5


def test_a_step_of_zero_and_a_mean_held_to_one_value():
    cal = calibrated(mean_limits={NOX: nox_at(0.05)}, max_step={"boost_bar": 0})
    assert greatest_step(cal.maps["boost_bar"]) < 1e-8
    np.testing.assert_allclose(cal.maps["egr"], 0.05, atol=1e-4)


def test_maximize_and_a_held_input():
    cal = calibrated(minimize=None, maximize=NOX, limits={"boost_bar": 1.5, "egr": (0.1, 0.3)})
    assert list(cal.maps) == ["egr"]
    assert cal.objective == pytest.approx(nox_at(0.1), rel=1e-5)
    assert cal.maps["egr"].min(axis=None) >= 0.1


def test_cells_off_the_cycle_take_its_prices_and_those_outside_are_smooth():
    axes = {"speed_rpm": np.arange(1000.0, 5001, 500), "torque_Nm": [20.0, 100, 180, 260]}
    idle = {"speed_rpm": [1000, 1500], "torque_Nm": [20, 100]}
    cal = calibrated(axes=axes, over=idle, mean_limits={NOX: (None, 0.0072 - 0.0025)})
    assert (cal.status.loc[4000:] == "outside the data").all(axis=None)
    assert cal.status.loc[3000, 180] == "off the cycle"
    assert cal.status.loc[1500, 100] == "on the cycle"
    np.testing.assert_allclose(cal.maps["egr"], 0.25, atol=2e-3)
    boost = cal.maps["boost_bar"]
    np.testing.assert_allclose(boost.loc[:3500] - best_boost(boost.columns), 0, atol=0.01)
    assert np.abs(np.diff(boost, axis=0)).max() < 0.1


@pytest.mark.parametrize("others", [0, 1])
def test_the_boundary_holds_the_settings_back(others):
    """With a fifth input, the boundary is not a hull."""
    ranges = RANGES | {f"other_{k}": (0, 1) for k in range(others)}
    rows = js.design(ranges, 400).query("egr < 0.4 - torque_Nm / 1000")
    models = fit(engine(rows), inputs=ranges)
    over = points().query("torque_Nm < 220 and 1200 < speed_rpm < 3200")
    held, free = (
        {"over": over, "minimize": NOX, "boundary": boundary} for boundary in (True, False)
    )
    cal = calibrated(models, **held)
    settings = looked_up(cal.maps, over)
    assert models.inside(settings).all()
    assert np.median(models.signed_distance(settings)) > -0.1
    with pytest.warns(js.DataWarning, match="outside the data"):
        assert calibrated(models, **free).objective < cal.objective


def test_every_cell_keeps_the_limits_at_the_nodes():
    options = {"mean_limits": {NOX: (None, nox_at(0.22))}, "limits": {SOOT: (None, 1.7)}}
    usual, strict = (calibrated(**options, every_cell=flag) for flag in (False, True))
    for cal in (usual, strict):
        is_beyond = 5 * cal.maps["egr"] + np.array(AXES["torque_Nm"]) / 300 > 1.7 + 1e-5
        assert is_beyond.equals(cal.status == "beyond a limit")
        assert is_beyond.any(axis=None) == (cal is usual)
    assert usual.objective < strict.objective


def test_the_margin_holds_for_the_mean_plus_std():
    rows = engine(grid_of(RANGES))
    rows[[NOX, SOOT]] += np.random.default_rng(0).normal(0, [2e-4, 0.05], (len(rows), 2))
    models = fit(rows)
    limits = {"mean_limits": {NOX: (None, nox_at(0.18))}, "limits": {SOOT: (None, 1.8)}}
    settings = looked_up(calibrated(models, margin=2, **limits).maps, points())
    nox, soot = (models[r].predict(settings) + 2 * models[r].std(settings) for r in (NOX, SOOT))
    assert 1 - 1e-4 < np.average(nox, weights=settings.weight) / nox_at(0.18) <= 1
    assert 1.799 < soot.max() <= 1.8


@pytest.mark.slow
def test_a_better_valley_is_found_beyond_a_ridge():
    rows = js.design({"speed": (0, 1), "load": (0, 1), "timing": (0, 1)}, 150)
    rows["fuel"] = -np.exp(-40 * (rows.timing - 0.45) ** 2) - 2 * np.exp(
        -90 * (rows.timing - 0.85) ** 2
    )
    model = js.fit(rows, response="fuel", inputs="all", model="matern52")
    axis = [0.3, 0.5, 0.7]
    over = grid_of({"speed": (0.3, 0.7), "load": (0.3, 0.7)})
    cal = js.calibrate(model, minimize="fuel", axes={"speed": axis, "load": axis}, over=over)
    np.testing.assert_allclose(cal.maps["timing"], 0.85, atol=0.01)


def test_smoothness_trades_a_little_of_the_objective():
    options = {"mean_limits": {NOX: (None, nox_at(0.22))}, "limits": {SOOT: (None, 1.7)}}
    rough, smooth = (calibrated(**options, smoothness=weight) for weight in (1, 1e4))
    bends = [np.abs(np.diff(cal.maps["egr"], 2, axis=0)).sum() for cal in (rough, smooth)]
    assert bends[1] < bends[0] / 2
    assert rough.objective < smooth.objective < 1.01 * rough.objective


def test_locked_cells_keep_their_values_and_bind_their_neighbours():
    old = calibrated().maps["egr"] * 0 + 0.3
    locked = {"egr": [{"speed_rpm": (None, 1000)}, (3400, 260)]}
    cal = calibrated(start={"egr": old, "boost_bar": 1.5}, locked=locked, max_step={"egr": 0.05})
    assert cal.locked["egr"].sum(axis=None) == 4
    assert (cal.maps["egr"].to_numpy()[cal.locked["egr"]] == 0.3).all()
    assert greatest_step(cal.maps["egr"]) <= 0.05
    np.testing.assert_allclose(cal.maps["egr"].loc[1800], 0.25, atol=1e-4)
    assert cal.cycles_before.loc["cycle", NOX] == pytest.approx(nox_at(0.3))
    flags = calibrated(start=cal, axes=list(AXES), locked={"egr": cal.locked["egr"].T})
    assert flags.locked["egr"].equals(cal.locked["egr"])


def test_locks_that_break_a_limit_are_named_and_everything_may_be_locked():
    start = {"egr": np.arange(12).reshape(4, 3) / 30, "boost_bar": 1.5}
    with pytest.warns(js.DataWarning, match="step of egr at most 0.05, the closest is 0.1"):
        cal = calibrated(start=start, locked=dict.fromkeys(start, True), max_step={"egr": 0.05})
    np.testing.assert_array_equal(cal.maps["egr"], start["egr"])


def test_other_units_and_the_order_of_rows_change_nothing():
    expected = calibrated(mean_limits={NOX: (None, nox_at(0.2))}, max_step={"boost_bar": 0.1})
    rows = points()[::-1]
    per_second = np.pi / 30
    over = {"speed [rad/s]": rows.speed_rpm * per_second, "Torque": rows.torque_Nm}
    cal = calibrated(
        axes={
            "speed [rad/s]": np.multiply(AXES["speed_rpm"], per_second),
            "torque": AXES["torque_Nm"],
        },
        over=over | {"Weight [%]": 7 * rows.weight},
        mean_limits={"nox [g/h]": (None, 3600 * nox_at(0.2))},
        max_step={"boost [kPa]": 10},
    )
    for name, table in expected.maps.items():
        np.testing.assert_allclose(cal.maps[name], table, atol=1e-6)
    assert cal.maps["egr"].attrs["units"]["speed"] == "rad/s"


def test_an_input_comes_from_the_points_if_they_have_it():
    over = points().assign(boost_bar=1.4)
    cal = calibrated(over=over)
    assert list(cal.maps) == ["egr"]
    assert cal.means[FUEL] == pytest.approx(mean_of(FUEL, cal.maps, over))
    assert list(calibrated(over=over, maps=["boost", "egr"]).maps) == ["boost_bar", "egr"]
    assert len(calibrated(over=over.assign(egr=0.3)).maps) == 2


def test_a_category_is_held_at_a_level_or_given_by_the_points():
    rows = engine(grid_of(RANGES))
    narrow = rows.query("egr < 0.3").eval(f"{FUEL} = {FUEL} + 0.5")
    both = pd.concat([rows.assign(injector="A"), narrow.assign(injector="B")], ignore_index=True)
    models = fit(both, inputs=[*RANGES, "injector"])
    of_a, of_b = (calibrated(models, limits={"injector": level}) for level in "AB")
    assert of_b.objective - of_a.objective == pytest.approx(0.5, rel=1e-4)
    assert "injector at B" in str(of_b)
    lowest_nox = calibrated(models, minimize=NOX, limits={"injector": "B"})
    assert models.inside(looked_up(lowest_nox.maps, points()).assign(injector="B")).all()
    with pytest.raises(js.InputError, match="takes only the levels 'A', 'B'"):
        calibrated(models)
    with pytest.raises(js.InputError, match="held at one of 'A', 'B'; not at 'C'"):
        calibrated(models, limits={"injector": "C"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": NOX}, "either minimize or maximize"),
        ({"minimize": "feul"}, "no response 'feul'"),
        ({"axes": {"speed_rpm": [1, 2]}}, "breakpoints of two inputs"),
        ({"axes": AXES | {"speed_rpm": [2000, 1000]}}, "each greater than the last"),
        ({"axes": AXES | {"speed_rpm": 10**9}}, "from 2 to 64"),
        ({"over": points().assign(weight=-1)}, "no weight in row 0"),
        ({"over": points().assign(weight=0)}, "every weight is 0"),
        ({"over": points().assign(torque_Nm=np.nan)}, "'torque_Nm' has no value"),
        ({"over": points()[:0]}, "no operating points"),
        ({"over": points().drop(columns="torque_Nm")}, "no column 'torque_Nm'"),
        ({"mean_limits": {"nox [g/km]": (None, 1)}}, "needs the road speed"),
        ({"mean_limits": {"soot [g/km]": (None, 1)}}, "not stated to be a mass flow"),
        ({"mean_limits": {"nox [g]": (None, 1)}}, "needs a time"),
        ({"mean_limits": {"nox [bar]": (None, 1)}}, "cannot be converted"),
        ({"mean_limits": {NOX: {"rde": (None, 1)}}}, "no cycle 'rde'"),
        ({"limits": {"egr": (0.5, 0.6)}}, "outside its data"),
        ({"limits": {"speed_rpm": (0, 2000)}}, "takes no limits"),
        ({"limits": {"egr": 0.1, "boost_bar": 1.5}}, "none is left"),
        ({"max_step": {"egr": -1}}, "max_step of 'egr'"),
        ({"max_step": {"speed_rpm": 1}}, "has no map"),
        ({"max_step": 0.05}, "a mapping by name"),
        ({"margin": -1}, "margin"),
        ({"locked": {"egr": True}}, "needs values to keep"),
        ({"start": {"erg": 0.1}}, "match none of the inputs"),
        ({"start": {"egr": np.zeros((3, 4))}}, "the shape is"),
        ({"start": {"egr": 0.1}, "locked": {"egr": [(1001, 20)]}}, "has no cell at"),
        ({"start": {"egr": 0.1}, "locked": {"egr": "yes"}}, "takes True"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(js.InputError, match=message):
        calibrated(**options)


@pytest.mark.parametrize(("low", "high"), [(1017.4738, 3991.27), (-0.03127, 0.41119), (800, 2600)])
def test_breakpoints_that_are_counted_are_round_even_and_within_the_data(low, high):
    spread = _spread(low, high, 7)
    np.testing.assert_allclose(spread, np.linspace(low, high, 7), atol=0.04 * (high - low) / 6)
    assert low <= spread[0] < spread[-1] <= high
    assert [float(f"{each:.4g}") for each in spread] == spread.tolist()
