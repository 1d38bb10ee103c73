"""POD's programs for an accelerator, run on the CPU beside NumPy's."""

from collections import Counter

import jax
import numpy as np
import pytest

from jaxsurr import _placement
from jaxsurr.field.unsteady import _device_matrix, _pod
from jaxsurr.field.unsteady._matrix import Matrix

CELLS, LENGTHS, BANDS = 301, (50, 40), 4  # the last band is short
ROWS = sum(LENGTHS)


def problem(dtype=float, decay=0.9):
    random = np.random.default_rng(0)
    shapes = decay ** np.arange(70)[:, None] * random.standard_normal((70, CELLS))
    records = [(n / 10 + random.standard_normal((n, 70)) @ shapes).astype(dtype) for n in LENGTHS]
    return records, [each.mean(axis=0) for each in records], random.uniform(0.5, 2, CELLS)


@pytest.fixture
def accelerate(monkeypatch):
    """Once called, the CPU stands in for an accelerator. It returns the values that then cross."""
    crossed = Counter()
    put, get, program = jax.device_put, jax.device_get, _device_matrix._program

    def sent(arrays, device):
        own = [leaf for leaf in jax.tree.leaves(arrays) if not isinstance(leaf, jax.Array)]
        crossed["bands sent"] += sum(np.ndim(leaf) == 2 and len(leaf) > 2 for leaf in own)
        crossed["values sent"] += sum(map(np.size, own))
        return put(arrays, device)

    def fetched(arrays):
        crossed["fetches"] += 1
        crossed["values fetched"] += sum(leaf.size for leaf in jax.tree.leaves(arrays))
        return get(arrays)

    def guarded(*arguments):
        with jax.transfer_guard("disallow"):  # any but `device_put` and `device_get`
            return program(*arguments)

    def start(free_bytes=np.inf):
        monkeypatch.setattr(_placement, "accelerator", lambda: jax.devices()[0])
        monkeypatch.setattr(_placement, "LEAST_OPERATIONS", 0)
        monkeypatch.setattr(_device_matrix, "free_bytes", lambda _: free_bytes)
        monkeypatch.setattr(_device_matrix, "MODES_SHARE", 1)
        monkeypatch.setattr(_device_matrix, "BAND_VALUES", ROWS * CELLS / (BANDS - 0.5))
        monkeypatch.setattr(_device_matrix, "_program", guarded)
        monkeypatch.setattr(jax, "device_put", sent)
        monkeypatch.setattr(jax, "device_get", fetched)
        return crossed

    return start


def assert_same(found, expected, tolerance):
    if (tail := found[1]) is not None:  # whose signs are arbitrary
        signs = np.sign(np.vecdot(tail.modes, expected[1].modes))
        tail = _pod.Tail(tail.modes * signs[:, None], tail.coefficients * signs, tail.missed)
        found = found[0], tail
    for ours, numpys in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        assert type(ours) is type(numpys)
        assert np.result_type(ours) == np.result_type(numpys)
        np.testing.assert_allclose(ours, numpys, 0, tolerance * np.abs(numpys).max())


@pytest.mark.parametrize(("free_bytes", "passes"), [(np.inf, 1), (8 * ROWS * CELLS, 2)])
def test_snapshots_go_once_if_they_fit_and_only_results_return(accelerate, free_bytes, passes):
    expected = _pod.fit_pod_and_tail(*problem(), 4, 4, 1.0)
    crossed = accelerate(free_bytes)
    found = _pod.fit_pod_and_tail(*problem(), 4, 4, 1.0)
    assert_same(found, expected, 1e-6)
    assert crossed["bands sent"] == passes * BANDS
    assert crossed["values sent"] < 1.1 * passes * ROWS * CELLS
    assert crossed["fetches"] == 6
    assert crossed["values fetched"] < 1.05 * sum(map(np.size, jax.tree.leaves(found)))


@pytest.mark.parametrize(
    ("dtype", "decay", "most_snapshots", "tolerance"),
    [
        pytest.param(float, 0.9, 40, 1e-6, id="drawn snapshots", marks=pytest.mark.slow),
        pytest.param(float, 0.25, 2000, 1e-5, id="weak modes", marks=pytest.mark.slow),
        pytest.param(np.float32, 0.9, 2000, 5e-3, id="float32"),
    ],
)
def test_the_device_agrees_with_numpy(
    accelerate, monkeypatch, dtype, decay, most_snapshots, tolerance
):
    monkeypatch.setattr(_pod, "MOST_SNAPSHOTS", most_snapshots)
    expected = _pod.fit_pod_and_tail(*problem(dtype, decay), 9, 9, 1.0)
    crossed = accelerate()
    assert_same(_pod.fit_pod_and_tail(*problem(dtype, decay), 9, 9, 1.0), expected, tolerance)
    assert crossed["bands sent"]


def test_only_a_large_pod_whose_modes_fit_goes_to_a_gpu(monkeypatch):
    def goes(rows, cells, modes):
        matrix = Matrix([np.broadcast_to(np.float32(0), (rows, cells))], [], np.ones(cells))
        return _device_matrix.placed(matrix, modes) is not matrix

    monkeypatch.setattr(_placement, "accelerator", lambda: "a GPU")
    monkeypatch.setattr(_device_matrix, "free_bytes", lambda _: 2**30)
    assert goes(2000, 90_000, 100)
    assert not goes(500, 90_000, 100)
    assert not goes(2000, 90_000, 1000)
