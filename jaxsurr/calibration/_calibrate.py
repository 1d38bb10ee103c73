"""`calibrate`: an ECU's lookup tables, with all their cells optimised together."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from jaxsurr._types import Progress, silent
from jaxsurr.calibration._calibrator import Calibrator
from jaxsurr.calibration._result import Calibration
from jaxsurr.calibration.reading._cycles import Reading
from jaxsurr.calibration.reading._task import read_task


def calibrate(
    models: Any,
    *,
    minimize: str | None = None,
    maximize: str | None = None,
    axes: Mapping[str, Any] | Sequence[str],
    over: Any,
    mean_limits: Mapping[str, Any] | None = None,
    limits: Mapping[str, Any] | None = None,
    max_step: Mapping[str, Any] | None = None,
    margin: float = 0.0,
    start: Any = None,
    locked: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    maps: Sequence[str] | str | None = None,
    cycle_weights: Mapping[str, float] | None = None,
    smoothness: float = 1.0,
    every_cell: bool = False,
    boundary: bool = True,
    continuous: Sequence[str] | str = (),
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Calibration:
    """Find the maps that give the best mean over a cycle, as an ECU would interpolate them.

    Cells that the cycle never reads are optimised at the cycle's prices. Those outside the data
    continue their neighbours smoothly. Limits that cannot be met are named in a warning, and the
    maps then come as close as they can.

    Args:
        models: one model, or several of the same inputs.
        minimize, maximize: one response, for its mean; or a total, as in "fuel [g/km]".
        axes: the breakpoints of two inputs, or how many to spread over the data. With `start`, two
            names alone keep its breakpoints.
        over: operating points with an optional `weight`; a trace with a time; or several by name.
        mean_limits: (low, high) for a response's mean over each cycle, with None for an open end.
            A name such as "nox [g/km]", "nox [g/kWh]" or "nox [g]" limits a total. A mapping by
            cycle in place of the pair limits only those cycles.
        limits: (low, high) for a response at each operating point, or for a map's cells. One value
            holds an input, which then has no map.
        max_step: a map's greatest difference between neighbouring cells; or one for each axis.
        margin: limits on responses hold for the mean plus or minus this many `std`.
        start: existing maps: a file, DataFrames by name, or an earlier calibration.
        locked: for a map in `start`, the cells to keep: True, flags, a region such as
            {"speed": (None, 900)}, or a list of regions and of (first, second) cells.
        labels: an input's name in the ECU, by which `start` is read and `export` writes.
        maps: the inputs to calibrate; the others come from `over`. By default, those that `over`
            has no column for, or that another argument names; or all, if it has them all.
        cycle_weights: each cycle's share of the objective. By default they are equal.
        smoothness: the weight of the maps' curvature. At 1 it costs next to nothing; at 100
            the maps are visibly smoother, and the objective a little worse.
        every_cell: `limits` and the boundary hold at every cell's node that has data, even at a
            cost to the cycle.
        boundary: keep each operating point within the data, where any settings do.
        continuous: inputs of a few whole numbers that may lie between them.
        reading: `time`, `time_format`, `inputs`, `units`, `missing`, `speed`, `exhaust`,
            `molar_mass` and `dry_to_wet`, as in `replay`; and `pause`, its `max_step`.

    Returns:
        A `Calibration`, with the `maps`, the `means`, each limit's price, and each cell's status.

    Raises:
        InputError: there is not exactly one goal, a name is unknown, a unit does not convert, a
            total lacks a column that it needs, or no input is left to calibrate.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"speed": (0, 1), "load": (0, 1), "egr": (0, 1)}, 100)
        >>> table = plan.assign(fuel=plan.load + plan.egr**2, nox=1 + plan.load - plan.egr)
        >>> models = js.fit(table, response=["fuel", "nox"], inputs="all", model="polynomial")
        >>> points = {"speed": [0.3, 0.7], "load": [0.3, 0.7], "weight": [3, 1]}
        >>> cal = js.calibrate(
        ...     models, minimize="fuel", axes={"speed": [0.3, 0.7], "load": [0.3, 0.7]},
        ...     over=points, mean_limits={"nox": (None, 1.0)},
        ... )
        >>> cal.maps["egr"].round(2).to_numpy().tolist()
        [[0.4, 0.4], [0.4, 0.4]]
        >>> round(float(cal.limits.loc["mean nox", "price"]), 2)
        0.8
    """
    task = read_task(
        models,
        minimize=minimize,
        maximize=maximize,
        axes=axes,
        over=over,
        mean_limits=mean_limits or {},
        limits=limits or {},
        max_step=max_step or {},
        margin=margin,
        start=start,
        locked=locked or {},
        labels=labels or {},
        maps=maps,
        cycle_weights=cycle_weights,
        smoothness=smoothness,
        every_cell=every_cell,
        boundary=boundary,
        continuous=continuous,
        reading=reading,
    )
    calibrator = Calibrator(task)
    result = Calibration(calibrator, task, calibrator.solve(task, progress=progress or silent))
    result.warn()
    return result
