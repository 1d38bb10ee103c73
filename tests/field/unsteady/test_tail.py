import numpy as np
import pytest

from jaxsurr.field.unsteady import _pod


@pytest.mark.parametrize("most_snapshots", [2000, 100])
def test_the_tail_goes_on_with_the_singular_values(most_snapshots, monkeypatch):
    monkeypatch.setattr(_pod, "MOST_SNAPSHOTS", most_snapshots)
    random = np.random.default_rng(0)
    cells = random.standard_normal((160, 60)) * 0.9 ** np.arange(60)
    cells -= cells.mean(axis=0)
    found, tail = _pod.fit_pod_and_tail([cells], [np.zeros(60)], np.ones(60), 2, 2, 0.99)
    assert tail.modes.shape == (40, 60)
    rest = cells - found.coefficients @ found.pod.modes - tail.coefficients @ tail.modes
    np.testing.assert_allclose(np.sum(rest**2, axis=1), tail.missed, atol=1e-5)
    least = np.sum(np.linalg.svd(cells, compute_uv=False)[42:] ** 2)
    assert 0.999 * least < tail.missed.sum() < (1.001 if most_snapshots > 160 else 1.6) * least
