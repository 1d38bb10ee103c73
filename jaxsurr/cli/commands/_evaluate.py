"""The command that runs a simulator over a plan."""

import filecmp
import pkgutil
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import jaxsurr as js
from jaxsurr import data, doe
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell
from jaxsurr.cli._guards import check_apart

if TYPE_CHECKING:
    import pandas as pd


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
    retry: Annotated[
        bool, Option("--retry", help="Repeat only the runs that failed last time.")
    ] = False,
    reuse: Annotated[
        bool,
        Option("--reuse", help="Take the journal's finished runs: the simulator is unchanged."),
    ] = False,
    seed: Annotated[int, Option(help="Decides each run's {seed}.")] = 0,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: opt.Out = None,
) -> None:
    """Write the plan and a simulator's results. Repeat an interrupted command to resume it."""
    if bool(command) == bool(function):
        raise js.InputError("Give a command after --, or else --function module:function.")
    plan = opt.read(path, sheet, decimal, names)
    data.check_table_path(out, len(plan))
    if journal is None:
        journal = Path(f"{out or path}.journal")
        check_apart([("the journal", journal)], [path, *(command or [])])
    if out and out.is_file() and not journal.exists():
        raise js.InputError(f"Not replacing {out}: no journal holds its runs. Choose another name.")
    words = command[0] if command and len(command) == 1 else command  # perhaps quoted as one
    simulator = _imported(function) if function else words
    # The evaluation is finished only once its table is written, so a full disk costs no runs.
    with doe.evaluation(journal) as opened:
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
                journal=opened,
                retry=retry,
                reuse=reuse,
                progress=report,
            )
        if out and out.is_file() and not (reuse or retry):
            _write_keeping_the_earlier(table, out)
        else:
            data.write_table(table, out)
    if table.attrs["resumed"]:
        tell(f"{table.attrs['resumed']:,} of {len(table):,} runs came from {journal}.")
    if table.attrs["failures"] == len(table):
        raise Exit(1)


def _write_keeping_the_earlier(table: "pd.DataFrame", out: Path) -> None:
    """Write the table, and keep different earlier results as a numbered copy."""
    numbered = (out.with_stem(f"{out.stem}.{number}") for number in count(1))
    kept = next(path for path in numbered if not path.exists())
    with data.replacing(kept) as staged:
        shutil.copyfile(out, staged)
    data.write_table(table, out)
    if filecmp.cmp(kept, out, shallow=False):
        kept.unlink()
    else:
        tell(f"The earlier {out} is kept as {kept}.")


def _imported(name: str) -> Any:
    sys.path.insert(0, "")  # as `python -m` has it
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError) as error:
        raise js.InputError(f"--function {name}: {error}.") from error
