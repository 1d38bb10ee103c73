"""Families of steady fields to interpolate: public ones, and solutions of small PDEs."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.stats import qmc

from benchmarks.functions import Floats

SIDE = 40
X, Y = np.meshgrid(*[np.linspace(0, 1, SIDE)] * 2, indexing="ij")


class Family(NamedTuple):
    name: str
    conditions: Floats
    fields: Floats
    new_conditions: Floats
    new_fields: Floats
    points: Floats | None = None  # of a field on scattered points


def public(file: str, variable: str, cases: int) -> Iterator[Family]:
    """Trained on cases evenly spaced in sorted order, and tested on the rest."""
    if "JAXSURR_DATA" in os.environ:
        saved = np.load(Path(os.environ["JAXSURR_DATA"], "smithers", f"{file}.npz"))
        conditions, fields = saved["params"].astype(float), saved[variable].astype(float)
        order = np.argsort(conditions[:, 0])
        train = order[np.linspace(0, len(order) - 1, cases).round().astype(int)]
        test = np.setdiff1d(order, train)
        name = f"{file} {variable}, {cases} cases"
        split = conditions[train], fields[train], conditions[test], fields[test]
        yield Family(name, *split, saved["points"])


def solved(solver: Callable[..., Floats], d: int, cases: int, noise: float = 0) -> Iterator[Family]:
    """Conditions in the unit cube. `noise`, a share of the fields' spread, is only in training."""
    random = np.random.default_rng(0)
    train = np.linspace(0, 1, cases)[:, None] if d == 1 else qmc.Halton(d, rng=random).random(cases)
    test = 0.05 + 0.9 * random.random((40, d))
    fields, truth = (np.array([solver(*point) for point in points]) for points in (train, test))
    fields += noise * fields.std() * random.standard_normal(fields.shape)
    name = f"{solver.__name__}, {cases} cases" + (f", {noise:.0%} noise" if noise else "")
    yield Family(name, train, fields, test, truth)


def _transport(diffusivity: Floats, u: float, v: float, source: Floats, decay: float = 0) -> Floats:
    """-div(k grad T) + (u, v) · grad T + decay T = source, with T = 0 past the edges."""
    step, same = (
        SIDE * (sparse.eye(SIDE + 1, SIDE) - sparse.eye(SIDE + 1, SIDE, -1)),
        sparse.eye(SIDE),
    )
    operator = decay * sparse.eye(SIDE**2)
    for slope, speed in ((sparse.kron(step, same), u), (sparse.kron(same, step), v)):
        at_faces = abs(slope) @ diffusivity.ravel() / (abs(slope) @ np.ones(SIDE**2))
        operator += slope.T @ sparse.diags(at_faces) @ slope
        operator += speed * abs(slope).T @ slope / (2 * SIDE)
    return spsolve(operator.tocsc(), source.ravel()).reshape(SIDE, SIDE)


def blocks(*conductivities: float) -> Floats:
    """Heat conduction through stripes of different materials."""
    stripe = np.minimum(X * len(conductivities), len(conductivities) - 1).astype(int)
    return _transport(0.1 + 3 * np.array(conductivities)[stripe], 0, 0, np.ones_like(X))


def plume(angle: float, speed: float = 0.5) -> Floats:
    source = np.exp(-((X - 0.2) ** 2 + (Y - 0.3) ** 2) / 0.004)
    wind = (10 + 50 * speed) * np.exp(1.2j * angle)
    return _transport(np.ones_like(X), wind.real, wind.imag, source)


def front(place: float, steepness: float = 0.7) -> Floats:
    return 2 + np.tanh((X - 0.2 - 0.5 * place**1.5 - 0.1 * Y) * (5 + 25 * steepness))


def resonance(frequency: float) -> Floats:
    return _transport(np.ones_like(X), 0, 0, np.exp(3 * X * Y), decay=-17.5 * frequency)


def heater(x: float, y: float, loss: float) -> Floats:
    source = np.exp(-((X - 0.3 - 0.4 * x) ** 2 + (Y - 0.3 - 0.4 * y) ** 2) / 0.02)
    return _transport(np.ones_like(X), 0, 0, source, decay=100 * loss)


def boundary_layer(peclet: float) -> Floats:
    return _transport(np.ones_like(X), 1 + 70 * peclet, 0, np.ones_like(X))


def aerofoil(angle: float, camber: float) -> Floats:
    """Potential-flow pressure around a Joukowski section."""
    alpha, centre = 0.2 * angle, -0.1 + 0.15j * camber
    circle = abs(1 - centre) * np.exp(1j * (np.linspace(0.1, 6.2, 200) + np.angle(1 - centre)))
    speed = 2 * np.abs(np.sin(np.angle(circle) - alpha) + np.sin(alpha - np.angle(1 - centre)))
    return 1 - (speed / np.abs(1 - (centre + circle) ** -2)) ** 2


def contact(load: float, offset: float) -> Floats:
    """Hertzian pressure, whose edge is a kink."""
    radius = 0.15 + 0.25 * np.cbrt(0.1 + load)
    return np.sqrt(np.maximum(radius**2 - (X - 0.4 - 0.2 * offset) ** 2 - (Y - 0.5) ** 2, 0))


def reference() -> Iterator[Family]:
    yield from public("airfoil_surface", "p", 12)
    yield from public("backstep", "p", 8)


def development() -> Iterator[Family]:
    """In view while the blend was designed."""
    yield from public("airfoil_surface", "p", 7)
    yield from public("airfoil_surface", "p", 20)
    yield from public("backstep", "p", 5)
    yield from solved(blocks, 2, 20)
    yield from solved(blocks, 4, 100)
    yield from solved(plume, 1, 6)
    yield from solved(plume, 2, 12)
    yield from solved(plume, 2, 60, 0.02)
    yield from solved(front, 1, 8)
    yield from solved(front, 2, 30)
    yield from solved(resonance, 1, 8)


def unseen() -> Iterator[Family]:
    """Kept out of view until its design was fixed."""
    yield from public("airfoil_surface", "wall_shear_normal", 12)
    yield from solved(heater, 3, 40)
    yield from solved(heater, 3, 300)
    yield from solved(boundary_layer, 1, 5)
    yield from solved(boundary_layer, 1, 12)
    yield from solved(aerofoil, 2, 10)
    yield from solved(aerofoil, 2, 40, 0.01)
    yield from solved(contact, 2, 30)
