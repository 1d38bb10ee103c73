"""`design`: from limits to a plan of runs."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr.doe.planning._excitation import TIME, Timing, excitation
from jaxsurr.doe.planning._filling import filled
from jaxsurr.doe.planning._limits import (
    POINT,
    VALIDATION,
    check_seed,
    level_codes,
    regions,
    with_levels,
)
from jaxsurr.doe.planning._region import Constraint, Region, Runs

# The work of an optimal design grows with the square of its runs.
MOST_RUNS = {"optimal": 10_000, "sobol": 10_000_000}
MOST_VALUES = 10**8  # 800 MB
ROUNDING = 1e-9  # of an earlier run that lies on a limit, as a share of the range


def design(
    limits: Mapping[str, Any],
    runs: int,
    *,
    seed: int = 0,
    method: str = "optimal",
    validation: int = 0,
    around: Any = None,
    constraint: Constraint | None = None,
    extend: Any = None,
    duration: float | None = None,
    dt: float | None = None,
    max_rate: Mapping[str, float] | None = None,
    ramps: float | None = None,
    min_hold: float | None = None,
) -> pd.DataFrame:
    """Plan runs that fill the space within `limits`.

    Args:
        limits: (low, high) for each input, or a set of its levels: {0, 1, 2} or {"A", "B"}.
            Levels and their combinations get equally many runs. With `around`, also a margin about
            the column of the same name: "±10%", "±0.05" or ("-5%", "+10%").
        runs: how many; with `around`, for each operating point.
        seed: the same seed gives the same plan.
        method: "optimal", a Latin hypercube with a large least distance and low correlations, or
            "sobol".
        validation: this many more runs, in the others' gaps. A column `validation` marks them.
        around: a table of operating points, each of which gets its own design. Its columns are
            kept, and a column `point` numbers them.
        constraint: takes a table of runs and gives True for those that are allowed. It may be
            tight, as a sum of shares is, or a linear equality.
        extend: a table of runs already planned or made. Only the new runs are returned.
        duration: makes the plan transient, and this many seconds long. The runs are then set
            points, held for short and long times, with steps and ramps between them.
        dt: the seconds between the samples of a transient plan.
        max_rate: the most that an input may change in a second. Any other input steps.
        ramps: the share of the moves that are slow ramps, 0.25 by default.
        min_hold: the least time at a set point, in seconds.

    Returns:
        A table with a row for each run and a column for each input. Text levels are categoricals,
        and `attrs["levels"]` has every set as a sorted list. A transient plan has a row for each
        sample, and a first column `time`.

    Raises:
        InputError: a limit is malformed, the plan would be too large, the constraint allows
            nothing, or the duration is too short for the set points.

    Example:
        >>> import jaxsurr as js
        >>> points = {"speed": [1500, 2000], "maf": [60.0, 100.0]}
        >>> plan = js.design({"maf": "±10%", "swirl": (0, 1)}, 40, validation=10, around=points)
        >>> plan.shape, list(plan)
        ((100, 5), ['point', 'speed', 'maf', 'swirl', 'validation'])
        >>> plan = js.design({"egr": (0, 0.4), "pilots": {0, 1, 2}, "injector": {"A", "B"}}, 60)
        >>> plan.value_counts(["pilots", "injector"]).tolist()
        [10, 10, 10, 10, 10, 10]
        >>> limits = {"speed": (800, 4000), "load": (0, 200)}
        >>> plan = js.design(limits, 50, duration=600, dt=0.1, max_rate={"speed": 500})
        >>> plan.shape, list(plan)
        ((6001, 3), ['time', 'speed', 'load'])
    """
    if method not in MOST_RUNS:
        raise InputError(f"method is 'optimal' or 'sobol', not {method!r}.")
    check_seed(seed)
    validation = validation or 0
    data.check_range("runs", runs or 0, Integral, 1, MOST_RUNS["sobol"])
    data.check_range("validation", validation, Integral, 0, MOST_RUNS["sobol"])
    timing = Timing.of(duration, dt, max_rate, ramps, min_hold)
    if timing and (validation or around is not None or extend is not None):
        raise InputError(
            "A transient plan goes with none of validation, around and extend. For another record, "
            "give another seed."
        )
    points = None if around is None else data.as_table(around)
    spaces = regions(limits, points, constraint)
    earlier = None if extend is None else data.as_table(extend)
    units = _units(spaces[0].names, points, earlier)
    existing = [_earlier_runs(space, earlier, units) for space in spaces]
    most = runs + validation + max(len(fixed.u) for fixed in existing)
    if most > MOST_RUNS[method] or most * len(spaces) * len(limits) > MOST_VALUES:
        raise InputError(
            f"A design has at most {MOST_RUNS['optimal']:,} runs, or {MOST_RUNS['sobol']:,} with "
            f"method='sobol', and a plan {MOST_VALUES:,} values. This is {len(spaces):,} design(s) "
            f"of {most:,} runs and {len(limits)} input(s)."
        )

    if timing:
        return _transient(spaces[0], runs, method, timing, seed)

    parts = []
    sizes = [runs, validation] if validation else [runs]
    for index, (space, fixed) in enumerate(zip(spaces, existing, strict=True)):
        random = np.random.default_rng([seed, index])
        parts.append(space.table(*filled(space, sizes, fixed, method, random)))
        if validation:
            parts[-1][VALIDATION] = np.arange(sum(sizes)) >= runs
    plan = pd.concat(parts, ignore_index=True)
    plan.index += 0 if earlier is None else len(earlier)
    return data.with_units(with_levels(plan, spaces[0].levels), units)


def _transient(space: Region, runs: int, method: str, timing: Timing, seed: int) -> pd.DataFrame:
    """A plan in time, whose set points are the runs of the steady plan with the same seed."""
    router = timing.router(space, runs)
    random = np.random.default_rng([seed, 0])
    points = filled(space, [runs], space.no_runs, method, random)
    plan = with_levels(excitation(router, points, timing, random), space.levels)
    return data.with_units(plan, {TIME: "s"})


def _units(names: list[str], points: Any, earlier: pd.DataFrame | None) -> dict[Any, str]:
    """Each column's unit: that of the operating points, or else of the earlier runs."""
    units = data.units_of(points)
    if earlier is None:
        return units
    stated = data.units_of(earlier)
    schema = data.Schema.of(names, [units.get(name, "") for name in names])
    found = schema.locate(earlier.columns, stated, data.where(earlier))
    for name, unit, (key, _) in zip(names, schema.units, found, strict=True):
        units[name] = units.get(name, "") if unit else data.stated_unit(key, stated.get(key))
    return units


def _earlier_runs(space: Region, earlier: pd.DataFrame | None, units: dict[Any, str]) -> Runs:
    """The earlier runs that lie within the limits."""
    if earlier is None:
        return space.no_runs
    if POINT in space.held:
        earlier = earlier[data.column(earlier, POINT) == space.held[POINT]]
    u = space.read(earlier, units)
    codes = level_codes(earlier, space.levels)
    is_within = np.all(np.abs(u - 0.5) <= 0.5 + ROUNDING, axis=1) & np.all(codes >= 0, axis=1)
    return Runs(u, codes).take(is_within)
