import h5py
import hdf5storage
import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray as xr

import jaxsurr as js
from jaxsurr.data import on_one_grid, write_field
from tests.flows import X, Y, labelled, snapshots

CASE = labelled(5)
ARRAYS = {
    "cp": CASE.values,
    "time": CASE["time"].values,
    "x": X,
    "y": Y,
    "cd": np.arange(80.0),
    "yaw": 5.0,
}


def hdf5(path, prefix="", arrays=ARRAYS):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[prefix + name] = values


def netcdf(path, **options):
    CASE.to_dataset().assign(cd=("time", ARRAYS["cd"])).assign_attrs(yaw=5.0).to_netcdf(
        path, **options
    )


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.nc", netcdf),
        ("a.NC", lambda path: netcdf(path, engine="scipy")),
        ("a.nc", lambda path: netcdf(path, group="run/flow")),
        ("a.h5", hdf5),
        ("a.hdf5", lambda path: hdf5(path, "flow/")),
        ("a.h5", lambda path: hdf5(path, arrays={**ARRAYS, "x": X[:, None], "yaw": [[5.0]]})),
        ("a.npz", lambda path: np.savez(path, **ARRAYS, note="text")),
    ],
)
def test_every_format_gives_the_same_field(tmp_path, name, write):
    write(tmp_path / name)
    found = js.read_field(tmp_path / name)
    xr.testing.assert_equal(found["cp"], CASE)
    assert found["cd"].dims == ("time",)
    assert found["yaw"] == 5
    assert js.dmd(found).frequency[1] == pytest.approx(0.2)


def test_a_path_stands_for_its_field(tmp_path):
    netcdf(tmp_path / "a.nc")
    field = js.fit_field([tmp_path / "a.nc"], {"yaw": [5]})
    np.testing.assert_array_equal(field.encode(tmp_path / "a.nc", 5), field.encode(CASE, 5))


def test_axes_are_told_apart_by_length_or_by_the_user(tmp_path):
    np.savez(tmp_path / "a.npz", **{**ARRAYS, "cp": CASE.values.T})
    assert js.read_field(tmp_path / "a.npz")["cp"].dims == ("y", "x", "time")
    np.savez(tmp_path / "a.npz", cp=snapshots(5, x=X[:12]), x=X[:12], y=Y)
    with pytest.raises(js.InputError, match="order of the axes is unknown"):
        js.read_field(tmp_path / "a.npz")
    assert js.read_field(tmp_path / "a.npz", dims=["time", "y", "x"])["cp"].dims == (
        "time",
        "y",
        "x",
    )


def test_variables_points_and_areas(tmp_path):
    u, points = np.ones((9, 50)), np.random.default_rng(0).random((50, 2))
    np.savez(
        tmp_path / "a.npz",
        u=u,
        v=-u,
        points=points,
        area=points[:, 0],
        cells=np.ones((900, 3), int),
    )
    both = js.read_field(tmp_path / "a.npz")
    assert list(both) == ["u", "v"]
    np.testing.assert_array_equal(both["y"], points[:, 1])
    field = js.fit_field([js.read_field(tmp_path / "a.npz", "V")], {"case": [0]})
    assert field.integral(0) == pytest.approx(-points[:, 0].sum())
    with pytest.raises(js.InputError, match=r"no variable 'w'.*'u', 'v'"):
        js.read_field(tmp_path / "a.npz", "w")


@pytest.mark.parametrize("suffix", [".nc", ".h5", ".npy", ".npz"])
@pytest.mark.parametrize("content", [None, b"", b"x,y\n1,2\n", b"PK\x03\x04 cut short"])
def test_a_file_that_cannot_be_read_is_named(tmp_path, suffix, content):
    if content is not None:
        (tmp_path / f"bad{suffix}").write_bytes(content)
    with pytest.raises(js.InputError, match=rf"Cannot read .*bad\{suffix}"):
        js.read_field(tmp_path / f"bad{suffix}")


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], dtype=object))
    with pytest.raises(js.InputError, match="Cannot read"):
        js.read_field(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", [".nc", ".npz", ".mat", ".h5"])
@pytest.mark.parametrize("beside", [{}, {"u": CASE.values}])
def test_a_field_named_t_is_a_field(tmp_path, suffix, beside):
    path, fields = tmp_path / f"a{suffix}", beside | {"T": 300 + CASE.values}
    arrays = fields | {"t": ARRAYS["time"], "x": X, "y": Y}
    {
        ".nc": lambda: xr.Dataset({n: CASE.copy(data=v) for n, v in fields.items()}).to_netcdf(
            path
        ),
        ".npz": lambda: np.savez(path, **arrays),
        ".mat": lambda: scipy.io.savemat(path, arrays),
        ".h5": lambda: hdf5(path, arrays=arrays),
    }[suffix]()
    found = js.read_field(path)
    assert set(found) == set(fields)
    np.testing.assert_array_equal(found["T"], fields["T"])


def test_capitals_that_are_not_coordinates(tmp_path):
    """A mass fraction Y, and a temperature T for each case or snapshot."""
    np.savez(tmp_path / "a.npz", Y=CASE.values, T=np.linspace(300, 400, 80), x=X, y=Y)
    assert {name: each.ndim for name, each in js.read_field(tmp_path / "a.npz").items()} == {
        "Y": 3,
        "T": 1,
    }


@pytest.mark.parametrize(
    ("kind", "form"), [("f4", "NETCDF3_CLASSIC"), ("f8", "NETCDF4"), ("i2", "NETCDF4")]
)
@pytest.mark.parametrize("attrs", [{}, {"missing_value": -999}])
def test_cells_that_were_never_written_are_masked(tmp_path, kind, form, attrs):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=form) as file:
        file.createDimension("time", 3)
        file.createDimension("x", 4)
        u = file.createVariable("u", kind, ("time", "x"))
        u.setncatts(attrs | ({"scale_factor": 0.5} if kind == "i2" else {}))
        u[:, 1:] = 2.5
    np.testing.assert_array_equal(js.read_field(tmp_path / "a.nc").u, [[np.nan, *[2.5] * 3]] * 3)


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "standard"])
def test_every_calendar_counts_in_seconds(tmp_path, calendar):
    attrs = {"units": "hours since 2000-02-28 12:00", "calendar": calendar}
    CASE.assign_coords(time=("time", ARRAYS["time"], attrs)).to_netcdf(tmp_path / "a.nc")
    (case,) = on_one_grid([tmp_path / "a.nc"], "a")[1]
    np.testing.assert_allclose(case.times, 3600 * ARRAYS["time"])


@pytest.mark.parametrize("save", [scipy.io.savemat, hdf5storage.savemat], ids=["old", "v7.3"])
@pytest.mark.parametrize("x", [X, X[:12]], ids=["oblong", "square"])
@pytest.mark.parametrize("clock", [{"t": ARRAYS["time"]}, {}], ids=["timed", "untimed"])
@pytest.mark.parametrize("indexing", ["xy", "ij"], ids=["meshgrid", "ndgrid"])
def test_matlab_puts_time_last(tmp_path, save, x, clock, indexing):
    values = snapshots(5, x=x)
    grids = dict(zip("XY", np.meshgrid(x, Y, indexing=indexing), strict=True))
    u = values.T if indexing == "xy" else np.moveaxis(values, 0, -1)
    save(str(tmp_path / "a.mat"), {"U": u, "lift": ARRAYS["cd"]} | grids | clock)
    found = js.read_field(tmp_path / "a.mat")
    np.testing.assert_array_equal(found.U.transpose(..., "X", "Y"), values)
    np.testing.assert_array_equal(found.lift, ARRAYS["cd"])
    grid, (case,) = on_one_grid([found], "a")
    assert len(case.values) == 80
    assert grid.areas.sum() == pytest.approx(2 * x[-1])


def test_time_is_never_an_axis_of_a_curved_grid(tmp_path):
    radius, angle = np.meshgrid(1 + X / 4, Y / 2)
    grids = {"X": radius * np.cos(angle), "Y": radius * np.sin(angle)}
    scipy.io.savemat(tmp_path / "a.mat", {"U": CASE.values.T} | grids)
    (case,) = on_one_grid([tmp_path / "a.mat"], "a")[1]
    np.testing.assert_array_equal(case.values, CASE.values.swapaxes(1, 2))
    scipy.io.savemat(tmp_path / "a.mat", {"U": radius} | grids)
    with pytest.raises(js.InputError, match="no time among"):
        on_one_grid([tmp_path / "a.mat"], "a")


@pytest.mark.parametrize(
    ("arrays", "dims"),
    [
        ({"u": np.ones((12, 20, 12)), "t": 2 + Y, "x": X, "y": Y}, ["y", "x", "time"]),
        ({"u": np.ones((20, 12, 12)), "t": X, "x": Y, "y": Y}, ["time", "y", "x"]),
    ],
)
def test_axes_of_one_length_are_asked_for(tmp_path, arrays, dims):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(js.InputError, match=r"order of the axes is unknown.*--dims"):
        js.read_field(tmp_path / "a.npz")
    found = js.read_field(tmp_path / "a.npz", dims=dims)
    assert [found[name].dims for name in "txy"] == [("time",), ("x",), ("y",)]


def test_a_chosen_variable_comes_alone(tmp_path):
    np.savez(tmp_path / "a.npz", p=X, u=-X, x=X, y=X**2)
    assert list(js.read_field(tmp_path / "a.npz", "p")) == ["p"]


def test_a_clock_comes_before_a_count_of_steps():
    case = CASE.rename(time="step").assign_coords(step=range(80), time=("step", ARRAYS["time"]))
    np.testing.assert_array_equal(on_one_grid([case], "a")[1][0].times, ARRAYS["time"])


def test_any_name_is_written_to_netcdf_and_read_back(tmp_path):
    names = ["u (m/s)", "u (m/s)_std", "u", "dp/dx", "-p "]
    fields = {name: ("x [1/m]", X + shift) for shift, name in enumerate(names)}
    written = xr.Dataset(fields, {"x [1/m]": X, "speed [km/h]": 30.0})
    write_field(written, ("x [1/m]",), tmp_path / "a.nc")
    xr.testing.assert_equal(js.read_field(tmp_path / "a.nc"), written)
    assert xr.load_dataset(tmp_path / "a.nc")["u_std"].units == "m/s"
    assert not written["u (m/s)"].attrs


@pytest.mark.parametrize(
    ("suffix", "mark"),
    [
        *[(suffix, b"\x89HDF") for suffix in (".nc", ".NC4", ".cdf", ".h5", ".hdf5")],
        (".NPY", b"\x93NUMPY"),
        (".npz", b"PK"),
        (".vtk", b"# vtk DataFile"),
        (".VTU", b'type="UnstructuredGrid"'),
        (".vtp", b'type="PolyData"'),
        (".vts", b'type="StructuredGrid"'),
    ],
)
def test_what_is_written_matches_its_suffix(tmp_path, suffix, mark):
    name = 'p <a & "b"> (m/s)'
    write_field(CASE[0].to_dataset(name=name), ("x", "y"), path := tmp_path / f"a{suffix}")
    assert mark in path.read_bytes()[:100]
    found = js.read_field(path)["field" if suffix == ".NPY" else name]
    np.testing.assert_array_equal(np.sort(found, axis=None), np.sort(CASE[0], axis=None))


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".vtp"])
def test_a_format_that_cannot_hold_a_volume_is_refused_and_the_old_file_stays(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(b"earlier")
    with pytest.raises(js.InputError, match="written as"):
        write_field(CASE.rename(time="z").to_dataset(), ("x", "y", "z"), path)
    assert path.read_bytes() == b"earlier"
