"""Tables in files other than short text, long ones, and the limits on them."""

import io
import zipfile

import hdf5storage
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

import jaxsurr as js
from jaxsurr.data import numbers, read_runs, write_rows, write_table
from jaxsurr.data.tables.formats import _text
from tests.tables import table

ROWS = table(30)
COLUMNS = {name: column.to_numpy() for name, column in ROWS.items()}


def test_parquet_keeps_a_named_index_as_a_column(tmp_path):
    ROWS.set_index("x0").to_parquet(tmp_path / "t.parquet")
    assert js.read_table(tmp_path / "t.parquet").equals(ROWS)


@pytest.mark.parametrize("save", [scipy.io.savemat, hdf5storage.savemat], ids=["old", "v7.3"])
@pytest.mark.parametrize(
    "variables",
    [
        COLUMNS | {"gain": 2.0, "note": "bench 4"},
        {"bench": COLUMNS},
        {"data": ROWS.to_numpy(), "names": np.array(list(ROWS), object)},
    ],
    ids=["vectors", "struct", "matrix"],
)
def test_matlab(tmp_path, save, variables):
    save(str(tmp_path / "t.mat"), variables)
    assert js.read_table(tmp_path / "t.mat").sort_index(axis=1).equals(ROWS)


def test_matlab_vectors_of_two_lengths_are_not_mixed(tmp_path):
    scipy.io.savemat(path := tmp_path / "t.mat", COLUMNS | {"axis": np.arange(4.0)})
    with pytest.warns(js.DataWarning, match="left out 'axis'"):
        assert js.read_table(path).equals(ROWS)
    assert js.read_table(path, sheet="axis").shape == (4, 1)


@pytest.mark.parametrize("suffix", ["mat", "parquet", "mf4"])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_other_content_is_refused_by_name(tmp_path, suffix):
    ROWS.to_csv(tmp_path / f"t.{suffix}")
    for name in (f"t.{suffix}", f"absent.{suffix}"):
        with pytest.raises(js.InputError, match=name):
            js.read_table(tmp_path / name)


def test_openfoam_forces_with_brackets_and_a_restart(tmp_path):
    header = "# Force\n# CofR : (0 0 0)\n#\n# Time   \t(total_x total_y)\t(viscous_x viscous_y)\n"
    for start, times in ((0, (0, 9, 10, 11)), (10, (10, 12)), (9.5, (9.5,))):
        (tmp_path / str(start)).mkdir()
        rows = "".join(f"{time} \t({start} 2)\t(3 4e-1)\n" for time in times)
        (tmp_path / str(start) / "force.dat").write_text(header + rows)
    forces = js.read_table(tmp_path)
    assert list(forces) == ["Time", "total_x", "total_y", "viscous_x", "viscous_y"]
    assert forces["Time"].tolist() == [0, 9, 9.5, 10, 12]
    assert forces["total_x"].tolist() == [0, 0, 9.5, 10, 10]


@pytest.mark.parametrize("parts", ["pressure viscous", "pressure, viscous, porous"])
def test_the_foundations_forces_have_a_vector_for_each_part(tmp_path, parts):
    names = [
        f"{kind}_{part}_{axis}"
        for kind in ("forces", "moments")
        for part in parts.replace(",", "").split()
        for axis in "xyz"
    ]
    values = np.arange(len(names)).reshape(2, -1, 3) / 4
    row = " ".join("(" + " ".join(f"({x} {y} {z})" for x, y, z in each) + ")" for each in values)
    header = f"# Forces\n# CofR : (0 0 0)\n# Time   forces({parts}) moments({parts})\n"
    (tmp_path / "forces.dat").write_text(f"{header}0.1   {row}\n0.2\t{row}\n")
    forces = js.read_table(tmp_path / "forces.dat")
    assert list(forces) == ["Time", *names]
    assert forces.iloc[1].tolist() == [0.2, *values.ravel()]


def test_a_folder_of_forces_and_moments(tmp_path):
    def write(name, value, times):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        rows = "".join(f"{time}\t({value} 0 0)\n" for time in times)
        (tmp_path / name).write_text(f"# Time \t(total_x total_y total_z)\n{rows}")

    write("0/force.dat", 1, [1, 2, 2, 3])
    write("0/moment.dat", 2, [1, 2, 2])
    for folder in (tmp_path, tmp_path / "0"):
        rows = js.read_table(folder)[["Time", "force_total_x", "moment_total_x"]]
        np.testing.assert_array_equal(rows, [[1, 1, 2], [2, 1, 2], [2, 1, 2], [3, 1, np.nan]])
    write("0/force_0.dat", 5, [1, 2, 2])
    with pytest.warns(js.DataWarning, match="force_0.dat is a later run"):
        assert js.read_table(tmp_path)["force_total_x"].tolist() == [5, 5, 5]


def test_numbered_logs_are_not_taken_for_restarts(tmp_path):
    for run in (1, 2):
        (tmp_path / f"run_{run}.csv").write_text("time,load\n0,1\n1,2\n")
    with pytest.raises(js.InputError, match="Give a file"):
        js.read_table(tmp_path)


@pytest.mark.parametrize(
    ("separator", "mark", "encoding"),
    [(",", ".", "utf-8-sig"), (";", ",", "utf-16"), (" ", ".", "cp1252")],
)
def test_a_long_file_is_the_same_whole_and_in_runs(
    tmp_path, monkeypatch, separator, mark, encoding
):
    rows, path = table(9000).rename(columns={"y": "°C"}), tmp_path / "t.csv"
    lines = rows.to_csv(index=False, sep=separator, decimal=mark).splitlines()
    path.write_text("\n".join(["Title", *lines[:50], "", *lines[50:], ""]), encoding)
    monkeypatch.setattr(_text, "BLOCK_CHARACTERS", 2**17)
    runs = list(read_runs(path))
    assert len(runs) > 3
    assert np.array_equal(np.vstack([numbers(run, rows.columns) for run in runs]), rows)
    assert js.read_table(path).equals(rows)

    with path.open("a", encoding=encoding) as file:
        file.write(separator.join(["1", "oops", "3"]))
    with pytest.raises(js.InputError, match="text in row 9004"):
        numbers(list(read_runs(path))[-1], ["x1"])


@pytest.mark.parametrize("rows", [40, 3000])
def test_a_written_table_reads_back_the_same(tmp_path, rows):
    random = np.random.default_rng(rows)
    real = random.standard_normal(rows) * 10.0 ** random.integers(-30, 30, rows)
    written = pd.DataFrame(
        {"-real": real, "whole": np.arange(rows) * 1.0, "count": np.arange(rows)}
    )
    written = written.assign(flag=real > 0, gaps=np.where(real > 0, real, np.nan))
    for each in (written, written.assign(text=random.choice(["=1+1", "'@a", "b, c", "é"], rows))):
        write_table(each, tmp_path / "t.csv")
        assert (
            js.read_table(tmp_path / "t.csv")
            .astype({"flag": str})
            .equals(each.astype({"flag": str}))
        )
    write_rows(each, text := io.StringIO())
    assert ",=" not in text.getvalue()


def test_a_stray_cell_matters_only_with_content_and_in_the_sheet_that_is_read(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "stray.xlsx"
    for sheet in (book.active, book.create_sheet("stray")):
        sheet["A1"], sheet["A2"] = "a", 1
        sheet["AU1048576"].number_format = "0.00"
    sheet["AU1048576"] = "x"
    book.save(path)
    assert js.read_table(path).to_dict("list") == {"a": [1]}
    for sheet in ("stray", 1):
        with pytest.raises(js.InputError, match="reaches to AU1048576"):
            js.read_table(path, sheet=sheet)


def test_workbooks_past_the_limits_are_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "a", 1
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(js.InputError, match="reaches to ZZ1000000"):
        js.read_table(tmp_path / "stray.xlsx")
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 3 * 2**29
    with pytest.raises(js.InputError, match=r"unpacks to 1\.5 GiB"):
        js.read_table(tmp_path / "large.xlsx")
