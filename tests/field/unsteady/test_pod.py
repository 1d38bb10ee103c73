import numpy as np
import pytest

from jaxsurr.field.unsteady._pod import fit_pod
from tests.flows import snapshots


@pytest.mark.parametrize("seed", range(5))
def test_rounding_does_not_flip_the_modes_of_a_symmetric_flow(seed):
    def modes(cells):
        return fit_pod([cells], [cells.mean(axis=0)], np.ones(240), 4, 4, 1.0)[0].modes

    cells = snapshots(5).reshape(-1, 240)
    rounded = cells + 1e-13 * np.random.default_rng(seed).standard_normal(cells.shape)
    np.testing.assert_allclose(modes(rounded), modes(cells), atol=1e-8)
