"""`evaluate`: run a simulator over a plan, and lose nothing."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Indices, Progress
from jaxsurr.doe.planning._limits import check_seed
from jaxsurr.doe.running import _identity
from jaxsurr.doe.running._command import Command
from jaxsurr.doe.running._journal import Journal, Outcome
from jaxsurr.doe.running._ledger import Ledger, evaluation
from jaxsurr.doe.running._results import Finished, assemble
from jaxsurr.doe.running._single import run_one

MOST_THREADS = 16  # each holds a chunk in memory
# Text with more values than this is taken for labels, which are not worth a compilation each.
MOST_UNSTATED_LEVELS = 16

type Task = tuple[int | Indices, Callable[[], Outcome]]


def evaluate(
    simulator: Any,
    plan: Any,
    *,
    vectorize: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    timeout: float | None = None,
    journal: str | os.PathLike[str] | Journal | None = None,
    retry: bool = False,
    reuse: bool = False,
    chunk: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run a simulator on each row of a plan.

    Args:
        simulator: a function from a row, as a dict, to a dict of results. If it has a parameter
            `key` or `seed`, each run gets its own JAX key or integer. Or a command, such as
            ["./solver", "--maf", "{maf}"], that prints JSON or lines such as `nox = 412.5`.
        plan: a table, or a file for `read_table`.
        vectorize: the simulator is written in JAX; vmap it, in float64, on all local devices.
            It gets text levels as text, and is compiled for each combination of them.
        seed: decides the runs' keys and seeds, together with their values.
        executor: runs the rows in parallel. By default they run here, one at a time.
        timeout: the most seconds for one run.
        journal: a file that records each run as it ends. An evaluation that it holds unfinished is
            resumed; after a finished one, every run is made afresh. By default a rescue journal
            is kept in the working folder until the table is returned.
        retry: keep the good runs of the journal's last evaluation, and repeat those that failed.
        reuse: take every run that the journal holds. This says that the simulator is unchanged.
        chunk: with `vectorize`, the runs at a time. By default as many as memory and time allow.
        progress: called with a few words as runs end.

    Returns:
        The plan with the results as more columns. A run that fails or times out has empty results
        and its reason in a column `failure`, and causes a `DataWarning`.

    Raises:
        InputError: the plan has an empty cell, the options do not go together, JAX cannot trace a
            vectorised simulator, or the journal cannot be written or is another simulator's.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"egr": (0, 0.4), "load": (20, 200)}, 30)
        >>> table = js.evaluate(lambda row: {"nox": row["load"] * (5 - 9 * row["egr"])}, plan)
        >>> js.fit(table, response="nox", model="polynomial").inputs
        ['egr', 'load']
    """
    plan = data.as_plan(plan)
    check_seed(seed)
    data.check_range("timeout", timeout, Real, 1e-3, 1e9)
    data.check_range("chunk", chunk, Integral, 1, 2**31)
    if not callable(simulator):
        simulator = Command.parse(simulator, list(plan.columns))
    randomness = _identity.randomness(simulator)
    is_command = isinstance(simulator, Command)
    if vectorize and (is_command or executor or timeout or randomness == "seed"):
        raise InputError(
            "vectorize=True takes a JAX function, with a `key` if it is stochastic. It goes with "
            "no command, executor or timeout."
        )
    identity = _identity.name_of(simulator) + (f", seed {seed}" if randomness else "")

    with ExitStack() as stack:
        file = stack.enter_context(evaluation(journal))
        ledger = Ledger(plan, file, identity, is_named=bool(journal))
        todo = ledger.resume(retry, reuse)
        if progress and ledger.count:
            progress(f"{ledger.count:,} of {len(plan):,} runs come from {file.path.name}")
        if vectorize and len(todo):
            key_data = _identity.seeds(ledger.hashes, seed) if randomness else None
            first_chunk, *tasks = _chunks(simulator, plan, todo, key_data, chunk)
            # XLA runs most of a chunk on one core. The first, alone, does the compiling.
            ledger.add(first_chunk[0], first_chunk[1]())
            executor = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
            stack.callback(executor.shutdown)
        else:
            # Each task has its key, used or not, or Dask would take replicates for one task.
            key_data = _identity.seeds(ledger.hashes, seed)
            tasks = [
                (int(i), partial(run_one, simulator, row, randomness, key_data[i], timeout))
                for i, row in zip(todo, plan.iloc[todo].to_dict("records"), strict=True)
            ]
        for rows, outcome in stack.enter_context(closing(_completed(tasks, executor))):
            ledger.add(rows, outcome)
            if progress:
                progress(f"{ledger.count:,} of {len(plan):,} runs")
        table = assemble(plan, ledger.finished)
    table.attrs["resumed"] = len(plan) - len(todo)
    if failures := table.attrs["failures"]:
        first = int(np.argmax(table.iloc[:, -1].notna()))
        again = " To repeat them, pass retry=True (--retry)." if journal else ""
        warnings.warn(
            f"{failures} of {len(plan)} runs failed, the first being row "
            f"{data.row_numbers(plan)[first]}: {table.iloc[first, -1]}.{again}",
            DataWarning,
            stacklevel=2,
        )
    return table


def _chunks(
    simulator: Any, plan: pd.DataFrame, todo: Indices, key_data: Any, chunk: int | None
) -> list[Task]:
    from jaxsurr.doe.running._vectorized import Vectorized  # JAX is slow to import

    # Numbers that are stated to be categories are still numbers to the simulator.
    plain = {name: pd.Series(np.asarray(values)) for name, values in plan.items()}
    columns = {
        name: values.to_numpy(bool if values.dtype.kind == "b" else float)
        for name, values in plain.items()
        if values.dtype.kind in "fiub"
    }
    if not columns:
        raise InputError(f"{data.where(plan)}vectorize=True needs columns of numbers.")
    levels = [
        name
        for name, values in plan.items()
        if pd.api.types.infer_dtype(plain[name]) == "string"
        and (values.dtype == "category" or values.nunique() <= MOST_UNSTATED_LEVELS)
    ]
    shared = plan[levels].iloc[todo].reset_index(drop=True)
    groups = shared.groupby(levels, observed=True).indices.values() if levels else [slice(None)]
    tasks: list[Task] = []
    for group in groups:  # one program for each combination of levels
        rows = todo[group]
        texts = dict(zip(levels, plan[levels].iloc[rows[0]], strict=True))
        run = Vectorized(simulator, columns, texts, len(rows), key_data, chunk)
        chunks = np.split(rows, range(run.chunk, len(rows), run.chunk))
        tasks += [(each, partial(run, each)) for each in chunks]
    return tasks


def _completed(tasks: Iterable[Task], executor: Executor | None) -> Generator[Finished]:
    """Run the tasks, and yield each one's rows and outcome as it ends."""
    if executor is None:
        yield from ((rows, task()) for rows, task in tasks)
        return
    futures = {}
    try:
        for rows, task in tasks:
            futures[executor.submit(task)] = rows
        for future in as_completed(futures):
            rows = futures[future]
            if isinstance(rows, int) and (error := future.exception()):  # such as a lost worker
                yield rows, Outcome({}, f"{type(error).__name__}: {error}", interrupted=True)
            else:
                yield rows, future.result()
    finally:
        for future in futures:
            future.cancel()
