"""Lone readings of a response that no system could have given."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from jaxsurr._display import first_few
from jaxsurr._errors import DataWarning
from jaxsurr.dynamic._resampling import Recording

WINDOW = 5  # readings, whose median passes over a spike of one or two
# A glitch lies this many times the range of those medians from its own.
RANGES_APART = 2
# More spikes than this share of the readings, or than three, are the response's own behaviour.
MOST_SHARE, ALWAYS_FEW = 2e-4, 3
MOST_NAMED = 5


def without_glitches(recordings: list[Recording], names: Sequence[str]) -> list[Recording]:
    """The recordings with those cells emptied. Each is named in a warning."""
    cleaned = [replace(each, y=each.y.copy()) for each in recordings]
    for k, name in enumerate(names):
        rows = [np.flatnonzero(~np.isnan(each.y[:, k])) for each in cleaned]
        readings = [each.y[own, k] for each, own in zip(cleaned, rows, strict=True)]
        medians = [median_filter(y, WINDOW, mode="mirror") if len(y) else y for y in readings]
        every = np.concatenate(medians)
        if not len(every) or not (apart := RANGES_APART * np.ptp(every)):
            continue
        found = [
            (each, row)
            for each, own, y, median in zip(cleaned, rows, readings, medians, strict=True)
            for row in own[np.abs(y - median) > apart]
        ]
        if not 0 < len(found) <= max(ALWAYS_FEW, MOST_SHARE * len(every)):
            continue
        places = [
            f"{each.where}{each.y[row, k]:g} at time {each.time[row]:g}" for each, row in found
        ]
        warnings.warn(
            f"Left out lone readings of {name!r} far beyond all others: "
            f"{first_few(places, MOST_NAMED)}. If they are real, pass keep_outliers=True "
            "(--keep-outliers).",
            DataWarning,
            stacklevel=3,
        )
        for each, row in found:
            each.y[row, k] = np.nan
    return cleaned
