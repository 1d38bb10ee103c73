"""An ONNX graph in float64. A value is (n, 1), or (n, centres) if there is one for each centre."""

import json
from typing import Any

import numpy as np

from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._expression import Node, traced
from jaxsurr.response import ResponseModels

# Old versions, which every runtime reads.
OPSET = 13
IR_VERSION = 7
OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "maximum": "Max", "minimum": "Min"}


class Graph:
    def __init__(self) -> None:
        self._onnx = needed("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(operator, operands, [name], **attributes))
        return name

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
            self.constants,
        )
        model = helper.make_model(
            graph,
            producer_name="jaxsurr",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        helper.set_model_props(model, {key: json.dumps(each) for key, each in properties.items()})
        return bytes(model.SerializeToString())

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
