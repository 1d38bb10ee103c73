"""The text that PIV programs export."""

import numpy as np
import pytest

import jaxsurr as js

# The rows run down the image, as most programs write them.
X, Y = np.meshgrid([0.5, 1.5, 2.5, 3.5], [2.25, 1.25, 0.25])
BAD = (X == 1.5) & (Y > 1)
U, V = np.where(BAD, 0, X + Y), np.where(BAD, 0, X - Y)


def rows(*columns, separator):
    table = np.column_stack([np.ravel(column) for column in columns])
    return "".join(separator.join(f"{cell:g}" for cell in row) + "\n" for row in table)


EXPORTS = {
    "insight.vec": (
        r'TITLE="C:\run\" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", '
        'DATASETAUXDATA TimeUnit="ms" ZONE I=4, J=3, F=POINT\n'
        + rows(X, Y, U + 9.99e9 * BAD, V, np.where(BAD, -3, 1), separator=", ")
    ),
    "davis.txt": (
        '#DaVis 8.1.6 2D-vector 32 3 4 "position" "mm" "position" "mm" "velocity" "m/s"\n'
        + rows(X, Y, U, V, separator="\t").replace(".", ",")
    ),
    "davis.dat": (
        'TITLE = "B00001"\nVARIABLES = "x", "y", "z", "Vx", "Vy", "isValid"\n'
        'ZONE T="Frame 0", I=4, J=3, F=POINT\n' + rows(X, Y, 0 * X, U, V, ~BAD, separator=" ")
    ),
    "openpiv.txt": (
        "# x\ty\tu\tv\tflags\tmask\n"
        + rows(X, Y, U, V, BAD & (Y > 2), BAD & (Y < 2), separator="\t")
    ),
    "pivlab.txt": (
        "PIVlab, ASCII chart output - 07-Jan-2025\n"
        "FRAME: 1, filenames: A: a.png & B: b.png, conversion factor xy (px -> m): 0.5\n"
        "x [mm],y [mm],u [m/s],v [m/s],Vector type [-],vorticity [1/s]\n"
        + rows(X, Y, U, V, 1 + BAD, X, separator=",")
    ),
    "dantec.csv": (
        ">>*HEADER*<<\nFileID:DSExport.CSV\nVersion:2\nGridSize:{Width=4, Height=3}\n"
        "TimeStamp:#1, 0.25 s\n>>*DATA*<<\n"
        "x,y,x (pix)[pix],y (pix)[pix],x (mm)[mm],y (mm)[mm],U pix[pix],V pix[pix],U[m/s],V[m/s],"
        "Length[m/s],Status\n"
        + rows(X // 1, Y // 1, 8 * X, 8 * Y, X, Y, 3 * U, 3 * V, U, V, X, 16 * BAD, separator=",")
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_vectors_come_on_their_grid_with_nan_where_invalid(tmp_path, name):
    (tmp_path / name).write_text(EXPORTS[name])
    case = js.read_field(tmp_path / name)
    np.testing.assert_array_equal(list(case.values()), np.where(BAD, np.nan, [U, V])[:, ::-1])
    np.testing.assert_array_equal(case.x, X[0])
    np.testing.assert_array_equal(case.y, Y[::-1, 0])
    if "mm" in EXPORTS[name]:
        assert [item.attrs["units"] for item in (case.x, *case.values())] == ["mm", "m/s", "m/s"]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_that_is_cut_short_is_refused(tmp_path, name):
    (tmp_path / name).write_text("".join(EXPORTS[name].splitlines(keepends=True)[:-1]))
    with pytest.raises(js.InputError, match="cut short"):
        js.read_field(tmp_path / name)


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_encodings_and_line_ends_change_nothing(tmp_path, name, encoding, end):
    (tmp_path / name).write_text(EXPORTS[name])
    plain = js.read_field(tmp_path / name)
    (tmp_path / name).write_text(EXPORTS[name], encoding, newline=end)
    assert js.read_field(tmp_path / name).identical(plain)


def test_time_stamps_beat_the_numbers_in_names(tmp_path):
    for step, time in enumerate(["0.25", "0.75"]):
        text = EXPORTS["dantec.csv"].replace("0.25 s", f"{time} s")
        (tmp_path / f"Export.{step:06}.csv").write_text(text)
    assert list(js.read_field(tmp_path).time) == [0.25, 0.75]


def test_a_solvers_mask_or_status_is_not_taken_for_a_flag(tmp_path):
    for flag in ("mask", "Status"):
        (tmp_path / "t.csv").write_text(f"x,y,u,v,{flag}\n" + rows(X, Y, U, V, BAD, separator=","))
        np.testing.assert_array_equal(js.read_field(tmp_path / "t.csv").u, U.ravel())


def test_the_insight_samples(data):
    case = js.read_field(data / "piv-samples")
    assert list(case) == ["U", "V"]
    assert dict(case.sizes) == {"time": 2, "y": 63, "x": 63}
    for step, file in enumerate(sorted((data / "piv-samples").glob("*.vec"))):
        x, y, u, _, flag = np.loadtxt(file, delimiter=",", skiprows=1).T
        found = case.U[step].to_series().loc[list(zip(y, x, strict=True))]
        np.testing.assert_array_equal(found, np.where(flag > 0, u, np.nan))
        assert js.read_field(file, "CHC").CHC.sum() == flag.sum()
