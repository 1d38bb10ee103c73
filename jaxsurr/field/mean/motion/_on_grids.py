"""Interpolation that follows features as they move across a structured grid.

A wake that swings with yaw fades out in one place and in at another if its cells are interpolated
where they are. So a smooth displacement is fitted between neighbouring cases, and each case is
moved to the wanted condition before the spline sums them.
"""

from functools import cached_property
from itertools import pairwise

import jax
import numpy as np
from jaxtyping import Float
from scipy import ndimage

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid, instant
from jaxsurr.field._products import combined
from jaxsurr.field.mean._curves import Spline
from jaxsurr.field.mean._interpolators import Interpolator, Point
from jaxsurr.field.mean.motion._displacement import KNOTS, displaced, register, spline_coefficients
from jaxsurr.field.mean.motion._following import positions

# With more cases, features move so little between them that fitting the motion does not pay.
MOST_CASES = 24
# Along each axis: with fewer, a displacement would have a knot for every cell.
FEWEST_CELLS = 8
# Displacements are smooth, so they are fitted on coarser images of about this many cells.
FITTED_CELLS = 6_000
# The blur, in coarse cells, that keeps finer detail from aliasing.
ANTI_ALIASING = 0.4
# Only so many cases about a condition are moved. The spline gives the others under 0.001 each.
MOVED_CASES = 12
# Motion is believed only if it accounts for three quarters of the change between neighbours.
MOST_UNEXPLAINED = 0.25
# Take the part of a middle case that no sum of the others makes. It is evidence of motion if motion
# predicts it with this correlation, or if it is this large beside the neighbours' difference.
LEAST_CORRELATION = 0.85
LEAST_NOVELTY = 1 / 6
# Motion that the user states is followed unless its error is this many times the spline's.
STATED_ALLOWANCE = 1.05


class Moving(Interpolator):
    """`steps` holds the control values of the displacement from each case to the next."""

    traced = ("u", "values", "_spline", "_steps", "_coefficients", "_pixels")

    def __init__(
        self, u: Floats, values: Floats, grid: Grid, steps: Floats, knots: Indices | None
    ) -> None:
        super().__init__(u, values)
        self._grid = grid
        self._steps = steps
        self._spline = Spline(u, values, knots)
        self._coefficients = np.array(list(map(spline_coefficients, _images(values, grid))))
        self._pixels = np.flatnonzero(grid.valid)

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        return self._sum(point, self._spline.weights(point, xp), self._steps, xp)

    def left_out(self, cells: slice = slice(None)) -> Float[np.ndarray, "cases cells"]:
        return self._left_out[:, cells]

    @cached_property
    def _left_out(self) -> Floats:
        images = _coarse(_images(self.values, self._grid))
        predicted = np.empty(self.values.shape)
        for case, weights in enumerate(self._spline.left_out_weights):
            steps = self._steps.copy()
            if 0 < case < len(steps):  # one step now leads from its neighbour to the other
                steps[case - 1] = 0
                steps[case] = register(images[case - 1], images[case + 1]).controls
            predicted[case] = self._sum(self.u[case], weights, steps, np)
        return predicted

    def _sum(self, point: Point, weights: AnyArray, steps: Floats, xp: Namespace) -> AnyArray:
        """The weighted sum of the cases, each moved to the weighted sum of their positions."""
        cases = len(weights)
        places = xp.tensordot(np.tri(cases, cases - 1, -1), steps, 1)
        shifts = places - xp.tensordot(weights, places, 1)
        count = min(MOVED_CASES, cases)
        first = xp.clip(xp.count_nonzero(self.u < point) - count // 2, 0, cases - count)
        near = first + xp.arange(count)

        def moved(case: AnyArray) -> AnyArray:
            return weights[case] * displaced(self._coefficients[case], shifts[case], xp)

        if xp is np:
            image = sum(moved(case) for case in near if weights[case])
        else:
            image = jax.vmap(moved)(near).sum(axis=0)
        is_far = (xp.arange(cases) < first) | (xp.arange(cases) >= first + count)
        far = combined(weights * is_far, self.values, xp)
        return xp.moveaxis(image, 0, -1).ravel()[self._pixels] + far


def is_grid(grid: Grid) -> bool:
    """Whether neighbours along each axis are neighbours in space, and the axes are long enough."""
    points = positions(instant(grid))
    steps = np.diff(points[0])
    is_line = len(points) == 1 and ((steps > 0).all() or (steps < 0).all())
    is_ordered = len(instant(grid).dims) > 1 or is_line
    return bool(is_ordered) and len(grid.space) in KNOTS and min(grid.space) >= FEWEST_CELLS


def find_motion(u: Floats, values: Floats, grid: Grid) -> Floats | None:
    """The steps for `Moving`, or None if the cases do not differ mainly by motion."""
    if not is_grid(grid) or u.shape[1] != 1 or not 2 <= len(u) <= MOST_CASES:
        return None
    found = [register(*pair) for pair in pairwise(_coarse(_images(values, grid)))]
    steps, before, after = zip(*found, strict=True)
    return np.array(steps) if sum(after) < MOST_UNEXPLAINED * sum(before) else None


def is_borne_out(values: Floats, moved: Floats, in_place: Floats, *, is_stated: bool) -> bool:
    """Whether up to four cases show motion, given each as the others predict it in both ways.

    Motion must predict the inner cases better. That can be luck, since any few cases also lie on a
    polynomial. So it must predict what is new in them, or else that must be as large as where a
    feature has moved by about its own width. Stated motion need only not be clearly worse.
    """
    moved_error, plain_error = (np.linalg.norm((each - values)[1:-1]) for each in (moved, in_place))
    if is_stated:
        return bool(moved_error <= STATED_ALLOWANCE * plain_error)
    if moved_error >= plain_error:
        return False
    for case in range(1, len(values) - 1):
        basis = np.linalg.qr(np.c_[np.delete(values, case, axis=0).T, np.ones(values.shape[1])])[0]
        pair = np.c_[values[case], moved[case]]
        new, predicted = (pair - basis @ (basis.T @ pair)).T
        size = np.linalg.norm(new)
        is_predicted = new @ predicted > LEAST_CORRELATION * size * np.linalg.norm(predicted)
        is_large = size > LEAST_NOVELTY * np.linalg.norm(values[case + 1] - values[case - 1])
        if is_predicted or is_large:
            return True
    return False


def _images(values: Floats, grid: Grid) -> Float[np.ndarray, "cases channels *space"]:
    """The cases as images, in which a masked cell takes the nearest value."""
    masks = np.moveaxis(~grid.valid.reshape(*grid.space, -1), -1, 0)
    fields = grid.fields(values, 0.0).reshape(len(values), *grid.space, -1)
    images = np.moveaxis(fields, -1, 1).copy()
    for channel, mask in enumerate(masks):
        if mask.any():
            nearest = ndimage.distance_transform_edt(mask, None, False, True)
            images[:, channel] = images[:, channel][:, *nearest]
    return images


def _coarse(images: Floats) -> Floats:
    """With few enough cells to fit quickly, and channels of equal spread."""
    space = np.array(images.shape[2:])
    shrink = max(1.0, (space.prod() / FITTED_CELLS) ** (1 / len(space)))
    if shrink > 1:
        zoom = np.maximum(space / shrink, FEWEST_CELLS) / space
        blurred = ndimage.gaussian_filter(images, (0, 0, *(ANTI_ALIASING / zoom)), mode="nearest")
        images = ndimage.zoom(blurred, (1, 1, *zoom), order=1)
    spread = images.std(axis=(0, *range(2, images.ndim)), keepdims=True)
    return images / np.where(spread > 0, spread, 1.0)
