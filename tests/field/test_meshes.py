"""A model keeps its mesh, predicts its shape, and maps other meshes onto it."""

import pickle

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.data import write_field
from jaxsurr.data.fields.meshes._projection import closest_in_triangles
from tests.bodies import box, ellipsoid, holding, pv


def swirl(r):
    return np.cross(r, [0, 0, 1.0])


def polyhedra():
    cube = pv.ImageData(dimensions=(2, 2, 2)).extract_surface(algorithm=None)
    stream = [cube.n_cells, *cube.faces]
    return pv.UnstructuredGrid([len(stream), *stream], [pv.CellType.POLYHEDRON], cube.points)


MESHES = {
    "mixed faces": lambda: pv.merge([box(level=0), ellipsoid(resolution=5, centre=(9, 0, 0))]),
    "polygons": lambda: pv.Cylinder(resolution=7).clean(),
    "volume": lambda: pv.ImageData(dimensions=(3, 4, 2)).cast_to_unstructured_grid(),
    "polyhedra": polyhedra,
}


@pytest.mark.parametrize("place", ["point", "cell"])
@pytest.mark.parametrize("kind", MESHES)
def test_a_restored_model_writes_the_cases_own_cells_and_names(tmp_path, kind, place):
    mesh = MESHES[kind]().cast_to_unstructured_grid()
    mesh.clear_data()
    for a in (1, 3):
        case = holding(mesh, place, p=lambda r, a=a: a * r[:, 0], U=lambda r, a=a: a * swirl(r))
        case.save(tmp_path / f"{a}.vtu")
    model = js.fit_field([tmp_path / "1.vtu", tmp_path / "3.vtu"], {"a": [1, 3]}, steady=True)
    js.save(model, tmp_path / "saved")
    model = pickle.loads(pickle.dumps(js.load(tmp_path / "saved")))
    field = model.labelled(model.predict({"a": 2}))
    write_field(field.to_dataset(), ("point",), tmp_path / "out.vtu")
    expected = holding(mesh, place, p=lambda r: 2 * r[:, 0], U=lambda r: 2 * swirl(r))
    for got in (pv.read(tmp_path / "out.vtu"), model.mesh({"a": 2}).cast_to_unstructured_grid()):
        np.testing.assert_array_equal(got.cell_connectivity, mesh.cell_connectivity)
        np.testing.assert_allclose((got.area, got.volume), (mesh.area, mesh.volume), atol=1e-6)
        assert sorted(getattr(got, f"{place}_data")) == ["U", "p"]
        for name in ("p", "U"):
            np.testing.assert_allclose(got[name], expected[name], atol=1e-6)


def test_cases_on_one_mesh_hold_it_once_and_still_save_as_netcdf(tmp_path):
    for name in "ab":
        holding(box(), "cell", p=lambda r: r[:, 0]).save(tmp_path / f"{name}.vtp")
    one, other = (js.read_field(tmp_path / f"{name}.vtp") for name in "ab")
    assert np.shares_memory(one.x.values, other.x.values)
    one.to_netcdf(tmp_path / "a.nc")
    np.testing.assert_array_equal(js.read_field(tmp_path / "a.nc").p, one.p)


@pytest.mark.parametrize("place", ["point", "cell"])
def test_the_points_of_a_morphed_mesh_are_predicted(tmp_path, place):
    def case(a):
        return holding(box((0, a, 0, 1, 0, 1)), place, p=lambda r: 1 + r[:, 1])

    js.save(js.fit_field(list(map(case, (1, 2, 4))), {"a": [1, 2, 4]}, steady=True), tmp_path / "m")
    model = js.load(tmp_path / "m")
    at = {"a": 3}
    np.testing.assert_allclose(model.points(at), case(3).points, atol=1e-6)
    np.testing.assert_allclose(model.mesh(at).volume, 3, 1e-6)
    np.testing.assert_allclose(model.integral({"a": [1, 3]}), [1.5 * 6, 1.5 * 14], 1e-6)
    assert model.error(model.predict(at), case(3)).relative_l2 < 1e-6
    assert model.mapping_errors is None
    with pytest.raises(js.InputError, match="pass the fields' condition"):
        model.labelled(model.predict(at))
    both = model.labelled(model.predict({"a": [1, 3]}), "case", at={"a": [1, 3]})
    assert both.x.max("point").values == pytest.approx([1, 3])
    with pytest.raises(js.InputError, match="one shape"):
        write_field(both.to_dataset(), ("point",), tmp_path / "both.vtp")


def test_plain_arrays_take_points_and_faces_even_numbered_from_one():
    mesh = box()
    points = np.array([mesh.points * [a, 1, 1] for a in (1, 2)])
    values = [each[:, 2] for each in points]
    for faces in (mesh.regular_faces, mesh.regular_faces + 1):
        model = js.fit_field(values, {"a": [1, 2]}, steady=True, mesh=(points, faces))
        np.testing.assert_allclose(model.force({"a": 1.5}), [0, 0, -3], atol=1e-9)
    for wrong in (box(level=1), (mesh.points, faces + 5), [mesh], mesh.points):
        with pytest.raises(js.InputError):
            js.fit_field(values, {"a": [1, 2]}, steady=True, mesh=wrong)


def test_an_array_of_triangles_in_a_file_is_its_mesh(tmp_path):
    plane = pv.Plane(i_resolution=3, j_resolution=4).triangulate()
    points, values = plane.points[:, :2], np.outer([1, 2], np.ones(plane.n_points))
    np.savez(tmp_path / "all.npz", p=values, points=points, triangles=plane.regular_faces)
    model = js.fit_field(js.read_field(tmp_path / "all.npz"), {"a": [1, 2]}, steady=True)
    np.testing.assert_array_equal(model.mesh({"a": 1}).regular_faces, plane.regular_faces)
    assert model.integral({"a": 1.5}) == pytest.approx(1.5)


@pytest.mark.parametrize("place", ["point", "cell"])
def test_different_meshes_are_mapped_with_their_forces(place):
    def case(a, resolution):
        mesh = ellipsoid((a, 1, 0.5), resolution)
        mesh.points[:, 2] += 0.1 * a * (mesh.points[:, 0] / a) ** 2
        return holding(mesh, place, p=lambda r: (r[:, 0] / a) ** 3 + r[:, 1])

    lengths = [1.0, 1.5, 2.5]
    cases = list(map(case, lengths, (22, 30, 25)))
    model = js.fit_field(cases, {"a": lengths}, steady=True)
    errors = model.mapping_errors
    assert (errors.loc[1.5] == 0).all()
    assert 0 < errors["gap"].max() < 0.003
    assert 0 < errors["field"].max() < (0.02 if place == "point" else 0.1)
    for a, own in zip(lengths, cases, strict=True):
        alone = js.fit_field([own], {"a": [a]}, steady=True)
        np.testing.assert_allclose(model.force({"a": a}), alone.force({"a": a}), atol=1e-8)
    truth = case(2.0, 28)
    assert model.mesh({"a": 2}).volume == pytest.approx(truth.volume, rel=0.02)
    assert model.error(model.predict({"a": 2}), truth).relative_l2 < 0.1


def test_the_two_sides_of_a_thin_wing_are_not_mixed():
    cases = [ellipsoid((1, 1, 0.01), resolution) for resolution in (16, 23)]
    cases[0].points[:, 2] += 0.02 * cases[0].points[:, 0] ** 2
    for case in cases:
        case.cell_data["p"] = np.sign(case.cell_normals[:, 2]).astype(float)
    model = js.fit_field(cases, {"a": [0, 1]}, steady=True)
    is_wrong = np.sign(model.predict({"a": 0})) != cases[1]["p"]
    assert model.grid.areas @ is_wrong < 0.02 * model.grid.areas.sum()


def test_what_is_not_the_same_body_is_refused():
    def fit(other):
        cases = [holding(each, p=lambda r: r[:, 0]) for each in (ellipsoid(), other)]
        return js.fit_field(cases, {"a": [0, 1]}, steady=True)

    with pytest.raises(js.InputError, match="one unit"):
        fit(ellipsoid((1000, 1000, 1000)))
    with pytest.raises(js.InputError, match="same parts"):
        fit(pv.merge([ellipsoid(resolution=16), ellipsoid((0.2, 0.2, 0.2), 5, (0.9, 0.9, 0))]))
    with pytest.raises(js.InputError, match="too unlike"):
        fit(pv.ParametricTorus(crosssectionradius=0.1, u_res=30, v_res=8, clean=True))


def test_the_closest_place_in_a_triangle_beats_a_fine_search():
    random = np.random.default_rng(0)
    corners, points = random.normal(size=(200, 3, 3)), random.normal(size=(200, 3))
    corners[0, 2] = corners[0, 1]
    shares, squares = closest_in_triangles(points, corners)
    tried = random.dirichlet([0.3] * 3, 3000) @ corners
    searched = np.sum((tried - points[:, None]) ** 2, axis=2).min(axis=1)
    assert (shares >= 0).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (squares <= searched + 1e-12).all()


def test_public_surfaces(data):
    files = sorted((data / "morphed-surface").glob("*.vtk"))
    cases = [js.read_field(file, ["Pressure", "Velocity"]) for file in files]
    model = js.fit_field(cases, {"run": range(5)}, steady=True)
    got, own = model.mesh({"run": 3}), pv.read(files[3])
    np.testing.assert_allclose(got.points, own.points, atol=1e-3)
    assert got["Velocity"].shape == (2500, 3)

    files = [data / "ahmed-surfaces" / f"run_{run}.vtp" for run in (1, 2)]
    model = js.fit_field(files, {"run": [1, 2]}, steady=True)
    own = pv.read(files[0]).point_data_to_cell_data().compute_normals(auto_orient_normals=True)
    areas = own.compute_cell_sizes()["Area"]
    stress = -own["pMean"][:, None] * own.cell_data["Normals"] - own["wallShearStressMean"]
    np.testing.assert_allclose(model.force({"run": 1}), areas @ stress, atol=5e-5)
