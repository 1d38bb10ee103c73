"""Adding nodes to a graph in which one size, the batch's, is known only when it runs."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxsurr.deploy.exports._onnx import Graph

# A constant, or the name of a value in the graph.
type Value = np.ndarray | str
# Each size is a number, or a multiple of BATCH.
type Shape = Sequence[Any]

(BATCH,) = jax.export.symbolic_shape("n")


def integers(values: Any) -> np.ndarray:
    return np.array(values, np.int64)


def is_fixed(shape: Shape) -> bool:
    return not any(map(jax.export.is_symbolic_dim, shape))


class Builder:
    def __init__(self, graph: Graph, batch: str) -> None:
        """`batch` names the batch's size, as a vector of one integer."""
        self.graph = graph
        self._batch = batch

    def name(self, value: Value) -> str:
        return value if isinstance(value, str) else self.graph.constant(value)

    def __call__(self, operator: str, *operands: Value, **attributes: Any) -> str:
        return self.graph.apply(operator, *map(self.name, operands), **attributes)

    def sizes(self, shape: Shape) -> Value:
        """A shape as a vector."""
        if is_fixed(shape):
            return integers(shape)
        parts = [
            integers([size]) if is_fixed([size]) else self("Mul", self._batch, _per_row(size))
            for size in shape
        ]
        return self("Concat", *parts, axis=0)

    def reshape(self, value: Value, shape: Shape) -> Value:
        if not isinstance(value, str) and is_fixed(shape):
            return value.reshape(shape)
        is_free = [not is_fixed([size]) for size in shape]
        if sum(is_free) == 1:  # so that a runtime can work out the other sizes beforehand
            shape = [-1 if free else size for size, free in zip(shape, is_free, strict=True)]
        return self("Reshape", value, self.sizes(shape))

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        order = list(map(int, order))
        return value if order == sorted(order) else self("Transpose", value, perm=order)

    def expand(self, value: Value, shape: Shape) -> str:
        return self("Expand", value, self.sizes(shape))

    def cast(self, value: Value, dtype: Any) -> Value:
        if not isinstance(value, str):
            return value.astype(dtype)
        return self("Cast", value, to=self.graph.element_type(dtype))

    def count(self, size: Any, axis: int, rank: int) -> Value:
        """0, 1, 2 and so on along one axis of `rank`."""
        counts: Value
        if is_fixed([size]):
            counts = np.arange(size, dtype=np.int64)
        else:
            counts = self("Range", integers(0), self.reshape(self.sizes([size]), ()), integers(1))
        return self.reshape(counts, [size if each == axis else 1 for each in range(rank)])

    def clip(self, index: Value, most: int) -> str:
        return self("Clip", self.cast(index, np.int64), integers(0), integers(most))


def _per_row(size: Any) -> np.ndarray:
    if size % BATCH != 0 or not is_fixed([size // BATCH]):
        raise NotImplementedError(f"a size of {size}")
    return integers([size // BATCH])
