"""A field's mean, its decoder or its loads as ONNX, from their JAX functions."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr._display import listing
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._onnx import PRODUCER, session
from jaxsurr.deploy.exports._result import Export, check_replaceable, off_by, tried, written
from jaxsurr.deploy.exports.field._linear import self_contained
from jaxsurr.deploy.exports.field._points import checked_points
from jaxsurr.deploy.exports.jaxpr import BATCH, translated
from jaxsurr.field import FieldModel, Loads

# Of a channel's range. Networks and modes are in float32, where the order of a sum shows.
TOLERANCE = 1e-5
NETWORK_TOLERANCE = 1e-4
# A range counts as at least this share of the values, since float32 cannot resolve a smaller one.
LEAST_RANGE = 1e-2
# Kriging's weights cancel, so Python's own result moves if the conditions change by this share. An
# export may differ by so many times that, up to a share of the range.
NUDGE = 1e-13
ROUNDINGS = 16
MOST_ROUNDING = 1e-3
CHECKED_POINTS = 12
# So few at a time, since a field's intermediate values are large.
CHECKED_AT_ONCE = 2

type Arrays = dict[str, Floats]


class Network(NamedTuple):
    """One file's graph, and how to check it."""

    about: str
    content: bytes
    trials: list[Arrays]  # of inputs
    expected: Callable[..., Arrays]  # Python's outputs for those inputs
    tolerance: float
    channels: int  # along the last axis of `y`, each with its own range


def export_field_onnx(model: FieldModel, path: Path) -> Export:
    networks = {path: _mean(model)}
    if model.fluctuation:
        beside = path.with_stem(f"{path.stem}_decoder")
        check_replaceable(beside, PRODUCER)
        networks[beside] = _decoder(model)
    return _checked_and_written(networks)


def export_loads_onnx(loads: Loads, path: Path) -> Export:
    model: Any = loads.model
    integrand = self_contained(loads.integrand)
    on_device = jax.jit(lambda part, x: {"y": part.mean(x, jnp)})
    about: dict[str, Any] = _about(model) | {"responses": loads.names}
    about["units"] |= {
        name: unit for name, unit in zip(loads.names, loads.units, strict=True) if unit
    }
    content = translated(partial(on_device, integrand), _conditions(model), about)
    network = Network(
        "x to y, the loads",
        content,
        _batches(model),
        lambda x: {"y": loads.predict(x)},
        TOLERANCE,
        1,
    )
    return _checked_and_written({path: network})


def _mean(model: FieldModel) -> Network:
    field = self_contained(model)
    shape = self_contained(model.shape)

    @jax.jit  # so that the arrays of the shape become JAX's
    def points(shape: Any, x: Any) -> Any:
        return jax.vmap(lambda c: shape.at(model.cases.scaled(c), jnp).reshape(-1, 3))(x)

    def outputs(x: Any) -> Mapping[str, Any]:
        return {"y": jax.vmap(field)(x)} | ({"points": points(shape, x)} if shape else {})

    def expected(x: Floats) -> Arrays:
        return {"y": model.predict(x)} | ({"points": model.points(x)} if shape else {})

    content = translated(outputs, _conditions(model), _about(model) | _about_grid(model))
    about = f"x to y, the {'history' if model.grid.transient else 'mean field'}"
    about += ", and to the mesh's points" if shape else ""
    tolerance = NETWORK_TOLERANCE if model.line else TOLERANCE
    return Network(about, content, _batches(model), expected, tolerance, len(model.grid.channels))


def _decoder(model: FieldModel) -> Network:
    field = self_contained(model)
    shapes = {"z": (BATCH, model.latents), "x": (len(model.conditions),)}

    def outputs(z: Any, x: Any) -> Mapping[str, Any]:
        return {"y": jax.vmap(field.decode, (0, None))(z, x)}

    fluctuation: Any = model.fluctuation
    random = np.random.default_rng(0)
    trials = [
        {"z": random.choice(fluctuation.latents, CHECKED_AT_ONCE).astype(float), "x": x}
        for x in checked_points(model, CHECKED_POINTS // 2)
    ]
    return Network(
        "z and x to y, snapshots",
        translated(outputs, shapes, _about(model) | _about_grid(model)),
        trials,
        lambda z, x: {"y": np.asarray(model.decode(z, x))},
        NETWORK_TOLERANCE,
        len(model.grid.channels),
    )


def _conditions(model: FieldModel) -> dict[str, Any]:
    return {"x": (BATCH, len(model.conditions))}


def _batches(model: FieldModel) -> list[Arrays]:
    x = checked_points(model, CHECKED_POINTS)
    return [{"x": x[k : k + CHECKED_AT_ONCE]} for k in range(0, len(x), CHECKED_AT_ONCE)]


def _about(model: FieldModel) -> dict[str, Any]:
    schema, values = model.schema, model.cases.values
    about = {
        "inputs": schema.names,
        "units": {
            name: unit for name, unit in zip(schema.names, schema.units, strict=True) if unit
        },
        "low": values.min(axis=0).tolist(),
        "high": values.max(axis=0).tolist(),
    }
    return about if model.times is None else about | {"times": model.times.tolist()}


def _about_grid(model: FieldModel) -> dict[str, Any]:
    grid = model.grid
    names = grid.channels or (grid.name,)
    units = _about(model)["units"] | {name: grid.unit(name) for name in names if grid.unit(name)}
    return {"responses": names, "dims": grid.dims, "units": units}


def _checked_and_written(networks: dict[Path, Network]) -> Export:
    error = tried(next(iter(networks)), lambda: max(map(_disagreement, networks.values())))
    graphs = listing("Graphs", [f"{path.name}: {each.about}" for path, each in networks.items()])
    contents = {path: each.content for path, each in networks.items()}
    return Export(written(contents), error, notes=graphs)


def _disagreement(network: Network) -> float:
    """An export is refused if it is further off than the tolerance and than rounding explains."""
    runtime = session(network.content)
    names = [each.name for each in runtime.get_outputs()]

    def exported(**inputs: Floats) -> Arrays:
        return dict(zip(names, runtime.run(names, inputs), strict=True))

    def nudged(**inputs: Floats) -> Arrays:
        return network.expected(**{name: each * (1 + NUDGE) for name, each in inputs.items()})

    def worst(other: Callable[..., Arrays]) -> tuple[float, str]:
        pairs = ((network.expected(**inputs), other(**inputs)) for inputs in network.trials)
        return max(
            (_difference(ours[name], theirs[name], network.channels * (name == "y")), name)
            for ours, theirs in pairs
            for name in names
        )

    error, name = worst(exported)
    if error > network.tolerance and error > min(ROUNDINGS * worst(nudged)[0], MOST_ROUNDING):
        raise off_by(name, error)
    return error


def _difference(ours: Floats, theirs: Floats, channels: int) -> float:
    """The largest over its channel's range. The same cells must be masked."""
    if not np.array_equal(np.isnan(ours), np.isnan(theirs)):
        return np.inf
    ours, theirs = (each.reshape(-1, channels or 1) for each in (ours, theirs))
    high, low = np.fmax.reduce(ours), np.fmin.reduce(ours)
    ranges = np.fmax(high - low, LEAST_RANGE * np.fmax(high, -low))
    differences = np.fmax.reduce(np.abs(ours - theirs), initial=0.0)
    return float(np.max(differences / np.where(ranges > 0, ranges, 1.0)))
