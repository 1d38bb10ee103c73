from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxsurr as js
from tests.calibration.engine import AXES, NOX, calibrated, nox_at

# As an ECU's tool writes it: torque along X, shared axes, other kinds of parameter, Windows-1252.
FROM_AN_ECU = """* Datensatz für Motor 2
KONSERVIERUNG_FORMAT 2.0
FUNKTIONEN
   FKT Air "1.0" "KENNFELD in a description"
END
FESTWERT Air_tMax
   EINHEIT_W "°C"
   WERT 90.0
END
STUETZSTELLENVERTEILUNG Air_nAxis 2
   EINHEIT_X "1/min"
   ST/X 1000 3400
END
GRUPPENKENNFELD Air_pDes_MAP 3 2
   LANGNAME "Ladedruck"
   FUNKTION Air
   EINHEIT_X "Nm"
   EINHEIT_W "hPa"
*SSTY\tAir_nAxis
   ST/X 20.0 120.0
   ST/X 260.0
   ST/Y 1000
   WERT 1100 1200
   WERT 1.3e3
   ST/Y 3400
   WERT 1400 1500 1600
END
KENNFELD Air_stMode_MAP 2 1
   ST/X 0 1
   ST/Y 0
   TEXT "off" "on"
END
"""


@cache
def result():
    axes = AXES | {"speed_rpm": np.linspace(1000, 4000, 16)}
    return calibrated(
        axes=axes, mean_limits={NOX: (None, nox_at(0.22))}, limits={"soot": (None, 1.7)}
    )


@pytest.mark.parametrize("suffix", [".dcm", ".xlsx", ".csv", ".tsv"])
def test_maps_read_back_exactly_with_their_names_and_units(suffix, tmp_path):
    (path,) = js.export(result(), tmp_path / f"maps{suffix}").files
    found = js.read_maps(path)
    assert list(found) == ["egr", "boost_bar"]
    for name, table in result().maps.items():
        pd.testing.assert_frame_equal(found[name], table, check_exact=True)
        assert found[name].attrs == table.attrs


def test_an_independent_parser_reads_the_dcm_file(tmp_path):
    reader = pytest.importorskip("dcmReader.dcm_reader").DcmReader()
    js.export(result(), tmp_path / "maps.dcm")
    reader.read(str(tmp_path / "maps.dcm"))
    for found in reader.get_characteristic_maps():
        table = pd.DataFrame(found.values)  # by Y, and then by X
        np.testing.assert_array_equal(table, result().maps[found.name])
        assert list(table.columns) == AXES["torque_Nm"]
        assert (found.unit_x, found.unit_y, found.x_dimension) == ("rpm", "Nm", 16)
    assert len(reader.get_characteristic_maps()) == 2
    assert max(map(len, (tmp_path / "maps.dcm").read_text().splitlines())) <= 132


def test_cells_outside_the_data_are_marked_in_each_format(tmp_path):
    for name in ("maps.xlsx", "maps.csv", "maps.dcm"):
        js.export(result(), tmp_path / name)
    rows = pd.read_csv(tmp_path / "maps.csv")
    assert ((rows.status == "outside the data") == (rows.speed_rpm > 3700)).all()
    assert "\n* ..............oo\n" in (tmp_path / "maps.dcm").read_text()
    sheet = openpyxl.load_workbook(tmp_path / "maps.xlsx")["egr"]
    assert [sheet[cell].fill.fgColor.rgb[2:] for cell in ("B3", "B18")] == ["000000", "D9D9D9"]


def test_an_ecus_map_goes_back_with_its_own_name_units_and_axes(tmp_path):
    (tmp_path / "ecu.dcm").write_bytes(FROM_AN_ECU.encode("cp1252"))
    assert list(js.read_maps(tmp_path / "ecu.dcm")) == ["Air_pDes_MAP"]
    cal = calibrated(
        axes=list(AXES),
        start=tmp_path / "ecu.dcm",
        labels={"boost": "Air_pDes_MAP", "egr": "Air_rEgr_MAP"},
        locked={"boost": {"speed_rpm": 1000}},
    )
    np.testing.assert_allclose(cal.before["boost_bar"], [[1.1, 1.2, 1.3], [1.4, 1.5, 1.6]])
    js.export(cal, tmp_path / "new.dcm")
    new = js.read_maps(tmp_path / "new.dcm")
    assert list(new) == ["Air_rEgr_MAP", "Air_pDes_MAP"]
    assert new["Air_pDes_MAP"][1000].tolist() == [1100, 1200, 1300]
    np.testing.assert_allclose(new["Air_pDes_MAP"].T, 1000 * cal.maps["boost_bar"])
    kept = 'GRUPPENKENNFELD Air_pDes_MAP 3 2\n   LANGNAME "Ladedruck"\n   FUNKTION Air\n'
    assert kept in (tmp_path / "new.dcm").read_text()
    assert "\n*SSTY\tAir_nAxis\n" in (tmp_path / "new.dcm").read_text()
    finer = calibrated(start=tmp_path / "ecu.dcm", labels={"boost": "Air_pDes_MAP"})
    np.testing.assert_allclose(finer.before["boost_bar"][20], [1.1, 1.2, 1.3, 1.4])
    assert ("Not in start", "egr") in finer.facts()
    js.export(finer, tmp_path / "finer.dcm")
    text = (tmp_path / "finer.dcm").read_text()
    assert '\nKENNFELD Air_pDes_MAP 3 4\n   LANGNAME "Ladedruck"' in text
    assert "*SSTY" not in text


def test_captions_name_the_axes_and_not_the_map(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "egr"
    top = [["Project X EGR map"], [], [None, None, "speed [rpm]"], [None, None, 800, 1600]]
    for row in [*top, ["torque [Nm]", 0, 0.3, 0.28], [None, 100, 0.25, 0.22]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = js.read_maps(tmp_path / "a.xlsx")["egr"]
    assert table.attrs["units"] == {"torque": "Nm", "speed": "rpm"}
    assert table.stack().reorder_levels(["speed", "torque"])[1600, 0] == 0.28


@pytest.mark.parametrize(("corner", "name"), [("egr [%]", "egr"), ("n/M", "a"), ("rpm", "a")])
def test_a_corner_may_name_the_map(corner, name, tmp_path):
    (tmp_path / "a.csv").write_text(f"{corner},0,100\n800,30,25\n1600,28,22\n")
    assert list(js.read_maps(tmp_path / "a.csv")) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "egr [%]\nspeed [rpm] \\ load,20,40\n1000,30.5,20\n2000,25,15.25\n",
        "\ufeffBench 4;;\r\n;;\r\negr [%];;\r\n;40;20\r\n2000;15,25;25\r\n1000;20;30,5\r\n;;\r\n",
        "\t20\t40\n1000\t30.5\t20\n\n2000\t25\t15.25",
        "speed,load,egr\n2000,20,25\n1000,20,30.5\n1000,40,20\n2000,40,15.25\n",
    ],
)
def test_text_as_people_save_it(text, tmp_path):
    (tmp_path / "egr.csv").write_bytes(text.encode())
    table = js.read_maps(tmp_path / "egr.csv")["egr"]
    assert table.loc[[1000, 2000], [20, 40]].to_numpy().tolist() == [[30.5, 20], [25, 15.25]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.dcm", FROM_AN_ECU.replace(" 1600", ""), "Air_pDes_MAP, at line 14, has 5 values"),
        ("a.dcm", FROM_AN_ECU.replace("1600", "1,6"), "other than numbers in WERT"),
        ("a.dcm", FROM_AN_ECU.replace("1600\nEND", "1600"), "has no END"),
        ("a.dcm", FROM_AN_ECU.replace("260.0", "120"), "distinct numbers"),
        ("a.dcm", FROM_AN_ECU * 2, "more than one map"),
        ("a.dcm", "DICM", "has no map"),
        ("a.csv", ",20,40\n1000,1,n.a.\n2000,2,3\n", "row 2 has 'n.a.'"),
        ("a.csv", ",20,40\n1000,,1\n2000,2,3\n", "no number at X = 1000, Y = 20"),
        ("a.csv", ",20,40\n1000,1,1\n2000,2,3\n,4,5\n", "row 4 does not start with a breakpoint"),
        ("a.csv", ",n.a.,40,60\n1000,1,2,3\n2000,4,5,6\n", "row 1 has 'n.a.'"),
        ("a.csv", ",20,40,60\nn.a.,1,2,3\n2000,4,5,6\n", "does not start as a grid does"),
        ("a.csv", "n,m,egr\n,1,2\n1,2,0\n2,1,0\n", "no value"),
        ("a.csv", ";20;40\n1.000;1;1\n2.000;2;3\n", "decimal mark"),
        ("a.csv", "n,m,egr\n1,1,0\n1,2,0\n2,1,0\n", "one row for each pair"),
        ("a.xlsx", "not a workbook", "a.xlsx"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(name, text, message, tmp_path):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(js.InputError, match=message):
        js.read_maps(tmp_path / name)


def test_names_stay_text(tmp_path):
    name = '=cmd|"x"\nEND ü [°C]'
    maps = js.Maps({name: pd.DataFrame(np.eye(2)).rename_axis(index="@n\nEND", columns="m")})
    for suffix in (".dcm", ".xlsx", ".csv"):
        js.export(maps, tmp_path / f"maps{suffix}")
    text = (tmp_path / "maps.dcm").read_text("ascii")
    assert text.splitlines().count("END") == 1
    assert "KENNFELD cmd_x_END_u 2 2" in text
    assert 'EINHEIT_W "degC"' in text
    assert openpyxl.load_workbook(tmp_path / "maps.xlsx").active["A1"].data_type == "s"
    assert "'=cmd" in (tmp_path / "maps.csv").read_text("utf-8")


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    table = pd.DataFrame(np.eye(2))
    with pytest.raises(js.InputError, match=r"written as \.dcm"):
        js.export(result(), tmp_path / "maps.c")
    with pytest.raises(js.InputError, match="the same name"):
        js.export(js.Maps({"a b": table, "a-b": table}), tmp_path / "maps.dcm")
    with pytest.raises(js.InputError, match="different axes"):
        js.export(js.Maps({"a": table, "b": table.set_axis([0, 5])}), tmp_path / "maps.csv")
    assert not list(tmp_path.iterdir())
