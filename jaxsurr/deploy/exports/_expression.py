"""A formula as a graph of arithmetic, recorded by running its `mean` on symbols.

One symbolic centre stands for them all: its coordinates are columns with a value for each.
"""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.response import Formula

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
FUNCTIONS = {
    "abs": 1,
    "exp": 1,
    "log": 1,
    "log1p": 1,
    "sqrt": 1,
    "tanh": 1,
    "maximum": 2,
    "minimum": 2,
}

type Operand = "Node | float"


def _operator(symbol: str, reflected: bool = False) -> Callable[["Node", Any], Any]:
    def method(node: "Node", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return _applied(symbol, other, node) if reflected else _applied(symbol, node, other)

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """`operation` is "input", "column", "sum" over the centres, or in ARITHMETIC or FUNCTIONS."""

    operation: str
    operands: tuple[Operand, ...] = ()
    value: Any = None  # an input's position, or a column's values
    for_each_centre: bool = False
    serial: int = field(default_factory=itertools.count().__next__)

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)

    def __neg__(self) -> Operand:
        return _applied("neg", self)

    def __abs__(self) -> Operand:
        return _applied("abs", self)

    def __pow__(self, power: float) -> Operand:
        if power != int(power):
            return _applied("exp", _applied("log", self) * power)
        product = reduce(operator.mul, [self] * abs(int(power)), 1.0)
        return product if power >= 0 else 1.0 / product


def traced(
    formula: Formula, inputs: int, lanes: int = 1, is_balanced: bool = False
) -> tuple[list[Node], list[Node]]:
    """Every node of the mean, each after its operands; and the mean's own, one for each component.

    Centres are padded to a multiple of `lanes`, so that a vectorised loop has no slow remainder.
    `is_balanced` orders them so that their sum rounds less.
    """

    def one_for_all(centres: Any, weights: Any) -> tuple[Any, Any]:
        order = _balanced(weights) if is_balanced else np.arange(len(weights))
        extra = (0, -len(order) % lanes)
        centre = np.array([[_column(values) for values in centres[np.pad(order, extra)].T]])
        return centre, np.array([Node("weights", value=np.pad(weights[order], extra))])

    x = np.array([[Node("input", value=position) for position in range(inputs)]])
    components = np.ravel(formula.for_export(one_for_all).mean(x, _NAMESPACE))
    means = [each if isinstance(each, Node) else 0.0 * x[0, 0] + each for each in components]
    found = set()
    waiting = means.copy()
    while waiting:
        found.add(node := waiting.pop())
        waiting += [each for each in node.operands if isinstance(each, Node) and each not in found]
    return sorted(found, key=lambda node: node.serial), means


def _balanced(weights: Floats) -> Indices:
    """An order in which the weights' running sum stays near zero.

    Weights cancel where the kernels are nearly equal. Then the terms' running sum stays small too,
    and so does its rounding.
    """
    by_size = np.argsort(np.abs(weights))
    waiting = [by_size[(weights[by_size] < 0) == sign].tolist() for sign in (False, True)]
    order = []
    total = 0.0
    while any(waiting):
        order.append((waiting[int(total > 0)] or max(waiting)).pop())
        total += weights[order[-1]]
    return np.array(order)


def _column(values: Any) -> Node:
    return Node("column", value=values, for_each_centre=True)


def _applied(operation: str, *given: Any) -> Any:
    operands = tuple(each if isinstance(each, Node) else float(each) for each in given)
    nodes = [operand for operand in operands if isinstance(operand, Node)]
    first, last = operands[0], operands[-1]
    if isinstance(last, Node) and last.operation == "weights":  # a dot product over the centres
        return Node("sum", (_applied("*", first, _column(last.value)),))
    if isinstance(first, Node) and first.operation == "weights":
        return _applied(operation, last, first)
    if (operation, last) in (("+", 0.0), ("-", 0.0), ("*", 1.0)):
        return first
    if (operation, first) in (("+", 0.0), ("*", 1.0)):
        return last
    if operation in ARITHMETIC and all(node.operation == "column" for node in nodes):
        return _column(ARITHMETIC[operation](*(getattr(o, "value", o) for o in operands)))
    return Node(operation, operands, for_each_centre=any(node.for_each_centre for node in nodes))


class _Symbols(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        raise InputError(
            f"A formula that uses {name} cannot be exported. It may use {', '.join(vars(self))}."
        )


_NAMESPACE = _Symbols(
    **{name: np.frompyfunc(partial(_applied, name), count, 1) for name, count in FUNCTIONS.items()},
    **{name: getattr(np, name) for name in ("concatenate", "expm1", "ones", "prod", "sum")},
    vecdot=lambda a, b: (a * b).sum(axis=-1),
)
