import h5py
import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.data import write_field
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


def test_a_name_that_netcdf_refuses_is_a_clear_error_and_the_old_file_stays(tmp_path):
    path = tmp_path / "wake.nc"
    path.write_bytes(b"earlier")
    with pytest.raises(js.InputError, match=r"Cannot write .*wake\.nc.*m/s"):
        write_field(xr.Dataset({"u [m/s]": ("x", np.ones(3))}), ("x",), path)
    assert path.read_bytes() == b"earlier"
