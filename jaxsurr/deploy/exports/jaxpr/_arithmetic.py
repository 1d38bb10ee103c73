"""ONNX for JAX's primitives that compute: on elements, along axes, and as products."""

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from jaxsurr.deploy.exports.jaxpr._builder import Builder, Value, integers

# From the builder, the equation and its operands, to its result.
type Rule = Callable[..., Value]

# These broadcast in ONNX as they do in JAX.
OPERATORS = {
    **{name: name.title() for name in ("abs", "and", "ceil", "cos", "div", "erf", "exp")},
    **{name: name.title() for name in ("floor", "log", "max", "min", "mul", "neg", "not", "or")},
    **{name: name.title() for name in ("pow", "sign", "sin", "sqrt", "sub", "tanh")},
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
    "logistic": "Sigmoid",
    "copy": "Identity",
    "stop_gradient": "Identity",
}


def _operator(name: str) -> Rule:
    return lambda b, eqn, *operands: b(name, *operands)


def _like(eqn: Any, number: float) -> np.ndarray:
    return np.array(number, eqn.invars[0].aval.dtype)


def _add(b: Builder, eqn: Any, *terms: Value) -> Value:
    """ONNX Runtime drops an Add of a constant that would be 0 in float32, but leaves a Sum."""
    constants = [abs(each.item()) for each in terms if not isinstance(each, str) and each.size == 1]
    is_tiny = any(0 < each < float(np.finfo(np.float32).tiny) for each in constants)
    return b("Sum" if is_tiny else "Add", *terms)


def _log1p(b: Builder, eqn: Any, x: Value) -> Value:
    """log(1 + x), less the rounding of that sum, which would be all there is of a small x."""
    total = b("Add", x, _like(eqn, 1))
    rounding = b("Sub", b("Sub", total, _like(eqn, 1)), x)
    return b("Sub", b("Log", total), b("Div", rounding, total))


def _integer_pow(b: Builder, eqn: Any, x: Value) -> Value:
    power = eqn.params["y"]
    if power > 0:
        return reduce(lambda left, right: b("Mul", left, right), [x] * power)
    return b("Pow", x, _like(eqn, power))


def _select(b: Builder, eqn: Any, which: Value, if_false: Value, if_true: Value) -> Value:
    if eqn.outvars[0].aval.dtype == bool:  # for which runtimes have no Where
        return b("Or", b("And", which, if_true), b("And", b("Not", which), if_false))
    return b("Where", which, if_true, if_false)


def _reduction(operator: str) -> Rule:
    def rule(b: Builder, eqn: Any, x: Value) -> Value:
        axes = list(eqn.params["axes"])
        if not axes:
            return x
        if operator == "ReduceSum":
            return b(operator, x, integers(axes), keepdims=0)
        if eqn.outvars[0].aval.dtype == bool:
            return b.cast(b(operator, b.cast(x, np.int32), axes=axes, keepdims=0), bool)
        return b(operator, x, axes=axes, keepdims=0)

    return rule


def _position(operator: str) -> Rule:
    def rule(b: Builder, eqn: Any, x: Value) -> Value:
        found = b(operator, x, axis=eqn.params["axes"][0], keepdims=0)
        return b.cast(found, eqn.params["index_dtype"])

    return rule


def _dot(b: Builder, eqn: Any, left: Value, right: Value) -> Value:
    """As one product of (batch, free, summed) and (batch, summed, free)."""
    result = eqn.outvars[0].aval
    factors = []
    sides = zip((left, right), eqn.invars, *eqn.params["dimension_numbers"], strict=True)
    for is_right, (value, var, summed, batch) in enumerate(sides):
        shape = var.aval.shape
        free = [axis for axis in range(len(shape)) if axis not in (*summed, *batch)]
        groups = [batch, summed, free] if is_right else [batch, free, summed]
        value = value if var.aval.dtype == result.dtype else b.cast(value, result.dtype)
        value = b.transpose(value, [axis for group in groups for axis in group])
        sizes = tuple(prod(shape[axis] for axis in group) for group in groups[not batch :])
        factors.append(b.reshape(value, sizes))
    return b.reshape(b("MatMul", *factors), result.shape)


def _convolution(b: Builder, eqn: Any, image: Value, kernel: Value) -> Value:
    """In float32, which is all that runtimes have. A dilated image makes it a transposed one."""
    given = eqn.params
    image_axes, kernel_axes, result_axes = given["dimension_numbers"]
    is_transposed = max(given["lhs_dilation"]) > 1
    is_plain = {given["feature_group_count"], given["batch_group_count"], *given["rhs_dilation"]}
    if is_plain != {1} or (is_transposed and max(given["window_strides"]) > 1):
        raise NotImplementedError("a grouped or dilated convolution")
    image = b.transpose(b.cast(image, np.float32), image_axes)
    kernel = b.cast(kernel, np.float32)
    padding = np.transpose(given["padding"])
    if is_transposed:
        outputs, inputs, *space = kernel_axes
        widths = np.take(eqn.invars[1].aval.shape, space)
        kernel = b.transpose(flipped(b, kernel, space), [inputs, outputs, *space])
        pads = (widths - 1 - padding).ravel().tolist()
        result = b("ConvTranspose", image, kernel, strides=given["lhs_dilation"], pads=pads)
    else:
        kernel, pads = b.transpose(kernel, kernel_axes), padding.ravel().tolist()
        result = b("Conv", image, kernel, strides=given["window_strides"], pads=pads)
    return b.cast(b.transpose(result, np.argsort(result_axes).tolist()), eqn.outvars[0].aval.dtype)


def flipped(b: Builder, x: Value, axes: Any) -> Value:
    back, first = (integers([end] * len(axes)) for end in (-1, np.iinfo(np.int64).min))
    return b("Slice", x, back, first, integers(axes), back)


RULES: dict[str, Rule] = {
    **{name: _operator(operator) for name, operator in OPERATORS.items()},
    "ne": lambda b, eqn, x, y: b("Not", b("Equal", x, y)),
    "rem": lambda b, eqn, x, y: b("Mod", x, y, fmod=1),
    "rsqrt": lambda b, eqn, x: b("Div", _like(eqn, 1), b("Sqrt", x)),
    "square": lambda b, eqn, x: b("Mul", x, x),
    "clamp": lambda b, eqn, least, x, most: b("Min", b("Max", x, least), most),
    "convert_element_type": lambda b, eqn, x: b.cast(x, eqn.params["new_dtype"]),
    "add": _add,
    "log1p": _log1p,
    "integer_pow": _integer_pow,
    "select_n": _select,
    "reduce_sum": _reduction("ReduceSum"),
    "reduce_prod": _reduction("ReduceProd"),
    **dict.fromkeys(["reduce_max", "reduce_or"], _reduction("ReduceMax")),
    **dict.fromkeys(["reduce_min", "reduce_and"], _reduction("ReduceMin")),
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "dot_general": _dot,
    "conv_general_dilated": _convolution,
}
