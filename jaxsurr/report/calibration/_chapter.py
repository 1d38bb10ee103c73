"""The chapters about calibrated maps, and about a trade-off front."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxsurr._display import figure
from jaxsurr._types import Floats
from jaxsurr.calibration import BEYOND, ON_CYCLE, OUTSIDE, Calibration, Front
from jaxsurr.report._parts import Chapter, Section, Verdict
from jaxsurr.report.calibration._plots import plot_front, plot_map, plot_weights, with_unit

MARKS = {ON_CYCLE: "on", OUTSIDE: "outside", BEYOND: "beyond"}  # as tables.css has them
FRONT_POINTS = 7
SPREAD_DIGITS, MOST_DECIMALS = 3, 9
FLAT = 1e-6  # a spread under this share of the values is the optimiser's rounding
LEGEND = (
    "Blue cells are read by the cycle, and white ones are optimised at its prices. Grey ones, "
    "dotted on the surface, are outside the data. Orange ones break a limit at their own node. "
    "Underlined ones are locked."
)


class Grid(NamedTuple):
    """A map as a page shows it: each cell is its text and its marks."""

    caption: str
    corner: str
    across: list[str]
    rows: list[tuple[str, list[tuple[str, str]]]]

    @property
    def texts(self) -> list[list[str]]:
        rows = ([value, *(text for text, _ in cells)] for value, cells in self.rows)
        return [[self.corner, *self.across], *rows]


@dataclass(frozen=True)
class MapSection(Section):
    grids: list[Grid] = field(default_factory=list)


def calibration_chapter(result: Calibration) -> Chapter:
    limits = result.limits.assign(cost=result.costs.to_numpy())
    about_limits = (
        f"The price is what {result.goal} would gain for each unit that a limit were eased, and "
        "the cost is what it would gain with no such limit. The data's boundary binds from a "
        "distance of 0, and counts as met up to its bound."
    )
    cycles = result.cycles.T
    if (before := result.cycles_before) is not None:
        pairs = {
            f"{c}, {when}": table.loc[c]
            for c in cycles
            for when, table in (("before", before), ("after", result.cycles))
        }
        cycles = pd.DataFrame(pairs)
    sections = [Section("The calibration", facts=result.facts())]
    if len(limits):
        sections.append(Section("Limits", about_limits, table=limits))
    sections.append(Section("Means and totals", table=cycles))
    if result.has_front:
        sections.append(_front_section(result.front(points=FRONT_POINTS)))
    sections.append(Section("Where the cycle reads the maps", figure=plot_weights(result)))
    sections += [_map_section(result, name) for name in result.maps]
    return Chapter(f"Maps of {', '.join(result.maps)}", _verdict(result), sections)


def front_chapter(front: Front) -> Chapter:
    other, goal = front.table.columns[:2]
    return Chapter(f"{goal} against {other}", None, [_front_section(front)])


def _front_section(front: Front) -> Section:
    other, goal = front.table.columns[:2]
    text = f"The best {goal} for each value of {other}, within the other limits."
    table = front.table.set_axis(pd.RangeIndex(1, len(front.table) + 1, name="point"))
    return Section("The trade-off", text, plot_front(front), table)


def _map_section(result: Calibration, name: str) -> Section:
    marks = result.status.map(lambda word: MARKS.get(word, "")).to_numpy()
    locks = np.where(result.locked[name], " locked", "").astype(object)
    grids = [_grid(name, result.maps[name], marks + locks, "")]
    if name in result.before:
        after = _grid(name, result.maps[name], marks + locks, ", after")
        grids = [_grid(name, result.before[name], locks, ", before"), after]
    text = LEGEND if name == next(iter(result.maps)) else ""
    return MapSection(f"The map of {name}", text, plot_map(result, name), grids=grids)


def _grid(name: str, table: pd.DataFrame, marks: np.ndarray, when: str) -> Grid:
    corner = " \\ ".join(with_unit(table, axis.name) for axis in table.axes)
    texts = np.reshape(_in_step(table.to_numpy().ravel()), table.shape)
    cells = [list(zip(*row, strict=True)) for row in zip(texts.tolist(), marks, strict=True)]
    down, across = (_in_step(axis.to_numpy()) for axis in table.axes)
    return Grid(with_unit(table, name) + when, corner, across, list(zip(down, cells, strict=True)))


def _in_step(values: Floats) -> list[str]:
    """All to the same decimal place, which shows a few digits of their spread."""
    size = np.abs(values).max() or 1.0
    spread = np.ptp(values) if np.ptp(values) > FLAT * size else size
    decimals = max(SPREAD_DIGITS - 1 - math.floor(math.log10(spread)), 0)
    if decimals > MOST_DECIMALS:
        return [figure(value, spread) for value in values]
    return [f"{value:z.{decimals}f}" for value in values]


def _verdict(result: Calibration) -> Verdict:
    errors = ", ".join(f"{name} {m.metrics.held_out_rmse:.3g}" for name, m in result.models.items())
    expected = (
        f"By the models, these maps bring {result.goal} to {figure(result.objective, digits=5)}. "
        f"At one point, the models' RMS errors are: {errors}. An optimum tends to profit from such "
        "errors, so check the maps on the engine, or keep a margin in std."
    )
    status = result.status.to_numpy()
    domain = (
        f"{1 - result.outside:.1%} of the operating points' weight is within the data, and so are "
        f"{np.sum(status != OUTSIDE)} of the {status.size} cells."
    )
    if beyond := np.sum(status == BEYOND):
        domain += (
            f" At {beyond} cells' own breakpoints, where the cycle does not run, a limit is broken;"
            " every_cell=True (--every-cell) holds it there too."
        )
    return Verdict(expected, domain, result.concerns(), "Nothing: the cycle meets every limit.")
