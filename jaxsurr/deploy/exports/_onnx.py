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


class _Graph:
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
    onnx = needed("onnx", "onnx")
    graph = _Graph()
    inputs = len(models.inputs)
    means = [graph.mean(traced(model.formula, inputs)) for model in models.values()]
    if several:
        graph.apply("Concat", *means, axis=1)
    else:
        graph.apply("Squeeze", *means, graph.constant(np.array([1], np.int64)))
    graph.nodes[-1].output[0] = "y"
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["n", *shape])
        for name, shape in (("x", [inputs]), ("y", [len(models)] if several else []))
    )
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "surrogate", [x], [y], graph.constants),
        producer_name="jaxsurr",
        ir_version=IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
    )
    low, high = models.box.tolist()
    about = {"inputs": models.inputs, "responses": models.responses, "units": models.units}
    properties: dict[str, Any] = about | {"low": low, "high": high}
    if discrete := models.schema.discrete:
        properties["levels"] = {
            models.inputs[j]: {"labels": own.labels, "values": own.values}
            for j, own in discrete.items()
        }
    onnx.helper.set_model_props(
        model, {key: json.dumps(value) for key, value in properties.items()}
    )
    return bytes(model.SerializeToString())


def predictions(content: bytes, x: Floats) -> Floats:
    session = needed("onnxruntime", "onnx").InferenceSession(
        content, providers=["CPUExecutionProvider"]
    )
    return np.reshape(session.run(None, {"x": x})[0], (len(x), -1))
