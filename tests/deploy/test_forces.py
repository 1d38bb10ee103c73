"""A field's forces as C and as an FMU, against the sum over its cells in Python."""

import ctypes
import shutil
from functools import cache
from itertools import product

import fmpy
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose

import jaxsurr as js
from tests.bodies import box, ellipsoid, holding, pv
from tests.deploy.test_export import library
from tests.deploy.test_float32 import NO_DOUBLES, stated
from tests.flows import fitted

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
# For each: its cases' conditions, and methods that it must come to use.
DESIGNS = {
    "one case": ([[0.5]], {"nearest"}),
    "three cases": ([[0], [0.3], [1]], {"spline"}),
    "curves and kernels": (np.linspace(0, 1, 9)[:, None], {"monotone", "gaussian"}),
    "square": (list(product([0, 1], [0, 1])), {"linear"}),
    "grid": (list(product(np.linspace(0, 1, 4), repeat=2)), {"linear", "gaussian"}),
    "scattered": (np.random.default_rng(0).random((25, 3)), {"spline", "matern52"}),
}


def case(c, level=3, stretch=0.0):
    """Smooth at the front, with a kink that moves over the back."""

    def pressure(r):
        kinked = np.abs(r[:, 1] + 0.3 * r[:, 2] - np.mean(c)) * (r[:, 0] > 1)
        return 100 + 50 * (np.sin(2 * c[0] + r[:, 0] + c[-1] * r[:, 1]) * (r[:, 0] <= 1) + kinked)

    mesh = holding(box(level=level), p=pressure, wallShearStress=lambda r: np.cos(c[0] + r))
    mesh.points = mesh.points * [1 + stretch * c[0], 1 + stretch * c[-1] ** 2, 1]
    return mesh


@cache
def body(design, **options):
    conditions, methods = DESIGNS[design]
    at = pd.DataFrame(np.array(conditions, float)).rename(columns="abc".__getitem__)
    model = js.fit_field([case(c, **options) for c in at.to_numpy()], at, steady=True)
    assert options or methods <= set(model.blend.shares)
    return model


def predicted(source, x, *flags):
    built = library(source, *flags)
    y = np.empty((len(x), 6), x.dtype)
    for point, row in zip(x, y, strict=True):
        built.car_predict(point.ctypes, row.ctypes)
    built.car_inside.restype = ctypes.c_int
    return y, [bool(built.car_inside(point.ctypes)) for point in x]


def conditions(model, low=0.0, high=1.0, count=100):
    return np.random.default_rng(5).uniform(low, high, (count, len(model.conditions)))


@pytest.mark.parametrize("design", DESIGNS)
def test_on_a_fixed_shape_the_sum_is_exact_even_beyond_the_cases(design, tmp_path):
    model = body(design)
    result = js.export(model, tmp_path / "car.c")
    assert result.error < 1e-4  # the rounding of Kriging's weights, which Python's has too
    assert not result.differences
    x = conditions(model, -0.5, 1.5)
    y, inside = predicted(tmp_path / "car.c", x)
    assert_allclose(y, np.c_[model.force(x), model.moment(x)], atol=0.01)
    assert inside == model.inside(x).tolist()
    y, inside = predicted(tmp_path / "car.c", np.full((1, x.shape[1]), np.nan))
    assert np.isnan(y).all()
    assert inside == [False]


def test_a_noisy_repeat_a_constant_condition_and_units(tmp_path):
    mesh, yaws = box(), [0, 2.5, 5, 5.05, 10]
    noise = np.random.default_rng(0).normal(0, 0.05, (5, mesh.n_points))
    cases = np.tanh(9 * (mesh.points[:, 0] - np.c_[yaws] / 5)) + noise
    at = {"speed [km/h]": [90] * 5, "yaw [deg]": yaws}
    given = {"steady": True, "follow_motion": False, "mesh": (mesh.points, mesh.regular_faces)}
    model = js.fit_field(list(cases), at, **given)
    assert "thinned" in model.description
    js.export(model, tmp_path / "car.c")
    x = np.c_[np.full(50, 90), np.linspace(-4, 14, 50)]
    assert_allclose(predicted(tmp_path / "car.c", x)[0], model.loads().predict(x), atol=1e-6)
    assert "x[1]: yaw [deg], 0 to 10" in (tmp_path / "car.h").read_text()


def test_the_c_does_not_grow_with_the_mesh(tmp_path):
    for name, level in (("a.c", 3), ("b.c", 12)):
        js.export(body("three cases", level=level), tmp_path / name)
    assert (tmp_path / "b.c").stat().st_size < 1.1 * (tmp_path / "a.c").stat().st_size


def test_the_options_of_loads_are_kept(tmp_path):
    options = {"shear": False, "about": (1, 2, 3), "area": 2.0, "length": 3.0}
    loads = body("square").loads(dynamic_pressure=lambda at: (5 + at["b"]) ** 2 / 2, **options)
    js.export(loads, tmp_path / "car.c")
    js.export(loads, tmp_path / "car.onnx")
    x = conditions(loads.model)
    assert_allclose(predicted(tmp_path / "car.c", x)[0], loads.predict(x), atol=1e-9)
    (y,) = onnxruntime.InferenceSession(tmp_path / "car.onnx").run(None, {"x": x})
    assert_allclose(y, loads.predict(x), atol=1e-9)
    assert "y[3]: cmx" in (tmp_path / "car.h").read_text()
    with pytest.raises(js.InputError, match="may use only"):
        js.export(loads.model.loads(density=lambda at: np.exp(at["a"])), tmp_path / "car.c")


@pytest.mark.parametrize(
    ("design", "stretch", "precision"),
    [
        ("three cases", 0.3, "float64"),
        pytest.param("square", 0.3, "float64", marks=pytest.mark.slow),
        ("curves and kernels", 0, "float32"),
        ("square", 0, "float32"),
        pytest.param("grid", 0.3, "float64", marks=pytest.mark.slow),
        pytest.param("scattered", 0, "float32", marks=pytest.mark.slow),
    ],
)
def test_an_approximation_keeps_to_the_error_that_it_states(design, stretch, precision, tmp_path):
    model = body(design, stretch=stretch) if stretch else body(design)
    result = js.export(model, tmp_path / "car.c", precision=precision)
    x = conditions(model)
    x = x[model.inside(x)]
    flags = NO_DOUBLES if precision == "float32" else []
    y, _ = predicted(tmp_path / "car.c", x.astype(precision), *flags)
    loads = model.loads()
    assert (np.abs(y - loads.predict(x)).max(axis=0) < list(result.differences.values())).all()
    assert stated(tmp_path / "car.h", "fx") == pytest.approx(result.differences["fx"], rel=0.06)
    assert result.error < 0.02


def test_onnx_allows_for_the_rounding_of_krigings_weights(tmp_path):
    assert js.export(body("grid"), tmp_path / "m.onnx").error < 1e-3


def test_a_changing_shape_in_onnx(tmp_path):
    model = body("three cases", stretch=0.3)
    x = conditions(model, count=3)
    js.export(model, tmp_path / "m.onnx")
    y, points = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": x})
    assert_allclose(y, model.predict(x))
    assert_allclose(points, model.points(x), atol=1e-12)
    assert js.export(model.loads(), tmp_path / "m.onnx").error < 1e-9


def test_a_transient_takes_the_time_as_its_last_input(tmp_path):
    mesh, times, rates = box(), np.linspace(0, 1, 6), [1.0, 2.0, 3.0]
    cases = [np.exp(-rate * times)[:, None] * mesh.points[:, 0] for rate in rates]
    given = {"transient": True, "dt": 0.2, "mesh": (mesh.points, mesh.regular_faces)}
    model = js.fit_field(cases, {"rate": rates}, **given)
    js.export(model, tmp_path / "car.c")
    at = np.array([-1, 0, 0.4, 0.55, 1, 2])
    y, inside = predicted(tmp_path / "car.c", np.c_[np.full(6, 1.7), at])
    assert_allclose(y[:, 0], np.interp(at, times, model.force([1.7])[:, 0]))
    assert inside == [False, True, True, True, True, False]
    js.export(model, tmp_path / "car.fmu")
    assert validate_fmu(str(tmp_path / "car.fmu")) == []


@pytest.mark.parametrize(
    ("fmi", "options"), [(2, {}), pytest.param(3, {"stretch": 0.3}, marks=pytest.mark.slow)]
)
def test_an_fmu(fmi, options, tmp_path):
    model = body("three cases", **options)
    js.export(model, path := tmp_path / "car.fmu", fmi=fmi)
    assert validate_fmu(str(path)) == []
    result = fmpy.simulate_fmu(path, start_values={"a": 0.6}, stop_time=0.02)[-1]
    assert_allclose([result["fx"], result["fy"], result["fz"]], model.force([0.6]), atol=0.1)
    assert result["inside"]
    assert ("not exact" in (fmpy.read_model_description(path).description or "")) == bool(options)


@pytest.mark.slow
def test_ahmed_bodies(data, tmp_path):
    files = sorted((data / "ahmed-surfaces").glob("*.vtp"))
    sizes = np.array([np.ptp(pv.read(file).points, axis=0) for file in files], float)
    model = js.fit_field(files, dict(zip("abc", sizes.T, strict=True)), steady=True)
    result = js.export(model, tmp_path / "car.c")
    x = np.random.default_rng(3).dirichlet(np.full(len(files), 0.5), 30) @ sizes
    off = np.abs(predicted(tmp_path / "car.c", x)[0] - model.loads().predict(x)).max(axis=0)
    assert (off < list(result.differences.values())).all()
    assert result.error < 0.005


@pytest.mark.slow
def test_a_shock_that_moves_over_the_surface(tmp_path):
    # Off the origin, or its moments would vanish, and no error would be small beside them.
    mesh, yaws = ellipsoid(resolution=40, centre=(0, 0, 1)), np.linspace(0, 1.5, 5)
    cases = [
        holding(mesh, p=lambda r, a=a: np.tanh(12 * (r @ [np.cos(a), np.sin(a), 0] - 0.6)))
        for a in yaws
    ]
    model = js.fit_field(cases, {"yaw": yaws}, steady=True)
    assert "moving points" in model.description
    result = js.export(model, tmp_path / "car.c")
    x = conditions(model, 0, 1.5, 20)
    assert_allclose(
        predicted(tmp_path / "car.c", x)[0][:, :3],
        model.force(x),
        atol=max(result.differences.values()),
    )
    assert 0 < result.error < 1e-3


def test_a_field_with_no_surface_is_pointed_to_onnx(tmp_path):
    with pytest.raises(js.InputError, match=r"forces, and a \.onnx file its field"):
        js.export(fitted("pod"), tmp_path / "wake.c")
    assert not any(tmp_path.iterdir())
