import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.data import observations
from tests.tables import table


def with_cell(value, column="x1"):
    rows = table().astype({column: object if isinstance(value, str) else float})
    rows.loc[41, column] = value
    return rows


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (None, r"never guessed.*'x0', 'x1'"),
        (["x0", "y"], "is the response"),
        (["x0", "x0"], "more than once"),
        (["x11"], "Did you mean 'x1'"),
    ],
)
def test_inputs_are_checked(inputs, message):
    with pytest.raises(js.InputError, match=message):
        observations(table(), "y", inputs)


def test_text_is_named_only_where_it_is_used():
    with pytest.raises(js.InputError, match=r"column 'x1' has text in row 41 \('n.a.\?'\)"):
        observations(with_cell("n.a.?"), "y", "all")
    assert len(observations(with_cell("n.a.?"), "y", ["x0"]).y) == 100


@pytest.mark.parametrize("value", [-999, -9999, 9999, -999.25, 9.91e37])
def test_a_sentinel_is_named_and_can_be_dropped_or_kept(value):
    rows = with_cell(value, "y")
    with pytest.raises(js.InputError, match=r"'y' has what looks like a code .* in row 41"):
        observations(rows, "y", "all")
    with pytest.warns(js.DataWarning, match="1 of 100 rows"):
        assert 41 not in observations(rows, "y", "all", missing=[value]).rows
    assert value in observations(rows, "y", "all", missing=[]).y


def test_999_is_ordinary_among_its_neighbours():
    rows = table().assign(x0=np.arange(900, 1000), x1=np.arange(-1000, -900))
    assert len(observations(rows, "y", "all").y) == 100


def test_an_unlabelled_row_of_totals_is_refused():
    rows = table()
    rows.loc[100] = rows.sum()
    with pytest.raises(js.InputError, match="row 100 is the sum"):
        observations(rows, "y", "all")


def test_incomplete_rows_are_counted_aloud():
    rows = with_cell(np.nan).assign(unused=np.nan)
    rows.loc[[3, 41], "y"] = np.nan
    with pytest.warns(js.DataWarning, match=r"left out 2 of 100 rows.*1 in 'x1', 2 in 'y'.*row 3"):
        assert len(observations(rows, "y", ["x0", "x1"]).y) == 98
    with pytest.raises(js.InputError, match=r"every row has an empty cell.*100 in 'unused'"):
        observations(rows, "y", "all")


def test_rows_are_excluded_by_label_or_mask():
    rows = with_cell("broken").iloc[::-1]
    shuffled_mask = pd.Series(np.arange(100) == 41)
    for exclude in ([41], 41, {41}, rows.index == 41, shuffled_mask):
        kept = observations(rows, "y", "all", exclude=exclude).rows
        assert set(range(100)) - set(kept) == {41}
    with pytest.raises(js.InputError, match="'400', not in the index"):
        observations(rows, "y", "all", exclude=[400])


def test_groups_from_several_columns():
    rows = table(8).assign(speed=[1, 1, 2, 2] * 2, load=list("abababab"))
    groups = observations(rows, "y", ["x0"], groups=["speed", "load"]).groups
    assert groups.tolist() == [0, 1, 2, 3] * 2


def test_names_that_differ_only_in_case_stay_apart():
    rows = table().rename(columns={"x0": "T", "x1": "t"})
    assert np.array_equal(observations(rows, "Y", ["t", "T"]).x, rows[["t", "T"]])
    with pytest.raises(js.InputError, match="no column 't'"):
        observations(rows.drop(columns="t"), "y", ["t", "T"])
