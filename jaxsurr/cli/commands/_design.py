"""The command that plans runs."""

from functools import reduce
from operator import and_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr._display import span
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell

if TYPE_CHECKING:
    import pandas as pd

    from jaxsurr.doe import Constraint

ROUNDING = 1e-9  # of a run that is planned on a limit, as a share of the range


def design(
    limits: Annotated[
        list[str],
        Argument(
            metavar="LIMITS",
            help="maf=90,110; levels as injector=A,B or 'pilots={0,1,2}'; or with --around, "
            "maf=+-10% or maf=-5%,+10%.",
        ),
    ],
    runs: Annotated[int, Option(help="How many; with --around, for each operating point.")],
    validation: Annotated[int, Option(help="This many more, in the gaps of the others.")] = 0,
    method: Annotated[str, Option(help="optimal or sobol.")] = "optimal",
    around: Annotated[Path | None, Option(help="A table of operating points.")] = None,
    where: Annotated[
        list[str] | None, Option(help="A constraint: 'torque <= 0.1 * speed'. Repeatable.")
    ] = None,
    below: Annotated[
        Path | None, Option(help="A table of two inputs, the second's upper limit by the first.")
    ] = None,
    extend: Annotated[Path | None, Option(help="Runs already planned or made.")] = None,
    model: Annotated[Path | None, Option(help="Plan where this model is least sure.")] = None,
    duration: Annotated[
        float | None, Option(help="Seconds of steps and ramps, with the runs as set points.")
    ] = None,
    dt: Annotated[float | None, Option(help="With --duration: seconds between samples.")] = None,
    max_rate: Annotated[
        list[str] | None, Option(help="With --duration: the most change a second, speed=500.")
    ] = None,
    ramps: Annotated[
        float | None, Option(help="With --duration: the share of slow ramps, 0.25 by default.")
    ] = None,
    min_hold: Annotated[
        float | None, Option(help="With --duration: the least seconds at a set point.")
    ] = None,
    response: opt.Pick = None,
    seed: Annotated[int, Option(help="The same seed gives the same plan.")] = 0,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: opt.Out = None,
) -> None:
    """Write a plan of runs that fills the space within the limits."""
    rates = {n: opt.number_or_name(rate) for n, rate in opt.pairs("--max-rate", max_rate).items()}
    timing: dict[str, Any] = {
        "duration": duration,
        "dt": dt,
        "max_rate": rates or None,
        "ramps": ramps,
        "min_hold": min_hold,
    }
    is_transient = any(value is not None for value in timing.values())
    if model and (validation or around or is_transient):
        raise js.InputError("--model goes with neither --validation, --around nor --duration.")
    paths = (around, below, extend)
    if (names or sheet) and sum(map(bool, paths)) != 1:
        raise js.InputError("--names and --sheet go with one of --around, --below and --extend.")
    points, curve, earlier = (path and opt.read(path, sheet, decimal, names) for path in paths)
    bounds = _limits(limits)
    constraints = list(map(_meets, where or []))
    constraint = _all_of(constraints if curve is None else [*constraints, _is_below(curve)])
    if model:
        fitted = opt.load_one(model, response)
        plan = js.next_runs(fitted, bounds, runs, constraint=constraint, avoid=earlier, seed=seed)
    else:
        plan = js.design(
            bounds,
            runs,
            seed=seed,
            method=method,
            validation=validation,
            around=points,
            constraint=constraint,
            extend=earlier,
            **timing,
        )
    data.write_table(plan, out)
    if not around and not is_transient and method == "optimal" and len(plan) > 1:
        tell(repr(js.design_quality(plan, bounds)).strip("<>"))


def _limits(words: list[str]) -> dict[str, Any]:
    """Ranges, margins and sets of levels, by name.

    Unless it is quoted, a shell turns pilots={0,1,2} into pilots=0 pilots=1 pilots=2.
    """
    given: dict[str, list[str]] = {}
    for word in words:
        given.setdefault(word.rpartition("=")[0], []).append(word)
    found: dict[str, Any] = {}
    for name, its_words in given.items():
        texts = [word.rpartition("=")[2].strip() for word in its_words]
        levels = _levels(texts) if name else None
        found |= opt.limits(its_words) if levels is None else {name: levels}
        if isinstance(found[name], list) and len(found[name]) > 2:
            raise js.InputError(
                f"{its_words[0]!r} is no range. Levels that are numbers go in braces: "
                f"'{name}={{{texts[0]}}}'."
            )
    return found


def _levels(texts: list[str]) -> set[Any] | None:
    """The levels in what was given for one name, or None if it is not levels."""
    first, *others = texts
    if others:
        is_levels = not any("," in text or "%" in text for text in texts)
        items = texts
    elif first.startswith("{") and first.endswith("}"):
        is_levels = True
        items = opt.names(first[1:-1]) or []
    else:
        items = opt.names(first) or []
        is_levels = len(items) > 1 and all(_is_word(item) for item in items)
    if not is_levels:
        return None
    try:
        return {int(item) if item.lstrip("+-").isdecimal() else float(item) for item in items}
    except ValueError:
        return set(items)


def _is_word(text: str) -> bool:
    return text[0].isalpha() and isinstance(opt.number_or_name(text), str)  # and not "inf"


def _meets(condition: str) -> "Constraint":
    """A constraint from a comparison of columns, as --where gives it."""

    def allows(runs: "pd.DataFrame") -> Any:
        try:
            allowed = runs.eval(condition)
        except (SyntaxError, NameError, ValueError, TypeError, AttributeError) as error:
            raise js.InputError(f"--where {condition!r}: {error}.") from None
        if getattr(allowed, "dtype", None) != "bool":
            raise js.InputError(f"--where {condition!r} is not a comparison, such as 'a <= b'.")
        return allowed

    return allows


def _is_below(table: "pd.DataFrame") -> "Constraint":
    """A constraint that keeps the table's second column below its curve over the first.

    Runs beyond the curve's ends are refused, since a guess there could do harm.
    """
    import numpy as np

    curve = data.numbers(table, list(table))
    if curve.shape[1] != 2 or not len(curve) or np.isnan(curve).any():
        raise js.InputError(f"{data.where(table)}a limit is two full columns, named as inputs are.")
    curve = curve[curve[:, 0].argsort(kind="stable")]
    first, last = curve[[0, -1], 0]
    slack = ROUNDING * (last - first)
    schema = data.Schema.of(list(map(str, table)), [data.units_of(table).get(n, "") for n in table])

    def allows(runs: "pd.DataFrame") -> Any:
        along, limited = schema.read(runs).T
        if along.min() < first - slack or along.max() > last + slack:
            raise js.InputError(
                f"{data.where(table)}the curve gives no limit outside {schema.names[0]} "
                f"{span(first, last)}. Extend it, or narrow the limits."
            )
        return limited <= np.interp(along, *curve.T)

    return allows


def _all_of(constraints: list["Constraint"]) -> "Constraint | None":
    def allows(runs: "pd.DataFrame") -> Any:
        return reduce(and_, (constraint(runs) for constraint in constraints))

    return allows if constraints else None
