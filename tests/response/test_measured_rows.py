"""What `auto` does about outliers, uneven noise and saturation."""

from functools import cache

import jax
import numpy as np
import pytest

import jaxsurr as js
from tests.tables import error, fit, frame, points, rmse, table, truth

NOISE = 0.02


def spoiled(seed):
    """120 rows, 8 of them 30 to 75 standard deviations off."""
    random = np.random.default_rng(100 + seed)
    rows, wrong = table(120, NOISE, seed), random.choice(120, 8, replace=False)
    rows.loc[wrong, "y"] += NOISE * random.uniform(30, 75, 8) * random.choice([-1, 1], 8)
    return rows, wrong


@cache
def cleaned(seed=0):
    with pytest.warns(js.DataWarning, match="left out 8 gross outlier"):
        return fit(spoiled(seed)[0], "auto")


def noise_at(x):
    return 0.1 + 1.4 * x[:, 0]


@cache
def unevenly_noisy():
    x = points(400, seed=2)
    return fit(frame(x, 5 * truth(x) + np.random.default_rng(2).normal(0, noise_at(x))), "auto")


def efficiency(x):
    return np.clip(2.2 * x[:, 0] + 0.4 * np.sin(5 * x[:, 1]) - 0.7, 0, 1)


@cache
def saturated():
    return fit(table(120, 0, function=efficiency), "auto")


@pytest.mark.parametrize("seed", range(3))
def test_gross_outliers_are_all_named_and_do_no_harm(seed):
    rows, wrong = spoiled(seed)
    model = cleaned(seed)
    residuals = model.residuals
    assert sorted(residuals["observed"][list(model.outliers)]) == sorted(rows["y"][wrong])
    assert set(model.outliers) <= set(model.suspects)
    assert error(model) < 1.5 * error(fit(rows.drop(wrong), "auto"))
    assert (len(residuals), residuals["left_out"].sum()) == (120, 8)
    assert "Outliers " in str(model)


def test_outliers_can_be_kept():
    model = fit(spoiled(0)[0], "auto", keep_outliers=True)
    assert (model.outliers, model.metrics.rows) == ({}, 120)


@pytest.mark.filterwarnings("ignore:.*gross outlier")
def test_a_lone_wrong_corner_is_named_one_way_or_another(tmp_path):
    x = np.vstack([0.7 * points(60), [1, 1]])
    rows = frame(x, truth(x) + np.random.default_rng(0).normal(0, NOISE, 61))
    rows.loc[60, "y"] += 36 * NOISE
    model = fit(rows, "auto")
    assert model.residuals["observed"].idxmax() in {*model.suspects, *model.unconfirmed}
    assert "no row is suspect" not in js.write_report(model, tmp_path / "m.html").read_text("utf-8")


FEATURES = {
    "step": lambda x: (x[:, 0] > 0.5) + 0.3 * x[:, 1],
    "peak": lambda x: np.exp(-60 * ((x - 0.5) ** 2).sum(axis=1)) + 0.2 * x[:, 0],
    "pole": lambda x: 1 / (0.03 + x.sum(axis=1)),
}


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("noise", [0, 0.005])
def test_real_extremes_stay_in(feature, noise):
    assert fit(table(60, noise, function=FEATURES[feature]), "auto").outliers == {}


def test_rows_that_crowd_both_sides_of_a_step_stay_in():
    assert fit(table(60, 0, function=FEATURES["step"], seed=4), "auto").outliers == {}


def test_a_lag_in_a_log_stays_in_but_a_spike_goes():
    random = np.random.default_rng(0)
    x = np.repeat(points(12), 25, axis=0) + random.normal(0, 0.002, (300, 2))
    rows = frame(x, truth(x))
    lagged = rows["y"].ewm(alpha=0.5).mean().shift(1).bfill() + random.normal(0, 0.002, 300)
    assert fit(rows.assign(y=lagged), "auto", ordered=True).outliers == {}

    x = 0.5 + 0.5 * np.sin(np.outer(np.arange(300), [0.05, 0.13]))
    rows = frame(x, truth(x) + random.normal(0, NOISE, 300))
    rows.loc[100, "y"] += 1
    with pytest.warns(js.DataWarning, match="1 gross outlier"):
        model = fit(rows, "auto", ordered=True)
    assert list(model.outliers) == [100]
    assert model.rmse_with_outliers == pytest.approx(np.hypot(NOISE, 300**-0.5), rel=0.1)


def test_a_clean_table_gets_none_of_it():
    model = fit(table(150), "auto")
    assert not any(word in model.description for word in ("outlier", "noise varies", "never"))


def test_std_follows_noise_that_varies():
    model, x = unevenly_noisy(), points(10_000, seed=3)
    errors = 5 * truth(x) + np.random.default_rng(3).normal(0, noise_at(x)) - model.predict(x)
    assert "noise varies with x0" in model.description
    for fifth in range(5):
        rows = np.floor(5 * x[:, 0]) == fifth
        stds = model.std(x[rows])
        assert 0.5 < rmse(stds) / rmse(errors[rows]) < 2
        assert np.mean(np.abs(errors[rows]) < 1.96 * stds) >= 0.9
    assert model.std(x[0]) == pytest.approx(model.std(x[:2])[0])


def test_a_flow_that_is_often_zero_is_never_negative():
    def flow(x):
        return np.maximum(3 * x[:, 0] - 1, 0) * (1 + x[:, 1])

    model = fit(table(120, 0, function=flow), "auto")
    assert model.predict(points(2000)).min() == 0


def test_every_route_keeps_within_the_bounds(tmp_path):
    model, x = saturated(), 1.2 * points(2000) - 0.1
    js.save(model, tmp_path / "m")
    smaller = js.compress(model, centres=24).model
    for y in (model.predict(x), jax.jit(model)(x), js.load(tmp_path / "m")(x), smaller.predict(x)):
        assert (y.min(), y.max()) == (0, 1)
    assert np.isnan(model.predict([np.nan, 0.5]))


@pytest.mark.parametrize("make", [cleaned, unevenly_noisy])
def test_what_was_learned_is_saved(make, tmp_path):
    js.save(make(), tmp_path / "m")
    loaded = js.load(tmp_path / "m")
    assert loaded.std(points(9)).tolist() == make().std(points(9)).tolist()
    assert loaded.residuals.equals(make().residuals)


def test_the_page_names_the_outliers(tmp_path):
    page = js.write_report(cleaned(), tmp_path / "m.html").read_text("utf-8")
    assert f"left out rows {', '.join(map(str, cleaned().outliers))} as grossly" in page
    assert page.count(">left out<") == 8


@pytest.mark.slow
def test_a_long_table_loses_its_outliers_too():
    rows = table(4500, NOISE)
    rows.loc[::30, "y"] += NOISE * np.resize([40, -60], 150)
    with pytest.warns(js.DataWarning, match="gross outlier"):
        model = fit(rows, "auto")
    assert sorted(model.outliers) == list(range(0, 4500, 30))


def test_the_rows_that_a_model_names_are_those_that_exclude_leaves_out(tmp_path):
    rows = table()
    rows.loc[20, "y"] += 3
    path = tmp_path / "t.csv"
    path.write_text("A title\n" + rows.to_csv(index=False))
    read = js.read_table(path)

    def fitted(source, exclude=None):
        return js.fit(source, response="y", inputs="all", model="polynomial", exclude=exclude)

    for source in (path, read, rows, rows.rename(index="run {}".format)):
        model = fitted(source)
        (worst,) = named = list(model.suspects)
        by_residual = model.residuals.query("studentized > 6").index
        for exclude in (model.suspects, named, by_residual):
            assert set(model.residuals.index) - set(fitted(source, exclude).residuals.index) == {
                worst
            }
    assert 23 not in fitted(path, [23]).residuals.index
    assert 23 not in fitted(read, read.index[[20]]).residuals.index
    with pytest.warns(js.DataWarning, match="left out row.*23.* of the file"):
        assert 23 not in fitted(read, [20]).residuals.index


@pytest.mark.parametrize("seed", range(4))
def test_noise_that_grows_with_the_response_makes_no_row_unconfirmed(seed):
    random = np.random.default_rng(seed)
    speed, load, egr = random.uniform([1000, 20, 0], [4000, 250, 0.4], (100, 3)).T
    y = (20 + 4 * load) * np.exp(-9 * egr - speed / 3000 + random.normal(0, 0.05, 100))
    model = js.fit({"speed": speed, "load": load, "egr": egr, "y": y}, response="y", inputs="all")
    assert not model.unconfirmed
