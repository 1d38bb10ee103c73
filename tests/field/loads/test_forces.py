"""Forces against Archimedes: a pressure g·r pushes a body by -g V, through its centroid."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from tests.bodies import box, ellipsoid, holding, pv, with_faces_turned

G = np.array([1.0, -2.0, 0.5])
YAWS = [0.0, 1.0, 3.0]
AT = {"yaw": 2.0}
VOLUME, CENTROID, BOX_AREA = 2.0, np.array([1.0, 0.5, 0.5]), 10.0


def fitted(mesh, place="point", name="p", **others):
    cases = [holding(mesh, place, **{name: lambda r, a=a: 7 + a * r @ G}, **others) for a in YAWS]
    return js.fit_field(cases, {"yaw": YAWS}, steady=True)


def uniform(vector):
    return lambda r: np.tile(vector, (len(r), 1)).astype(float)


@pytest.mark.parametrize("place", ["point", "cell"])
@pytest.mark.parametrize("turned", [0, 0.3, 1])
@pytest.mark.parametrize("triangles", [False, True])
def test_buoyancy_however_the_faces_are_wound(place, turned, triangles):
    mesh = with_faces_turned(box().triangulate() if triangles else box(), turned)
    model = fitted(mesh, place)
    np.testing.assert_allclose(model.force(AT), -2 * G * VOLUME, atol=1e-6)
    if place == "point":
        expected = np.cross(CENTROID - [1, 2, 3], -2 * G * VOLUME)
        np.testing.assert_allclose(model.moment(AT, about=(1, 2, 3)), expected, atol=1e-9)


def test_separate_bodies_and_loose_faces_are_each_turned_outward():
    second = with_faces_turned(box((5, 6, 0, 1, 0, 1)), 1)
    loose = with_faces_turned(box(), 0.5).separate_cells()
    model = fitted(pv.merge([loose, second.cast_to_unstructured_grid()], merge_points=False))
    np.testing.assert_allclose(model.force(AT), -2 * G * (VOLUME + 1), atol=1e-9)


def test_a_half_model_has_an_outside_and_a_panel_is_asked_for_one():
    whole = with_faces_turned(box(), 1)
    centres = whole.cell_centers().points
    half = fitted(whole.extract_cells(centres[:, 2] > 1e-6), "cell")
    # Without its floor, the ambient pressure presses it down.
    upwards = half.force({"yaw": 0}, outward=(0, 0, 1), ambient=0)
    np.testing.assert_allclose(upwards, [0, 0, -14], atol=1e-9)
    with pytest.raises(js.InputError, match="either side"):  # wound inwards, it could be a hollow
        half.force(AT)
    half = fitted(box().extract_cells(centres[:, 2] > 1e-6), "cell")
    with pytest.raises(js.InputError, match="may be absolute"):
        half.force(AT)
    np.testing.assert_allclose(half.force({"yaw": 0}, ambient=0), [0, 0, -14], atol=1e-9)
    np.testing.assert_allclose(half.force({"yaw": 0}, ambient=7), 0, atol=1e-9)

    base = fitted(whole.extract_cells(centres[:, 0] > 2 - 1e-6))
    with pytest.raises(js.InputError, match="either side"):
        base.force(AT)
    np.testing.assert_allclose(
        base.force({"yaw": 0}, outward=(1, 0, 0), ambient=0), [-7, 0, 0], atol=1e-9
    )
    np.testing.assert_allclose(
        base.force({"yaw": 0}, outward="file", ambient=0), [7, 0, 0], atol=1e-9
    )
    with pytest.raises(js.InputError, match="does not face"):
        base.force(AT, outward=(0, 1, 0))


def test_a_loose_panel_beside_a_body_is_asked_about():
    ground = pv.Plane(center=(1, 0, -1), direction=(0, 0, -1), i_resolution=1, j_resolution=1)
    ground.clear_data()
    model = fitted(pv.merge([with_faces_turned(box(), 1), ground]))
    with pytest.raises(js.InputError, match="either side"):
        model.force(AT)
    np.testing.assert_allclose(
        model.force({"yaw": 0}, outward=(0, 0, 1), ambient=0), [0, 0, -7], atol=1e-6
    )


@pytest.mark.parametrize(
    "names",
    [
        ["Wall Shear X", "Wall Shear Y", "Wall Shear Z"],
        [f"Wall Shear Stress[{part}]" for part in "ijk"],
        ["taux", "tauy", "tauz"],
        ["Wall Shear-1", "Wall Shear-2", "Wall Shear-3"],
        ["friction_drag", "friction_side", "friction_lift"],
    ],
)
def test_a_shear_is_never_left_out_unasked(names):
    drag = np.array([0.1, 0.2, 0.3])
    parts = {n: lambda r, v=v: np.full(len(r), v) for n, v in zip(names, drag, strict=True)}
    model = fitted(box(level=0), **parts)
    with pytest.raises(js.InputError, match="shear"):
        model.force(AT)
    total = model.force(AT, shear=names, shear_on="wall")
    np.testing.assert_allclose(total - model.force(AT, shear=False), BOX_AREA * drag)


def test_a_vector_keeps_its_unit_and_references_take_theirs():
    shear = {"wallShearStress [Pa]": uniform([-100, 0, 0])}
    model = fitted(box(), name="p [kPa]", **shear)
    expected = -2 * G * VOLUME + [1, 0, 0]
    np.testing.assert_allclose(model.force(AT), expected, atol=1e-9)
    np.testing.assert_allclose(model.force(AT, area=1, dynamic_pressure="500 Pa"), 2 * expected)
    with pytest.raises(js.InputError, match="in kPa or in Pa"):
        model.force(AT, area=1, dynamic_pressure=500)
    with pytest.raises(js.InputError, match="asks for 'speed'"):
        model.force(AT, area=1, dynamic_pressure=lambda at: at["speed"])


@pytest.mark.parametrize("suffix", [".vtp", ".vtk"])
def test_a_written_prediction_keeps_its_units(tmp_path, suffix):
    shear = {"wallShearStress [Pa]": uniform([-100, 0, 0])}
    holding(box(), **{"p [kPa]": lambda r: r @ G}, **shear).save(tmp_path / "case.vtp")
    case = js.read_field(tmp_path / "case.vtp")
    for axis in "xyz":
        case[axis].attrs["units"] = "mm"
    model = js.fit_field([case], {"yaw": [2]}, steady=True)
    model.mesh(AT).save(tmp_path / f"out{suffix}")
    again = js.fit_field([tmp_path / f"out{suffix}"], {"yaw": [2]}, steady=True)
    np.testing.assert_allclose(again.force(AT), 1e-3 * (-G * VOLUME + [1, 0, 0]), atol=1e-9)


def test_a_test_case_has_the_loads_of_its_own_shape():
    def case(length, level=2):
        return holding(box((0, length, 0, 1, 0, 1), level), p=lambda r: r[:, 2])

    loads = js.fit_field([case(1), case(3)], {"a": [1, 3]}, steady=True).loads()
    for test in (case(2.5), case(2.5, level=3)):
        test["yPlus"] = test["p"] + 1
        np.testing.assert_allclose(loads.of(pv.MultiBlock([test]), 2)[:3], [0, 0, -2.5], atol=1e-6)


def test_a_selection_of_the_cells_keeps_its_mesh(tmp_path):
    holding(box(), "cell", p=lambda r: 3 + 0 * r[:, 0]).save(tmp_path / "body.vtp")
    body = js.read_field(tmp_path / "body.vtp")
    base = body.isel(point=np.flatnonzero(body.x > 1.999)[::-1])
    model = js.fit_field([base, 2 * base], {"yaw": [0, 4]}, steady=True)
    np.testing.assert_allclose(
        model.force(AT, outward=(1, 0, 0), ambient=0), [-4.5, 0, 0], atol=1e-6
    )
    moved = body.assign_coords(x=body.x + 1)
    with pytest.raises(js.InputError, match="needs a surface mesh"):
        js.fit_field([moved], {"yaw": [0]}, steady=True).force(AT)


def test_the_sign_of_the_shear_is_known_or_asked_for():
    drag = np.array([0.1, 0, 0])
    pressure = -2 * G * VOLUME
    foam = fitted(box(), wallShearStress=uniform(-drag))
    np.testing.assert_allclose(foam.force(AT), pressure + BOX_AREA * drag, atol=1e-9)
    np.testing.assert_allclose(foam.force(AT, shear=False), pressure, atol=1e-9)
    expected = np.cross(CENTROID, pressure + BOX_AREA * drag)
    np.testing.assert_allclose(foam.moment(AT), expected, atol=1e-9)
    other = fitted(box(), wall_shear=uniform(drag), U=uniform([9, 9, 9]))
    with pytest.raises(js.InputError, match="shear_on"):
        other.force(AT)
    np.testing.assert_allclose(other.force(AT, shear_on="wall"), foam.force(AT), atol=1e-9)
    with pytest.raises(js.InputError, match="same scale"):
        fitted(box(), name="Cp", wallShearStress=uniform(drag)).force(AT)
    with pytest.raises(js.InputError, match=r"Which of .* is the pressure"):
        fitted(box(), name="a", b=lambda r: r[:, 0]).force(AT)


def test_coefficients():
    model, force = fitted(box()), -2 * G * VOLUME
    references = {"area": 2, "dynamic_pressure": lambda at: 5 * at["yaw"], "length": 4}
    np.testing.assert_allclose(model.force(AT, **references), force / 20)
    np.testing.assert_allclose(model.moment(AT, **references), model.moment(AT) / 80)
    np.testing.assert_allclose(model.loads(**references).gradient(AT)[:3], 0, atol=1e-9)
    np.testing.assert_allclose(model.force(AT, density=1.2), 1.2 * force)
    cp = fitted(box(), name="Cp")
    np.testing.assert_allclose(cp.force(AT, area=2), force / 2)
    np.testing.assert_allclose(cp.force(AT, dynamic_pressure=3), 3 * force)
    for options in ({"area": 2}, {"length": 1}, {"area": -1, "dynamic_pressure": 1}):
        with pytest.raises(js.InputError):
            model.force(AT, **options)


def test_stated_units_give_newtons_on_a_structured_surface():
    turn, rise = np.meshgrid(np.linspace(0, 2 * np.pi, 121), np.linspace(0, np.pi, 61))
    points = 1000 * np.array(
        [np.cos(turn) * np.sin(rise), np.sin(turn) * np.sin(rise), np.cos(rise)]
    )
    coords = {n: (("i", "j"), v, {"units": "mm"}) for n, v in zip("xyz", points, strict=True)}
    p = xr.DataArray(points[0] / 1000, coords, ("i", "j"), "p", {"units": "kPa"})
    model = js.fit_field([p, p.copy(data=3 * p.values)], {"yaw": [1, 3]}, steady=True)
    assert model.loads().units[::3] == ("N", "N*m")
    np.testing.assert_allclose(model.force(AT), [-2000 * 4 / 3 * np.pi, 0, 0], 2e-3, 1e-6)
    with pytest.raises(js.InputError, match="no pressure"):
        js.fit_field([p.assign_attrs(units="K")], {"yaw": [1]}, steady=True).force(AT)


def test_the_gradient_and_jax_agree_on_a_shape_that_changes():
    lengths = [1.0, 2.0, 4.0]
    cases = [holding(box((0, a, 0, 1, 0, 1)), p=lambda r, a=a: a * r[:, 2]) for a in lengths]
    model = js.fit_field(cases, {"length": lengths}, steady=True)
    np.testing.assert_allclose(model.force({"length": [1.5, 3]})[:, 2], [-2.25, -9], atol=1e-6)
    np.testing.assert_allclose(model.loads().gradient({"length": 3})[2], [-6], atol=1e-6)
    lift = jax.jit(jax.vmap(jax.grad(lambda c: model.force(c)[2])))
    np.testing.assert_allclose(lift(jnp.array([[1.5], [3.0]]))[:, 0], [-3, -6], 1e-5)


def test_the_uncertainty_covers_the_error_and_is_not_idle():
    mesh, random = ellipsoid(resolution=8), np.random.default_rng(0)
    scores = []
    for phase in random.uniform(0, 6, 8):

        def case(a, phase=phase):
            return np.tanh(2 * mesh.points @ [np.cos(a + phase), np.sin(a + phase), a / 3])

        yaws, tests = np.linspace(0, 4, 7), random.uniform(0, 4, 5)
        model = js.fit_field(list(map(case, yaws)), {"yaw": yaws}, steady=True, mesh=mesh)
        loads = model.loads()
        true = np.array([loads.of(case(a), a) for a in tests])
        scores.append(((loads.predict({"yaw": tests}) - true) / loads.std({"yaw": tests}))[:, :2])
    assert np.mean(np.abs(scores) < 1.96) > 0.9
    assert np.sqrt(np.mean(np.square(scores))) > 0.05


def test_a_transient_has_a_force_at_each_time_and_masked_cells_are_refused():
    mesh, times = box(), np.arange(4.0)
    cases = [np.outer(a * times, mesh.points @ G) for a in YAWS]
    model = js.fit_field(cases, {"yaw": YAWS}, transient=True, times=times, mesh=mesh)
    np.testing.assert_allclose(model.force(AT), np.outer(times, -2 * G * VOLUME), atol=1e-9)
    np.testing.assert_allclose(model.force(jnp.array([2.0])), model.force(AT), atol=1e-5)
    assert model.loads().table({"yaw": [1, 2]}, gradient=True).shape == (8, 21)
    holed = np.where(np.arange(mesh.n_points) == 3, np.nan, 1.0)
    with pytest.raises(js.InputError, match="masked"):
        js.fit_field([holed], {"yaw": [0]}, steady=True, mesh=mesh).force(AT)


@pytest.mark.parametrize(("conditions", "sharpness"), [(1, 2), (1, 30), (2, 2), (2, 30)])
def test_the_force_is_the_sum_over_the_predicted_cells_in_any_order_of_calls(conditions, sharpness):
    body = ellipsoid()
    plan = js.design(dict.fromkeys("ab"[:conditions], (0, 1)), 12)

    def pressure(c):
        return lambda r: 101325 + (1 + c[-1]) * np.tanh(sharpness * (r[:, 0] + r[:, 1] - c[0] / 2))

    cases = [holding(body, "cell", p=pressure(c)) for c in plan.to_numpy()]
    model = js.fit_field(cases, plan, steady=True)
    at = np.random.default_rng(0).uniform(-0.1, 1.1, (9, conditions))
    corners = np.array(body.points, float)[body.regular_faces]
    outward = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    expected = (101325 - model.predict(at)) @ outward
    forces = model.force(at)
    np.testing.assert_allclose(forces, expected, atol=1e-5 * np.abs(expected).max())
    np.testing.assert_array_equal(model.loads().predict(at[::-1])[::-1, :3], forces)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).force(at), forces)
