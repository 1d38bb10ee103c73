"""Spellings and sizes of units, against their definitions."""

import math

import pytest

from jaxsurr.data import conversion, is_unit

POUND, FOOT, GRAVITY = 0.45359237, 0.3048, 9.80665


@pytest.mark.parametrize(
    ("source", "target", "two_are"),
    [
        ("kPa", "bar", 0.02),
        ("KPA", "mbar", 20),
        ("MPA", "Bar", 20),
        ("mPa", "Pa", 0.002),
        ("PSI", "Pa", 2 * POUND * GRAVITY / 0.0254**2),
        ("bar (a)", "hPa", 2000),
        ("kPa(g)", "barg", 0.02),
        ("°C", "K", 275.15),
        ("deg F", "℃", -50 / 3),
        ("K", "degF", 3.6 - 459.67),
        ("C", "F", 35.6),
        ("°C/s", "K/min", 120),
        ("rad/s", "RPM", 60 / math.pi),
        ("rad/s", "1/min", 60 / math.pi),
        ("Hz", "rpm", 120),
        ("Hz", "rad/s", 4 * math.pi),
        ("min⁻¹", "U/min", 2),
        ("1/s", "min-1", 120),
        ("r/min", "rev/s", 1 / 30),
        ("°CA", "deg", 2),
        ("rad", "CAD", 360 / math.pi),
        ("deg BTDC", "°CA bTDC", 2),
        ("lb-ft", "Nm", 2 * POUND * GRAVITY * FOOT),
        ("ft.lb", "N·m", 2 * POUND * GRAVITY * FOOT),
        ("kNm", "NM", 2000),
        ("MNm", "mNm", 2e9),
        ("m ** 3", "l", 2000),
        ("N-m", "N m", 2),
        ("nm", "µm", 0.002),
        ("hp", "KW", 1.1 * POUND * GRAVITY * FOOT),
        ("PS", "W", 150 * GRAVITY),
        ("MW", "mW", 2e9),
        ("Mg", "kg", 2000),
        ("%", "ppm", 20_000),
        ("Vol.-%", "ppmC1", 20_000),
        ("ppm C3", "ppmC1", 6),
        ("ppb", "PPM", 0.002),
        ("%", "-", 0.02),
        ("lb/h", "KG/H", 2 * POUND),
        ("g s-1", "kg/hr", 7.2),
        ("t/h", "kg/h", 2000),
        ("g/stroke", "mg/Hub", 2000),
        ("mm³/str", "ml/stroke", 0.002),
        ("g/bhp-hr", "g/(kW h)", 2 / (0.55 * POUND * GRAVITY * FOOT)),
        ("l/100km", "ml/km", 20),
        ("mph", "m s^-1", 0.89408),
        ("kcal", "kJ", 8.368),
        ("widgets", "widgets", 2),
    ],
)
def test_units_convert(source, target, two_are):
    assert conversion(source, target)(2.0) == pytest.approx(two_are, rel=1e-12)
    assert conversion(target, source)(two_are) == pytest.approx(2.0, rel=1e-12)


@pytest.mark.parametrize(
    "pair",
    [
        "nm Nm", "mw kW", "barg bar", "psig psia", "°bTDC °aTDC", "°bTDC °CA", "deg %", "rad -",
        "1/s rad/s", "mg/stroke mg", "mg/stroke mg/cycle", "mg/stroke kg/h", "ppm g/kg", "wt% vol%",
        "ppmvd ppm", "ppm mg/m3", "FSN %", "dB -", "dBm W", "gr g", "foo bar", "9**9**9 m", "K kW",
    ],
)  # fmt: skip
def test_units_that_measure_different_things_or_are_in_doubt_do_not(pair):
    source, target = pair.split()
    assert conversion(source, target) is None
    assert conversion(target, source) is None


def test_units_are_told_from_names():
    units = "rpm ft.lb CAD mg/cycle PSI ppm hp [bar] (km/h) - [-] (-) % °C 1/min g/kWh FSN m^2 s"
    assert all(map(is_unit, units.split()))
    assert not any(
        map(
            is_unit,
            [
                "",
                "()",
                "12",
                *["speed", "NOx", "n", "t", "p", "T", "x", "y", "air/fuel", "EGR%", "Time"],
            ],
        )
    )
