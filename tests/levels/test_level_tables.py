import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data
from tests.levels.engine import INPUTS, bench, fitted, fresh

POINT = {"egr": 0.5, "injector": "B", "pilots": 3, "load": 0.5}


def levels(rows, **options):
    found = data.observations(rows, "nox", INPUTS, **options).levels
    return {
        name: (own.labels, own.is_ordered) for name, own in zip(INPUTS, found, strict=True) if own
    }


def test_text_a_categorical_type_a_named_column_and_a_planned_set_have_levels():
    rows = bench()
    injector = {"injector": (("A", "B", "C", "D"), False)}
    assert levels(rows) == injector | {"pilots": ((2, 3, 4), True)}
    assert levels(rows, categorical="Pilots") == injector | {"pilots": ((2, 3, 4), False)}
    assert levels(rows.astype({"pilots": "category"}))["pilots"] == ((2, 3, 4), False)
    assert levels(rows.assign(pilots=rows.pilots / 2)) == injector
    assert levels(rows.assign(injector=" " + rows.injector.astype(str)))["injector"][0][0] == "A"


def test_only_the_levels_of_complete_rows_count():
    rows = bench()
    rows.loc[rows.injector == "B", "nox"] = np.nan
    rows.loc[0, "injector"] = None
    with pytest.warns(js.DataWarning, match="1 in 'injector'"):
        assert levels(rows)["injector"][0] == ("A", "C", "D")


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("injector", 7, r"'injector' has a number in row 5 \('7'\)"),
        ("pilots", "two", r"'pilots' has text in row 5 \('two'\)"),
    ],
)
@pytest.mark.parametrize("categorical", [None, ["injector", "pilots"]])
def test_numbers_among_text_are_refused_by_their_cell(column, cell, message, categorical):
    rows = bench().astype({column: object})
    rows.loc[5, column] = cell
    with pytest.raises(js.InputError, match=message):
        levels(rows, categorical=categorical)


def test_what_cannot_be_a_category():
    rows = bench()
    with pytest.raises(js.InputError, match="64 different labels in 64 rows"):
        levels(rows.assign(injector=[f"run {n}" for n in range(64)]))
    with pytest.raises(js.InputError, match="categorical: there is no input 'nox'"):
        levels(rows, categorical=["nox"])
    with pytest.raises(js.InputError, match="'nox' has text"):
        levels(rows.assign(nox="high"))
    with pytest.warns(js.DataWarning, match="'A', 'a' as different levels"):
        levels(rows.assign(injector=rows.injector.cat.rename_categories({"C": "a"})))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_labels_survive_a_file(tmp_path, suffix):
    names = {"A": "None", "B": "=1+1", "C": "7-hole, Ø 0.1"}
    rows = bench()
    rows["injector"] = rows.injector.cat.rename_categories(names)
    data.write_table(rows, tmp_path / f"t.{suffix}")
    assert levels(tmp_path / f"t.{suffix}")["injector"] == levels(rows)["injector"]


def test_a_label_that_looks_like_a_number_is_found_in_a_column_of_numbers():
    gears = data.Schema.of(["gear"], levels=[data.Levels.of(["R", "2", "1"])])
    assert gears.read(pd.DataFrame({"gear": [2, 1]})).ravel().tolist() == [1, 0]
    assert gears.read(pd.DataFrame({"gear": ["R", 2]})).ravel().tolist() == [2, 1]


def test_numeric_levels_convert_between_units_and_from_float32():
    rails = data.Schema.of(["p [bar]"], levels=[data.Levels.of([0.7, 1.1], is_ordered=True)])
    given = pd.DataFrame({"p [kPa]": np.float32([110, 70])})
    assert rails.read(given).ravel().tolist() == [1.1, 0.7]


def test_every_way_to_give_a_point_agrees():
    model = fitted()
    expected = model.predict(POINT)
    assert model.levels == {"injector": ["A", "B", "C", "D"], "pilots": [2, 3, 4]}
    for point in (list(POINT.values()), np.array([0.5, 1, 3, 0.5]), pd.Series(POINT)):
        assert model.predict(point) == expected
    both = POINT | {"injector": ["B", None]}
    for points in (both, pd.DataFrame(both), pd.DataFrame(both).to_numpy()):
        np.testing.assert_allclose(model.predict(points), [expected, np.nan])
        assert model.inside(points).tolist() == [True, False]
    rows = fresh()
    reordered = rows.assign(injector=rows.injector.cat.reorder_categories(list("DCBA")))
    assert np.array_equal(model.predict(reordered), model.predict(rows))


@pytest.mark.parametrize("call", ["predict", "std", "inside", "__call__"])
@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINT | {"injector": "b"}, r"unseen level, 'b'\. Did you mean 'B'\?"),
        (POINT | {"injector": 1}, "unseen level, 1. The model knows only 'A', 'B', 'C', 'D'"),
        (POINT | {"pilots": 2.5}, "unseen level, 2.5. The model knows only 2, 3, 4"),
        (pd.DataFrame(POINT | {"injector": ["A", "E"]}), r"unseen level in row 1 \('E'\)"),
        (pd.DataFrame(POINT | {"pilots": [2, 5]}), r"unseen level in row 1 \('5'\)"),
        (np.array([0.5, 0.5, 3, 0.5]), "An array holds 0 for 'A', 1 for 'B'"),
    ],
)
def test_an_unseen_level_is_an_error(call, points, message):
    with pytest.raises(js.InputError, match=message):
        getattr(fitted(), call)(points)


def test_validation_reads_labels_as_the_model_knows_them():
    rows = bench().query("injector != 'A'").astype({"injector": str})
    expected = np.sqrt(np.mean((fitted().predict(rows) - rows.nox) ** 2))
    assert fitted().validate(rows).rmse == pytest.approx(expected)
    with pytest.raises(js.InputError, match="unseen level"):
        fitted().validate(rows.replace("B", "E"))
