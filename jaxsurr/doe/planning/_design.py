"""`design`: from limits to a plan of runs."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.doe.planning._hypercube import hypercube
from jaxsurr.doe.planning._limits import POINT, VALIDATION, check_seed, regions
from jaxsurr.doe.planning._region import Constraint, Region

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
) -> pd.DataFrame:
    """Plan runs that fill the space within `limits`.

    Args:
        limits: (low, high) for each input. With `around`, also a margin about the column of the
            same name: "±10%", "±0.05" or ("-5%", "+10%").
        runs: how many; with `around`, for each operating point.
        seed: the same seed gives the same plan.
        method: "optimal", a Latin hypercube with a large least distance and low correlations, or
            "sobol".
        validation: this many more runs, in the others' gaps. A column `validation` marks them.
        around: a table of operating points, each of which gets its own design. Its columns are
            kept, and a column `point` numbers them.
        constraint: takes a table of runs and gives True for those that are allowed.
        extend: a table of runs already planned or made. Only the new runs are returned.

    Returns:
        A table with a row for each run and a column for each input.

    Raises:
        InputError: a limit is malformed, the plan would be too large, or the constraint allows
            almost nothing.

    Example:
        >>> import jaxsurr as js
        >>> points = {"speed": [1500, 2000], "maf": [60.0, 100.0]}
        >>> plan = js.design({"maf": "±10%", "swirl": (0, 1)}, 40, validation=10, around=points)
        >>> plan.shape, list(plan)
        ((100, 5), ['point', 'speed', 'maf', 'swirl', 'validation'])
    """
    if method not in MOST_RUNS:
        raise InputError(f"method is 'optimal' or 'sobol', not {method!r}.")
    check_seed(seed)
    validation = validation or 0
    data.check_range("runs", runs or 0, Integral, 1, MOST_RUNS["sobol"])
    data.check_range("validation", validation, Integral, 0, MOST_RUNS["sobol"])
    points = None if around is None else data.as_table(around)
    spaces = regions(limits, points, constraint)
    earlier = None if extend is None else data.as_table(extend)
    units = _units(spaces[0].names, points, earlier)
    existing = [_earlier_points(space, earlier, units) for space in spaces]
    most = runs + validation + max(map(len, existing))
    if most > MOST_RUNS[method] or most * len(spaces) * len(limits) > MOST_VALUES:
        raise InputError(
            f"A design has at most {MOST_RUNS['optimal']:,} runs, or {MOST_RUNS['sobol']:,} with "
            f"method='sobol', and a plan {MOST_VALUES:,} values. This is {len(spaces):,} design(s) "
            f"of {most:,} runs and {len(limits)} input(s)."
        )

    parts = []
    sizes = [runs, validation] if validation else [runs]
    for index, (space, fixed) in enumerate(zip(spaces, existing, strict=True)):
        random = np.random.default_rng([seed, index])
        if method == "sobol":
            u = space.sobol(len(fixed) + sum(sizes), random)[len(fixed) :]
        else:
            u = hypercube(space, sizes, fixed, random)
        parts.append(space.table(u))
        if validation:
            parts[-1][VALIDATION] = np.arange(len(u)) >= runs
    plan = pd.concat(parts, ignore_index=True)
    plan.index += 0 if earlier is None else len(earlier)
    return data.with_units(plan, units)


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


def _earlier_points(space: Region, earlier: pd.DataFrame | None, units: dict[Any, str]) -> Floats:
    """The earlier runs that lie within the limits, scaled to the unit cube."""
    if earlier is None:
        return np.empty((0, len(space.names)))
    if POINT in space.held:
        earlier = earlier[data.column(earlier, POINT) == space.held[POINT]]
    schema = data.Schema.of(space.names, [units.get(name, "") for name in space.names])
    u = space.scaled(schema.read(earlier))
    return u[np.all(np.abs(u - 0.5) <= 0.5 + ROUNDING, axis=1)]
