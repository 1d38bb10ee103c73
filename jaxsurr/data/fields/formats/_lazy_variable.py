"""An xarray variable whose snapshots are made when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from jaxsurr._types import Floats, Indices


@dataclass
class _Snapshots(xr.backends.BackendArray):
    shape: tuple[int, ...]
    dtype: Any
    read: Callable[[Indices], Floats]

    def __getitem__(self, key: Any) -> Floats:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._part
        )

    def _part(self, key: tuple[Any, ...]) -> Floats:
        rows = np.arange(self.shape[0])[key[0]]
        values = np.asarray(self.read(np.ravel(rows)), self.dtype)
        return values.reshape(*rows.shape, *self.shape[1:])[..., *key[1:]]


def on_demand(
    dims: tuple[str, ...], shape: tuple[int, ...], dtype: Any, read: Callable[[Indices], Floats]
) -> xr.Variable:
    """A variable that calls `read` with the positions, along its first axis, that are needed."""
    return xr.Variable(dims, indexing.LazilyIndexedArray(_Snapshots(shape, dtype, read)))
