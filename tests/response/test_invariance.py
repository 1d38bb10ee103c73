"""What must change nothing, for every model."""

import numpy as np
import pytest

from tests.tables import assert_same_figures, fit, points, table

INPUTS = ["p [bar]", "T [°C]"]


@pytest.fixture
def seed(name):
    return len(name)


@pytest.fixture
def rows(seed):
    """In run order, with some points repeated."""
    rows = table(50, seed=seed)
    rows.loc[40:] = rows.loc[:9].to_numpy() + np.array([0, 0, 0.01])
    return rows.set_axis([*INPUTS, "y"], axis=1).sort_values(INPUTS[0], ignore_index=True)


def test_order_unused_columns_and_units_change_nothing(name, rows, seed):
    model, new = fit(rows, name), dict(zip(INPUTS, points(20).T, strict=True))
    assert sorted(model.residuals["observed"]) == sorted(rows["y"])

    unused = {"Time": np.arange(50.0), "t_s": 0.1 * np.arange(50), "remark": "ok"}
    for same in (rows.sample(frac=1, random_state=seed), rows.assign(**unused)):
        other = fit(same, name, inputs=INPUTS)
        assert_same_figures(other, model)
        assert other.predict(new).tolist() == model.predict(new).tolist()

    restated = {"p [kPa]": 100 * rows[INPUTS[0]], "T [K]": 273.15 + rows[INPUTS[1]], "y": rows["y"]}
    other = fit(restated, name)
    np.testing.assert_allclose(other.predict(new), model.predict(new), atol=1e-5)
    np.testing.assert_allclose(other.std(new), model.std(new), rtol=1e-3)
    assert other.inside(new).tolist() == model.inside(new).tolist()
