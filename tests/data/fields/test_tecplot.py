"""Tecplot ASCII."""

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.data.fields.meshes._mesh import mesh_of
from tests.data.fields.mesh_writers import box, pressure

X, Y = np.meshgrid([0, 1, 3, 4.0], [0, 2, 3.0])
HEAD = 'TITLE = "a ZONE I=2"\n# a remark\nVARIABLES = "X [mm]", "Y [mm]"\n"p [Pa]"\n'
# A square of area 1, and a triangle of area 0.5 beside it.
NODES = "0 1 1 0 2\n0 0 1 1 0\n"


def rows(*columns, separator=" "):
    table = np.column_stack([np.ravel(column) for column in columns])
    return "".join(separator.join(map(str, row)) + "\n" for row in table.tolist())


def block(*columns):
    return rows(np.concatenate([np.ravel(column) for column in columns]))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "flow.dat").write_text(text)
        return js.read_field(tmp_path / "flow.dat", **options)

    return read


@pytest.mark.parametrize(
    "zone",
    [
        "ZONE I=4, J=3, F=POINT\n" + rows(X, Y, X - Y, separator=", "),
        "zone i = 4 j = 3\n" + rows(X, Y, X - Y).replace(".0", ".0D+00"),
        'ZONE T="a, b"\n I=4, J=3, K=1, ZONETYPE=Ordered\n DATAPACKING=BLOCK\n DT=(SINGLE SINGLE '
        'SINGLE )\n AUXDATA Common.Time="1"\n' + block(X) + "4*0, 4*2 4*3\n" + block(X - Y),
        "ZONE I=3 J=4 F=POINT\n" + rows(X.T, Y.T, (X - Y).T) + 'TEXT X=1, Y=2, T="a note"\n',
    ],
)
def test_an_ordered_zone_is_a_grid(read, zone):
    case = read(HEAD + zone)
    assert case["p [Pa]"].dims == ("y", "x")
    np.testing.assert_array_equal(case["p [Pa]"], X - Y)
    assert (case.x.attrs["units"], case["p [Pa]"].attrs["units"]) == ("mm", "Pa")


def test_cell_centred_values_on_a_curved_grid(read):
    zone = "ZONE I=4 J=3 DATAPACKING=BLOCK VARLOCATION=([3]=CELLCENTERED)\n"
    case = read(HEAD + zone + block(X + Y, Y, np.arange(6)), variable="p")
    np.testing.assert_array_equal(case["p [Pa]"], np.arange(6))
    np.testing.assert_allclose(case.area, [2, 4, 2, 1, 2, 1])
    np.testing.assert_allclose(case.y, [1, 1, 1, 2.5, 2.5, 2.5])
    assert case["p [Pa]"].attrs["units"] == "Pa"


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("ZONETYPE=FEQuadrilateral", "1 2 3 4\n2 5 3 3\n"),
        ("ZONETYPE=FEPolygon FACES=6", "1 2 2 3 3 4 1 4 2 5 5 3\n1 1 1 0 2 2\n0 2 0 1 0 0\n"),
    ],
)
def test_faces_keep_their_corners_and_winding(read, kind, cells):
    zone = f"ZONE NODES=5 ELEMENTS=2 {kind} DATAPACKING=BLOCK VARLOCATION=(3=CELLCENTERED)\n"
    case = read(HEAD + zone + NODES + "10 20\n" + cells)
    np.testing.assert_allclose(case.area, [1, 0.5])
    np.testing.assert_array_equal(case["p [Pa]"], [10, 20])
    assert mesh_of(case).corners.tolist() == [0, 1, 2, 3, 1, 4, 2]


def test_times_with_shared_nodes_and_a_choice_of_zones(read):
    volume = box()
    skin = volume.extract_surface(algorithm=None).triangulate()
    zones = [
        ("fluid", "BRICK", volume, volume.cell_connectivity.reshape(-1, 8)),
        ("wall", "TRIANGLE", skin, skin.regular_faces),
    ]
    text = "VARIABLES = X Y Z P\n"
    for time in (0.5, 0.25):
        for number, (name, kind, mesh, corners) in enumerate(zones, 1):
            text += f'ZONE T="{name} {time}" N={mesh.n_points} E={mesh.n_cells} F=FEPOINT '
            text += f"ET={kind} STRANDID={number} SOLUTIONTIME={time} "
            values = pressure(mesh.points, time)
            if time == 0.5:
                text += "\n" + rows(*mesh.points.T, values) + rows(*corners.T + 1)
            else:
                text += f"VARSHARELIST=([1-3]={number}) CONNECTIVITYSHAREZONE={number}\n"
                text += rows(values)
    with pytest.raises(js.InputError, match=r"volumes 'fluid 0.25'; surfaces 'wall 0.25'"):
        read(text)
    for name, size in (("fluid*", 2), ("wall*", 10)):
        case = read(text, blocks=name)
        points = np.column_stack([case.x, case.y, case.z])
        np.testing.assert_allclose(case.P, pressure(points, np.array([[0.25], [0.5]])))
        assert list(case.time) == [0.25, 0.5]
        assert case.area.sum() == pytest.approx(size)


def test_zones_side_by_side_are_joined_and_on_the_same_nodes_are_snapshots(read):
    zone = "ZONE I=4 J=3 F=POINT\n"
    case = read(HEAD + zone + rows(X, Y, X) + zone + rows(X + 4, Y, X + 4))
    np.testing.assert_array_equal(case["p [Pa]"], case.x)
    assert case.area.sum() == 24
    case = read(HEAD + zone + rows(X, Y, X) + zone + rows(X, Y, Y))
    np.testing.assert_array_equal(case["p [Pa]"], [X, Y])
    assert "time" not in case.coords
    text = HEAD + "".join(f"ZONE T={name} I=4 J=3\n" + rows(X, Y, X) for name in ("mean", "rms"))
    with pytest.raises(js.InputError, match=r"same points.*'mean', 'rms'"):
        read(text)
    np.testing.assert_array_equal(read(text, blocks="mean")["p [Pa]"], X)


def test_a_file_for_each_time(tmp_path):
    for step, time in enumerate([0.1, 0.3]):
        zone = f"ZONE I=4 J=3 F=POINT SOLUTIONTIME={time}\n"
        (tmp_path / f"flow_{step}.tec").write_text(HEAD + zone + rows(X, Y, time * X))
    case = js.read_field(tmp_path)
    np.testing.assert_array_equal(case["p [Pa]"], [0.1 * X, 0.3 * X])
    assert list(case.time) == [0.1, 0.3]


def test_a_plain_table_is_still_one(read):
    case = read("Variables = position and pressure\nx y p\n" + rows(X, Y, X - Y))
    np.testing.assert_array_equal(case.p, (X - Y).ravel())


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ("ZONE I=4 J=3 F=POINT\n" + rows(X, Y, X)[:-12], "33 numbers.*36.*cut short"),
        ("ZONE I=4 J=3 F=POINT\n" + rows(X, Y, X).replace(".", ","), "decimal marks"),
        ("ZONE I=2 F=POINT\n0 0 1\n1 0 ******\n", r"line 7 has '\*+'"),
        ("ZONE I=4 J=3\n" + block(X, Y, X), "DATAPACKING"),
        ("ZONE N=5 E=1 F=FEBLOCK ET=TRIANGLE\n" + NODES + "5*1\n0 1 2\n", "not among its 5"),
        ("ZONE E=1 F=FEBLOCK ET=TRIANGLE\n" + NODES, "incomplete header"),
        ("ZONE I=4 J=3 F=POINT\n", "cut short"),
        ("", "no zone"),
    ],
)
def test_damage_is_named(read, zone, message):
    with pytest.raises(js.InputError, match=message):
        read(HEAD + zone)


def test_binary_files_are_named(tmp_path):
    (tmp_path / "flow.plt").write_bytes(b"#!TDV112\x01\0\0\0")
    with pytest.raises(js.InputError, match=r"binary Tecplot.*ASCII"):
        js.read_field(tmp_path / "flow.plt")
