"""Responses that are fitted in one call share work, and each gets the model it would get alone."""

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.response.families.kriging import Kriging, Structure
from jaxsurr.response.families.kriging._search import search_folds
from jaxsurr.response.fitting import Problem, _problem, refitted
from jaxsurr.response.fitting._validation import Folds

INPUTS = ["a", "b", "c"]
RESPONSES = ["smooth", "wavy", "exact", "steady", "gappy", "other gaps"]


def bench(rows=36):
    random = np.random.default_rng(0)
    a, b, c = random.random((3, rows))
    a[-3:], b[-3:], c[-3:] = a[:3], b[:3], c[:3]
    noise = 0.05 * random.standard_normal((4, rows))
    table = pd.DataFrame({"a": a, "b": b, "c": c, "fuel": np.resize(list("xyz"), rows)})
    table["smooth"] = a + b**2 + noise[0] + 0.2 * (table.fuel == "x")
    table["wavy"] = np.sin(7 * a) + c + noise[1]
    table["exact"] = np.exp(a * b) - c
    table["steady"] = 2.0
    table["gappy"] = np.append((3 * a * c + noise[2])[:-1], np.nan)
    table["other gaps"] = np.append(np.nan, (2 * b - c + noise[3])[1:])
    return table


@pytest.mark.filterwarnings("ignore::jaxsurr.DataWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"inputs": INPUTS},
        {"inputs": [*INPUTS, "fuel"]},
        {"inputs": INPUTS, "trend": "linear", "exclude": [5]},
    ],
)
def test_each_response_gets_the_model_that_it_would_get_alone(options):
    table = bench()
    new = table.assign(a=table.a[::-1].to_numpy())
    together = js.fit(table, response=RESPONSES, model="matern52", **options)
    for name in RESPONSES:
        ours, alone = together[name], js.fit(table, response=name, model="matern52", **options)
        assert ours.metrics.held_out_method == alone.metrics.held_out_method
        np.testing.assert_allclose(ours.rows.held_out, alone.rows.held_out, atol=1e-5)
        np.testing.assert_allclose(ours.predict(new), alone.predict(new), atol=1e-5)
        np.testing.assert_allclose(ours.std(new), alone.std(new), atol=1e-5)
        np.testing.assert_array_equal(ours.signed_distance(new), alone.signed_distance(new))


def test_responses_with_the_same_rows_share_one_boundary(monkeypatch):
    calls, find = [], _problem.boundary_with_levels
    monkeypatch.setattr(_problem, "boundary_with_levels", lambda *a: calls.append(a) or find(*a))
    js.fit(bench(), response=RESPONSES[:3], inputs=INPUTS, model="matern52")
    assert len(calls) == 1


@pytest.mark.parametrize(("name", "noise"), [("wavy", None), ("exact", None), ("wavy", 0.05)])
def test_folds_solved_in_a_batch_have_the_errors_of_their_own_models(name, noise):
    sample = Problem(js.data.observations(bench(), name, INPUTS, noise=noise), False, 0).sample
    learner = Kriging(Structure("matern52"))
    folds = Folds.of(sample, len(sample), learner.search(sample.for_search(len(sample))))
    found = refitted(learner, sample, folds.start)
    for fold, own in enumerate(search_folds(learner.structure, [folds])):
        expected, rows = folds.held_out(learner, own, fold), folds.rows[fold]
        np.testing.assert_allclose(found.errors[rows], expected.errors, atol=1e-7)
        np.testing.assert_allclose(found.stds[rows], expected.stds, rtol=1e-4)
