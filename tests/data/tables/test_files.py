import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.data import Schema, numbers, write_rows

CLEAN = "speed,T [°C],NOx\n1500,20.5,0.125\n2000,-3.25,1250.75\n2500,7,0.001\n"
EXPECTED = pd.DataFrame(
    {"speed": [1500, 2000, 2500], "T [°C]": [20.5, -3.25, 7], "NOx": [0.125, 1250.75, 0.001]}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1500", "1.500").replace("1250", "1.250"),
    "quoted thousands": CLEAN.replace("1500", '"1,500"'),
    "aligned": CLEAN.replace("T [°C]", '"T [°C]"').replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "titles": "Bench 4, run 7\nEngine,OM611\nTorque,400\n\n" + CLEAN,
    "comments": "# from the rig\n# " + CLEAN,
    "units row": CLEAN.replace("NOx\n", "NOx\nrpm,°C,g/s\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", **options):
        (tmp_path / "bench.csv").write_bytes(text.encode(encoding))
        return js.read_table(tmp_path / "bench.csv", **options)

    return write_and_read


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(read, form, encoding):
    pd.testing.assert_frame_equal(read(SAVED[form], encoding), EXPECTED, check_dtype=False)


@pytest.mark.parametrize("names", [["Δp", "θ"], ["±5%", "<b>NOx</b> [µg/m³]"], ["温度", "λ"]])
def test_names_keep_their_symbols(read, names):
    assert list(read(",".join(names) + "\n1,2\n")) == names


@pytest.mark.parametrize("code", ["0x10", "12345678901234567891"])
@pytest.mark.parametrize("row", [0, 3000])
def test_identifiers_are_not_retyped(read, code, row):
    assert str(read("id,b\n" + "1,0.5\n" * row + f"{code},1.5\n2,2.5\n")["id"][row]) == code


def test_a_partly_empty_row_keeps_its_place(read):
    rows = read("a,b,c\n,,3\n1,n/a,3\n4,5,6\n")
    assert np.isnan(numbers(rows, ["a", "b"])).tolist() == [[1, 1], [0, 1], [0, 0]]


def test_totals_at_the_foot_are_left_out_aloud(read):
    with pytest.warns(js.DataWarning, match="totals from row 6"):
        rows = read(CLEAN + "\nTotal,24.25,1250.9\nMean:,8.1,417\n\n")
    pd.testing.assert_frame_equal(rows, EXPECTED, check_dtype=False)
    assert len(read("load,NOx\nmax,1\nmin,2\nmax,3\n")) == 3


def test_the_decimal_mark_may_show_only_far_down(read):
    rows = read("a;b\n" + "1;2\n" * 400 + "1,500;0,5\n")
    assert rows.iloc[-1].tolist() == [1.5, 0.5]


def test_messages_give_the_row_of_the_file(read):
    rows = read("Title\n\na,b\n1,2\n\n,\n3,4\n5,oops\n")
    for part in (rows, rows[1:], rows.sort_values("a", ascending=False)):
        with pytest.raises(js.InputError, match=r"^bench.csv: column 'b' has text in row 8 "):
            numbers(part, ["a", "b"])


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_could_separate_thousands_is_not_guessed(read, mark):
    text = f"a;b\n1{mark}500;1\n2{mark}250;2\n"
    with pytest.raises(js.InputError, match=r"'a' has a number whose decimal mark .* row 2"):
        numbers(read(text), ["a"])
    assert read(text, decimal=mark)["a"].tolist() == [1.5, 2.25]
    assert read(text, decimal=".,".replace(mark, ""))["a"].tolist() == [1500, 2250]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1,2\n3,4\n", "no row of column names"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 does not have the header's 2 cells"),
        ("a b c\n1 2 3\n4   6\n7 8 9\n", "row 3 does not have the header's 3 cells"),
        ("a,a,b\n1,2,3\n", "2 columns are called 'a'"),
    ],
)
def test_broken_files_are_named(read, text, message):
    with pytest.raises(js.InputError, match=f"bench.csv: .*{message}"):
        numbers(read(text), ["a"])


def test_files_that_cannot_be_opened(tmp_path):
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04")
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)) * 9)
    for name in ("absent.csv", "absent.xlsx", "cut.xlsx", "binary.csv"):
        with pytest.raises(js.InputError, match=name):
            js.read_table(tmp_path / name)


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "bench.XLSX"
    for row in [[], ["Bench 4"], list(EXPECTED), [], *EXPECTED.to_numpy().tolist()]:
        book.active.append(row)
    second = book.create_sheet("other")
    for row in (["a", "b"], [1, 2], [3, "?"]):
        second.append(row)
    book.active = 1
    book.save(path)
    pd.testing.assert_frame_equal(js.read_table(path), EXPECTED, check_dtype=False)
    with pytest.raises(js.InputError, match="sheet 'other': column 'b' has text in row 3"):
        numbers(js.read_table(path, sheet="other"), ["b"])
    with pytest.raises(js.InputError, match="third"):
        js.read_table(path, sheet="third")


def test_the_published_workbook_equals_its_csv(data):
    book = js.read_table(data / "bosch-engine-steady/engine1_normalized.xlsx")
    text = js.read_table(data / "bosch-engine-steady/engine1.csv")
    np.testing.assert_allclose(numbers(book, text.columns[1:]), text.iloc[:, 1:], atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_written_numbers_read_back_exactly(read, seed):
    random, stream = np.random.default_rng(seed), io.StringIO()
    values = random.standard_normal((3, 400)) * 10.0 ** random.integers(-20, 20, (3, 400))
    write_rows(pd.DataFrame(values.T, columns=["a", "b, c", "=SUM(A1)"]), stream)
    rows = read(stream.getvalue())
    assert stream.getvalue().startswith('a,"b, c",\'=SUM(A1)')
    assert list(rows) == ["a", "b, c", "=SUM(A1)"]
    assert np.array_equal(rows.to_numpy().T, values)


def test_a_table_copied_from_markdown_gains_no_row(tmp_path):
    (tmp_path / "t.csv").write_text("```csv\nrun,x\nA,1.5\nB,2.5\n```\n")
    assert js.read_table(tmp_path / "t.csv").to_dict("list") == {"run": ["A", "B"], "x": [1.5, 2.5]}


def test_a_unit_in_full_width_brackets_is_converted(tmp_path):
    (tmp_path / "t.csv").write_text("Temp （°C）,p［kPa］\n20.5,150\n", encoding="utf-8")
    values = Schema.of(["Temp [K]", "p [bar]"]).read(tmp_path / "t.csv")
    np.testing.assert_allclose(values, [[293.65, 1.5]])
