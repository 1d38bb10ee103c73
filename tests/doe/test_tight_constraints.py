import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

import jaxsurr as js

# Each has its inputs, its constraint, and a way to draw exactly uniform points within it.
CASES = {
    "at most one": (
        10,
        lambda runs: runs.sum(axis=1) <= 1,
        lambda random, n: random.dirichlet(np.ones(11), n)[:, :10],
    ),
    "exactly one": (
        10,
        lambda runs: runs.sum(axis=1) == 1,
        lambda random, n: random.dirichlet(np.ones(10), n),
    ),
    "ordered": (
        7,
        lambda runs: (np.diff(runs, axis=1) > 0).all(axis=1),
        lambda random, n: np.sort(random.random((n, 7))),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_region_is_filled_better_than_by_uniform_points(case):
    inputs, allows, draw = CASES[case]
    plan = js.design(dict.fromkeys(range(inputs), (0, 1)), 60, constraint=allows)
    random = np.random.default_rng(0)
    probes = draw(random, 4000)
    rivals = [draw(random, 60) for _ in range(5)]
    assert allows(plan).all()
    assert pdist(plan).min() > 1.5 * np.mean([pdist(each).min() for each in rivals])
    gaps = [cdist(probes, each).min(axis=1).mean() for each in (plan, *rivals)]
    assert gaps[0] < np.mean(gaps[1:])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_walk_is_uniform(case):
    inputs, allows, draw = CASES[case]
    plan = js.design(dict.fromkeys(range(inputs), (0, 1)), 2000, constraint=allows, method="sobol")
    exact = draw(np.random.default_rng(0), 20_000)
    assert stats.ks_2samp(plan, exact).statistic.max() < 0.06


@pytest.mark.slow
def test_a_mixture_in_percent_with_limits_levels_and_a_free_input():
    shares = {"a": (0, 100), "b": (5, 20), "c": (0, 3), "d": (10, 70)}
    limits = shares | {"T": (300, 400), "fuel": {"x", "y"}}
    plan = js.design(limits, 40, constraint=lambda runs: np.isclose(runs.eval("a+b+c+d"), 100))
    assert np.allclose(plan[list(shares)].sum(axis=1), 100, rtol=1e-12)
    assert plan.fuel.value_counts().tolist() == [20, 20]
    for name in ("b", "c", "d", "T"):
        low, high = limits[name]
        assert plan[name].between(low, high).all()
        assert np.ptp(plan[name]) > 0.8 * (high - low)


def test_a_curved_equality_is_refused():
    with pytest.raises(js.InputError, match="must be linear"):
        js.design(
            {"a": (0, 1), "b": (0, 1)}, 9, constraint=lambda r: np.isclose(r.a**2 + r.b**2, 1)
        )
