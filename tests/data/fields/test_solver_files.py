"""What solvers and ParaView write: flags, ghosts, times, sizes and clipped names."""

import json

import numpy as np
import pandas as pd
import pytest
import pyvista

import jaxsurr as js
from jaxsurr.data import on_one_grid

POINTS = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["x", "y"])


def plane(level=0.0, time=None, start=0, cells=4):
    """Unit squares from x = start, two deep, with p = level + x at the points."""
    mesh = pyvista.ImageData(dimensions=(cells + 1, 3, 1), origin=(start, 0, 0))
    mesh = mesh.cast_to_unstructured_grid()
    mesh.point_data["p"] = level + mesh.points[:, 0]
    if time is not None:
        mesh.field_data["TimeValue"] = np.float32([time])
    return mesh


def saved(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.save(path)
    return path


def read_csv(table, folder, *variable):
    table.to_csv(folder / "points.csv", index=False)
    return js.read_field(folder / "points.csv", *variable)


@pytest.mark.parametrize("suffix", ["vtp", "vtk", "csv"])
def test_probes_that_miss_the_mesh_have_no_value(tmp_path, suffix):
    probes = pyvista.PolyData([[0.5, 1, 0], [9.0, 1, 0], [2.5, 0.5, 0]]).sample(plane(7))
    if suffix == "csv":
        columns = dict(zip(["Points:0", "Points:1", "Points:2"], probes.points.T, strict=True))
        columns |= {name: probes[name] for name in ("p", "vtkValidPointMask")}
        case = read_csv(pd.DataFrame(columns), tmp_path)
    else:
        probes.point_data.pop("vtkGhostType", None)
        case = js.read_field(saved(probes, tmp_path / f"a.{suffix}"))
    assert list(case) == ["p"]
    np.testing.assert_allclose(case.p, [7.5, np.nan, 9.5])


def test_points_that_a_probe_hides_keep_their_place(tmp_path):
    probes = pyvista.ImageData(dimensions=(7, 3, 1)).sample(plane(7))
    case = js.read_field(saved(probes, tmp_path / "a.vti"))
    assert case.sizes["point"] == 21
    np.testing.assert_allclose(case.p, (7 + case.x).where(case.x <= 4))


@pytest.mark.parametrize("form", ["vtu", "vts"])
@pytest.mark.parametrize(("flag", "area"), [(1, 6), (8, 6), (32, 6), (16, 8)])
def test_ghost_cells_are_dropped(tmp_path, form, flag, area):
    grid = pyvista.ImageData(dimensions=(5, 3, 1))
    mesh = grid.cast_to_unstructured_grid() if form == "vtu" else grid.cast_to_structured_grid()
    x = mesh.cell_centers().points[:, 0]
    mesh.cell_data["p"] = 2.0 * x
    mesh.cell_data["vtkGhostType"] = np.uint8(flag * (x < 1))
    case = js.read_field(saved(mesh, tmp_path / f"a.{form}"))
    assert case.sizes["point"] == case.area.sum() == area
    np.testing.assert_allclose(case.p, 2 * case.x)


def test_the_pieces_of_a_parallel_run_make_the_whole(tmp_path):
    left, right = plane(cells=3), plane(start=1, cells=3)
    for piece, sign in ((left, 1), (right, -1)):
        piece.cell_data["vtkGhostType"] = np.uint8(
            sign * (piece.cell_centers().points[:, 0] - 2) > 0
        )
        piece.point_data["vtkGhostType"] = np.uint8(sign * (piece.points[:, 0] - 2.5) > 0)
    joined = pyvista.merge([left, right], merge_points=False)
    case, whole = (
        js.read_field(saved(mesh, tmp_path / "a.vtu")).sortby(["x", "y"])
        for mesh in (joined, plane())
    )
    assert case.identical(whole)


def test_point_data_beside_cell_arrays(tmp_path):
    mesh = plane()
    mesh.cell_data["Area"], mesh.cell_data["zone"] = np.ones(8), np.arange(8)
    assert list(js.read_field(saved(mesh, tmp_path / "a.vtu"))) == ["p"]
    mesh.cell_data["k"] = np.arange(8.0)
    both = js.read_field(path := saved(mesh, tmp_path / "a.vtu"))
    np.testing.assert_array_equal(both.p, both.x)
    np.testing.assert_array_equal(both.k, mesh["k"])
    with pytest.raises(js.InputError, match=r"'p', 'k'.*--variable"):
        on_one_grid([both], "a", steady=True)
    assert [js.read_field(path, name).sizes["point"] for name in ("p", "k", "zone")] == [15, 8, 8]
    mesh.cell_data["p"] = np.ones(8)
    assert js.read_field(saved(mesh, tmp_path / "a.vtu")).p.size == 8


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("VTK/case_{}.vtk", "VTK"),
        ("VTK/re400_{}/internal.vtu", "VTK"),
        ("VTK/re400_{}/internal.vtu", "VTK/re400_*/internal.vtu"),
        ("VTK/case_{}/boundary/wall2.vtu", "VTK/*/boundary/wall2.vtu"),
        ("{}/plane.vtu", "."),
    ],
)
def test_a_time_in_the_file_comes_before_a_step_in_its_name(tmp_path, name, given):
    times = {50: 0.025, 100: 0.05, 200: 0.11}
    for step, time in times.items():
        path = saved(plane(time, time), tmp_path / name.format(step))
        if path.name == "internal.vtu":
            saved(
                plane(cells=1).extract_surface(algorithm=None), path.parent / "boundary/inlet.vtp"
            )
    case = js.read_field(tmp_path / given)
    assert case.time.values.tolist() == list(times.values())
    np.testing.assert_allclose(case.p, case.time + case.x)


@pytest.mark.parametrize("index", ["u.pvd", "u.vtu.series"])
def test_times_from_a_list_of_files(tmp_path, index):
    times = {f"u00{step}.vtu": time for step, time in enumerate([0.5, 0.75, 2.0])}
    for name, time in times.items():
        saved(plane(time), tmp_path / name)
    entries = "".join(f'<DataSet timestep="{time}" file="{name}"/>' for name, time in times.items())
    series = json.dumps({"files": [{"name": name, "time": time} for name, time in times.items()]})
    pvd = f"<VTKFile><Collection>{entries}</Collection></VTKFile>"
    (tmp_path / index).write_text(pvd if index == "u.pvd" else series)
    for case in map(js.read_field, (tmp_path, tmp_path / index)):
        assert case.time.values.tolist() == list(times.values())
        np.testing.assert_allclose(case.p, case.time + case.x)
    saved(plane(), tmp_path / "u003.vtu")
    with pytest.raises(js.InputError, match=r"no time for u003\.vtu"):
        js.read_field(tmp_path)


@pytest.mark.parametrize("name", ["p_{}.csv", "p_{}_z0.5.csv", "t={}/p.csv"])
def test_the_time_in_a_name_is_the_number_that_changes(tmp_path, name):
    times = [-20, -0.5, 1e-05, 10]
    for time in times:
        (path := tmp_path / name.format(time)).parent.mkdir(exist_ok=True)
        POINTS.assign(p=time).to_csv(path, index=False)
    case = js.read_field(tmp_path)
    assert case.time.values.tolist() == case.p[:, 0].values.tolist() == times


@pytest.mark.parametrize("position", ["x", "distance"])
def test_a_sampled_line_with_clipped_names(tmp_path, position):
    names = [position, "p", *["wallShearS..."] * 3]
    rows = [[0, 1, 2, 0, 0], [0.5, 3, 4, 0, 0], [2, 5, 6, 0, 0]]
    lines = [" ".join(f"{cell:>13}" for cell in row) for row in (names, *rows)]
    (tmp_path / "line.xy").write_text("#" + "\n".join(lines)[1:] + "\n")
    case = js.read_field(tmp_path / "line.xy")
    np.testing.assert_array_equal(np.c_[case[position], case.to_dataarray().T], rows)
    assert len(js.read_field(tmp_path / "line.xy", "wallShearStress")) == 3
    assert on_one_grid([case], "a", steady=True)[0].areas.tolist() == [0.25, 1, 0.75]


@pytest.mark.parametrize(
    "sizes",
    [
        *({name: 5.0} for name in ("Area [m^2]", "Area: Magnitude (m^2)", "cell-volume", "magSf")),
        {"face-area-magnitude": 5.0, "x-face-area": 3.0},
        {"Area[i] (m^2)": 3.0, "Area[j] (m^2)": -4.0},
        {"Area": 0.0, "Volume": 5.0},
    ],
    ids=str,
)
def test_sizes_are_weights_and_not_channels(tmp_path, sizes):
    table = POINTS.assign(p=1.0, **{name: size * POINTS.x for name, size in sizes.items()})
    grid, _ = on_one_grid([read_csv(table, tmp_path)], "a", steady=True)
    assert (grid.name, grid.channels) == ("p", ())
    np.testing.assert_allclose(grid.areas, 5 * POINTS.x)


def test_only_a_point_without_values_may_lack_a_size(tmp_path):
    gap = np.r_[np.nan, np.ones(11)]
    table = POINTS.assign(node=["12A", *range(11)], p=gap, area=gap)
    assert on_one_grid([read_csv(table, tmp_path)], "a", steady=True)[0].areas.sum() == 11
    with pytest.raises(js.InputError, match=r"1 cell\(s\) have values but no size"):
        on_one_grid([read_csv(table.assign(p=1.0), tmp_path)], "a", steady=True)


def test_of_an_area_and_a_volume_neither_is_guessed(tmp_path):
    case = read_csv(POINTS.assign(p=1.0, area=2.0, volume=3.0), tmp_path)
    with pytest.raises(js.InputError, match="'area', 'volume' could be"):
        on_one_grid([case], "a", steady=True)
    assert on_one_grid([case], "a", steady=True, weights=case.volume)[0].areas.sum() == 36


def test_fields_whose_names_resemble_positions_or_times(tmp_path):
    table = POINTS.assign(Cx=1.0, Y=2.0, Z=3.0, T=POINTS.x)[["Cx", "Y", "x", "y", "Z", "T"]]
    frames = [table.assign(TimeStep=step, Time=0.25 * step) for step in range(3)]
    case = read_csv(pd.concat(frames), tmp_path)
    assert list(case) == ["Cx", "Y", "Z", "T"]
    assert case.time.values.tolist() == [0, 0.25, 0.5]
    np.testing.assert_array_equal(np.c_[case.x, case.y], POINTS)


def test_a_morphed_surface_has_its_point_data(data):
    path = data / "morphed-surface" / "matlab_01.vtk"
    case = js.read_field(path)
    assert list(case) == ["Pressure", "Velocity_x", "Velocity_y", "Velocity_z"]
    np.testing.assert_array_equal(case.Pressure, pyvista.read(path)["Pressure"])
