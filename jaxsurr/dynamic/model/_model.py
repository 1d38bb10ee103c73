"""`DynamicModel`: what `fit_dynamic` returns."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr import data
from jaxsurr._compiled import with_numpy_rules
from jaxsurr._display import Facts, listing, span
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._namespace import Namespace, holds_jax, jax_floats
from jaxsurr._surrogate import Arrays, Record, SavedParts, Surrogate, TrialCalls
from jaxsurr._types import Floats, Mask
from jaxsurr.data import Schema, as_points
from jaxsurr.dynamic._resampling import Recording, stretches
from jaxsurr.dynamic.model._channel import Channel, Findings, put_together, taken_apart
from jaxsurr.dynamic.model._layout import Layout
from jaxsurr.dynamic.model._records import Clock, read_record, refuse_lists_of_tables
from jaxsurr.dynamic.model._steady import SteadyState
from jaxsurr.response import ResponseModels, Validation, validation_metrics

type State = Float[Array, " state_size"]
type Question = Callable[[Channel, Layout], Any]


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, repr=False)
class DynamicModel(Surrogate, kind="dynamic"):
    """One or several responses that depend on the past of the inputs.

    `predict`, `std` and `inside` run free along a record: a table or a file with a time, or an
    array (n, inputs) with a row every `dt`. They give a value for each row, (n,), or
    (n, responses) if a list of responses was fitted. A table may have any steps; see `fit_dynamic`
    for the options `time`, `max_step`, `units`, `missing` and `time_format`, which they take too.
    With `settled=True` the record starts at rest, as in `start`.
    """

    input_schema: Schema
    response_schema: Schema
    clock: Clock
    channels: tuple[Channel, ...]
    is_several: bool

    @property
    def schema(self) -> Schema:
        return self.input_schema

    @property
    def inputs(self) -> list[str]:
        """The inputs' names, in the order that arrays use."""
        return list(self.schema.names)

    @property
    def responses(self) -> list[str]:
        return list(self.response_schema.names)

    @property
    def response(self) -> str:
        if len(self.channels) > 1:
            raise InputError(f"Take one response, such as model[{self.responses[0]!r}].")
        return self.responses[0]

    @property
    def units(self) -> dict[str, str]:
        both = self.schema + self.response_schema
        return {name: unit for name, unit in zip(both.names, both.units, strict=True) if unit}

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest value of each input in the data."""
        return dict(zip(self.inputs, map(tuple, self.channels[0].ranges.T.tolist()), strict=True))

    @property
    def dt(self) -> float:
        """The time step: in seconds, unless the records' time had no unit."""
        return self.clock.dt

    @property
    def findings(self) -> dict[str, Findings]:
        """By response: its delay, its settling time, its errors and its structure."""
        return {n: each.findings for n, each in zip(self.responses, self.channels, strict=True)}

    @property
    def delay(self) -> float:
        return self.findings[self.response].delay

    @property
    def settling_time(self) -> float | None:
        return self.findings[self.response].settling_time

    def __getitem__(self, response: str) -> "DynamicModel":
        """The model of one of the responses."""
        k = self.responses.index(str(data.match([response], self.responses, noun="response")[0]))
        schema = Schema.of(self.responses[k : k + 1], self.response_schema.units[k : k + 1])
        return DynamicModel(self.schema, schema, self.clock, self.channels[k : k + 1], False)

    __iter__ = None  # or Python would ask `__getitem__` for response 0

    @cached_property
    def steady(self) -> SteadyState | ResponseModels:
        """What the model settles at, which answers all that a model from `fit` does."""
        if unsettled := [n for n, found in self.findings.items() if found.settling_time is None]:
            warnings.warn(
                f"The model of {data.listed(unsettled)} is still moving after as long as the "
                "longest record, so its steady state is an extrapolation.",
                DataWarning,
                stacklevel=3,
            )
        models = [
            SteadyState(channel, self.schema.names, name, (*self.schema.units, unit))
            for channel, name, unit in zip(
                self.channels, self.responses, self.response_schema.units, strict=True
            )
        ]
        return ResponseModels(models) if self.is_several else models[0]

    def predict(self, record: Any, **options: Any) -> Floats:
        """The mean response. It is NaN in a row that a long run of empty inputs leaves out.

        Raises:
            InputError: if an input or the time is missing, or is not a number.
        """
        return self._shaped(self._ask(Channel.predict, record, **options))

    def std(self, record: Any, **options: Any) -> Floats:
        """The standard deviation of a new measurement: ±1.96 of it holds 95% of them."""
        return self._shaped(self._ask(Channel.std, record, **options))

    def inside(self, record: Any, **options: Any) -> Mask:
        """False where the inputs, or their recent past, are unlike any in the data."""
        each = self._ask(Channel.inside, record, **options)
        return np.asarray((each == 1).all(axis=1))

    def validate(self, record: Any, **options: Any) -> Validation:
        """Compare the free run with the response that a record has measured."""
        refuse_lists_of_tables(record)
        table = data.with_units(data.as_table(record), options.get("units") or {})
        measured = self[self.response].response_schema.read(table, options.get("missing"))[:, 0]
        predicted = self.predict(table, **options).ravel()
        if not (both := np.isfinite(measured - predicted)).any():
            raise InputError(f"{data.where(table)}{self.response!r} is empty.")
        return validation_metrics(measured[both], predicted[both])

    def start(self, x: Any, *, settled: bool = False) -> State:
        """The state before a record whose first inputs are x (inputs,), as a pure JAX function.

        By default it starts as the training records did, such as cold. With `settled`, it starts
        as if x had been held for ever.
        """
        step = self._settled_step if settled else self._step
        return step(jnp.zeros(self.state_size, jnp.result_type(float)), self._centred(x))[0]

    def step(self, state: State, x: Any) -> tuple[State, Array]:
        """Advance by `dt` with the inputs x (inputs,), as a pure JAX function.

        Returns:
            The new state, and the response: a scalar, or (responses,).
        """
        # JAX would round float64 to the state's type too, but by a path that takes 20 µs longer.
        return self._step(state, self._centred(x).astype(getattr(state, "dtype", float)))

    def __call__(self, x: Any) -> Array:
        """`start` and then `step` along x, with a row every `dt`, as a pure JAX function.

        x is an array (n, inputs), or a table or a mapping, matched by name.
        """
        x = self._in_order(x) if holds_jax(x) else as_points(x, self.schema)
        if x.ndim != 2:
            raise InputError(f"x has shape {x.shape}, but must be (n, {len(self.inputs)}).")
        offsets = jnp.asarray(x - self.middle[None])
        return jax.lax.scan(self._step, self.start(x[0]), offsets)[1]

    @cached_property
    def state_size(self) -> int:
        return sum(channel.dynamics.state_size for channel in self.channels)

    def advance(self, state: Any, offset: Any, xp: Namespace, settled: bool = False) -> Any:
        """`step` in any namespace, from the inputs less `middle`. A state of zeros starts."""
        ends = list(accumulate(channel.dynamics.state_size for channel in self.channels))
        found = []
        for channel, first, end in zip(self.channels, [0, *ends], ends, strict=False):
            dynamics = channel.dynamics.for_tracing()
            dynamics = dynamics.starting_settled() if settled else dynamics
            u = dynamics.memory.scaled(offset + (self.middle - dynamics.memory.middle), xp)
            found.append(dynamics.step(state[first:end], u, xp))
        states, ys = (xp.concatenate(list(each), axis=0) for each in zip(*found, strict=True))
        return states, ys

    @cached_property
    def middle(self) -> Floats:
        return self.channels[0].dynamics.memory.middle

    @cached_property
    def _step(self) -> Callable[..., Any]:
        return jax.jit(with_numpy_rules(partial(self._traced_step, False)))

    @cached_property
    def _settled_step(self) -> Callable[..., Any]:
        return jax.jit(with_numpy_rules(partial(self._traced_step, True)))

    def _traced_step(self, settled: bool, state: State, offset: Array) -> tuple[State, Array]:
        if jnp.shape(state) != (self.state_size,):
            raise InputError("The state is not one that this model's start or step gave.")
        with jax.default_matmul_precision("highest"):
            after, y = self.advance(state, offset, jnp, settled)
        return after.astype(state.dtype), y if self.is_several else y[0]

    def _in_order(self, x: Any) -> Array:
        """JAX's arrays as one, (..., inputs). Those in a mapping are matched and converted."""
        if not hasattr(x, "keys"):
            return jax_floats(x)
        columns = [convert(jax_floats(x[key])) for key, convert in self.schema.locate(x.keys(), {})]
        return jnp.stack(jnp.broadcast_arrays(*columns), axis=-1)

    def _centred(self, x: Any) -> Any:
        """Plain numbers are centred before JAX rounds them to float32."""
        if type(x) is np.ndarray or not holds_jax(x):
            x = as_points(x, self.schema)
        else:
            x = self._in_order(x)
        if x.shape != self.middle.shape:
            raise InputError(f"x has shape {x.shape}, but must be one sample of {self.inputs}.")
        return x - self.middle.copy()  # see `Dynamics.for_tracing`

    def _ask(
        self, question: Question, record: Any, *, settled: bool = False, **options: Any
    ) -> Floats:
        recording = read_record(record, self.schema, self.clock, **options)
        return self.along(recording, question, settled=settled)[0]

    def along(self, recording: Recording, *questions: Question, settled: bool = False) -> Floats:
        """The answers (questions, rows, responses), with NaN in rows that are left out."""
        parts = stretches(recording, self.dt)
        layout = Layout.of([part.x for part in parts])
        channels = [
            replace(each, dynamics=each.dynamics.starting_settled()) if settled else each
            for each in self.channels
        ]
        found = np.full((len(questions), len(recording.time), len(self.channels)), np.nan)
        for question, answers in zip(questions, found, strict=True):
            for channel, column in zip(channels, answers.T, strict=True):
                samples = layout.split(question(channel, layout))
                for part, values in zip(parts, samples, strict=True):
                    column[part.rows] = part.at_rows(values)
        return found

    def _shaped(self, values: Floats) -> Floats:
        return values if self.is_several else values[:, 0]

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        points = random.choice(self.channels[0].held_out.x, count)
        return {"step": [(self.start(x), x) for x in points]}

    def to_record(self) -> Record:
        arrays: Arrays = {}
        metadata = {
            "inputs": [self.schema.names, self.schema.units],
            "responses": [self.response_schema.names, self.response_schema.units],
            "clock": asdict(self.clock),
            "channels": [taken_apart(each, str(k), arrays) for k, each in enumerate(self.channels)],
            "is_several": self.is_several,
        }
        return Record(metadata, {"dynamics": arrays})

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        arrays = parts.read("dynamics")
        return cls(
            Schema.of(*metadata["inputs"]),
            Schema.of(*metadata["responses"]),
            Clock(**metadata["clock"]),
            tuple(put_together(Channel, each, arrays) for each in metadata["channels"]),
            metadata["is_several"],
        )

    def label(self, name: str) -> str:
        """An input or a response, with its unit."""
        unit = self.units.get(name)
        return f"{name} [{unit}]" if unit and unit != data.stated_unit(name) else name

    def facts(self) -> Facts:
        seconds = " s" if self.clock.is_timed else ""
        ranges = self.ranges.items()
        facts = [
            *listing("Inputs", [f"{self.label(name)}, {span(*ends)}" for name, ends in ranges]),
            ("Time step", f"{self.dt:g}{seconds}"),
        ]
        for name, found in self.findings.items():
            settling = "longer than any record"
            if found.settling_time is not None:
                settling = f"{found.settling_time:.4g}{seconds}, to within 5%"
            static = f"RMSE {found.static_rmse:.4g}, which is {found.gain:.1f} times as much"
            facts += [
                ("", ""),
                ("Response", f"{self.label(name)}, from {found.samples:,} samples"),
                ("Model", found.structure),
                ("Delay", f"{found.delay:.4g}{seconds}"),
                ("Settling time", settling),
                ("Held-out RMSE", f"{found.held_out_rmse:.4g}, running free"),
                ("Static model", static),
            ]
        return facts

    def __repr__(self) -> str:
        return "\n".join(
            f"<{name} from the past of {', '.join(self.inputs)}: delay {found.delay:.4g}; "
            f"held-out RMSE {found.held_out_rmse:.4g}>"
            for name, found in self.findings.items()
        )
