"""A dynamic plant and a surrogate of its slow part, stepped together in one `lax.scan`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr import data
from jaxsurr._compiled import jit
from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.response import ResponseModel

MOST_STEPS = 10**9


class Plant(Protocol):
    """Hashable, as a frozen dataclass is, and written in JAX. A demand is a row of the trace."""

    @property
    def longest_step(self) -> float:
        """In seconds. The time between two rows is divided into equal steps no longer than this."""

    def start(self, demand: Mapping[str, Array]) -> Any:
        """The state at the first row."""

    def step(
        self, state: Any, demand: Mapping[str, Array], dt: Array
    ) -> tuple[Any, dict[str, Array]]:
        """The state `dt` later, and named outputs."""


def cosimulate(
    plant: Plant, model: ResponseModel, trace: "data.Trace", sources: Mapping[str, Any]
) -> tuple[dict[str, Floats], Floats]:
    """The plant's outputs and the model's response at each row.

    `sources` gives each of the model's inputs as a constant or a name: an output, or else a demand.
    """
    spans = np.diff(trace.seconds(), prepend=trace.time[0])
    counts = np.maximum(np.ceil(spans / plant.longest_step - 1e-6), 1)
    if counts.sum() > MOST_STEPS:
        raise InputError(f"{trace.where}the plant would take over {MOST_STEPS:,} steps.")
    numeric = trace.table[[n for n, c in trace.table.items() if c.dtype.kind in "fiub"]]
    # Like a driver or a control unit, the plant holds a demand until the next arrives.
    demands = {str(name): cells.ffill().bfill().to_numpy(float) for name, cells in numeric.items()}
    with jax.enable_x64(True):
        try:
            outputs, response = _scan(
                plant,
                tuple(sources.values()),
                model.device_form,
                demands,
                spans / counts,
                counts.astype(int),
            )
        except KeyError as error:
            raise InputError(
                f"{trace.where}the plant needs a column of numbers {error}."
            ) from error
    return {name: np.asarray(values) for name, values in outputs.items()}, np.asarray(response)


@partial(jit, static_argnums=(0, 1))
def _scan(
    plant: Plant,
    sources: tuple[Any, ...],
    form: Any,
    demands: dict[str, Array],
    steps: Array,
    counts: Array,
) -> tuple[dict[str, Array], Array]:
    first = {name: values[0] for name, values in demands.items()}
    state = plant.start(first)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(plant.step, state, first, steps[0])[1])

    def advance(state: Any, row: tuple[dict[str, Array], Array, Array]) -> tuple[Any, Any]:
        demand, dt, count = row
        state, outputs = jax.lax.fori_loop(
            0, count, lambda _, now: plant.step(now[0], demand, dt), (state, blank)
        )
        known = demand | outputs
        x = [
            known[str(data.match([s], known, noun="signal")[0])] if isinstance(s, str) else s
            for s in sources
        ]
        return state, (outputs, form.mean(jnp.array(x, float), jnp))

    return jax.lax.scan(advance, state, (demands, steps, counts))[1]
