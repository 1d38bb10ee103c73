"""A JAX simulator, vmapped in float64 over chunks of a plan and spread over the local devices."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import jaxprs_in_params
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Shaped, UInt32

from jaxsurr._compiled import jit
from jaxsurr._errors import InputError
from jaxsurr._types import Indices
from jaxsurr.doe.running._journal import Outcome
from jaxsurr.doe.running._single import as_row

# What one device takes at a time: values held, and values computed (a few seconds of a core).
CPU_CHUNK, ACCELERATOR_CHUNK = (2**22, 2**32), (2**28, 2**39)
MOST_ROWS = 2**16  # beyond this, the cost of a call no longer counts
UNKNOWN_TRIPS = 1000  # assumed of a while loop, whose count is not known until it runs

type ByName = tuple[tuple[Any, str], ...]  # a mapping that can be hashed


class Vectorized:
    """A compiled simulator. Call it with the positions of up to `chunk` runs.

    `texts` are the columns of text, at the one value that those `runs` runs share.
    """

    def __init__(
        self,
        simulator: Any,
        columns: dict[Any, Shaped[np.ndarray, " rows"]],
        texts: dict[Any, str],
        runs: int,
        key_data: UInt32[np.ndarray, "rows 2"] | None,
        chunk: int | None,
    ) -> None:
        self._arguments = (list(columns.values()), key_data)
        kinds = tuple((name, values.dtype.name) for name, values in columns.items())
        # A jitted function is traced once by JAX's own rules. Any other may have changed since.
        prepare = _prepared if isinstance(simulator, jax.stages.Wrapped) else _prepared.__wrapped__
        with jax.enable_x64(True):
            prepared = prepare(simulator, kinds, tuple(texts.items()), key_data is not None)
        self._run, self._names, most = prepared
        devices = jax.local_device_count()
        if chunk is None:  # equal chunks waste the least on padding
            chunk = math.ceil(runs / math.ceil(runs / (most * devices)))
        self.chunk = devices * math.ceil(min(chunk, runs) / devices)

    def __call__(self, rows: Indices) -> Outcome:
        padded = np.pad(rows, (0, self.chunk - len(rows)), "edge")
        with jax.enable_x64(True):
            results = self._run(*jax.tree.map(lambda values: values[padded], self._arguments))
        arrays = {n: np.asarray(r)[: len(rows)] for n, r in zip(self._names, results, strict=True)}
        return Outcome(arrays)


@lru_cache(maxsize=8)
def _prepared(
    simulator: Any, kinds: ByName, texts: ByName, keyed: bool
) -> tuple[Callable[..., Any], list[str], int]:
    """The compiled function of a chunk, its results' names, and the runs that one device takes."""
    names: list[str] = []

    def one(values: list[Shaped[Array, ""]], key_data: UInt32[Array, " 2"]) -> list[Array]:
        numbers = {name: value for (name, _), value in zip(kinds, values, strict=True)}
        row = as_row(numbers | dict(texts))
        key = {"key": jax.random.wrap_key_data(key_data, impl="threefry2x32")} if keyed else {}
        results = simulator(row, **key)
        if not isinstance(results, Mapping) or not results:
            raise InputError("The simulator must return a dict, such as {'nox': 412.5}.")
        names[:] = map(str, results)
        return [jnp.asarray(value) for value in results.values()]

    traced = jax.jit(one)
    example = [np.zeros((), kind) for _, kind in kinds], np.zeros(2, np.uint32) if keyed else None
    try:
        held, work = _cost(traced.trace(*example).jaxpr.jaxpr)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"vectorize=True needs a simulator that JAX can trace ({cause}) "
            "Write it with jax.numpy, or leave vectorize out."
        ) from error
    except KeyError as error:
        given = [name for name, _ in kinds + texts]
        raise InputError(
            f"The simulator asks for {error}, but the plan's numbers and levels are {given}."
        ) from error

    devices = jax.local_devices()
    run = jax.vmap(traced)
    if len(devices) > 1:
        mesh = Mesh(np.array(devices), "runs")
        split = PartitionSpec("runs")
        run = jax.shard_map(run, mesh=mesh, in_specs=split, out_specs=split, check_vma=False)
    most_held, most_work = CPU_CHUNK if devices[0].platform == "cpu" else ACCELERATOR_CHUNK
    most = min(most_held // max(held, 1), most_work // max(work, 1), MOST_ROWS)
    return jit(run), names, max(most, 1)


def _cost(jaxpr: Any) -> tuple[int, int]:
    """Upper bounds on the values that one run holds at once, and on those that it computes."""
    held = work = 0
    for equation in jaxpr.eqns:
        size = sum(getattr(variable.aval, "size", 0) for variable in equation.outvars)
        trips = {"scan": equation.params.get("length"), "while": UNKNOWN_TRIPS}
        inner = [_cost(each) for each in jaxprs_in_params(equation.params)]
        held += size + sum(values for values, _ in inner)
        work += size + trips.get(equation.primitive.name, 1) * sum(done for _, done in inner)
    return held, work
