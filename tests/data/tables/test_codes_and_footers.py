"""Cells and rows that hold numbers, but no measurements."""

import itertools

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.data import observations
from tests.tables import table

STATISTICS = ["sum", "mean", "min", "max", "std", "median", "var"]


def grid(response, a, b):
    rows = pd.DataFrame(itertools.product(a, b), columns=["a", "b"])
    return rows.assign(y=response(rows["a"], rows["b"]))


def with_footer(rows, statistics):
    return pd.concat([rows, rows.agg(statistics)], ignore_index=True)


@pytest.mark.parametrize("code", [-999.9, 9999.99, -99.9, 9.91e37])
def test_a_code_is_found_in_float32(tmp_path, code):
    rows, path = table().astype("float32"), tmp_path / "t.parquet"
    rows.loc[41, "y"] = code
    rows.to_parquet(path)
    with pytest.raises(js.InputError, match=r"code for 'no value' in row 42") as refusal:
        observations(path, "y", "all")
    advised = float(str(refusal.value).split("missing=[")[1].split("]")[0])
    for missing in (code, advised):
        with pytest.warns(js.DataWarning, match="1 of 100 rows"):
            assert 42 not in observations(path, "y", "all", missing=[missing]).rows


def test_one_stated_code_does_not_hide_another():
    rows = table()
    rows.loc[[3, 41], "y"] = -999, 9999
    with pytest.raises(js.InputError, match=r"row 41 .* \(--missing=-999,9999\)"):
        observations(rows, "y", "all", missing=[-999])
    with pytest.warns(js.DataWarning, match="2 of 100 rows"):
        observations(rows, "y", "all", missing=[-999, 9999])


def test_a_dead_channel_is_named():
    with pytest.raises(js.InputError, match="'y' has what looks like a code"):
        observations(table().assign(y=-999.0), "y", "all")
    assert len(observations(table().assign(x0=999.0), "y", "all").y) == 100


@pytest.mark.parametrize("decimals", [2, 15])
@pytest.mark.parametrize(
    "statistics", [*([each] for each in STATISTICS), ["sum", "mean"], STATISTICS[::-1]]
)
def test_statistics_at_the_foot_are_named(statistics, decimals):
    rows = with_footer(table() * 50, statistics).round(decimals)
    with pytest.raises(js.InputError, match=r"row 100 is the .* of the rows above"):
        observations(rows, "y", "all")
    assert len(observations(rows, "y", "all", exclude=rows.index[100:]).y) == 100


def test_each_row_of_a_footer_is_named_whatever_is_excluded():
    rows = with_footer(table(), ["sum", "mean"])
    with pytest.raises(js.InputError, match=r"row 100 is the sum .* row 101 their mean"):
        observations(rows, "y", "all", exclude=[7])
    with pytest.raises(js.InputError, match="row 101 is the mean"):
        observations(rows, "y", "all", exclude=[100])
    with pytest.raises(js.InputError, match="row 100 is the count"):
        observations(pd.concat([table(), table().describe()]), "y", "all")


@pytest.mark.parametrize("statistics", [["mean"], ["min", "max"], ["sum"]])
def test_a_footer_below_a_grid(statistics):
    rows = grid(lambda a, b: np.sin(a) + np.cos(b), range(1, 6), range(2, 9))
    with pytest.raises(js.InputError, match="row 35 is the"):
        observations(with_footer(rows, statistics), "y", "all")


@pytest.mark.parametrize(
    "response",
    [
        lambda a, b: a + 2.37 * b,
        lambda a, b: a**2 + np.exp(b),
        lambda a, b: a**3 * np.pi + np.sin(b),
        lambda a, b: np.clip(a + b, 0, 1),
        lambda a, b: a * b,
        lambda a, b: 0 * a,
    ],
)
def test_corners_centres_and_repeats_of_a_design_are_measurements(response):
    rows = grid(response, [-1, 0, 1], np.linspace(-1, 1, 5))
    for last in rows.index:
        moved = pd.concat([rows.drop(last), rows.loc[[last]]])
        for each in (moved, pd.concat([rows, rows.loc[[last]]])):
            assert len(observations(each, "y", "all").y) == len(each)


def test_small_tables_of_whole_numbers_are_not_taken_for_footers():
    random = np.random.default_rng(0)
    for _ in range(200):
        rows = pd.DataFrame(random.integers(0, 5, (random.integers(5, 20), 3)), columns=[*"aby"])
        assert len(observations(rows, "y", "all").y) == len(rows)


def test_empty_cells_among_objects_are_not_text():
    rows = table().astype(object)
    rows.loc[[3, 41], "y"] = None, np.nan
    with pytest.warns(js.DataWarning, match="2 of 100 rows"):
        assert len(observations(rows, "y", "all").y) == 98
