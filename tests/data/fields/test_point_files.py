"""Fields at scattered points: solvers' files, resampling, and VTK."""

import numpy as np
import pandas as pd
import pytest
import pyvista
import xarray as xr

import jaxsurr as js
from jaxsurr.data import write_field

POINTS = np.random.default_rng(0).random((400, 2))
TIMES = [0.5, 2, 10]


def snapshot(time, seed=0, points=POINTS):
    x, y = np.random.default_rng(seed).permutation(points).T
    return pd.DataFrame({"x": x, "y": y, "p": time + x - 2 * y})


def assert_is_the_field(case, times=TIMES):
    assert case.time.values.tolist() == times
    np.testing.assert_allclose(case.p, case.time + case.x - 2 * case.y, atol=1e-6)


def test_time_folders_sort_as_numbers_and_points_are_aligned(tmp_path):
    for seed, time in enumerate(TIMES):
        (tmp_path / str(time)).mkdir()
        rows = snapshot(time, seed).to_csv(sep=" ", index=False, header=False)
        (tmp_path / str(time) / "p_plane.raw").write_text(f"# p  POINT_DATA 400\n# x  y  p\n{rows}")
        (tmp_path / str(time) / "U_plane.raw").write_text(f"# x  y  U_x\n{rows}")
    assert_is_the_field(js.read_field(tmp_path, "p"))
    assert_is_the_field(js.read_field(tmp_path / "*" / "p_plane.raw"))
    assert set(js.read_field(tmp_path, ["p", "U"])) == {"p", "U_x"}
    with pytest.raises(js.InputError, match=r"several series.*U_plane"):
        js.read_field(tmp_path)
    snapshot(2)[:-1].to_csv(tmp_path / "2" / "p_plane.raw", index=False)
    with pytest.raises(js.InputError, match=r"2.p_plane\.raw is on another grid"):
        js.read_field(tmp_path, "p").load()


@pytest.mark.parametrize("names", [["x", "y"], ["Points:0", "Points:1"], ["X [m]", "y-coordinate"]])
def test_a_solvers_tables(tmp_path, names):
    frames = [snapshot(t, seed).set_axis([*names, "p"], axis=1) for seed, t in enumerate(TIMES)]
    (tmp_path / "run").mkdir()
    for time, frame in zip(TIMES, frames, strict=True):
        frame.assign(zone="wall 2").to_csv(
            tmp_path / "run" / f"plane2_{time}.csv", index_label="nodenumber"
        )
    pd.concat(frames, keys=TIMES, names=["Time"]).reset_index(0).to_csv(
        tmp_path / "all.csv", index=False
    )
    for name in ("run", "all.csv"):
        case = js.read_field(tmp_path / name)
        assert list(case) == ["p"]
        assert_is_the_field(case)


def test_cases_in_other_orders_are_aligned_and_on_other_points_refused():
    def case(level, seed, points=POINTS):
        return xr.Dataset(snapshot(level, seed, points).rename_axis("point")).set_coords(["x", "y"])

    model = js.fit_field([case(a, a) for a in range(3)], {"a": range(3)}, steady=True)
    np.testing.assert_allclose(model.predict(0.5), case(0.5, 0).p, atol=1e-12)
    others = [case(0, 0), case(1, 1, POINTS**1.1)]
    with pytest.raises(js.InputError, match=r"another grid.*resample"):
        js.fit_field(others, {"a": [0, 1]}, steady=True)
    with pytest.warns(js.DataWarning, match="masked in all"):
        model = js.fit_field(js.resample(others, (9, 7)), {"a": [0, 1]}, steady=True)
    mean = model.labelled(model.predict(0.5))
    assert mean.count() > 30
    assert abs(mean - (0.5 + mean.x - 2 * mean.y)).max() < 1e-12


def test_resampling_masks_a_body_but_not_a_stretched_mesh():
    x, y = (a.ravel() for a in np.meshgrid(np.linspace(0, 1, 41), np.linspace(0, 1, 201) ** 3))
    fluid = np.hypot(x - 0.5, y - 0.6) > 0.2
    case = xr.DataArray(
        (x + y)[fluid], {"x": ("point", x[fluid]), "y": ("point", y[fluid])}, "point"
    )
    field = js.resample(case, (50, 60))["field"]
    from_body = np.hypot(field.x - 0.5, field.y - 0.6)
    assert not field.where(from_body < 0.16).count()
    assert field.where(from_body > 0.23).count() == (from_body > 0.23).sum()
    assert abs(field - field.x - field.y).max() < 1e-12


@pytest.mark.parametrize("suffix", ["vtk", "vtu", "vtp", "vts"])
def test_a_written_vtk_file_has_each_value_at_its_place(tmp_path, suffix):
    x, y = xr.DataArray(np.arange(4.0) ** 2, dims="x"), xr.DataArray([0.0, 1, 3], dims="y")
    write_field(
        xr.Dataset({"p": y * 10 + x}, {"x": x, "y": y}), ("y", "x"), tmp_path / f"p.{suffix}"
    )
    mesh = pyvista.read(tmp_path / f"p.{suffix}")
    np.testing.assert_allclose(mesh["p"], mesh.points @ [1, 10, 0])
    assert js.read_field(tmp_path / f"p.{suffix}").area.sum() == pytest.approx(27)


def test_vtk_cell_data_and_damage(tmp_path):
    mesh = pyvista.Plane(i_resolution=3, j_resolution=2)
    mesh.cell_data["U"] = mesh.cell_centers().points * 2
    mesh.save(path := tmp_path / "plane.vtp")
    case = js.read_field(path, "U")
    np.testing.assert_allclose(case.U_y, 2 * case.y)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(js.InputError, match=r"plane\.vtp"):
        js.read_field(path)


def test_openfoam_output_equals_its_sampled_grid(data):
    folder = data / "openfoam-yaw-wake"
    sampled = js.read_field(folder / "yaw_5.nc").isel(time=slice(573, 577), y=slice(1, -1))
    for form in ("surfacesRaw", "surfacesVTK"):
        case = js.resample(js.read_field(folder / "raw" / form), {"x": sampled.x, "y": sampled.y})
        assert np.sqrt(np.mean((2 * case.p.values - sampled.cp.values) ** 2)) < 0.003
    forces = js.read_table(folder / "raw" / "forceCoeffs")
    assert np.interp(case.time, forces.Time, forces.Cs) == pytest.approx(
        sampled.cs.values, abs=1e-4
    )


def test_an_empty_position_is_named_by_its_file_and_row(tmp_path):
    (tmp_path / "p.csv").write_text("x,y,p\n0,0,1.5\n,1,2.5\n")
    with pytest.raises(js.InputError, match=r"read \S+p.csv: column 'x' has no value in row 3\. "):
        js.read_field(tmp_path / "p.csv")
