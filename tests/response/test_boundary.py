import numpy as np
import pytest
from scipy.spatial import Delaunay

from jaxsurr.response.fitting._enclosure import boundary_of
from tests.tables import points


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_few_inputs_give_the_convex_hull(inputs):
    x, new = points(200, inputs), points(3000, inputs, seed=2)
    assert np.array_equal(boundary_of(x).contains(new), Delaunay(x).find_simplex(new) >= 0)


@pytest.mark.parametrize("inputs", [1, 2, 4, 5, 12, 30])
def test_training_rows_are_inside_even_as_float32(inputs):
    x = 1000 * points(150, inputs) + 300
    assert boundary_of(x).contains(np.vstack([x, x.astype(np.float32)])).all()
    assert not boundary_of(x).contains(x + 1100 * np.eye(inputs)[0]).any()


def test_a_face_is_sharper_than_float32():
    along = np.linspace(0.1, 0.9, 50)
    edge, boundary = np.c_[along, 1 - along], boundary_of(np.array([[0, 0], [0, 1], [1, 0.0]]))
    slack = (boundary.limits - (boundary.normals @ (2 * edge[0] - 1))).min() / 8**0.5
    assert boundary.contains(edge + slack - 1e-10).all()
    assert not boundary.contains(edge + slack + 1e-10).any()


@pytest.mark.parametrize("inputs", [1, 3, 7])
def test_a_point_alone_is_judged_as_in_a_batch(inputs):
    boundary, new = boundary_of(points(60, inputs)), 1.1 * points(300, inputs, seed=2)
    new[0, 0] = np.nan
    together = boundary.contains(new)
    assert 0 < together.mean() < 1
    assert [boundary.contains(point) for point in new] == together.tolist()


@pytest.mark.parametrize("inputs", [2, 5, 8])
def test_the_full_load_curve_is_followed(inputs):
    def full_load(x):
        return 1 - 2.4 * (x[:, 0] - 0.45) ** 2

    x, new = points(900, inputs), points(3000, inputs, seed=2)
    inside = boundary_of(x[x[:, 1] < full_load(x)]).contains(new)
    assert not inside[new[:, 1] > full_load(new)].any()
    assert inside[new[:, 1] < full_load(new)].mean() > 0.85


def test_the_corners_of_a_round_cloud_are_outside():
    x = np.random.default_rng(0).standard_normal((1500, 8))
    boundary = boundary_of(x[:1000])
    assert boundary.contains(x[1000:]).mean() > 0.85
    assert not boundary.contains(np.full((1, 8), 2.0))[0]


def test_the_space_between_operating_points_is_inside():
    centres = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [0.5, 0.5]])
    x = np.column_stack([centres.repeat(40, axis=0), points(200, 3)])
    assert boundary_of(x).contains(np.array([[0.25, 0.3, 0.5, 0.5, 0.5]]))[0]


def test_dependent_inputs_must_stay_dependent():
    x = points(50)
    boundary = boundary_of(np.column_stack([x, x.sum(axis=1)]))
    assert boundary.contains(np.array([[0.5, 0.5, 1.0], [0.5, 0.5, 1.1]])).tolist() == [True, False]


def test_a_grid_is_its_box():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 6)] * 4), axis=-1).reshape(-1, 4)
    assert boundary_of(grid).contains(np.vstack([grid, points(500, 4)])).all()
