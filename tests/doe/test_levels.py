import os
import subprocess
import sys
from itertools import combinations

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import jaxsurr as js
from tests.doe.test_design import is_latin

MIXED = {"egr": (0, 0.4), "pilots": {0, 1, 2}, "injector": {"A", "B"}}
GAIN = {"A": 1.0, "B": 3.0}


def test_columns_come_in_order_and_say_their_levels():
    plan = js.design({"injector": {"B", "A"}, "egr": (0, 1), "pilots": {2, 0}}, 8)
    assert list(plan) == ["injector", "egr", "pilots"]
    assert list(plan.injector.cat.categories) == ["A", "B"]
    assert plan.pilots.dtype.kind == "i"
    assert plan.attrs["levels"] == {"injector": ["A", "B"], "pilots": [0, 2]}


@pytest.mark.parametrize("seed", range(16))
def test_levels_and_their_combinations_are_balanced(seed):
    random = np.random.default_rng(seed)
    levels = {f"f{j}": set(range(n)) for j, n in enumerate(random.integers(2, 6, 1 + seed % 4))}
    runs = int(random.integers(1, 70))
    plan = js.design(
        levels | {"x": (0, 1)}, runs, seed=seed, method=("optimal", "sobol")[seed > 11]
    )
    for name, each in levels.items():
        assert np.ptp(np.bincount(plan[name], minlength=len(each))) <= 1
    shape = list(map(len, levels.values()))
    cells = np.ravel_multi_index(plan[list(levels)].to_numpy().T, shape)
    assert np.ptp(np.bincount(cells, minlength=np.prod(shape))) <= 1
    assert seed > 11 or is_latin(plan[["x"]])


def test_a_fraction_is_an_orthogonal_array():
    plan = js.design(dict.fromkeys("abcd", frozenset("xyz")), 9)
    for pair in combinations("abcd", 2):
        assert plan.value_counts(list(pair)).tolist() == [1] * 9


def test_more_combinations_than_can_be_listed_are_still_balanced():
    plan = js.design({j: {0, 1, 2} for j in range(20)}, 60)
    assert (plan.apply(pd.Series.value_counts) == 20).all(axis=None)
    assert not plan.duplicated().any()


def test_each_combination_fills_the_ranges():
    plan = js.design(MIXED | {"egr": (0, 1), "soi": (0, 1)}, 60)
    assert is_latin(plan[["egr", "soi"]])
    for _, runs in plan.groupby(["pilots", "injector"]):
        assert is_latin(runs[["egr", "soi"]])
        assert pdist(runs[["egr", "soi"]]).min() > 0.18


@pytest.mark.parametrize("method", ["optimal", "sobol"])
def test_a_constraint_leaves_the_allowed_combinations_balanced(method):
    def allows(runs):
        return (runs.injector == "A") | ((runs.egr < 0.02) & (runs.pilots < 2))

    plan = js.design(MIXED, 60, constraint=allows, method=method)
    assert allows(plan).all()
    counts = plan.value_counts(["pilots", "injector"])
    assert counts[counts > 0].tolist() == [12] * 5
    assert np.ptp(plan.egr[plan.injector == "A"]) > 0.35
    assert np.ptp(plan.egr[plan.injector == "B"]) > 0.015


@pytest.mark.parametrize("method", ["optimal", "sobol"])
def test_validation_and_an_extension_keep_the_balance(method):
    first = js.design(MIXED, 8, method=method)
    more = js.design(MIXED, 10, validation=6, extend=first, method=method)
    both = pd.concat([first, more[~more.validation]])
    assert both.value_counts(["pilots", "injector"]).tolist() == [3] * 6
    assert more[more.validation].value_counts(["pilots", "injector"]).tolist() == [1] * 6
    assert not pd.concat([first, more]).duplicated(list(MIXED)).any()


def test_each_operating_point_is_balanced():
    points = {"maf": [60.0, 100.0], "mode": ["idle", "cruise"]}
    plan = js.design({"maf": "±10%", "injector": {"A", "B"}}, 6, around=points)
    assert plan.value_counts(["point", "injector"]).tolist() == [3] * 4
    assert js.evaluate(lambda row: {"y": 1.0}, plan).attrs["inputs"] == ["maf", "injector"]


@pytest.mark.slow
def test_the_plan_does_not_depend_on_a_sets_order():
    code = "import jaxsurr as js; print(js.design({'f': set('pqrst'), 'x': (0, 1)}, 7).to_csv())"
    command = [sys.executable, "-c", code]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    assert printed.strip() == js.design({"f": set("tsrqp"), "x": (0, 1)}, 7).to_csv().strip()
    assert list({0, 8}) != list({8, 0})
    assert js.design({"f": {0, 8}}, 5).equals(js.design({"f": {8, 0}}, 5))


def test_quality_counts_levels_and_correlates_them():
    plan = pd.DataFrame({"x": [0, 1, 3, 4, 2.0], "fuel": list("aabbc")})
    quality = js.design_quality(plan)
    between = plan.groupby("fuel").x.transform("mean").var() / plan.x.var()
    assert quality.largest_correlation == pytest.approx(np.sqrt(between))
    assert quality.distances.tolist() == pytest.approx([0.25] * 4 + [np.hypot(1, 0.25)])
    assert quality.imbalance == 1
    assert js.design_quality(plan, {"fuel": set("abcd")}).counts["fuel"].tolist() == [2, 2, 1, 0]
    with pytest.raises(js.InputError, match="row 4"):
        js.design_quality(plan, {"fuel": {"a", "b"}})


def simulator(row):
    return {"y": GAIN[row["injector"]] * row["egr"] + row["pilots"]}


@pytest.mark.parametrize("function", [simulator, jax.jit(simulator)])
@pytest.mark.parametrize("vectorize", [False, True])
def test_text_reaches_the_simulator_and_the_journal(tmp_path, function, vectorize):
    plan = js.design(MIXED, 12)
    options = {"journal": tmp_path / "runs.journal", "vectorize": vectorize}
    table = js.evaluate(function, plan, **options)
    assert np.allclose(table.y, plan.injector.astype(str).map(GAIN) * plan.egr + plan.pilots)
    assert table.attrs["levels"] == plan.attrs["levels"]
    assert table.attrs["inputs"] == list(MIXED)
    assert table.injector.dtype == "category"

    plan.to_csv(tmp_path / "plan.csv", index=False)
    again = js.evaluate(function, tmp_path / "plan.csv", reuse=True, **options)
    assert again.attrs["resumed"] == 12
    assert again.attrs["inputs"] == list(MIXED)
    assert again.y.equals(table.y)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        (set(), "0 levels"),
        ({1, "A"}, "all finite numbers or all text"),
        ({1, np.nan}, "finite"),
        ({"A", ""}, "not empty"),
        (set(range(2000)), "1 to 1,000"),
        (("A", "B"), "set of levels"),
        ([0, 1, 2], "set of levels"),
    ],
)
def test_bad_levels_are_named(limit, message):
    with pytest.raises(js.InputError, match=message):
        js.design({"a": limit}, 10)
