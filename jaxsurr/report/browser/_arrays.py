"""Arrays as a page holds them. `unpacked` in numbers.js reads them back."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._types import Floats, Indices

# Single precision will do where it rounds by less than this share of the values' spread.
UNSEEN = 1e-6
# A longer line is cut into this many parts, several to a pixel, and keeps the extremes of each.
LINE_PARTS = 4000
MOST_VERTICES = 5 * LINE_PARTS


def packed(values: Any, dtype: type[np.floating] | None = None) -> dict[str, str]:
    """In base64; by default in the least precision that shows no difference."""
    values = np.asarray(values, float)
    dtype = dtype or (np.float32 if _fits_single(values[np.isfinite(values)]) else np.float64)
    stored = np.dtype(dtype).newbyteorder("<")
    return {
        f"float{8 * stored.itemsize}": base64.b64encode(values.astype(stored).tobytes()).decode()
    }


def _fits_single(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        errors = np.abs(values.astype(np.float32) - values)
    spread = np.ptp(values) if values.size else 0.0
    return bool((errors <= UNSEEN * np.minimum(np.abs(values), spread)).all())


def packed_column(name: Any, values: pd.Series) -> dict[str, Any]:
    """Numbers with their spread, which sets their digits; or text, each distinct one once."""
    if pd.api.types.is_numeric_dtype(values):
        finite = values[np.isfinite(values)].to_numpy(float)
        spread = float(np.ptp(finite)) if finite.size else 0.0
        return {"name": str(name), "values": packed(values), "spread": spread}
    codes, texts = pd.factorize(values.fillna("").astype(str))
    return {"name": str(name), "values": packed(codes), "texts": texts.tolist()}


def outline(points: Floats) -> Indices:
    """The vertices (n, 2) of a line that keep its ends, its spikes and its breaks."""
    count = len(points)
    if count <= MOST_VERTICES:
        return np.arange(count)
    size = -(-count // LINE_PARTS)
    parts = np.pad(points, [(0, -count % size), (0, 0)], "edge").reshape(-1, size, 2)
    is_gap = np.isnan(parts)
    kept = np.c_[
        np.where(is_gap, np.inf, parts).argmin(axis=1),
        np.where(is_gap, -np.inf, parts).argmax(axis=1),
        is_gap.any(axis=2).argmax(axis=1),
    ]
    return np.unique(np.minimum(kept + size * np.arange(len(parts))[:, None], count - 1))
