import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

import jaxsurr as js

SQUARE = {"a": (0, 1), "b": (0, 1)}


def is_latin(u):
    strata = np.sort(np.floor(np.asarray(u) * len(u)), axis=0)
    return (strata == np.arange(len(u))[:, None]).all()


@pytest.mark.parametrize("seed", range(12))
def test_every_design_is_latin_within_its_limits(seed):
    random = np.random.default_rng(seed)
    runs, inputs = (1, 2, 3, 17, 64, 600)[seed % 6], int(random.integers(1, 7))
    low, span = random.normal(0, 1e3, inputs), 10 ** random.uniform(-3, 6, inputs)
    limits = {f"x{j}": (low[j], low[j] + span[j]) for j in range(inputs)}
    assert is_latin((js.design(limits, runs, seed=seed) - low) / span)


@pytest.mark.parametrize(("runs", "inputs"), [(40, 2), (100, 5), (40, 12)])
def test_it_is_better_spread_than_scipys_and_uncorrelated(runs, inputs):
    plan = js.design(dict.fromkeys(range(inputs), (0, 1)), runs)
    theirs = qmc.LatinHypercube(inputs, optimization="random-cd", rng=0).random(runs)
    assert pdist(plan).min() > 1.1 * pdist(theirs).min()
    assert np.abs(np.corrcoef(plan.T) - np.eye(inputs)).max() <= 0.03


def test_quality_follows_its_definitions():
    u = np.random.default_rng(0).random((30, 3))
    limits = {"a": (0, 10), "b": (5, 6), "c": (-1, 1)}
    plan = pd.DataFrame([0, 5, -1] + u * [10, 1, 2], columns=list(limits))
    quality = js.design_quality(plan, limits)
    assert quality.least_distance == pytest.approx(pdist(u).min())
    assert quality.largest_correlation == pytest.approx(np.abs(np.corrcoef(u.T) - np.eye(3)).max())


@pytest.mark.parametrize("method", ["optimal", "sobol"])
def test_the_seed_decides(method):
    one, again, other = (js.design(SQUARE, 16, seed=s, method=method) for s in (1, 1, 2))
    assert one.equals(again)
    assert not np.allclose(one, other)
    assert is_latin(one)


def test_validation_runs_lie_in_the_gaps():
    plan = js.design(SQUARE, 40, validation=10)
    building, checking = (part[list(SQUARE)] for _, part in plan.groupby("validation"))
    assert (len(building), len(checking)) == (40, 10)
    assert is_latin(building)
    assert is_latin(checking)
    assert cdist(building, checking).min() > 0.1


def test_margins_about_operating_points():
    points = {"speed": [1500, 2500], "MAF": [60.0, 100.0], "boost": [1.2, 2.0], "soi": [-4, 2]}
    limits = {"maf": "±10%", "boost": "+-0.05", "soi": ("-50%", "+1")}
    plan = js.design(limits, 20, around=points)
    expected = [([54, 1.15, -6], [66, 1.25, -3]), ([90, 1.95, 1], [110, 2.05, 3])]
    for (point, runs), (low, high) in zip(plan.groupby("point"), expected, strict=True):
        assert (runs["speed"] == points["speed"][point]).all()
        assert is_latin((runs[["MAF", "boost", "soi"]] - low) / np.subtract(high, low))


@pytest.mark.parametrize("method", ["optimal", "sobol"])
def test_a_constraint_is_kept_and_its_region_filled(method):
    plan = js.design(SQUARE, 60, method=method, constraint=lambda runs: runs.b <= runs.a**2)
    assert len(plan) == 60
    assert (plan.b <= plan.a**2).all()
    probes = np.random.default_rng(0).random((2000, 2))
    assert cdist(probes[probes[:, 1] < probes[:, 0] ** 2], plan).min(axis=1).mean() < 0.045


def test_an_extension_fills_what_is_empty():
    first = js.design(SQUARE, 20)
    more = js.design(SQUARE, 20, extend=first.assign(nox=1.0))
    assert list(more.index) == list(range(20, 40))
    assert pdist(pd.concat([first, more])).min() > pdist(first).min() / 4
    whole = js.design(SQUARE, 16, method="sobol")
    assert js.design(SQUARE, 8, method="sobol", extend=whole[:8]).equals(whole[8:])


@pytest.mark.parametrize(
    ("limits", "options", "message"),
    [
        ({"a": (1, 0)}, {}, "lower first"),
        ({"a": (0, np.inf)}, {}, "finite"),
        ({"a": "±5%"}, {}, "operating points"),
        ({"a": 3}, {}, r"\(low, high\)"),
        ({}, {}, "mapping"),
        (SQUARE, {"runs": 0}, "runs"),
        (SQUARE, {"runs": 10**6}, "at most 10,000"),
        (SQUARE, {"method": "grid"}, "sobol"),
        (SQUARE, {"constraint": lambda runs: runs.a > 2}, "allows 0"),
        (SQUARE, {"constraint": lambda runs: runs.a}, "True or False"),
    ],
)
def test_bad_input_is_named(limits, options, message):
    with pytest.raises(js.InputError, match=message):
        js.design(limits, **{"runs": 10} | options)
