"""One step as an ONNX graph in float64, recorded by running the model's own step on symbols."""

from dataclasses import dataclass
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.deploy.exports._onnx import Graph, session
from jaxsurr.dynamic import DynamicModel


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph, with as much of an array's interface as a step uses."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # so that NumPy's arrays leave their operators to this class

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        names = [
            each.name if isinstance(each, Tensor) else self.graph.constant(np.asarray(each, float))
            for each in operands
        ]
        return Tensor(self.graph, self.graph.apply(operator, *names, **attributes))

    def _with_integers(self, operator: str, *operands: Any) -> "Tensor":
        names = [self.graph.constant(np.asarray(each, np.int64)) for each in operands]
        return Tensor(self.graph, self.graph.apply(operator, self.name, *names))

    def _left(self, operator: str, other: Any) -> "Tensor":
        return self.apply(operator, self, other)

    def _right(self, operator: str, other: Any) -> "Tensor":
        return self.apply(operator, other, self)

    __add__, __radd__ = partialmethod(_left, "Add"), partialmethod(_right, "Add")
    __sub__, __rsub__ = partialmethod(_left, "Sub"), partialmethod(_right, "Sub")
    __mul__, __rmul__ = partialmethod(_left, "Mul"), partialmethod(_right, "Mul")
    __truediv__, __rtruediv__ = partialmethod(_left, "Div"), partialmethod(_right, "Div")
    __matmul__, __rmatmul__ = partialmethod(_left, "MatMul"), partialmethod(_right, "MatMul")

    def reshape(self, *shape: int) -> "Tensor":
        return self._with_integers("Reshape", shape)

    def __getitem__(self, index: Any) -> "Tensor":
        """Along the first axis."""
        if not isinstance(index, slice):
            return self._with_integers("Gather", index)
        stop = np.iinfo(np.int32).max if index.stop is None else index.stop
        return self._with_integers("Slice", [index.start or 0], [stop], [0])


_NAMESPACE = SimpleNamespace(
    sqrt=lambda x: x.apply("Sqrt", x),
    exp=lambda x: x.apply("Exp", x) if isinstance(x, Tensor) else np.exp(x),
    minimum=lambda x, most: x.apply("Min", x, most) if isinstance(x, Tensor) else np.fmin(x, most),
    concatenate=lambda parts, axis: parts[0].apply("Concat", *parts, axis=axis),
)


def serialised(model: DynamicModel) -> bytes:
    """From `x` and `state` to `y` and `next_state`."""
    graph = Graph()
    state, y = model.advance(Tensor(graph, "state"), Tensor(graph, "x") - model.middle, _NAMESPACE)
    size = [model.state_size]
    about = {"inputs": model.inputs, "responses": model.responses, "units": model.units}
    low, high = map(list, zip(*model.ranges.values(), strict=True))
    return graph.serialised(
        {"x": [len(model.inputs)], "state": size},
        {"y": (y.name, [len(model.responses)]), "next_state": (state.name, size)},
        about | {"dt": model.dt, "low": low, "high": high},
    )


def free_run(content: bytes, x: Floats, state_size: int) -> Floats:
    runtime = session(content)
    _, state = runtime.run(None, {"x": x[0], "state": np.zeros(state_size)})
    ys = []
    for sample in x:
        y, state = runtime.run(None, {"x": sample, "state": state})
        ys.append(y)
    return np.array(ys)
