"""Limits as users write them: (low, high), a set of levels, or a margin such as "±10%"."""

import math
import re
from collections.abc import Mapping, Set
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import InputError
from jaxsurr._types import Indices
from jaxsurr.doe.planning._region import Constraint, Region

# Columns of a plan that label its runs and are not inputs.
POINT, VALIDATION = "point", "validation"
MOST_INPUTS, MOST_LEVELS = 200, 1000
MARGIN = re.compile(r"(±|\+/?-|[-+])\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE)
LARGEST_SEED = 2**63


def regions(
    limits: Mapping[str, Any], around: Any = None, constraint: Constraint | None = None
) -> list[Region]:
    """The region that `limits` and `constraint` allow, or one for each row of `around`.

    `design` describes the arguments.

    Raises:
        InputError: a limit is malformed or not finite, or its ends are in the wrong order.
    """
    if not isinstance(limits, Mapping) or not 0 < len(limits) <= MOST_INPUTS:
        raise InputError(
            f"The limits are a mapping of 1 to {MOST_INPUTS} names to (low, high) or to a set of "
            "levels, such as {'maf': (90, 110), 'injector': {'A', 'B'}}."
        )
    points = pd.DataFrame(index=[0]) if around is None else data.as_table(around)
    if not len(points):
        raise InputError(f"{data.where(points)}there are no operating points.")
    names, bounds, levels = [], {}, {}
    for name, limit in limits.items():
        if isinstance(limit, Set):
            levels[name] = _levels(name, limit)
        else:
            name, ends = _bounds(name, limit, points)
            bounds[name] = ends
        names.append(name)
    names = list(dict.fromkeys(names))
    for label in {POINT, VALIDATION} & set(names):
        raise InputError(f"An input cannot be called {label!r}: plans use that column for labels.")
    low, high = np.reshape(list(bounds.values()), (-1, 2, len(points))).transpose(1, 2, 0)
    for row, j in np.argwhere(~(np.isfinite(high - low) & (low < high)))[:1]:
        place = "" if around is None else f" at row {data.row_numbers(points)[row]} of the points"
        raise InputError(
            f"The limits of {list(bounds)[j]!r}{place} are {span(low[row, j], high[row, j])}. "
            "They must be finite, with the lower first."
        )
    if around is None:
        return [Region(names, low[0], high[0], constraint, levels=levels)]
    if POINT not in points:
        points = points.copy()
        points.insert(0, POINT, np.arange(len(points)))
    return [
        Region(names, lows, highs, constraint, held, levels)
        for lows, highs, held in zip(low, high, points.to_dict("records"), strict=True)
    ]


def input_names(plan: pd.DataFrame) -> list[Any]:
    """The columns that a plan varies, without the text that only labels its runs or points."""
    numeric = plan.select_dtypes(["number", "bool"])

    def is_input(name: Any, values: pd.Series) -> bool:
        if name in numeric:
            return bool(values.min() < values.max())
        if isinstance(values.dtype, pd.CategoricalDtype):
            return values.nunique() > 1
        # A file does not say which of its text is levels.
        if pd.api.types.infer_dtype(values) != "string" or values.is_unique:
            return False
        at_a_point = values.groupby(plan[POINT].to_numpy()) if POINT in plan else values
        return bool(np.max(at_a_point.nunique()) > 1)

    inputs = plan.drop(columns=[POINT, VALIDATION], errors="ignore")
    return [name for name, values in inputs.items() if is_input(name, values)]


def with_levels(plan: pd.DataFrame, levels: Mapping[str, list[Any]]) -> pd.DataFrame:
    """The plan with its text levels as categoricals, and all levels in `attrs["levels"]`."""
    texts = {name: each for name, each in levels.items() if isinstance(each[0], str)}
    plan = plan.astype({name: pd.CategoricalDtype(each) for name, each in texts.items()})
    if levels:
        plan.attrs["levels"] = dict(levels)
    return plan


def level_codes(table: pd.DataFrame, levels: Mapping[str, list[Any]]) -> Indices:
    """Each run's position among each input's levels, or -1 where it is at none of them."""
    codes = np.empty((len(table), len(levels)), dtype=np.intp)
    for found, (name, each) in zip(codes.T, levels.items(), strict=True):
        if isinstance(each[0], str):
            found[:] = pd.Index(each).get_indexer(data.column(table, name).astype(str))
        else:
            # A conversion of units, or a file, may have changed the last digits.
            is_at = np.isclose(data.Schema.of([name]).read(table), each, rtol=1e-9, atol=0)
            found[:] = np.where(is_at.any(axis=1), is_at.argmax(axis=1), -1)
    return codes


def _levels(name: str, limit: Set[Any]) -> list[Any]:
    """The set in order, since its own order differs from one process to the next."""
    if not 0 < len(limit) <= MOST_LEVELS:
        raise InputError(f"{name!r} has {len(limit):,} levels. Give it 1 to {MOST_LEVELS:,}.")
    levels = [level.item() if isinstance(level, np.generic) else level for level in limit]
    are_numbers = all(isinstance(level, Real) and math.isfinite(level) for level in levels)
    are_texts = all(isinstance(level, str) and level.strip() for level in levels)
    if not (are_numbers or are_texts):
        raise InputError(
            f"The levels of {name!r} must be all finite numbers or all text that is not empty; "
            f"not {', '.join(sorted(map(repr, levels))):.200}."
        )
    return sorted(levels)


def _bounds(name: str, limit: Any, points: pd.DataFrame) -> tuple[str, Any]:
    """The name as the points spell it, and (low, high) at each of them."""
    ends = [limit, limit] if isinstance(limit, str) else limit
    try:
        low, high = ends
        if not isinstance(low, str) and not isinstance(high, str):
            return name, np.outer([float(low), float(high)], np.ones(len(points)))
        margins = [MARGIN.fullmatch(end.strip()).groups() for end in ends]  # type: ignore[union-attr]
    except (TypeError, ValueError, AttributeError):
        raise InputError(
            f"The limits of {name!r} are (low, high); a set of levels, in braces; or about "
            f"operating points a margin such as '±10%', '±0.05' or ('-5%', '+10%'). Not {limit!r}."
        ) from None
    if not len(points.columns):
        raise InputError(f"The margin of {name!r} needs operating points: around=table (--around).")
    nominal = data.numbers(points, [name])[:, 0]
    bounds = []
    for side, (sign, size, percent) in zip((-1, 1), margins, strict=True):
        direction = {"-": -1, "+": 1}.get(sign, side)  # ± is down at the low end, up at the high
        bounds.append(nominal + direction * float(size) * (abs(nominal) / 100 if percent else 1))
    return data.column(points, name).name, bounds


def check_seed(seed: Any) -> None:
    """Raise an InputError unless `seed` is a whole number in range.

    None is refused too: a plan that cannot be made again cannot be resumed or extended.
    """
    if not (isinstance(seed, Integral) and 0 <= int(seed) <= LARGEST_SEED):
        raise InputError(f"seed (--seed) is a whole number from 0 to 2**63, not {seed!r}.")
