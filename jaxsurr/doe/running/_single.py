"""One run of a Python function or a command, wherever an executor has sent it."""

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache, partial
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr.doe.running._command import Command, RunError, StoppedError
from jaxsurr.doe.running._journal import Outcome

_REGISTERING = threading.Lock()  # runs may share a process, and JAX registers a class once


def run_one(
    simulator: Any,
    row: dict[Any, Any],
    randomness: str | None,
    key_data: Any,
    timeout: float | None,
) -> Outcome:
    """Make one run. Whatever goes wrong in the simulator becomes the outcome's `failure`."""
    call = partial(simulator, as_row(row))
    if randomness == "seed":
        call = partial(call, seed=int(key_data[0] >> 1))  # fits any program's signed 32 bits
    elif randomness == "key":
        import jax

        call = partial(call, key=jax.random.wrap_key_data(key_data, impl="threefry2x32"))
    try:
        if isinstance(simulator, Command):
            results = call(timeout=timeout)
        else:
            results = call() if timeout is None else _with_timeout(timeout, call)
        if not isinstance(results, Mapping) or not results:
            raise RunError(f"it returned {results!r:.60}, not a dict such as {{'nox': 412.5}}")
        return Outcome({str(name): _plain(value) for name, value in results.items()})
    except (Exception, SystemExit) as error:
        reason = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
        return Outcome({}, reason, interrupted=isinstance(error, StoppedError))


def _plain(value: Any) -> Any:
    """A number, text or an array: what a journal gives back unchanged."""
    if isinstance(value, float | int | None):
        return value
    array = np.asarray(value)
    if array.dtype.kind == "O":
        return str(value)
    return array.item() if array.ndim == 0 and array.dtype.kind in "fiubU" else array


def _with_timeout(timeout: float, call: Callable[[], Any]) -> Any:
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(timeout)
    if future.done():
        return future.result()
    # Stops it at its next line of Python. Compiled code runs on until it returns.
    thread_id = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(SystemExit))
    raise RunError(f"timed out after {timeout:g} s")


def as_row(values: dict[Any, Any]) -> dict[Any, Any]:
    """What a simulator is given. It may pass that on to `jax.jit`, which takes only a pytree."""
    has_text = any(isinstance(value, str) for value in values.values())
    if not has_text and not any(data.bracketed_unit(str(name)) for name in values):
        return dict(values)
    if "jax" in sys.modules:  # a worker that has no use for JAX should not wait for its import
        with _REGISTERING:
            _register_row()
    return Row(values)


@cache
def _register_row() -> None:
    """Text is no array, so it goes with the names: JAX traces once for each level."""

    def flatten(row: Row) -> tuple[list[Any], tuple[Any, ...]]:
        texts = tuple((name, cell if isinstance(cell, str) else None) for name, cell in row.items())
        return [cell for cell in row.values() if not isinstance(cell, str)], texts

    def unflatten(texts: tuple[Any, ...], values: Any) -> Row:
        numbers = iter(values)
        return Row((name, next(numbers) if text is None else text) for name, text in texts)

    sys.modules["jax"].tree_util.register_pytree_node(Row, flatten, unflatten)


class Row(dict[Any, Any]):
    """A column such as `maf [kg/h]` is also found as `maf`, as it is everywhere else."""

    def __missing__(self, name: Any) -> Any:
        keys = [key for key in self if data.split_unit(key)[0] == name]
        if len(keys) != 1 or not data.bracketed_unit(str(keys[0])):
            raise KeyError(name)
        return self[keys[0]]

    def __contains__(self, name: object) -> bool:
        return self.get(name, self) is not self

    def get(self, name: Any, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default
