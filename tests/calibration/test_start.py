import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.calibration.engine import RANGES, calibrated, engine, fit, grid_of

SPEEDS, TORQUES = [900, 3500], [0, 280]


def old(values, down=SPEEDS, across=TORQUES, names=("speed", "torque")):
    table = pd.DataFrame(np.broadcast_to(values, (2, 2)), down, across)
    return table.rename_axis(index=names[0], columns=names[1])


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"egr [%]": old([10, 30])}, r"10 to 30 \(%\).*'egr \[-\]'"),
        ({"egr [%]": old(0)}, "State the models' unit"),
        ({"egr": old([0, 30])}, "State the map's unit"),
        ({"boost": old([1100, 1500])}, "State the map's unit"),
        ({"boost": old([0.01, 0.02])}, "State the map's unit"),
        ({"egr": old(0.1, down=[90, 1100 / 3])}, "State the axis's unit"),
        ({"egr": old(0.1, [0, 1400], [10, 1300], (None, None))}, "which of its axes"),
    ],
)
def test_what_would_need_a_guess_is_refused(start, message):
    with pytest.raises(js.InputError, match=message):
        calibrated(start=start)


def test_stated_units_settle_it(tmp_path):
    rows = engine(grid_of(RANGES)).rename(columns={"egr": "egr [-]"})
    models = fit(rows, inputs=rows.columns[:4])
    cal = calibrated(models, start={"AGR": old(30)}, labels={"egr": "AGR [%]"})
    np.testing.assert_allclose(cal.before["egr"], 0.3)
    js.export(cal, tmp_path / "new.dcm")
    np.testing.assert_allclose(js.read_maps(tmp_path / "new.dcm")["AGR"], 10, atol=0.01)


def test_unnamed_axes_go_in_the_only_order_that_suits_the_ranges():
    by_torque = old([0.0, 0.4], down=[0, 1100], across=[0, 4000], names=(None, None))
    before = calibrated(start={"egr": by_torque}).before["egr"]
    np.testing.assert_allclose(before[120], before.index / 10_000)


def test_a_trace_of_road_speed_alone_is_pointed_to_a_vehicle():
    with pytest.raises(js.InputError, match=r"Vehicle\(\)\.drive"):
        calibrated(over={"time_s": [0, 1, 2], "speed_kmh": [0, 5, 10]})


def test_a_table_on_the_new_breakpoints_is_laid_out_as_the_results_are():
    same = [0.1, 0.3]
    table = old([0.0, 0.4], same, same, (None, None))
    plan = js.design(dict.fromkeys(["a", "b", "egr"], (0, 0.4)), 20)
    model = js.fit(plan.eval("y = a + egr"), response="y", inputs="all", model="polynomial")
    axes = {"a": same, "b": same}
    cal = js.calibrate(model, minimize="y", axes=axes, over=axes, start={"egr": table})
    np.testing.assert_allclose(cal.before["egr"], table)
