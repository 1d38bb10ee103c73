"""Closed-form test functions from the computer-experiments literature, on the unit cube."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _within(unit: Floats, *limits: tuple[float, float]) -> Floats:
    low, high = np.array(limits).T
    return (low + unit * (high - low)).T


def friedman(unit: Floats) -> Floats:
    a, b, c, d, e = unit.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def branin(unit: Floats) -> Floats:
    a, b = _within(unit, (-5, 10), (0, 15))
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def ishigami(unit: Floats) -> Floats:
    a, b, c = (2 * unit.T - 1) * np.pi
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def franke(unit: Floats) -> Floats:
    a, b = 9 * unit.T
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def circuit(unit: Floats) -> Floats:
    """Midpoint voltage of an output-transformerless push-pull circuit."""
    b1, b2, feedback, c1, c2, gain = _within(
        unit, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    )
    load = gain * (c2 + 9)
    numerator = (12 * b2 / (b1 + b2) + 0.74) * load + feedback * (11.35 + 0.74 * load / c1)
    return numerator / (load + feedback)


def piston(unit: Floats) -> Floats:
    """Cycle time of a piston in a cylinder."""
    mass, area, volume, spring, pressure, ambient, gas = _within(
        unit,
        (30, 60),
        (0.005, 0.02),
        (0.002, 0.01),
        (1e3, 5e3),
        (9e4, 11e4),
        (290, 296),
        (340, 360),
    )
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / swept**2))


def robot_arm(unit: Floats) -> Floats:
    """Reach of a planar arm of three segments."""
    angles = np.cumsum(2 * np.pi * unit[:, 3:], axis=1)
    return np.abs((unit[:, :3] * np.exp(1j * angles)).sum(axis=1))


def cantilever(unit: Floats) -> Floats:
    """Tip displacement of a beam under two loads."""
    width, height, across, down = _within(unit, (1.5, 4), (2, 5), (300, 700), (800, 1200))
    return 0.138 / (width * height) * np.hypot(down / height**2, across / width**2)


def engine(unit: Floats) -> Floats:
    """An NOx-like surface of speed, load, pressure, temperature and EGR, in ppm."""
    speed, load, pressure, temperature, egr = unit.T
    base = 150 + 900 * load**1.5 * (1 - 0.35 * speed) + 60 * np.sin(5 * speed) * load
    return base * np.exp(-1.4 * egr + 0.3 * temperature) * (1 + 0.25 * pressure)


def wing_weight(unit: Floats) -> Floats:
    """Of a light aircraft, in the six of its ten inputs that matter most."""
    area, aspect, sweep, thickness, load, gross = _within(
        unit, (150, 200), (6, 10), (-10, 10), (0.08, 0.18), (2.5, 6), (1700, 2500)
    )
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * (100 * thickness / cosine) ** -0.3
    return 0.0371 * area**0.758 * shape * (load * gross) ** 0.49 + 0.05 * area
