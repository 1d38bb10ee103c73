"""Smooth displacements of an image: applying one, and fitting the one between two images.

An image is (channels, *space). A displacement is a cubic B-spline along each axis, given by its
control values (axes, *knots) as shares of the grid's size (Rueckert and others, 1999).
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import ndimage
from scipy.interpolate import BSpline

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats

# Along each axis, by the number of axes: enough to swing a wake, and too few to redraw it.
KNOTS = {1: 7, 2: 7, 3: 5}
# Penalties on a displacement's slope and size, beside a misfit that starts at 1.
SLOPE_PENALTY = 1.0
SIZE_PENALTY = 10.0
# For each step, the images' blur as a share of their size: the first must see a far feature.
BLURS = (0.06, 0.06, 0.03, 0.03, 0.015, 0, 0, 0, 0, 0)
# A full Gauss-Newton step overshoots where the images are far from linear.
STEP_LENGTH = 0.8
# A difference under this share of an image's squared norm is rounding.
ROUNDING = 1e-24
# Cells by which an image is continued past each edge, for features that move in from outside.
MARGIN = 16


class Registration(NamedTuple):
    controls: Floats  # of the displacement from the first image to the second
    misfit_before: float
    misfit_after: float


def spline_coefficients(image: Float[np.ndarray, " channels *space"]) -> Floats:
    """Of each channel's interpolating cubic spline, continued past the edges without a kink."""
    padded = (np.pad(channel, MARGIN, "reflect", reflect_type="odd") for channel in image)
    return np.array([ndimage.spline_filter(channel) for channel in padded])


def displaced(
    coefficients: Float[AnyArray, " channels *padded"],
    controls: Float[AnyArray, " axes *knots"],
    xp: Namespace = np,
) -> Float[AnyArray, " channels *space"]:
    """The image that the coefficients describe, read at each cell plus its displacement."""
    space = [size - 2 * MARGIN for size in coefficients.shape[1:]]
    for size in space:
        controls = xp.tensordot(controls, _b_splines(size, controls.shape[1]), (1, 1))
    sizes = np.reshape(space, (-1, *[1] * len(space)))
    positions = xp.indices(space, float) + sizes * controls + MARGIN
    # A cubic reads one coefficient below a position and two above.
    positions = xp.minimum(xp.maximum(positions, 1), sizes + 2 * MARGIN - 3)
    if xp is np:
        return np.array(
            [ndimage.map_coordinates(c, positions, prefilter=False) for c in coefficients]
        )
    return _map_coordinates(jnp.asarray(coefficients), positions)


def _map_coordinates(
    coefficients: Float[Array, " channels *padded"], positions: Float[Array, " axes *space"]
) -> Float[Array, " channels *space"]:
    """SciPy's function of that name at order 3, which JAX has only to order 1."""
    below = jnp.floor(positions)
    t = positions - below
    basis = (
        jnp.stack([(1 - t) ** 3, 4 + t * t * (3 * t - 6), 1 + 3 * t * (1 + t - t * t), t**3]) / 6
    )
    taps = np.indices([4] * len(positions)).reshape(len(positions), -1)
    weights = reduce(jnp.multiply, (basis[tap, axis] for axis, tap in enumerate(taps)))
    indices = [jnp.add.outer(tap - 1, below[axis].astype(int)) for axis, tap in enumerate(taps)]
    return jnp.sum(coefficients[:, *indices] * weights, axis=1)


def register(
    first: Float[np.ndarray, " channels *space"], second: Float[np.ndarray, " channels *space"]
) -> Registration:
    """Gauss-Newton on first(x - d/2) ≈ gain × second(x + d/2) + offset, for the displacement d.

    Without the gain, a feature that only grows would pass for one that moves.
    """
    space = first.shape[1:]
    knots = KNOTS[len(space)]
    basis = _kron([_b_splines(size, knots) for size in space])
    penalty = np.kron(np.eye(len(space)), _penalty(len(space), knots))
    controls = np.zeros((len(space), *[knots] * len(space)))

    @cache
    def blurred(blur: float) -> tuple[float, Floats, Floats]:
        """The images' squared difference, and the spline coefficients of each."""
        widths = (0, *(blur * np.array(space)))
        a, b = (ndimage.gaussian_filter(image, widths, mode="nearest") for image in (first, second))
        change = np.sum((b - a) ** 2) + ROUNDING * np.sum(first**2)
        return change or 1.0, spline_coefficients(a), spline_coefficients(b)

    def products(blur: float) -> Floats:
        _, a, b = blurred(blur)
        channels = zip(displaced(a, -controls / 2), displaced(b, controls / 2), strict=True)
        return np.sum([_normal_equations(*pair, basis) for pair in channels], axis=0)

    misfit_before = products(0)[-1, -1]
    for blur in BLURS:
        normal = products(blur)
        scaled = normal[:-1] / blurred(blur)[0]
        gradient = scaled[:, -1] + penalty @ controls.ravel()
        step = np.linalg.solve(scaled[:, :-1] + penalty, gradient)
        controls -= STEP_LENGTH * step.reshape(controls.shape)
    return Registration(controls, misfit_before, normal[-1, -1])


def _normal_equations(first: AnyArray, second: AnyArray, basis: Floats) -> Floats:
    """[J r]ᵀ[J r] for one channel's Jacobian and residual, with a gain and an offset taken out."""
    middle = (first + second) / 2
    slopes = [np.gradient(middle, axis=axis) * size for axis, size in enumerate(middle.shape)]
    jacobian = [slope.reshape(-1, 1) * basis for slope in slopes]
    columns = np.hstack([*jacobian, (second - first).reshape(-1, 1)])
    levels = np.linalg.qr(np.c_[np.ones(middle.size), middle.ravel()])[0].T @ columns
    return columns.T @ columns - levels.T @ levels


def _penalty(axes: int, knots: int) -> Floats:
    """The quadratic form of one component's mean squared slope and size."""
    differences = knots * np.diff(np.eye(knots), axis=0)
    total = SIZE_PENALTY * np.eye(knots**axes)
    for axis in range(axes):
        factors = [np.eye(knots**axis), differences.T @ differences]
        total += SLOPE_PENALTY * _kron([*factors, np.eye(knots ** (axes - 1 - axis))])
    return total / knots**axes


def _kron(factors: Sequence[Floats]) -> Floats:
    return reduce(lambda left, right: np.asarray(np.kron(left, right)), factors)


@cache
def _b_splines(size: int, knots: int) -> Float[np.ndarray, "size knots"]:
    return b_splines(np.linspace(0, 1, size), knots)


def b_splines(at: Float[np.ndarray, " n"], knots: int) -> Float[np.ndarray, "n knots"]:
    """So many cubic B-splines, evenly spaced over [0, 1]."""
    breaks = np.arange(-3, knots + 1) / (knots - 3)
    return BSpline.design_matrix(at, breaks, 3, True).toarray()
