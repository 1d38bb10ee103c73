"""Padding to a fixed shape, so that a compiled program serves arrays of many sizes."""

import numpy as np

from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats


def padded(values: AnyArray, *leading: int) -> Floats:
    """The values in the corner of an array of zeros, whose first axes have the given lengths."""
    result = np.zeros(leading + values.shape[len(leading) :])
    result[tuple(map(slice, values.shape))] = values
    return result
