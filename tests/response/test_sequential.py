import numpy as np
import pytest
from scipy.spatial.distance import pdist

import jaxsurr as js
from tests.tables import error, fit, fitted, table, truth

LIMITS = {"x0": (0, 1), "x1": (0, 1)}


def simulate(row):
    return {"y": truth(np.array([row["x0"], row["x1"]]))}


def test_the_first_run_is_where_the_model_is_least_sure():
    rows = table()
    model = fit(rows[rows.x0 < 0.6])
    plan = js.next_runs(model, LIMITS, 4)
    probes = js.design(LIMITS, 500, method="sobol", seed=5)
    assert model.std(plan)[0] >= np.quantile(model.std(probes), 0.99)
    assert (plan.x0 > 0.6).all()
    assert pdist(plan).min() > 0.15


def test_any_model_gives_distinct_allowed_runs(name):
    plan = js.next_runs(fitted(name), LIMITS, 10, constraint=lambda runs: runs.x1 < runs.x0)
    assert len(plan.drop_duplicates()) == 10
    assert (plan.x1 < plan.x0).all()


def test_refining_meets_its_target_on_new_points():
    study = js.refine(
        simulate, LIMITS, response="y", target=2e-3, budget=99, start=10, model="matern52"
    )
    assert study.converged
    assert len(study.history) > 1
    assert study.history.iloc[-1] <= 2e-3 < study.history.iloc[-2]
    assert error(study.model) < 2e-3


def test_the_budget_is_kept_and_reported():
    with pytest.warns(js.DataWarning, match="after all 23 runs"):
        study = js.refine(simulate, LIMITS, response="y", target=0, budget=23, model="polynomial")
    assert not study.converged
    assert len(study.table) == 23


def test_next_runs_stay_away_from_where_runs_failed_unless_they_failed_at_random():
    limits = {"a": (0, 1), "b": (0, 1)}
    runs = js.design(limits, 50, method="sobol").eval("y = sin(5 * a) * b")

    def plan(has_failed, option="failed"):
        model = js.fit(runs[~has_failed], response="y", inputs="all", model="matern52")
        return js.next_runs(model, limits, 10, **{option: runs[has_failed]})

    in_a_corner = runs.a + runs.b > 1.25
    assert plan(in_a_corner, "avoid").eval("a + b > 1.3").any()
    assert not plan(in_a_corner).eval("a + b > 1.3").any()
    at_random = runs.index.isin(runs.sample(8, random_state=0).index)
    assert plan(at_random).equals(plan(at_random, "avoid"))
