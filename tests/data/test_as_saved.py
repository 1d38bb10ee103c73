"""What a table keeps on its way through a file."""

import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import data


def test_a_share_stays_a_share(tmp_path):
    data.write_table(
        data.with_units(pd.DataFrame({"egr": [0.2]}), {"egr": "-"}), tmp_path / "t.csv"
    )
    assert data.Schema.of(["egr [%]"]).read(js.read_table(tmp_path / "t.csv")) == pytest.approx(20)


def test_parquet_is_named_for_itself_and_not_for_its_source(tmp_path):
    table = pd.DataFrame({"a": [1.0]})
    table.attrs = {"source": "other.mat"}
    table.to_parquet(tmp_path / "t.parquet")
    assert data.where(js.read_table(tmp_path / "t.parquet")) == "t.parquet: "


def test_names_match_when_run_together_but_numbers_stay_apart():
    assert data.match(["fuel_cut", "engine_stop"], ["EngineStop", "fuelcut"]) == [
        "fuelcut",
        "EngineStop",
    ]
    with pytest.raises(js.InputError, match="no column"):
        data.match(["x_1_2"], ["x12"])
