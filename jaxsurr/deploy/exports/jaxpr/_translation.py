"""Walking a jaxpr: its calls and loops, and whatever can be computed before the graph runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._errors import InputError
from jaxsurr.deploy.exports._onnx import Graph
from jaxsurr.deploy.exports.jaxpr import _arithmetic, _movement
from jaxsurr.deploy.exports.jaxpr._builder import BATCH, Builder, Value, integers, is_fixed

__all__ = ["BATCH", "translated"]

OPSET = 16  # the first in which ScatterND can add
RULES = _arithmetic.RULES | _movement.RULES
# For each primitive that only calls a jaxpr, the parameter that holds it.
CALLS = {
    "jit": "jaxpr",
    "pjit": "jaxpr",
    "checkpoint": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
}
# A constant result is stored in the file if it is no larger than this, or than its operands.
SMALL = 1024


def translated(
    function: Callable[..., Mapping[str, Any]],
    inputs: Mapping[str, Sequence[Any]],
    properties: dict[str, Any],
) -> bytes:
    """An ONNX model in float64, but for what the function itself computes in float32.

    Args:
        function: of the inputs, in their order. It returns the outputs by name.
        inputs: their shapes by name. The first one's first size is BATCH.
        properties: for the model's metadata.

    Raises:
        InputError: if the function uses something that has no translation.
    """
    graph = Graph(OPSET)
    batch = graph.apply("Shape", next(iter(inputs)), end=1)
    builder = Builder(graph, batch)
    arguments = [jax.ShapeDtypeStruct(shape, np.float64) for shape in inputs.values()]
    with jax.enable_x64(True):
        jaxpr, results = jax.make_jaxpr(with_numpy_rules(function), return_shape=True)(*arguments)
        try:
            values = _evaluated(builder, jaxpr, list(inputs))
        except NotImplementedError as error:
            raise InputError(f"The model uses {error}, which cannot be written as ONNX.") from error

    def declared(shape: Sequence[Any]) -> list[Any]:
        return [int(size) if is_fixed([size]) else str(size) for size in shape]

    # JAX returns a dictionary's values in the order of its keys.
    by_name = dict(zip(sorted(results), values, strict=True))
    outputs = {
        name: (builder.name(builder.cast(by_name[name], np.float64)), declared(results[name].shape))
        for name in sorted(results, reverse=True)
    }
    return graph.serialised({k: declared(v) for k, v in inputs.items()}, outputs, properties)


def _evaluated(b: Builder, closed: Any, operands: Sequence[Value]) -> list[Value]:
    jaxpr = getattr(closed, "jaxpr", closed)
    constants = map(np.asarray, getattr(closed, "consts", ()))
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *operands], strict=True))

    def value(var: Any) -> Value:
        is_literal = isinstance(var, Literal)
        return np.asarray(var.val, var.aval.dtype) if is_literal else values[var]

    for eqn in _needed(jaxpr):
        values.update(zip(eqn.outvars, _applied(b, eqn, list(map(value, eqn.invars))), strict=True))
    return list(map(value, jaxpr.outvars))


def _needed(jaxpr: Any) -> list[Any]:
    wanted = set(map(id, jaxpr.outvars))
    equations = []
    for eqn in reversed(jaxpr.eqns):
        if not wanted.isdisjoint(map(id, eqn.outvars)):
            wanted.update(map(id, eqn.invars))
            equations.append(eqn)
    return equations[::-1]


def _applied(b: Builder, eqn: Any, operands: list[Value]) -> Sequence[Value]:
    name = eqn.primitive.name
    if name in CALLS:
        return _evaluated(b, eqn.params[CALLS[name]], operands)
    if name == "cond" and eqn.params.get("branches_platforms"):
        return _evaluated(b, eqn.params["branches"][-1], operands[1:])  # for any platform
    if name == "while":
        return _loop(b, eqn, operands)
    if _is_known(eqn, operands):
        result = jax.tree.map(np.asarray, eqn.primitive.bind(*operands, **eqn.params))
    elif name in RULES:
        result = RULES[name](b, eqn, *operands)
    else:
        raise NotImplementedError(name)
    return result if eqn.primitive.multiple_results else [result]


def _is_known(eqn: Any, operands: list[Value]) -> bool:
    """Whether to compute an equation now. A rule for moving a constant does that for less."""
    name, results = eqn.primitive.name, [var.aval for var in eqn.outvars]
    if any(isinstance(each, str) for each in operands) or name in ("reshape", "squeeze"):
        return False
    if not all(is_fixed(result.shape) for result in results):
        return False
    largest = max([SMALL, *map(np.size, operands)])
    return name not in RULES or sum(result.size for result in results) <= largest


def _loop(b: Builder, eqn: Any, operands: list[Value]) -> Sequence[Value]:
    """In a batch, the loop goes on while any row does, and the other rows keep their values."""
    tests, bodies = eqn.params["cond_nconsts"], eqn.params["body_nconsts"]
    of_test, of_body = operands[:tests], operands[tests : tests + bodies]
    first = operands[tests + bodies :]
    types = [var.aval for var in eqn.outvars]
    (rows,) = (each.shape for each in eqn.params["cond_jaxpr"].out_avals)

    def going_on(state: Sequence[Value]) -> tuple[Value, Value]:
        """Which rows do, and whether any does."""
        (each,) = _evaluated(b, eqn.params["cond_jaxpr"], [*of_test, *state])
        return each, b.cast(b("ReduceMax", b.cast(each, np.int32), keepdims=0), bool)

    def body(names: list[str]) -> list[str]:
        each, *old = names
        new = _evaluated(b, eqn.params["body_jaxpr"], [*of_body, *old])
        state = [
            b("Where", b.reshape(each, (*rows, *[1] * (kind.ndim - len(rows)))), after, before)
            for kind, after, before in zip(types, new, old, strict=True)
        ]
        still, is_any = going_on(state)
        return list(map(b.name, [is_any, still, *state]))

    each, is_any = going_on(first)
    carried = [(np.dtype(bool), len(rows)), *((kind.dtype, kind.ndim) for kind in types)]
    most = integers(np.iinfo(np.int64).max)
    return b.graph.loop(list(map(b.name, [most, is_any, each, *first])), body, carried)[1:]
