"""ONNX for JAX's primitives that only move elements: reshaping, slicing and indexing."""

from typing import Any

import numpy as np

from jaxsurr.deploy.exports.jaxpr._arithmetic import Rule, flipped
from jaxsurr.deploy.exports.jaxpr._builder import Builder, Value, integers


def _reshape(b: Builder, eqn: Any, x: Value) -> Value:
    if eqn.primitive.name == "reshape" and eqn.params["dimensions"]:
        x = b.transpose(x, eqn.params["dimensions"])
    return b.reshape(x, eqn.outvars[0].aval.shape)


def _broadcast(b: Builder, eqn: Any, x: Value) -> Value:
    shape = eqn.outvars[0].aval.shape
    kept = dict(zip(eqn.params["broadcast_dimensions"], eqn.invars[0].aval.shape, strict=True))
    aligned = tuple(kept.get(axis, 1) for axis in range(len(shape)))
    x = b.reshape(x, aligned)
    return x if aligned == shape else b.expand(x, shape)


def _iota(b: Builder, eqn: Any) -> Value:
    result, axis = eqn.outvars[0].aval, eqn.params["dimension"]
    counts = b.count(result.shape[axis], axis, result.ndim)
    return b.expand(b.cast(counts, result.dtype), result.shape)


def _slice(b: Builder, eqn: Any, x: Value) -> Value:
    starts, ends = eqn.params["start_indices"], eqn.params["limit_indices"]
    steps = integers(eqn.params["strides"] or [1] * len(starts))
    return b("Slice", x, b.sizes(starts), b.sizes(ends), integers(range(len(starts))), steps)


def _dynamic_slice(b: Builder, eqn: Any, x: Value, *starts: Value) -> Value:
    sizes = zip(eqn.invars[0].aval.shape, eqn.params["slice_sizes"], starts, strict=True)
    for axis, (whole, part, start) in enumerate(sizes):
        if part != whole:
            first = b.reshape(b.clip(start, whole - part), [1])
            x = b("Slice", x, first, b("Add", first, integers(part)), integers([axis]))
    return x


def _stack(b: Builder, eqn: Any, *parts: Value) -> Value:
    axis = eqn.params["axis"]
    return b("Concat", *(b("Unsqueeze", part, integers([axis])) for part in parts), axis=axis)


def _unstack(b: Builder, eqn: Any, x: Value) -> Any:
    return [b("Gather", x, integers(k), axis=eqn.params["axis"]) for k in range(len(eqn.outvars))]


def _split(b: Builder, eqn: Any, x: Value) -> Any:
    ends = np.cumsum([0, *eqn.params["sizes"]])[:, None]
    axis = integers([eqn.params["axis"]])
    return [
        b("Slice", x, integers(ends[k]), integers(ends[k + 1]), axis) for k in range(len(ends) - 1)
    ]


def _pad(b: Builder, eqn: Any, x: Value, fill: Value) -> Value:
    before, after, between = np.transpose(eqn.params["padding_config"])
    if between.any():
        raise NotImplementedError("padding between elements")
    return b("Pad", x, integers([*before, *after]), fill)


def _gather(b: Builder, eqn: Any, x: Value, indices: Value) -> Value:
    """XLA's gather reads a window at each index, and ONNX's reads single places.

    So a window gets an index for each of its places, along any axis that it does not span. An index
    out of bounds is clipped.
    """
    numbers, windows = eqn.params["dimension_numbers"], eqn.params["slice_sizes"]
    shape = eqn.invars[0].aval.shape
    points = eqn.invars[1].aval.shape[:-1]
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    kept = [axis for axis in range(len(shape)) if axis not in dropped]
    spanned = [axis for axis in kept if windows[axis] == shape[axis]]
    partial = [axis for axis in kept if axis not in spanned]
    indexed = [axis for axis in range(len(shape)) if axis not in spanned]
    places = (*points, *(windows[axis] for axis in partial))
    batches = dict(
        zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
    )

    def index(axis: int) -> Value:
        found: Value = integers(0)
        if axis in batches:
            found = b.count(shape[axis], batches[axis], len(places))
        elif axis in numbers.start_index_map:
            start = b("Gather", indices, integers(numbers.start_index_map.index(axis)), axis=-1)
            found = b.clip(start, shape[axis] - windows[axis])
            found = b.reshape(found, (*points, *[1] * len(partial)))
        if axis in partial:
            along = len(points) + partial.index(axis)
            found = b("Add", found, b.count(windows[axis], along, len(places)))
        return b.expand(found, places)

    if len(indexed) == 1:
        (axis,) = indexed
        read = b("Gather", x, index(axis), axis=axis)
        labels = [*spanned[:axis], *[None] * len(points), *partial, *spanned[axis:]]
    else:
        columns = [b("Unsqueeze", index(axis), integers([-1])) for axis in indexed]
        if not columns:  # every window is the whole array
            return b.expand(_with_point_axes(b, eqn, x), eqn.outvars[0].aval.shape)
        read = b("GatherND", b.transpose(x, indexed + spanned), b("Concat", *columns, axis=-1))
        labels = [*[None] * len(points), *partial, *spanned]
    # The result has the windows' axes at offset_dims, and the points' between them.
    of_points = (place for place, label in enumerate(labels) if label is None)
    of_windows = map(labels.index, kept)
    order = [
        next(of_windows if k in numbers.offset_dims else of_points) for k in range(len(labels))
    ]
    return b.transpose(read, order)


def _with_point_axes(b: Builder, eqn: Any, x: Value) -> Value:
    offsets = eqn.params["dimension_numbers"].offset_dims
    shape = eqn.outvars[0].aval.shape
    return b.reshape(x, [size if k in offsets else 1 for k, size in enumerate(shape)])


def _scatter_add(b: Builder, eqn: Any, x: Value, indices: Value, updates: Value) -> Value:
    """For `x.at[indices].add(updates)`, where each update spans the axes that are not indexed."""
    numbers = eqn.params["dimension_numbers"]
    whole, _, added = (var.aval.shape for var in eqn.invars)
    indexed = list(numbers.scatter_dims_to_operand_dims)
    spanned = [axis for axis in range(len(whole)) if axis not in indexed]
    windows = list(numbers.update_window_dims)
    if [whole[axis] for axis in spanned] != [added[axis] for axis in windows]:
        raise NotImplementedError("a scatter into part of an axis")
    points = [axis for axis in range(len(added)) if axis not in windows]
    x, updates = b.transpose(x, indexed + spanned), b.transpose(updates, points + windows)
    result = b("ScatterND", x, b.cast(indices, np.int64), updates, reduction="add")
    return b.transpose(result, np.argsort(indexed + spanned).tolist())


RULES: dict[str, Rule] = {
    "reshape": _reshape,
    "squeeze": _reshape,
    "broadcast_in_dim": _broadcast,
    "iota": _iota,
    "transpose": lambda b, eqn, x: b.transpose(x, eqn.params["permutation"]),
    "rev": lambda b, eqn, x: flipped(b, x, eqn.params["dimensions"]),
    "concatenate": lambda b, eqn, *parts: b("Concat", *parts, axis=eqn.params["dimension"]),
    "stack": _stack,
    "unstack": _unstack,
    "split": _split,
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "pad": _pad,
    "gather": _gather,
    "scatter-add": _scatter_add,
}
