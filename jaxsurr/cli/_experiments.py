"""The commands that plan runs and make them: design and evaluate."""

import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell

if TYPE_CHECKING:
    import pandas as pd

    from jaxsurr.doe import Constraint


def design(
    limits: Annotated[
        list[str],
        Argument(metavar="LIMITS", help="maf=90,110; or with --around, maf=+-10% or maf=-5%,+10%."),
    ],
    runs: Annotated[int, Option(help="How many; with --around, for each operating point.")],
    validation: Annotated[int, Option(help="This many more, in the gaps of the others.")] = 0,
    method: Annotated[str, Option(help="optimal or sobol.")] = "optimal",
    around: Annotated[Path | None, Option(help="A table of operating points.")] = None,
    where: Annotated[str | None, Option(help="A constraint: 'torque <= 0.1 * speed'.")] = None,
    below: Annotated[
        Path | None, Option(help="A table of two inputs, the second's upper limit by the first.")
    ] = None,
    extend: Annotated[Path | None, Option(help="Runs already planned or made.")] = None,
    model: Annotated[Path | None, Option(help="Plan where this model is least sure.")] = None,
    response: opt.Pick = None,
    seed: Annotated[int, Option(help="The same seed gives the same plan.")] = 0,
    out: opt.Out = None,
) -> None:
    """Write CSV: a plan of runs that fills the space within the limits."""
    bounds, constraint = opt.limits(limits), _constraint(where, below)
    if model and (validation or around):
        raise js.InputError("--model goes with neither --validation nor --around.")
    opt.check_not_replaced(out, extend, around)
    if model:
        fitted = opt.load_one(model, response)
        plan = js.next_runs(fitted, bounds, runs, constraint=constraint, avoid=extend, seed=seed)
    else:
        plan = js.design(
            bounds,
            runs,
            seed=seed,
            method=method,
            validation=validation,
            around=around,
            constraint=constraint,
            extend=extend,
        )
    data.write_table(plan, out)
    if not around and method == "optimal" and len(plan) > 1:
        tell(repr(js.design_quality(plan, bounds)).strip("<>"))


def _constraint(where: str | None, below: Path | None) -> "Constraint | None":
    import numpy as np

    if below:
        table = js.read_table(below)
        curve = data.numbers(table, list(table))
        if curve.shape[1] != 2 or np.isnan(curve).any():
            raise js.InputError(f"{below.name}: a limit is two full columns, named as inputs are.")
        curve = curve[curve[:, 0].argsort()]

    def allows(runs: "pd.DataFrame") -> Any:
        try:
            allowed = True if where is None else runs.eval(where)
        except (SyntaxError, NameError, ValueError, TypeError, AttributeError) as error:
            raise js.InputError(f"--where {where!r}: {error}.") from None
        if below:
            along, limited = data.numbers(runs, list(table)).T
            allowed = allowed & (limited <= np.interp(along, *curve.T))
        return allowed

    return allows if where or below else None


def evaluate(
    path: Annotated[Path, Argument(metavar="PLAN", help="A table of runs.")],
    command: Annotated[
        list[str] | None,
        Argument(metavar="-- COMMAND", help="./solver --maf {maf}; it prints JSON or nox = 412.5."),
    ] = None,
    function: Annotated[str | None, Option(help="In place of a command: module:function.")] = None,
    vectorize: Annotated[bool, Option("--vectorize", help="The function is in JAX.")] = False,
    workers: Annotated[int, Option(min=1, max=4096, help="Runs at a time.")] = 1,
    timeout: Annotated[float | None, Option(help="The most seconds for one run.")] = None,
    journal: Annotated[
        Path | None, Option(help="Of finished runs. By default beside --out, or the plan.")
    ] = None,
    retry: Annotated[bool, Option("--retry", help="Repeat the runs that failed.")] = False,
    reuse: Annotated[
        bool, Option("--reuse", help="Keep the journal's runs though the simulator changed.")
    ] = False,
    seed: Annotated[int, Option(help="Decides each run's {seed}.")] = 0,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    out: opt.Out = None,
) -> None:
    """Write CSV: the plan and a simulator's results. Repeat the command to resume."""
    if bool(command) == bool(function):
        raise js.InputError("Give a command after --, or else --function module:function.")
    plan, journal = opt.read(path, sheet, decimal), journal or Path(f"{out or path}.journal")
    if out and out.is_file() and not journal.exists():
        raise js.InputError(f"Not replacing {out}: no journal holds its runs. Choose another name.")
    words = command[0] if command and len(command) == 1 else command  # perhaps quoted as one
    simulator = _imported(function) if function else words
    with (
        progress() as report,
        ThreadPoolExecutor(workers) if workers > 1 else nullcontext() as pool,
    ):
        table = js.evaluate(
            simulator,
            plan,
            vectorize=vectorize,
            seed=seed,
            executor=pool,
            timeout=timeout,
            journal=journal,
            retry=retry,
            reuse=reuse,
            progress=report,
        )
    data.write_table(table, out)
    if table.attrs["resumed"]:
        tell(f"{table.attrs['resumed']:,} of {len(table):,} runs came from {journal}.")
    if table.attrs["failures"] == len(table):
        raise Exit(1)


def _imported(name: str) -> Any:
    sys.path.insert(0, "")  # as `python -m` has it
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError) as error:
        raise js.InputError(f"--function {name}: {error}.") from error
