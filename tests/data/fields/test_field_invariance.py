"""Order and units change nothing, nothing disappears, and only a plane or a volume is resampled."""

import numpy as np
import pandas as pd
import pytest
import pyvista
import xarray as xr

import jaxsurr as js
from jaxsurr.data import as_conditions, as_fields, on_one_grid
from jaxsurr.data.fields import _cases
from tests.flows import X, labelled

NAMES = ["x [m]", "y [m]", "u [m/s]", "T [K]"]
# Each column in other units: its name, and the gain and offset that give its values.
RESTATED = [
    ("X (mm)", 1e3, 0),
    ("Y [in]", 1 / 0.0254, 0),
    ("u [km/h]", 3.6, 0),
    ("T [°C]", 1, -273.15),
]


def truth(level, time, x, y):
    return np.stack(np.broadcast_arrays(level * x + time, 300 + level * y - time), axis=-1)


def scrambled(level, time, points, random):
    """A snapshot with its rows, columns and units drawn at random."""
    table = pd.DataFrame(np.c_[points, truth(level, time, *points.T)], columns=NAMES)
    for name, (other, gain, offset) in zip(NAMES, RESTATED, strict=True):
        if random.random() < 0.5:
            table[other] = table.pop(name) * gain + offset
    return table.sample(frac=1, random_state=random).sample(frac=1, axis=1, random_state=random)


def in_si(values, grid, name):
    for other, gain, offset in RESTATED:
        if js.data.split_unit(other)[1] == grid.unit(name):
            return (values - offset) / gain
    return values


@pytest.mark.parametrize("seed", range(4))
def test_the_order_and_units_of_points_channels_and_cases_change_nothing(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(_cases, "MOST_LOADED_BYTES", 0 if seed % 2 else 2**30)
    random = np.random.default_rng(seed)
    points, levels, times = random.random((15, 2)), random.permutation(3) + 1, [0.5, 2, 10]
    for level in levels:
        (tmp_path / f"case{level}").mkdir()
        for time in times:
            table = scrambled(level, time, points, random)
            table.to_csv(tmp_path / f"case{level}" / f"plane_{time}.csv", index=False)
    grid, cases = on_one_grid([tmp_path / f"case{level}" for level in levels], "abc")
    x, y = (in_si(grid.coords[axis][1], grid, axis) for axis in "xy")
    np.testing.assert_allclose(np.c_[x, y][np.argsort(x)], points[np.argsort(points[:, 0])])
    for level, case in zip(levels, cases, strict=True):
        assert case.times.tolist() == times
        expected = truth(level, np.c_[times], x, y)
        for name, values in zip(grid.channels, np.moveaxis(case.values, -1, 0), strict=True):
            np.testing.assert_allclose(
                in_si(values, grid, name), expected[..., "uT".index(name[0])]
            )


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_is_the_same_in_any_order(seed):
    random = np.random.default_rng(seed)
    x, levels = np.sort(random.random(9)), np.array([1.0, 2, 4, 7])

    def predicted(order):
        cases = []
        for level in (shuffled := order(levels)):
            fields = {"u": ("x", np.sin(level * x / 4)), "v": ("x", level**2 * x)}
            cases.append(
                xr.Dataset(fields, {"x": x})[list(order(["u", "v"]))].isel(x=order(range(9)))
            )
        model = js.fit_field(cases, {"level": shuffled}, steady=True, channels=["u", "v"])
        return np.r_[model.labelled(model.predict(3)).sortby("x").values, [model.integral(3)]]

    np.testing.assert_allclose(predicted(random.permutation), predicted(list), atol=1e-7)


def restated(case, units, gain, x_units="m", x_gain=1):
    case = (gain * case).assign_attrs(units=units)
    return case.assign_coords(x=("x", x_gain * X, {"units": x_units}))


def test_units_attributes_are_converted_also_after_a_case_without_any(tmp_path):
    case = labelled(5).drop_attrs()
    restated(case, "kPa", 1e-3, "mm", 1e3).to_netcdf(tmp_path / "a.nc")
    grid, found = on_one_grid([case, restated(case, "Pa", 1), tmp_path / "a.nc"], "abc")
    np.testing.assert_allclose(found[2].values, case)
    np.testing.assert_allclose(as_fields(restated(case, "bar", 1e-5), grid, "d")[0], case)
    written = grid.labelled(case.values[0])
    assert (written.units, written.x.units) == ("Pa", "m")
    ours, theirs = js.resample([restated(case, "Pa", 1), tmp_path / "a.nc"], (5, 4))
    np.testing.assert_allclose(1e3 * theirs.cp, ours.cp)


def test_each_channel_keeps_its_own_unit():
    case = labelled(5)
    first = xr.Dataset({"u": restated(case, "m s-1", 1), "p": restated(case, "Pa", 2)})
    second = xr.Dataset({"p": restated(case, "hPa", 0.02), "u": restated(case, "cm/s", 100)})
    ours, theirs = on_one_grid([first, second], "ab", channels=["speed", "pressure"])[1]
    np.testing.assert_allclose(theirs.values, ours.values)


@pytest.mark.parametrize(
    ("change", "message"),
    [(("m2/s2", 1), "'cp' in 'm2/s2'.*'Pa'"), (("Pa", 1, "chords"), "'x' in 'chords'.*'m'")],
)
def test_units_that_do_not_convert_are_refused(change, message):
    with pytest.raises(js.InputError, match=message):
        on_one_grid([restated(labelled(5), "Pa", 1), restated(labelled(5), *change)], "ab")


def test_conditions_take_the_unit_of_the_first():
    yaw = [xr.DataArray(v, attrs={"units": u}) for v, u in ((5, "degree"), (np.pi / 18, "rad"))]
    np.testing.assert_allclose(as_conditions({"yaw": yaw}, 2)[1], [[5], [10]])


def test_labelled_cases_are_aligned_after_a_plain_array_and_in_capitals():
    case = labelled(5, x=X[:12])
    cases = [case.values, case, case.rename(x="X", y="Y").transpose("time", "Y", "X")]
    np.testing.assert_array_equal(on_one_grid(cases, "abc")[1][2].values, case)


def scattered(points):
    coords = {axis: ("point", values) for axis, values in zip("xyz", points.T, strict=False)}
    return xr.DataArray(points.sum(axis=1), coords, "point", "p")


def test_a_mesh_far_from_the_origin_is_compared_by_its_own_size():
    points = np.random.default_rng(0).random((3, 2)) + np.array([1000, 0])
    with pytest.raises(js.InputError, match="another grid"):
        on_one_grid([scattered(points), scattered(points + 0.02)], "ab", steady=True)


def test_a_numbering_of_points_is_no_measure_of_them():
    case = scattered(np.random.default_rng(0).random((9, 2))).assign_coords(point=range(9))
    assert on_one_grid([case], "a", steady=True)[0].areas is None


def test_resampling_onto_the_same_grid_loses_no_cell():
    case = labelled(5)[:2]
    case[:, 4, 5] = np.nan
    np.testing.assert_allclose(js.resample(case).cp, case)


def lattice(*sizes):
    axes = np.meshgrid(*(np.linspace(0, 1, size) ** 2 for size in sizes))
    return np.column_stack([axis.ravel() for axis in axes])


CLOUD = np.random.default_rng(0).random((600, 3))
ANGLES = np.linspace(0, 6.2, 80)
SURFACES = {
    "sphere": pyvista.Sphere().points,
    "coarse sphere": pyvista.Icosphere(nsub=1).points,
    "box": pyvista.Box(level=7).points * [3, 1, 1],
    "wing": pyvista.Sphere().points * [1, 3, 0.1],
    "torus": pyvista.ParametricTorus(u_res=40, v_res=20).points,
    "sheet": np.c_[CLOUD[:, :2], np.sin(4 * CLOUD[:, 0]) * CLOUD[:, 1]],
    "slanted plane": np.float32(np.c_[CLOUD[:, :2], CLOUD[:, :2].sum(axis=1)]),
    "aerofoil": np.c_[np.cos(ANGLES), 0.1 * np.sin(ANGLES)],
}
VOLUMES = {
    "cloud": CLOUD,
    "few points": CLOUD[:60],
    "round a body": CLOUD[np.linalg.norm(CLOUD - 0.5, axis=1) > 0.3],
    "coarse grid": lattice(3, 3, 3),
    "graded grid": lattice(8, 20, 6)[1:],
    "planes": lattice(12, 12, 3)[1:],
    "one layer": np.c_[np.tile(CLOUD[:, :2], (2, 1)), np.repeat([0, 0.1], 600)],
}


@pytest.mark.parametrize("shape", SURFACES)
def test_a_surface_is_not_resampled_and_no_message_advises_it(shape):
    points = np.asarray(SURFACES[shape], float)
    with pytest.raises(js.InputError, match="fill no grid"):
        js.resample(scattered(points))
    for other in (1.1 * points, points[1:]):
        with pytest.raises(js.InputError, match="sampled at the same points") as caught:
            on_one_grid([scattered(points), scattered(other)], "ab", steady=True)
        assert "--grid" not in str(caught.value)


@pytest.mark.parametrize("shape", VOLUMES)
def test_a_volume_is_resampled(shape):
    field = js.resample(scattered(VOLUMES[shape]), (6, 6, 6)).p
    assert field.count() > 30
    assert abs(field - field.x - field.y - field.z).max() < 1e-9
    with pytest.raises(js.InputError, match="--grid"):
        on_one_grid([scattered(VOLUMES[shape] * size) for size in (1, 2)], "ab", steady=True)


@pytest.mark.parametrize("has_mesh", [True, False])
def test_ahmed_bodies_are_not_resampled(data, has_mesh):
    cases = [js.read_field(data / "ahmed-surfaces" / f"run_{n}.vtp", "pMean") for n in (1, 2)]
    cases = cases if has_mesh else [case.drop_attrs() for case in cases]
    with pytest.raises(js.InputError, match="on a surface"):
        js.resample(cases)
    with pytest.raises(js.InputError, match=r"\)\. On a surface or a line, every case"):
        on_one_grid([case.drop_encoding() for case in cases], "ab", steady=True)


def test_times_take_the_unit_of_the_first(tmp_path):
    for step, (name, time) in enumerate([("t [ms]", 250), ("Time (s)", 0.5), ("t [ms]", 750)]):
        table = pd.DataFrame({"x": X, "p": X, name: time})
        table.to_csv(tmp_path / f"line_{step}.csv", index=False)
    clock = ("time", [0.25, 0.5, 0.75], {"units": "s"})
    first = js.read_field(tmp_path).assign_coords(time=clock)
    np.testing.assert_allclose(on_one_grid([first, tmp_path], "ab")[1][1].times, clock[1])


def test_conditions_in_another_order_than_the_cases_hold_are_refused():
    cases = [labelled(yaw).assign_coords(yaw=yaw) for yaw in (10, 2.5, 5)]
    for given in (cases, xr.concat(cases, "yaw")):
        with pytest.raises(js.InputError, match=r"not in the order.*10, 2\.5, 5"):
            js.fit_field(given, {"yaw": [2.5, 5, 10]})
