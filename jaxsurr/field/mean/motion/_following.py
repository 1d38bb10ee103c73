"""Interpolation that first shifts each case's features to where they lie at the wanted condition.

It serves points in space and times alike, and any number of conditions. Each case has a *place*: a
smooth displacement from a common origin. The places are interpolated, and a case is read at its
points plus its own place less the interpolated one.
"""

from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.data import Grid, instant, split_unit
from jaxsurr.field._products import combined
from jaxsurr.field.mean._interpolators import Interpolator, Point, Weighted
from jaxsurr.field.mean._kriging import Kriging
from jaxsurr.field.mean.motion._cloud import Cloud
from jaxsurr.field.mean.motion._timeline import Timeline

IN_SPACE, IN_TIME = "moving points", "shifted in time"
PLACE_KERNEL = "matern52"
# The cases of the largest weights are shifted: so many for each condition, up to the most.
SHIFTED_PER_CONDITION = 6
MOST_SHIFTED = 20
# Keeps a quotient finite where a weight vanishes.
TINY = 1e-60


class Layout(NamedTuple):
    """The cells as a table, whose rows are the points or the times that features move between."""

    points: Float[np.ndarray, "axes points"]
    cells: Int[np.ndarray, "points c"]


class Following(Interpolator):
    """`settings` hold the rows that are `active`, their `basis`, and each case's `places` on it.

    With `kriging`, those hyperparameters interpolate the places. Other rows stay `in_place`.
    """

    traced = (
        *("values", "_in_place", "_of_places", "_domain", "_tables", "_slopes"),
        *("_active", "_basis", "_places", "_slots"),
    )
    static = ("_count",)

    def __init__(self, name: str, in_place: Weighted, grid: Grid, settings: dict[str, Any]) -> None:
        super().__init__(in_place.u, in_place.values)
        self._in_place = in_place
        self._active = settings["active"]
        # In one memory order, so that a loaded model gives the same last bit.
        self._basis = np.ascontiguousarray(settings["basis"])
        self._places = settings["places"]  # (cases, axes, functions)
        self._of_places = in_place
        if "kriging" in settings:
            flat = self._places.reshape(len(self.u), -1)
            self._of_places = Kriging(self.u, flat, PLACE_KERNEL, settings["kriging"])
        self._count = shifted_cases(self.u)
        points, cells = layout(name, grid)
        self._domain = Timeline(points) if name == IN_TIME else Cloud(points)
        self._tables = np.take(self.values, cells, axis=1)
        self._slopes = np.array([self._domain.slopes(table) for table in self._tables])
        # For each cell, its place among the shifted values, or -1.
        self._slots = np.full(self.values.shape[1], -1)
        self._slots[cells[self._active].ravel()] = np.arange(cells[self._active].size)

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        return self._sum(self._in_place.weights(point, xp), self._of_places.weights(point, xp), xp)

    def left_out(self, cells: slice = slice(None)) -> Float[np.ndarray, "cases cells"]:
        return self._left_out[:, cells]

    @cached_property
    def _left_out(self) -> Floats:
        pairs = zip(self._in_place.left_out_weights, self._of_places.left_out_weights, strict=True)
        return np.array([self._sum(*pair, np) for pair in pairs])

    def _sum(self, weights: AnyArray, of_places: AnyArray, xp: Namespace) -> AnyArray:
        shifts = self._places - xp.tensordot(of_places, self._places, 1)
        cases, shares = _largest(weights, self._count, xp)

        def read(case: Any) -> tuple[AnyArray, AnyArray]:
            table = self._tables[case], self._slopes[case]
            return self._domain.read(*table, self._active, shifts[case] @ self._basis, xp)

        fields: AnyArray
        inside: AnyArray
        if xp is np:
            fields, inside = map(np.array, zip(*map(read, cases), strict=True))
        else:
            fields, inside = jax.vmap(read)(cases)
        # Where a case's feature lies outside its record, the cases that hold it stand in.
        trust = inside * (shares * shares)[:, None] + TINY
        missing = shares @ (1 - inside)
        factors = shares[:, None] * inside + missing * trust / trust.sum(axis=0)
        moved = (factors[..., None] * fields).sum(axis=0).ravel()
        in_place = combined(weights, self.values, xp)
        return xp.where(self._slots < 0, in_place, xp.take(moved, xp.maximum(self._slots, 0)))


def shifted_cases(u: Float[np.ndarray, "cases d"]) -> int:
    return min(len(u), SHIFTED_PER_CONDITION * u.shape[1], MOST_SHIFTED)


def layout(name: str, grid: Grid) -> Layout:
    """Rows that have a masked cell are left out."""
    cells = np.where(grid.valid, np.cumsum(grid.valid).reshape(grid.shape) - 1, -1)
    cells = cells.reshape(len(cells) if grid.transient else 1, -1)
    if name == IN_TIME:
        return Layout(grid.coords[grid.dims[0]][1][None], cells[:, (cells >= 0).all(axis=0)])
    points = positions(instant(grid))
    by_time = cells.reshape(len(cells), points.shape[1], -1)
    cells = np.hstack(list(by_time))
    is_whole = (cells >= 0).all(axis=1) & np.isfinite(points).all(axis=0)
    return Layout(points[:, is_whole], cells[is_whole])


def positions(grid: Grid) -> Float[np.ndarray, "axes points"]:
    """The coordinates of scattered points that vary; or a structured grid's indices."""
    varying = {
        name: values
        for name, (dims, values) in grid.coords.items()
        if dims == grid.dims[:1] == grid.dims
        and np.nanmax(values) > np.nanmin(values)
        and (grid.areas is None or not np.array_equal(values, grid.areas))
    }
    axes = [each for name, each in varying.items() if split_unit(name)[0].lower() in set("xyz")]
    found = axes if len(axes) > 1 else list(varying.values())[:3]
    return np.array(found or np.indices(grid.space).reshape(len(grid.space), -1), float)


def _largest(weights: AnyArray, count: int, xp: Namespace) -> tuple[AnyArray, AnyArray]:
    """So many cases of the largest weights; and those, made to fade as a case is about to go."""
    order = xp.arange(len(weights))
    if count == len(weights):
        return order, weights
    squares = weights * weights
    is_ahead = (squares > squares[:, None]) | (
        (squares == squares[:, None]) & (order < order[:, None])
    )
    cases = xp.where(is_ahead.sum(axis=1) == xp.arange(count + 1)[:, None], order, 0).sum(axis=1)
    kept = xp.take(weights, cases[:-1])
    faded = kept * (1 - (squares[cases[-1]] / (kept * kept + TINY)) ** 2)
    return cases[:-1], faded + (1 - faded.sum()) * faded**2 / (faded @ faded + TINY)
