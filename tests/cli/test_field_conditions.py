"""A condition comes from a file, or from a name that leaves no doubt; otherwise it is asked for."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.cli.commands.field._conditions import resolved, stated


def found(option, names, files=None):
    paths = list(map(Path, names.split()))
    (values,) = resolved(stated([option]), paths, files or [xr.Dataset()] * len(paths)).values()
    return np.asarray(values).tolist()


@pytest.mark.parametrize(
    ("name", "names", "values"),
    [
        ("yaw", "yaw_2.5.nc YAW=10.nc car_yaw7_fine.nc", [2.5, 10, 7]),
        ("yaw", "yaw_2p5.nc yaw_m5.nc yaw_-7.5.nc yaw_+3deg.nc", [2.5, -5, -7.5, 3]),
        ("re", "Re_1e5.nc Re_2.5E+06.nc pressure_Re400.nc", [1e5, 2.5e6, 400]),
        ("yaw", "yaw_05_pitch_2.nc yaw_10_pitch_3.nc", [5, 10]),
        ("T", "T_300_t_5.nc T_400_t_9.nc", [300, 400]),
        ("re", "re_1/yaw_5.nc re_1/yaw_9.nc re_2/yaw_5.nc", [1, 1, 2]),
        ("yaw", "yaw_5/a/b/c.nc yaw_9/a/b/c.nc", [5, 9]),
        ("yaw", "yaw_5/postProcessing/surfaces/*/p.raw", [5]),
        ("yaw", "yaw_5/wake.nc", [5]),
    ],
)
def test_names_that_give_the_value(name, names, values):
    assert found(name, names) == values


@pytest.mark.parametrize(
    ("name", "names"),
    [
        *[("re", f"{each}.nc") for each in ("Re_100k", "Re_1M", "Re_1_M", "re-0001", "Re_1x10^5")],
        *[("yaw", f"{each}.nc") for each in ("yaw_2_5", "yaw_2,5", "yaw-5", "yaw_5_to_yaw_9")],
        ("yaw", "yaw_5/yaw_2_5.nc"),
        ("ma", "Ma_08.nc Ma_085.nc"),
        ("p", "p_1_bar.nc p_200_kPa.nc"),
        ("yaw", "yaw_3/old/runs/a.nc"),
        ("yaw", "yaw_3/a.nc yaw_3/b.nc"),
        ("yaw", "sweep_yaw_10/baseline.nc sweep_yaw_10/yaw_5.nc"),
        ("yaw", "yaw_3/runs/a.nc yaw_3/runs/b.nc yaw_4/c.nc"),
    ],
)
def test_names_that_leave_a_doubt_ask_for_the_values(name, names):
    with pytest.raises(js.InputError, match=f"Give the values.*--condition {name}="):
        found(name, names)
    values = [0.25 * (1 + index) for index in range(len(names.split()))]
    assert found(f"{name}={','.join(map(str, values))}", names) == values


def test_values_inside_files_are_brought_to_one_unit():
    files = [
        xr.Dataset({"speed": ((), 10.0, {"units": "m/s"})}),
        xr.Dataset({"Speed [km/h]": ("point", [72.0, 72.0])}),
    ]
    assert found("speed", "speed_1.nc speed_2.nc", files) == pytest.approx([10, 20])
    with pytest.raises(js.InputError, match="'rpm', which does not convert to 'm/s'"):
        found("speed", "a.nc b.nc", [files[0], xr.Dataset({"speed [rpm]": 5.0})])


def test_a_time_or_a_field_is_not_taken_for_a_condition():
    file = xr.Dataset({"U": ("point", [1.0, 2.0])}, {"t": [0.0, 1.0]})
    assert found("T", "T_300.nc", [file]) == [300]
    assert found("U", "U_10.nc U_20.nc", [file, file]) == [10, 20]


def test_an_order_is_checked_against_float32_values():
    files = [xr.Dataset({"ma": np.float32(value)}) for value in (0.3, 0.1)]
    with pytest.raises(js.InputError, match="not in the order"):
        found("ma=0.1,0.3", "a.nc b.nc", files)


def test_a_repeated_condition_adds_its_values():
    assert stated(["yaw=5", "yaw=7,speed=30"]) == {"yaw": [5, 7], "speed": [30]}


@pytest.mark.parametrize(("tail", "unit"), [("deg", "deg"), ("_rad", "rad"), ("_fine", "")])
def test_an_angle_keeps_the_unit_in_its_name(tail, unit):
    paths = [Path(f"yaw_{value}{tail}.nc") for value in (1, 2)]
    assert resolved({"yaw": []}, paths, [xr.Dataset()] * 2)["yaw"].attrs["units"] == unit
