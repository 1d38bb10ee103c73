"""Building an ONNX graph, and that of response models, in float64.

There a value is (n, 1), or (n, centres) if there is one for each centre.
"""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._expression import Node, traced
from jaxsurr.response import ResponseModels

PRODUCER = "jaxsurr"
OPSET = 13  # an old one, which every runtime reads
MOST_BYTES = 2**31 - 2**24  # of constants: a Protocol Buffers message must stay under 2 GiB
OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "maximum": "Max", "minimum": "Min"}


class Graph:
    def __init__(self, opset: int = OPSET) -> None:
        self._onnx = needed("onnx", "onnx")
        self._opset = opset
        self._names = (f"t{number}" for number in itertools.count())
        self._constants: dict[Any, tuple[str, np.ndarray]] = {}
        self.nodes: list[Any] = []

    def constant(self, values: Any) -> str:
        """An array that several nodes read is stored once."""
        array = np.asarray(values)
        place = array.ctypes.data, array.shape, array.strides, array.dtype
        return self._constants.setdefault(place, (f"c{len(self._constants)}", array))[0]

    def element_type(self, dtype: Any) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def apply(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = next(self._names)
        self.nodes.append(self._onnx.helper.make_node(operator, operands, [name], **attributes))
        return name

    def loop(
        self,
        operands: list[str],
        body: Callable[[list[str]], list[str]],
        carried: Sequence[tuple[Any, int]],
    ) -> list[str]:
        """ONNX's Loop. `body` takes the carried values, and returns whether to go on before them.

        `carried` has the type and the rank of each.
        """
        helper = self._onnx.helper

        def declared(names: list[str], kinds: Sequence[tuple[Any, int]]) -> list[Any]:
            return [
                helper.make_tensor_value_info(name, self.element_type(dtype), [None] * rank)
                for name, (dtype, rank) in zip(names, kinds, strict=True)
            ]

        kinds = [(np.int64, 0), (bool, 0), *carried]
        inputs = [next(self._names) for _ in kinds]
        outer, self.nodes = self.nodes, []
        outputs = [self.apply("Identity", name) for name in body(inputs[2:])]
        ends = declared(inputs, kinds), declared(outputs, kinds[1:])
        inner = helper.make_graph(self.nodes, f"loop_{inputs[0]}", *ends)
        results = [next(self._names) for _ in carried]
        self.nodes = [*outer, helper.make_node("Loop", operands, results, body=inner)]
        return results

    def serialised(
        self, inputs: dict[str, Any], outputs: dict[str, Any], properties: dict[str, Any]
    ) -> bytes:
        """By name: the inputs' shapes, and each output's value with its shape."""
        helper = self._onnx.helper

        def declared(name: str, shape: Any) -> Any:
            return helper.make_tensor_value_info(name, self._onnx.TensorProto.DOUBLE, shape)

        ends = [helper.make_node("Identity", [v], [name]) for name, (v, _) in outputs.items()]
        graph = helper.make_graph(
            self.nodes + ends,
            "surrogate",
            [declared(name, shape) for name, shape in inputs.items()],
            [declared(name, shape) for name, (_, shape) in outputs.items()],
            self._initialisers(),
        )
        opsets = [helper.make_opsetid("", self._opset)]
        model = helper.make_model(
            graph,
            producer_name=PRODUCER,
            ir_version=helper.find_min_ir_version_for(opsets),
            opset_imports=opsets,
        )
        helper.set_model_props(model, {key: json.dumps(each) for key, each in properties.items()})
        return bytes(model.SerializeToString())

    def _initialisers(self) -> list[Any]:
        constants = self._constants.values()
        if (size := sum(values.nbytes for _, values in constants)) > MOST_BYTES:
            raise InputError(
                f"The model's arrays take {size / 2**30:.1f} GiB, and an ONNX file holds 2. Fit "
                "fewer cells, channels or cases; or export the forces alone, as C."
            )
        return [self._onnx.numpy_helper.from_array(values, name) for name, values in constants]

    def mean(self, nodes: list[Node]) -> str:
        names: dict[Node, str] = {}
        for node in nodes:
            operands = [
                names[o] if isinstance(o, Node) else self.constant(o) for o in node.operands
            ]
            names[node] = self._lowered(node, operands)
        return names[nodes[-1]]

    def _lowered(self, node: Node, operands: list[str]) -> str:
        match node.operation:
            case "input":
                return self.apply(
                    "Gather", "x", self.constant(np.array([node.value], np.int64)), axis=1
                )
            case "column":
                return self.constant(node.value)
            case "sum":
                return self.apply("ReduceSum", *operands, self.constant(np.array([1], np.int64)))
            case "log1p":
                return self.apply("Log", self.apply("Add", *operands, self.constant(1.0)))
        return self.apply(OPERATORS.get(node.operation, node.operation.title()), *operands)


def serialised(models: ResponseModels, several: bool) -> bytes:
    """From `x`, (n, inputs), to `y`, which has the shape that `predict` gives."""
    graph = Graph()
    inputs = len(models.inputs)
    means = [graph.mean(traced(model.formula, inputs)[0]) for model in models.values()]
    if several:
        y = graph.apply("Concat", *means, axis=1)
    else:
        y = graph.apply("Squeeze", *means, graph.constant(np.array([1], np.int64)))
    low, high = models.box.tolist()
    about = {"inputs": models.inputs, "responses": models.responses, "units": models.units}
    properties: dict[str, Any] = about | {"low": low, "high": high}
    if discrete := models.schema.discrete:
        properties["levels"] = {
            models.inputs[j]: {"labels": own.labels, "values": own.values}
            for j, own in discrete.items()
        }
    shape = ["n", len(models)] if several else ["n"]
    return graph.serialised({"x": ["n", inputs]}, {"y": (y, shape)}, properties)


def session(content: bytes) -> Any:
    runtime = needed("onnxruntime", "onnx")
    return runtime.InferenceSession(content, providers=["CPUExecutionProvider"])


def predictions(content: bytes, x: Floats) -> Floats:
    return np.reshape(session(content).run(None, {"x": x})[0], (len(x), -1))
