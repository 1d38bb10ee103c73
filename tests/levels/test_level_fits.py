from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.fitting import Problem
from tests.levels.engine import INPUTS, bench, fit, fitted, fresh, nox
from tests.response.families.kriging.test_likelihood import assert_gradient_equals_differences
from tests.tables import MODELS, rmse

QUICK = ("matern52", "polynomial")
EVERY_MODEL = [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_family_fits_and_neither_order_nor_names_change_it(name):
    model, new = fitted(name), fresh()
    assert rmse(model.predict(new) - nox(new)) < 0.45 * nox(new).std()

    def renamed(rows):
        return rows.assign(
            injector=rows.injector.astype(str).map(dict(zip("ABCD", "zwyx", strict=True)))
        )

    other = fit(renamed(bench()).sample(frac=1, random_state=0), name)
    np.testing.assert_allclose(other.predict(renamed(new)), model.predict(new), rtol=1e-9)
    np.testing.assert_allclose(other.std(renamed(new)), model.std(new), rtol=1e-6)
    assert np.array_equal(other.inside(renamed(new)), model.inside(new))


def test_codes_give_the_same_fit_as_text():
    def coded(rows):
        return rows.assign(
            injector=rows.injector.astype(str).map(dict(zip("ABCD", [40, 7, 19, 8], strict=True)))
        )

    model = fit(coded(bench()), categorical=["injector"])
    np.testing.assert_allclose(model.predict(coded(fresh())), fitted().predict(fresh()), rtol=1e-9)


def test_kriging_learns_which_levels_are_alike():
    model = fitted()
    points = {"egr": 0.5, "injector": list("ABCD"), "pilots": 3, "load": 0.5}
    a, b, c, d = model.to_latent(points) * model.formula.scale
    assert max(np.linalg.norm(a - c), np.linalg.norm(b - d)) < 0.3 * np.linalg.norm(a - b)


@pytest.mark.slow
def test_many_related_levels_beat_one_hot_columns():
    plan = js.design({"a": (0, 1), "cam": set("qwertyui")}, 300, method="sobol")
    plan["y"] = np.sin(6 * plan.a + plan.cam.astype(str).map("qwertyui".index) / 4)
    errors = []
    for rows in (plan, pd.get_dummies(plan)):
        model = js.fit(rows[:48], response="y", inputs="all", model="matern52")
        errors.append(model.validate(rows[48:]).rmse)
    assert errors[0] < 0.5 * errors[1]


@pytest.mark.parametrize("product", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_gradient_by_latent_coordinates_equals_finite_differences(product):
    sample = Problem(data.observations(bench(), "nox", INPUTS), False, 0).sample
    columns, structure = Columns.of(sample), Structure("matern52", product, True, True)
    vector = np.random.default_rng(0).normal(0, 0.5, 3 * columns.inputs + 2 + columns.entries)
    assert_gradient_equals_differences(structure, sample, vector, rtol=1e-4, atol=1e-5)


def test_under_jit_an_unseen_level_is_nan_and_a_category_has_no_slope():
    model = fitted()
    x = np.array([[0.5, 1, 3, 0.5], [0.5, 1.5, 3, 0.5], [0.5, 1, 3.4, 0.5]])
    found = jax.jit(lambda model, x: model(x))(model, x)
    np.testing.assert_allclose(found, [model.predict(x[0]), np.nan, np.nan], rtol=1e-6)
    step = np.array([1e-3, 0, 0, 0])  # large weights round the mean by several times 1e-9
    by_egr = (model.predict(x[0] + step) - model.predict(x[0] - step)) / 2e-3
    np.testing.assert_allclose(jax.grad(model)(x[0])[:2], [by_egr, 0], rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"trend": "quadratic"},
        {"shared_scale": True},
        {"centres": 50},
        {"noise": 0},
        {"ordered": True},
        {"name": "rbf-thinplate", "interpolate": True},
        {"name": "polynomial", "degree": 3},
    ],
    ids=str,
)
def test_options(options):
    new = fresh()
    assert rmse(fit(bench(), **options).predict(new) - nox(new)) < 0.45 * nox(new).std()


@pytest.mark.slow
def test_holding_out_whole_levels_is_warned_of_and_spoils_no_fit():
    with pytest.warns(js.DataWarning, match="no better than its mean"):
        model = fit(bench(), groups="injector")
    new = fresh()
    assert rmse(model.predict(new) - nox(new)) < 0.45 * nox(new).std()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["auto", "matern52"])
def test_gpjax_gives_the_same_mean(name):
    model, new = fitted(name), fresh(20)
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        mean = model.to_gpjax()(jax.numpy.asarray(model.to_latent(new))).mean
    np.testing.assert_allclose(model.from_latent(mean), model.predict(new), rtol=1e-5)


@pytest.mark.parametrize("name", ["polynomial", pytest.param("auto", marks=pytest.mark.slow)])
def test_categories_alone_give_each_level_its_mean_and_a_lone_level_is_ignored(name):
    rows = bench().assign(cell="one")
    rows["nox"] += 3 * rows.injector.cat.codes
    with pytest.warns(js.DataWarning, match="ignored 'cell'"):
        model = js.fit(rows, response="nox", inputs=["cell", "injector"], model=name)
    points = {"cell": "one", "injector": list("ABCD")}
    np.testing.assert_allclose(model.predict(points), rows.groupby("injector").nox.mean(), 0.02)
    assert model.inside(points).all()
    with pytest.raises(js.InputError, match="unseen level"):
        model.predict(points | {"cell": "two"})


def test_a_level_is_inside_only_where_it_was_run():
    rows = fresh(400).query("(injector != 'B' or load < 0.4) and (injector != 'C' or pilots != 3)")
    model = fit(rows.assign(nox=nox(rows)), "polynomial")
    points = pd.DataFrame(
        {"egr": 0.5, "injector": list("BBACC"), "pilots": [3, 3, 3, 3, 2], "load": 0.8}
    )
    points.loc[0, "load"] = 0.2
    expected = [True, False, True, False, True]
    assert model.inside(points).tolist() == expected
    assert [model.inside(point) for _, point in points.iterrows()] == expected
    assert (model.signed_distance(points) <= 0).tolist() == expected
    assert model.signed_distance(points)[2] < -0.1
    assert model.inside(rows).all()


def test_models_that_know_different_levels_go_together_on_those_they_share():
    rows = bench()
    some = fit(rows.query("injector != 'A'"), "polynomial")
    some = type(some)(
        replace(some.summary, response="soot"), some.formula, lambda m=some: m.details
    )
    models = js.ResponseModels([some, fitted()])
    new = fresh().query("injector != 'A'")
    expected = np.column_stack([some.predict(new), fitted().predict(new)])
    np.testing.assert_allclose(models.predict(new), expected)
    assert np.array_equal(models.inside(new), some.inside(new) & fitted().inside(new))
    assert models["soot"].inside(models["soot"].points).all()
    with pytest.raises(js.InputError, match="unseen level"):
        models.predict(rows)


@pytest.mark.slow
def test_compare():
    rows = bench().assign(held=lambda rows: rows.index % 5 == 0)
    options = {"response": "nox", "inputs": INPUTS, "models": QUICK, "categorical": ["pilots"]}
    result = js.compare(rows, validation="held", signs={"load": "+"}, **options)
    assert result.table["validation_rmse"].iloc[0] == result.best.validate(rows[rows.held]).rmse
    with pytest.raises(js.InputError, match="'injector' is a category"):
        js.compare(rows, signs={"injector": "+"}, **options)
