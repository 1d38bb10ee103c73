"""Interpolation that follows features as they move across a structured grid.

A wake that swings with yaw fades out in one place and in at another if its cells are interpolated
where they are. So a smooth displacement is fitted between neighbouring cases, and each case is
moved to the wanted condition before the spline sums them.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.interpolate import BSpline

from jaxsurr._types import Array, Floats, Indices
from jaxsurr.data import Grid
from jaxsurr.field.mean._interpolators import Interpolator, Spline
from jaxsurr.field.mean._thinning import Thinned

MOST_CASES = 24
FEWEST_CELLS = 8  # along each axis
FITTED_CELLS = 6_000
KNOTS = {1: 7, 2: 7, 3: 5}  # along each axis, by the number of axes
# Penalties on a displacement's slope and size, beside a misfit that starts at 1.
STIFFNESS, ANCHORING = 1.0, 10.0
# Blurs of the images, as shares of their size: the first steps must see a feature's far position.
BLURS = (0.06, 0.06, 0.03, 0.03, 0.015, 0, 0, 0, 0, 0)
# Motion is believed only if it accounts for three quarters of the change between neighbours.
MOST_UNEXPLAINED = 0.25
MARGIN = 16
# Of the part of a middle case that no sum of its neighbours makes: the correlation with which
# motion foresees it, or else its size over their difference, that counts as evidence.
LEAST_CORRELATION, LEAST_NOVELTY = 0.85, 1 / 6
STATED_ALLOWANCE = 1.05


class Moving(Interpolator):
    """`steps` holds the spline coefficients of the displacement from each case to the next."""

    def __init__(
        self, u: Floats, values: Floats, grid: Grid, steps: Floats, knots: Indices | None
    ) -> None:
        super().__init__(u, values)
        self._grid, self._steps = grid, steps
        # Interpolating the identity gives each case's weight.
        each = np.eye(len(u))
        self._spline = Spline(u, each) if knots is None else Thinned(u, each, Spline, knots)

    def at(self, point: Floats) -> Floats:
        return self._sum(self._spline.at(point), self._steps)

    def left_out(self, cells: slice) -> Floats:
        return self._left_out[:, cells]

    @cached_property
    def _left_out(self) -> Floats:
        images, predictions = _small(_images(self.values, self._grid)), []
        for case, weights in enumerate(self._spline.left_out(slice(None))):
            steps = self._steps.copy()
            if 0 < case < len(steps):
                steps[case - 1], steps[case] = 0, _register(images[case - 1], images[case + 1])[0]
            predictions.append(self._sum(weights, steps))
        return np.array(predictions)

    def _sum(self, weights: Floats, steps: Floats) -> Floats:
        places = np.cumsum([np.zeros_like(steps[0]), *steps], axis=0)
        places -= np.tensordot(weights, places, 1)
        moved = np.abs(weights) > 1e-3
        total: Array = sum(
            weights[case]
            * _moved(self._smooth[case], _displacement(places[case], self._grid.space))
            for case in np.flatnonzero(moved)
        )
        cells = self._grid.cells(np.moveaxis(total, 0, -1).reshape(self._grid.shape))
        return np.asarray(cells + (weights * ~moved) @ self.values)

    @cached_property
    def _smooth(self) -> list[Floats]:
        return [_coefficients(image) for image in _images(self.values, self._grid)]


def find_motion(u: Floats, values: Floats, grid: Grid) -> Floats | None:
    """The steps for `Moving`, or None if the cases do not differ mainly by motion."""
    is_grid = len(grid.space) in KNOTS and min(grid.space) >= FEWEST_CELLS
    if not is_grid or u.shape[1] != 1 or not 2 <= len(u) <= MOST_CASES:
        return None
    steps, before, after = zip(
        *(_register(*pair) for pair in pairwise(_small(_images(values, grid)))), strict=True
    )
    return np.array(steps) if sum(after) < MOST_UNEXPLAINED * sum(before) else None


def is_borne_out(values: Floats, moved: Floats, in_place: Floats, *, is_stated: bool) -> bool:
    """Whether up to four cases show motion, given each as the others predict it in both ways.

    Motion must predict the inner cases better. That can be luck, since any few cases also lie on a
    polynomial. So it must foresee what is new in them, or else that must be as large as where a
    feature has moved by about its own width. Stated motion need only not be clearly worse.
    """
    moved_error, plain_error = (np.linalg.norm((each - values)[1:-1]) for each in (moved, in_place))
    if is_stated:
        return bool(moved_error <= STATED_ALLOWANCE * plain_error)
    if moved_error >= plain_error:
        return False
    for case in range(1, len(values) - 1):
        others = np.c_[np.delete(values, case, axis=0).T, np.ones(values.shape[1])]
        pair = np.c_[values[case], moved[case]]
        basis = np.linalg.qr(others)[0]
        new, foreseen = (pair - basis @ (basis.T @ pair)).T
        size = np.linalg.norm(new)
        is_foreseen = new @ foreseen > LEAST_CORRELATION * size * np.linalg.norm(foreseen)
        if is_foreseen or size > LEAST_NOVELTY * np.linalg.norm(
            values[case + 1] - values[case - 1]
        ):
            return True
    return False


def _images(values: Floats, grid: Grid) -> Floats:
    """(cases, channels, *space). A masked cell takes the nearest value."""
    masks = np.moveaxis(~grid.valid.reshape(*grid.space, -1), -1, 0)
    images = np.moveaxis(
        grid.fields(values, 0.0).reshape(len(values), *grid.space, -1), -1, 1
    ).copy()
    for channel, mask in enumerate(masks):
        if mask.any():
            nearest = ndimage.distance_transform_edt(mask, None, False, True)
            images[:, channel] = images[:, channel][:, *nearest]
    return images


def _small(images: Floats) -> Floats:
    """With few enough cells to fit quickly, and channels of equal spread."""
    space = np.array(images.shape[2:])
    shrink = max(1.0, (space.prod() / FITTED_CELLS) ** (1 / len(space)))
    if shrink > 1:
        zoom = np.maximum(space / shrink, FEWEST_CELLS) / space
        blurred = ndimage.gaussian_filter(images, (0, 0, *(0.4 / zoom)), mode="nearest")
        images = ndimage.zoom(blurred, (1, 1, *zoom), order=1)
    spread = images.std(axis=(0, *range(2, images.ndim)), keepdims=True)
    return np.asarray(images / np.where(spread > 0, spread, 1.0))


def _register(first: Floats, second: Floats) -> tuple[Floats, float, float]:
    """Gauss-Newton on first(x - d/2) ≈ gain × second(x + d/2) + offset.

    Without the gain, a feature that only grows would pass for one that moves. Returns d's
    coefficients, and the misfit without and with it.
    """
    space, knots = first.shape[1:], KNOTS[first.ndim - 1]
    basis = _kron([_splines(size, knots) for size in space])
    penalty = np.kron(np.eye(len(space)), _penalty(len(space), knots))
    step = np.zeros((len(space), *[knots] * len(space)))
    misfits, smooth, rounding = [], {}, 1e-24 * np.sum(first**2) + 1e-200
    for blur in (0, *BLURS):
        if blur not in smooth:
            widths = (0, *(blur * np.array(space)))
            pair = [ndimage.gaussian_filter(f, widths, mode="nearest") for f in (first, second)]
            smooth[blur] = np.sum((pair[1] - pair[0]) ** 2) + rounding, *map(_coefficients, pair)
        change, *pair = smooth[blur]
        half = _displacement(step, space) / 2
        products: Array = sum(
            _normal_equations(a, b, basis)
            for a, b in zip(_moved(pair[0], -half), _moved(pair[1], half), strict=True)
        )
        misfits.append(products[-1, -1])
        if len(misfits) > 1:
            pull = products[:-1, -1] / change + penalty @ step.ravel()
            step -= 0.8 * np.linalg.solve(products[:-1, :-1] / change + penalty, pull).reshape(
                step.shape
            )
    return step, misfits[0], misfits[-1]


def _normal_equations(first: Floats, second: Floats, basis: Floats) -> Floats:
    """[J r]ᵀ[J r] for one channel, with a gain and an offset projected out."""
    middle = (first + second) / 2
    slopes = [np.gradient(middle, axis=axis) * size for axis, size in enumerate(middle.shape)]
    columns = np.hstack(
        [*(s.reshape(-1, 1) * basis for s in slopes), (second - first).reshape(-1, 1)]
    )
    levels = np.linalg.qr(np.c_[np.ones(middle.size), middle.ravel()])[0].T @ columns
    return np.asarray(columns.T @ columns - levels.T @ levels)


def _penalty(axes: int, knots: int) -> Floats:
    slope = np.diff(np.eye(knots), axis=0)
    along = (
        _kron([slope.T @ slope if axis == chosen else np.eye(knots) for axis in range(axes)])
        for chosen in range(axes)
    )
    return (
        np.asarray(STIFFNESS * knots**2 * sum(along) + ANCHORING * np.eye(knots**axes))
        / knots**axes
    )


def _kron(factors: Sequence[Floats]) -> Array:
    return reduce(lambda left, right: np.asarray(np.kron(left, right)), factors)


def _splines(size: int, knots: int) -> Floats:
    breaks = np.arange(-3, knots + 1) / (knots - 3)
    return np.asarray(BSpline.design_matrix(np.linspace(0, 1, size), breaks, 3, True).toarray())


def _displacement(coefficients: Floats, space: Sequence[int]) -> Floats:
    """(axes, *space), in cells. The coefficients are shares of the grid's size."""
    for size in space:
        coefficients = np.tensordot(coefficients, _splines(size, coefficients.shape[1]), (1, 1))
    return coefficients * np.reshape(space, (-1, *[1] * len(space)))


def _coefficients(image: Floats) -> Floats:
    """Of each channel's cubic spline, continued past the edges without a kink."""
    padded = (np.pad(channel, MARGIN, "reflect", reflect_type="odd") for channel in image)
    return np.array([ndimage.spline_filter(channel) for channel in padded])


def _moved(coefficients: Floats, displacement: Floats) -> Floats:
    where = np.indices(displacement.shape[1:]) + displacement + MARGIN
    return np.array(
        [ndimage.map_coordinates(c, where, mode="nearest", prefilter=False) for c in coefficients]
    )
