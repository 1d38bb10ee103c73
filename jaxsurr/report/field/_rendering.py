"""Triangles as an image: for each pixel, the nearest triangle and the place within it.

The geometry is drawn once, and every field on it is then a lookup. Matplotlib would sort and fill
each face for each panel, which takes seconds for a large mesh and gets long faces' depth wrong.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices

# Along an image's longer side.
PIXELS = 640
# The thinnest image, beside its length.
LEAST_ASPECT = 0.3


class Raster(NamedTuple):
    shape: tuple[int, int]
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    pixels: Indices  # those that a triangle covers, in the flattened image
    triangles: Indices  # for each of those
    shares: Float[np.ndarray, "pixels 3"]  # of the triangle's corners


def rasterised(corners: Float[np.ndarray, "triangles 3 3"]) -> Raster:
    """`corners` are across the page, up the page, and towards the viewer."""
    low = corners[..., :2].min(axis=(0, 1))
    spans = corners[..., :2].max(axis=(0, 1)) - low
    spans = np.where(spans > 0, spans, 1.0)
    width, height = (PIXELS * np.maximum(spans / spans.max(), LEAST_ASPECT)).astype(int).tolist()
    # In pixels, whose centres are the whole numbers.
    x, y = np.moveaxis((corners[..., :2] - low) / spans * [width, height] - 0.5, -1, 0)

    triangle, row = _whole_numbers(y.min(axis=1), y.max(axis=1))
    start_x, start_y = x[triangle], y[triangle]
    with np.errstate(divide="ignore", invalid="ignore"):
        along = (row[:, None] - start_y) / (np.roll(start_y, -1, axis=1) - start_y)
        crossings = start_x + along * (np.roll(start_x, -1, axis=1) - start_x)
    is_crossed = (along >= 0) & (along <= 1)
    left = np.where(is_crossed, crossings, width).min(axis=1)
    run, column = _whole_numbers(left, np.where(is_crossed, crossings, -1).max(axis=1))
    triangle, row = triangle[run], row[run]

    # A corner's share is the area that the pixel makes with the other two.
    dx, dy = x[triangle] - column[:, None], y[triangle] - row[:, None]
    areas = np.abs(np.cross(dx, dy)) + np.finfo(float).tiny
    shares = areas / areas.sum(axis=1, keepdims=True)
    nearest_first = np.argsort(-np.vecdot(shares, corners[triangle, :, 2]))
    pixels, first = np.unique((row * width + column)[nearest_first], return_index=True)
    seen = nearest_first[first]
    extent = low[0], low[0] + spans[0], low[1], low[1] + spans[1]
    return Raster((height, width), extent, pixels, triangle[seen], shares[seen])


def _whole_numbers(low: Floats, high: Floats) -> tuple[Indices, Indices]:
    """Every whole number within each range, and which range it is in."""
    first = np.ceil(low).astype(int)
    counts = np.maximum(np.floor(high).astype(int) - first + 1, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, first[owner] + np.arange(counts.sum()) - (np.cumsum(counts) - counts)[owner]
