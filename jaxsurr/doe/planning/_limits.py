"""Limits as users write them: (low, high), or a margin about an operating point such as "±10%"."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import InputError
from jaxsurr.doe.planning._region import Constraint, Region

# Columns of a plan that label its runs and are not inputs.
POINT, VALIDATION = "point", "validation"
MOST_INPUTS = 200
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
            f"The limits are a mapping of 1 to {MOST_INPUTS} names to (low, high), "
            "such as {'maf': (90, 110)}."
        )
    points = pd.DataFrame(index=[0]) if around is None else data.as_table(around)
    if not len(points):
        raise InputError(f"{data.where(points)}there are no operating points.")
    bounds = dict(_bounds(name, limit, points) for name, limit in limits.items())
    for label in {POINT, VALIDATION} & set(bounds):
        raise InputError(f"An input cannot be called {label!r}: plans use that column for labels.")
    low, high = np.transpose(list(bounds.values()), (1, 2, 0))
    for row, j in np.argwhere(~(np.isfinite(high - low) & (low < high)))[:1]:
        place = "" if around is None else f" at row {data.row_numbers(points)[row]} of the points"
        raise InputError(
            f"The limits of {list(bounds)[j]!r}{place} are {span(low[row, j], high[row, j])}. "
            "They must be finite, with the lower first."
        )
    if around is None:
        return [Region(list(bounds), low[0], high[0], constraint)]
    if POINT not in points:
        points = points.copy()
        points.insert(0, POINT, np.arange(len(points)))
    return [
        Region(list(bounds), lows, highs, constraint, held)
        for lows, highs, held in zip(low, high, points.to_dict("records"), strict=True)
    ]


def input_names(plan: pd.DataFrame) -> list[Any]:
    """The columns of numbers that a plan varies."""
    numeric = plan.select_dtypes(["number", "bool"])
    numeric = numeric.drop(columns=[POINT, VALIDATION], errors="ignore")
    return [name for name, values in numeric.items() if values.min() < values.max()]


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
            f"The limits of {name!r} are (low, high), or about operating points a margin such as "
            f"'±10%', '±0.05' or ('-5%', '+10%'); not {limit!r}."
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
