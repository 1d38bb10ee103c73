"""Units stay with their columns through what people do to a DataFrame."""

import pickle

import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data

IN_BAR = data.Schema.of(["p"], ["bar"])


def bench(unit="kPa", name="p", source="a.csv"):
    table = pd.DataFrame({"run": [1, 2], name: [150.0, 150.0]})
    table.attrs = {"source": source}
    return data.with_units(table, {name: unit})


def changed(table, change):
    change(table)
    return table


@pytest.mark.parametrize(
    "use",
    [
        lambda: bench().query("run > 1").dropna().sort_values("p").reset_index().assign(q=1),
        lambda: bench()[["p"]].astype("float32").sample(2).copy(),
        lambda: bench().groupby("run").mean(),
        lambda: bench().set_index("run").interpolate().round(3),
        lambda: pickle.loads(pickle.dumps(bench())),
        lambda: pd.concat([bench(), bench("KPA", source="b.csv")], ignore_index=True),
        lambda: pd.concat([bench()[["run"]], bench()["p"]], axis=1),
        lambda: bench("K", "T").merge(bench(), on="run"),
        lambda: bench().merge(pd.DataFrame({"run": [1, 2], "q": 3})),
        lambda: bench().merge(bench("bar"), on="run").rename(columns={"p_x": "p"}),
        lambda: bench().join(pd.DataFrame({"q": [3, 4]})),
        lambda: bench(name="boost").rename(columns={"boost": "p"}),
        lambda: bench(name="boost").set_axis(["run", "p"], axis=1),
        lambda: bench().rename(columns={"p": "p [kPa]"}),
        lambda: bench().rename(index=str),
        lambda: changed(bench(name="q"), lambda t: setattr(t, "columns", ["run", "p"])),
        lambda: {"p": bench(name="boost")["boost"]},
    ],
)
def test_units_survive(use):
    assert data.as_points(use(), IN_BAR) == pytest.approx(1.5)


def test_tables_in_different_units_do_not_mix_unnoticed():
    with pytest.warns(js.DataWarning, match="'p' is in kPa and bar"):
        mixed = pd.concat([bench(), bench("bar")])
    with pytest.raises(js.InputError, match="is in kPa or bar"):
        data.as_points(mixed, IN_BAR)
    with pytest.raises(js.InputError, match="is in kPa or bar"):
        data.as_points(bench().rename(columns={"p": "p_bar"}), IN_BAR)


def test_stating_units_leaves_the_table_alone():
    table = bench()
    other = data.with_units(table, {"p": "bar"})
    other.loc[0, "p"] = 1.5
    assert (table.attrs["units"], table.p[0]) == ({"p": "kPa"}, 150)
