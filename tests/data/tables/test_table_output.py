import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data

READERS = {
    ".csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    ".tsv": lambda path: pd.read_csv(path, sep="\t", engine="pyarrow"),
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    ".parquet": pd.read_parquet,
}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("rows", [3, 1100])
def test_content_matches_the_suffix_with_every_digit_row_and_unit(tmp_path, suffix, rows):
    random = np.random.default_rng(0)
    x = random.standard_normal(rows) * 10.0 ** random.integers(-9, 9, rows)
    table = pd.DataFrame({"p": x, "n": np.arange(rows), "speed_rpm": 0.5, "ok": x > 0})
    table.loc[1, "p"] = np.nan
    table.attrs["units"] = {"p": "kPa", "n": "-", "speed_rpm": "rpm"}
    data.write_runs([table[:2], table[2:]], tmp_path / f"t{suffix}")
    expected = table.rename(columns={"p": "p [kPa]", "n": "n [-]"})
    for read in (READERS[suffix], js.read_table):
        pd.testing.assert_frame_equal(read(tmp_path / f"t{suffix}"), expected, check_exact=True)


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "#N/A", "007", "-x", "bell\a"]
    data.write_table(pd.DataFrame({"=A1": texts, "id": 2**60 + 1}), tmp_path / "t.xlsx")
    notes, codes = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [cell.value for cell in notes] == ["=A1", *texts[:4], "bell "]
    assert {cell.data_type for cell in notes} == {"s"}
    assert codes[1].value == str(2**60 + 1)


def test_parquet_takes_mixed_cells_and_arrays(tmp_path):
    table = pd.DataFrame({0.5: [1.5, "outside", None], "curve": list(np.ones((3, 2, 2)))})
    data.write_table(table, tmp_path / "t.parquet")
    read = pd.read_parquet(tmp_path / "t.parquet")
    assert read["0.5"].dropna().tolist() == ["1.5", "outside"]
    assert np.stack(read["curve"][2]).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("name", "rows"), [("t.dcm", 1), ("t.xls", 1), ("t.json", 1), ("t.mf4", 1), ("t.xlsx", 2**20)]
)
def test_what_cannot_be_written_is_refused_and_nothing_is_replaced(tmp_path, name, rows):
    (tmp_path / name).write_text("precious")
    with pytest.raises(js.InputError, match=r"\.csv"):
        data.write_table(pd.DataFrame({"a": np.zeros(rows)}), tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_a_link_does_not_put_text_into_a_workbook(tmp_path):
    (tmp_path / "t.csv").symlink_to("bench.xlsx")
    with pytest.raises(js.InputError, match="another format"):
        data.write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
