"""VTK multiblock, EnSight and CGNS."""

import h5py
import numpy as np
import pytest
import pyvista as pv
from typer.testing import CliRunner

import jaxsurr as js
from jaxsurr.cli import app
from tests.data.fields.mesh_writers import (
    box,
    pressure,
    with_pressure,
    write_cgns,
    write_ensight,
)

TIMES = [0.1, 0.25, 0.5]
# Of the box: its volume and surface, and the force of the pressure, which is -volume × gradient.
VOLUME, AREA, FORCE = 2, 10, [-2, -4, -6]


def assert_is_the_pressure(case, size, times=None):
    (values,) = case.values()
    points = np.column_stack([case.x, case.y, case.z])
    expected = pressure(points, np.array(times)[:, None] if times else 0)
    np.testing.assert_allclose(values, expected, rtol=1e-5)
    assert case.area.sum() == pytest.approx(size)
    assert list(case.coords.get("time", [])) == (times or [])


def car(time=0.0):
    skin = box().extract_surface(algorithm=None)
    is_front = skin.cell_centers().points[:, 0] < 1
    parts = {"front": skin.extract_cells(is_front), "rear": skin.extract_cells(~is_front)}
    walls = pv.MultiBlock({name: with_pressure(part, time) for name, part in parts.items()})
    return pv.MultiBlock({"internal": with_pressure(box(), time), "boundary": walls})


@pytest.mark.parametrize("blocks", ["boundary", ["rear", "FRONT"], "boundary/*r*"])
def test_patches_join_into_a_body_that_has_its_force(tmp_path, blocks):
    tree = car()
    tree["boundary"]["rear"]["p"] = tree["boundary"]["rear"]["p"].astype(np.float32)
    tree["boundary"]["rear"].set_active_scalars(None)
    tree.save(tmp_path / "car.vtm")
    case = js.read_field(tmp_path / "car.vtm", blocks=blocks)
    assert_is_the_pressure(case, AREA)
    model = js.fit_field([case], {"yaw": [0]}, steady=True)
    np.testing.assert_allclose(model.force(0), FORCE, rtol=1e-5)


def test_a_choice_of_blocks_is_asked_for(tmp_path):
    path = tmp_path / "car.vtm"
    car().save(path)
    with pytest.raises(js.InputError, match=r"--blocks.*'internal'; surfaces 'boundary/front'"):
        js.read_field(path)
    with pytest.raises(js.InputError, match=r"no block 'roof'.*'boundary/rear'"):
        js.read_field(path, blocks=["front", "roof"])
    assert_is_the_pressure(js.read_field(path, blocks="internal"), VOLUME)
    walls = car()["boundary"]
    walls.save(path)
    assert_is_the_pressure(js.read_field(path), AREA)
    walls["rear"]["shear"] = walls["rear"]["p"]
    walls.save(path)
    with pytest.raises(js.InputError, match="only some blocks hold 'shear'"):
        js.read_field(path)
    pv.MultiBlock([walls["front"], walls["front"].copy()]).save(path)
    with pytest.raises(js.InputError, match="same points"):
        js.read_field(path)
    walls["front"].save(tmp_path / "one.vtu")
    with pytest.raises(js.InputError, match="no blocks"):
        js.read_field(tmp_path / "one.vtu", blocks="front")


def test_the_command_takes_blocks(tmp_path):
    paths = [tmp_path / f"yaw_{yaw}.vtm" for yaw in (0, 2)]
    for yaw, path in zip((0, 2), paths, strict=True):
        car(yaw).save(path)
    options = ["--condition", "yaw", "--steady", "--blocks", "front,rear", "--out", tmp_path / "m"]
    result = CliRunner().invoke(app, list(map(str, ["field", "fit", *paths, *options])))
    assert result.exit_code == 0, result.output
    np.testing.assert_allclose(js.load(tmp_path / "m").force(1), FORCE)


def test_ghosts_of_one_block_are_dropped(tmp_path):
    walls = car()["boundary"]
    ghosts = walls["front"].copy()
    ghosts["vtkGhostType"] = np.ones(ghosts.n_cells, np.uint8)
    walls.append(ghosts, "halo")
    walls.save(tmp_path / "car.vtm")
    assert_is_the_pressure(js.read_field(tmp_path / "car.vtm", blocks="*"), AREA)


def test_multiblock_series(tmp_path):
    def index(rows):
        entries = "".join(f'<DataSet timestep="{t}" part="{p}" file="{f}"/>' for t, p, f in rows)
        (tmp_path / "run.pvd").write_text(f"<VTKFile><Collection>{entries}</Collection></VTKFile>")
        return tmp_path / "run.pvd"

    for step, time in enumerate(TIMES):
        tree = car(time)
        tree.field_data["TimeValue"] = [time]
        tree.save(tmp_path / f"car_{step}.vtm")
    for path in (tmp_path, tmp_path / "car_*.vtm"):
        assert_is_the_pressure(js.read_field(path, blocks="boundary"), AREA, TIMES)
    path = index((time, 0, f"car_{step}.vtm") for step, time in enumerate(TIMES))
    assert_is_the_pressure(js.read_field(path, blocks="internal"), VOLUME, TIMES)
    parts = [(t, p, f"car_{s}/car_{s}_{p}.vtu") for s, t in enumerate(TIMES) for p in (1, 2)]
    assert_is_the_pressure(js.read_field(index(parts)), AREA, TIMES)
    (tmp_path / parts[0][2]).unlink()
    with pytest.raises(js.InputError, match="damaged or missing"):
        js.read_field(tmp_path / "car_0.vtm", blocks="boundary")


@pytest.mark.parametrize("binary", [True, False])
def test_ensight_time_set(tmp_path, binary):
    path = write_ensight(tmp_path, TIMES, binary)
    with pytest.raises(js.InputError, match="volumes 'fluid'; surfaces 'wall'"):
        js.read_field(path)
    assert_is_the_pressure(js.read_field(path, blocks="fluid"), VOLUME, TIMES)
    assert_is_the_pressure(js.read_field(tmp_path, blocks="wall"), AREA, TIMES)


def test_ensight_as_vtk_writes_it(tmp_path):
    with pv.vtk_verbosity("off"):
        with_pressure(box()).save(tmp_path / "box.case")
    assert_is_the_pressure(js.read_field(tmp_path), VOLUME)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("name", ["box.geo", "p.000", "p.002"])
def test_ensight_cut_short_is_refused(tmp_path, binary, name):
    path = write_ensight(tmp_path, TIMES, binary)
    content = (tmp_path / name).read_bytes()
    for length in np.linspace(0, len(content) - 2, 9).astype(int):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(js.InputError):
            js.read_field(path, blocks="wall").load()


@pytest.mark.parametrize(
    ("binary", "name", "end"),
    [
        (False, "box.case", b"scalar per"),
        (False, "box.geo", b"hexa8\n "),
        (True, "box.geo", b"quad"),
    ],
)
def test_ensight_cut_at_a_keyword_is_refused(tmp_path, binary, name, end):
    path = write_ensight(tmp_path, TIMES, binary)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: content.index(end) + len(end)])
    with pytest.raises(js.InputError):
        js.read_field(path, blocks="wall")


@pytest.mark.parametrize("times", [None, TIMES])
@pytest.mark.parametrize("location", ["CellCenter", "Vertex"])
def test_cgns(tmp_path, times, location):
    path = write_cgns(tmp_path / "flow.cgns", times, location=location)
    assert_is_the_pressure(js.read_field(path), VOLUME, times)


@pytest.mark.parametrize("wall", ["section", "boundary"])
def test_a_cgns_wall_comes_once_and_without_the_volumes_points(tmp_path, wall):
    path = write_cgns(tmp_path / "flow.cgns", TIMES, wall, "Vertex")
    case = js.read_field(path, blocks="wall")
    assert_is_the_pressure(case, AREA, TIMES)
    assert case.sizes["point"] == 54
    write_cgns(path, TIMES, wall, "CellCenter")
    assert_is_the_pressure(js.read_field(path), VOLUME, TIMES)
    with pytest.raises(js.InputError, match=r"no values on .*wall"):
        js.read_field(path, blocks="wall")


def test_a_file_of_cgns_for_each_time(tmp_path):
    for step, time in enumerate(TIMES):
        write_cgns(tmp_path / f"flow_{step}.cgns", [time])
    assert_is_the_pressure(js.read_field(tmp_path), VOLUME, TIMES)


def test_damaged_cgns_is_refused(tmp_path):
    path = write_cgns(tmp_path / "flow.cgns", TIMES)
    content = path.read_bytes()
    with h5py.File(path, "a") as file:
        del file["Base/fluid/ZoneIterativeData"]
    with pytest.raises(js.InputError, match="FlowSolutionPointers"):
        js.read_field(path)
    for length in (0, 100, len(content) // 2, len(content) - 8):
        path.write_bytes(content[:length])
        with pytest.raises(js.InputError, match="damaged"):
            js.read_field(path)
