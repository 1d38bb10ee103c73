"""Which row is the header, and that no row of data is lost in finding it."""

import csv
import io
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.data import numbers, row_numbers


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    """Reads rows that are spelled as CSV, from text or from a workbook."""
    path = tmp_path / f"bench.{request.param}"

    def cell(text):
        return float(text) if text.lstrip("-").replace(".", "", 1).isdecimal() else text or None

    def write_and_read(text, **options):
        if request.param == "csv":
            path.write_text(text, "utf-8")
        else:
            book = openpyxl.Workbook()
            for row in csv.reader(io.StringIO(text)):
                book.active.append(list(map(cell, row)))
            book.save(path)
        return js.read_table(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    "units",
    [
        "rpm,ft.lb,CAD,mg/cycle,PSI,ppm",
        "rpm,psi,hp",
        "1/min,-,-",
        "s,1,bar",
        "ppm,ppm,ppm",
        "°KW,furlong,g/(kW h)",
    ],
)
@pytest.mark.parametrize("title", ["", "Bench 4,run 7\n"])
def test_a_row_of_units(read, units, title):
    units = units.split(",")
    names = ["speed", "torque", "SOI", "fuel", "boost", "NOx"][: len(units)]
    lines = [names, units, ["1.5"] * len(units), ["2"] * len(units)]
    rows = read(title + "\n".join(map(",".join, lines)))
    assert rows.to_dict("list") == {name: [1.5, 2] for name in names}
    assert {n: u.removesuffix(".0") for n, u in rows.attrs["units"].items()} == dict(
        zip(names, units, strict=True)
    )


@pytest.mark.parametrize("header", ["T,N,V", "T [°C],v (km/h),EGR [%]", "a,b,c"])
def test_names_below_a_title_are_not_units(read, header):
    assert list(read(f"Bench 4,run 7\n{header}\n1,2,3\n")) == header.split(",")


@pytest.mark.parametrize(
    "first", ["10:00:00,NaN", "10:00:00,ERR", "10:00:00,no signal", "start,-", "start,#DIV/0!"]
)
def test_a_first_row_without_a_number_is_data(read, first):
    rows = read(f"time,load\n{first}\n10:00:01,5\n10:00:02,6\n")
    assert list(rows) == ["time", "load"]
    assert rows["time"].tolist() == [first.split(",")[0], "10:00:01", "10:00:02"]


def test_a_first_row_that_could_be_the_header_is_named(read):
    with pytest.warns(js.DataWarning, match="row 2 for the header and row 1 for a title"):
        read("point,load\nidle,stalled\npart,5\nfull,6\n")


@pytest.mark.parametrize("nothing", ["NaN,NaN", "n/a,", "none,-"])
def test_a_row_that_says_nan_is_kept_and_a_blank_one_is_not(read, nothing):
    rows = read(f"a,b\n{nothing}\n1,2\n\n,\n{nothing}\n3,4\n")
    assert row_numbers(rows).tolist() == [2, 3, 6, 7]
    assert row_numbers(read("a\n1\nNaN\n\n2\n")).tolist() == [2, 3, 5]


def test_a_table_of_text_keeps_every_row(read):
    rows = read("injector,fuel\nA,diesel\nB,HVO\n")
    assert rows.to_dict("list") == {"injector": ["A", "B"], "fuel": ["diesel", "HVO"]}


@pytest.mark.parametrize("before", [1, 80])
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("label", ["1", "A"])
def test_a_second_header_with_another_column_is_refused(read, before, gap, label):
    text = "a,b\n" + f"{label},2\n" * before + gap + "a,b,c\n" + f"{label},2,3\n" * 120
    with pytest.raises(js.InputError, match=f"row {before + 2 + len(gap)} is a second header"):
        read(text)


@pytest.mark.parametrize("second", ["b,a,c", "a,c", "a,b,c,d"])
def test_another_header_far_down_is_refused(read, second):
    with pytest.raises(js.InputError, match="row 402 "):
        read("a,b,c\n" + "1,2,3\n" * 400 + f"{second}\n1,2\n")


def test_joined_logs_may_repeat_their_header(read):
    rows = read("a,b,c\nrpm,-,bar\n1,2,3\n" * 3)
    assert numbers(rows, ["a", "b", "c"]).tolist() == [[1, 2, 3]] * 3
    assert row_numbers(rows).tolist() == [3, 6, 9]


@pytest.mark.parametrize("first", ["n,M\n", ""])
def test_another_table_above_the_header_is_refused(read, first):
    with pytest.raises(js.InputError, match="hold data, but stand above the header"):
        read(first + "1,2\n" * 80 + "a,b,c\n" + "1,2,3\n" * 120)


def test_labelled_rows_above_another_table_are_named(read):
    with pytest.warns(js.DataWarning, match="above the header in row 5: row 2, 3, 4"):
        read("id,y\nrun 1,5\nrun 2,6\nrun 3,7\na,b,c\n" + "1,2,3\n" * 5)


def test_a_comment_below_the_header_does_not_replace_it(read):
    assert read("x,y\n# cold, wet\n1,2\n").to_dict("list") == {"x": [1], "y": [2]}


def test_settings_above_the_header_are_passed_over_aloud(read):
    with pytest.warns(js.DataWarning, match="above the header in row 4: row 2"):
        assert list(read("bore,stroke\n83,92\n\na,b,c\n1,2,3\n4,5,6\n")) == ["a", "b", "c"]


@pytest.mark.parametrize("title", ["", "# from the rig\n", "Bench\n\n"])
@pytest.mark.parametrize("first", ["5", "NaN"])
def test_a_table_without_a_header_is_read_given_names(read, title, first):
    text = f"{title}10:00:00,{first},\n10:00:01,6,1\n10:00:02,7,2\n"
    with pytest.raises(js.InputError, match=r"no row of column names.*names=.*--names"):
        read(text)
    rows = read(text, names=["time", "load", "gear"])
    np.testing.assert_array_equal(rows["load"], [float(first), 6, 7])
    assert row_numbers(rows)[0] == 1 + title.count("\n")
    for names in (["time", "load"], ["time", "load", "gear", "more"]):
        with pytest.raises(js.InputError, match=f"3 columns, and {len(names)} names"):
            read(text, names=names)


def test_an_operating_point_called_max_is_no_footer(read):
    text = "point,speed,NOx\nidle,800,1\npart,2000,5\n"
    assert len(read(text + "max,4000,3\n")) == 3
    with pytest.warns(js.DataWarning, match="totals from row 4"):
        assert len(read(text + "max,2000,5\nmin,800,1\n")) == 2


def test_a_lone_quote_cannot_swallow_rows(tmp_path):
    (path := tmp_path / "t.csv").write_text('a,b,note\n1,2,cold\n3,4,"\n5,6,"\n7,8,warm\n')
    with pytest.raises(js.InputError, match="row 3 opens a quote"):
        js.read_table(path)
    path.write_text('a,b,note\n1,2,"cold,\nthen warm"\n3,4,\n')
    assert js.read_table(path)["b"].tolist() == [2, 4]


@pytest.mark.parametrize("names", [["time", "nmot\\ETKC:1"], ["time", "n", "M", "p", "NOx"]])
def test_incas_text_export(tmp_path, names):
    units = ["s", "rpm", "Nm", "", "ppm"][: len(names)]
    values = np.arange(3.0 * len(names)).reshape(3, -1) / 4
    lines = [
        ["ETASAsciiItemFile", "record", "CrLf", "Tab"],
        ["sampleCount", "3      "],
        [*names, ""],
        ["f8"] * len(names),
        [f'"{unit}"' for unit in units],
        *values.astype(str),
    ]
    (path := tmp_path / "t.ascii").write_bytes("\r\n".join(map("\t".join, lines)).encode())
    rows = js.read_table(path)
    assert rows.equals(pd.DataFrame(values, columns=names))
    assert rows.attrs["units"] == {n: u for n, u in zip(names, units, strict=True) if u}


def untidy(random):
    """The lines of a file, and the serial number that each row of data has in its last cell."""
    width, lines, serials = random.integers(2, 5), [], []
    first_cells = random.choice(["{}.5", "10:00:{:02}", "run {}"])
    titles = ["Bench 4", "Engine,OM611", "Torque,400", "# a note, 3", ""]
    lines += random.choice(titles, random.integers(3)).tolist()
    for block in range(random.choice([1, 1, 2, 3])):
        width += block and random.choice([-1, 0, 1, 2])
        width = max(width, 2)
        lines.append(",".join([*["n", "M", "p", "q", "r", "u", "w"][: width - 1], "serial"]))
        lines += [",".join(["rpm", *["bar"] * (width - 1)])] * random.integers(2)
        for row in range(random.choice([1, 2, 5, 30])):
            serials.append(1000 + len(serials))
            middle = random.choice(
                ["2.25", "7", "NaN", "", "ERR"], width - 2, p=[0.5, *[0.125] * 4]
            )
            lines.append(",".join([first_cells.format(row), *middle, str(serials[-1])]))
            lines += [""] * (random.random() < 0.1)
    return lines, serials


def test_no_row_disappears_silently(read):
    random, whole = np.random.default_rng(0), 0
    for _ in range(150):
        lines, serials = untidy(random)
        with warnings.catch_warnings(action="error", category=js.DataWarning):
            try:
                rows = read("\n".join(lines))
                found = numbers(rows, ["serial"])[:, 0]
            except (js.InputError, js.DataWarning):
                continue
        assert found.tolist() == serials, lines
        assert [lines[row - 1][-4:] for row in row_numbers(rows)] == list(map(str, serials))
        whole += 1
    assert whole > 55
