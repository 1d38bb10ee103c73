"""A dynamic plant and a surrogate of its slow part, stepped together in one `lax.scan`."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int

from jaxsurr import data
from jaxsurr._compiled import jit
from jaxsurr._errors import InputError
from jaxsurr._placement import on_cpu
from jaxsurr._types import Floats
from jaxsurr.cycle import _inputs
from jaxsurr.response import Formula

MOST_STEPS = 10**9  # hours of work, so more is a mistake in the times or their unit
ROUNDING = 1e-6  # of a step: a row that is this much longer than a whole number needs no more

type Scalar = Float[Array, ""]
type Units = tuple[tuple[str, str], ...]  # each column's name and unit, hashable for `jit`


class Plant(Protocol):
    """A dynamic simulator that feeds a surrogate's inputs.

    It is written in JAX and is hashable, as a frozen dataclass is. A demand is a row of the trace.
    """

    @property
    def longest_step(self) -> float:
        """In seconds. The time between two rows is divided into equal steps no longer than this."""

    def start(self, demand: Mapping[str, Scalar]) -> Any:
        """The state at the first row."""

    def step(
        self, state: Any, demand: Mapping[str, Scalar], dt: Scalar
    ) -> tuple[Any, dict[str, Scalar]]:
        """The state `dt` later, and named outputs."""


@jax.tree_util.register_pytree_node_class
class Demand(dict[str, Scalar]):
    """A row of the trace, in which `demand["speed_rpm"]` finds and converts `speed [rad/s]`."""

    def __init__(self, values: Mapping[str, Any], units: Units) -> None:
        super().__init__(values)
        self.units = units

    def __getitem__(self, name: str) -> Scalar:
        if not self._namesakes(name):
            raise KeyError(name)
        wanted = data.Schema.of([name])
        ((key, convert),) = wanted.locate(list(self), dict(self.units), "The plant: ")
        return convert(super().__getitem__(str(key)))

    def __contains__(self, name: object) -> bool:
        """An optional demand counts under its name, or in a unit that converts to its own."""
        wanted = data.split_unit(str(name))[1]
        units = dict(self.units)
        return super().__contains__(name) or any(
            wanted and units[str(key)] and data.conversion(units[str(key)], wanted)
            for key in self._namesakes(str(name))
        )

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def _namesakes(self, name: str) -> list[Hashable]:
        return data.namesakes([name], list(self))[0]

    def tree_flatten(self) -> tuple[list[dict[str, Scalar]], Units]:
        return [dict(self.items())], self.units

    @classmethod
    def tree_unflatten(cls, units: Units, children: Any) -> "Demand":
        return cls(children[0], units)


def cosimulate(
    plant: Plant,
    schema: "data.Schema",
    formula: Formula | None,
    trace: "data.Trace",
    sources: tuple[Any, ...],
) -> tuple[dict[str, Floats], Floats | None]:
    """The plant's outputs at each row, and the value there of the formula.

    `sources` gives each of the model's inputs as a constant or a name: an output, or else a demand.
    """
    spans = np.diff(trace.seconds(), prepend=trace.time[0])
    counts = np.maximum(np.ceil(spans / plant.longest_step - ROUNDING), 1)
    if counts.sum() > MOST_STEPS:
        raise InputError(f"{trace.where}the plant would take over {MOST_STEPS:,} steps.")
    # Like a driver or a control unit, the plant holds a demand until the next arrives.
    held = trace.held()
    for j, levels in schema.discrete.items():  # labels are not among the columns of numbers
        if levels.is_text and isinstance(sources[j], str):
            name = data.column(trace.table, sources[j]).name
            values = schema.read_column(j, trace.table, name, data.Conversion())
            held[name] = pd.Series(values).ffill().bfill().to_numpy()
    demands = Demand(
        {str(name): values for name, values in held.items()},
        tuple((str(name), trace.unit(name)) for name in held),
    )
    with jax.enable_x64(True), on_cpu():  # each step is a few numbers, and waits for the last
        try:
            outputs, response = _scan(
                plant,
                schema,
                sources,
                formula,
                demands,
                spans / counts,
                counts.astype(int),
            )
        except KeyError as error:
            raise InputError(
                f"{trace.where}the plant needs a column of numbers {error}."
            ) from error
    return jax.tree.map(np.asarray, (outputs, response))


@partial(jit, static_argnums=(0, 1, 2))
def _scan(
    plant: Plant,
    schema: "data.Schema",
    sources: tuple[Any, ...],
    form: Any,
    demands: Demand,
    steps: Float[Array, " rows"],
    counts: Int[Array, " rows"],
) -> tuple[dict[str, Float[Array, " rows"]], Float[Array, " rows"]]:
    """Advance the plant by `counts` steps of length `steps` for each row, then predict."""
    first = jax.tree.map(lambda values: values[0], demands)
    state = plant.start(first)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(plant.step, state, first, steps[0])[1])
    feeds = _inputs.feeds(schema, sources, dict(demands.units), list(blank))

    def advance(state: Any, row: tuple[Demand, Scalar, Scalar]) -> tuple[Any, Any]:
        demand, dt, count = row
        state, outputs = jax.lax.fori_loop(
            0, count, lambda _, now: plant.step(now[0], demand, dt), (state, blank)
        )
        signals = dict(demand.items()) | outputs
        x = [feed.value(signals.__getitem__) for feed in feeds]
        return state, (outputs, form and form.mean(jnp.array(x, float), jnp))

    return jax.lax.scan(advance, state, (demands, steps, counts))[1]
