"""Steps in a trace's time during which nothing was recorded."""

import warnings
from numbers import Real

import numpy as np

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Mask

NEIGHBOURS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])  # the steps that one is compared with
# How many times as long as those a pause is. A steady clock may drop two samples, and steps
# that are uneven anyway differ widely by chance.
ON_STEADY_CLOCK, ON_UNEVEN_CLOCK = 3.5, 20.0
JITTER = 1.25  # of a steady clock's steps, the longest over the shortest
SHORTEST_PAUSE = 1.0  # seconds. Loggers write in bursts, with shorter waits between them.
ROUNDING = 1e-6  # of a step, since times are written with few digits
HARMLESS_SHARE = 0.01  # of the duration, and so about that of the total


def pauses(trace: "data.Trace", max_step: float | None) -> Mask:
    """For each step between two rows, whether it is left out of totals.

    A long step may be a pause or a sparse stretch, and only the user can say which.
    """
    data.check_range("max_step", max_step, Real, 0, np.inf)
    steps = np.diff(trace.time)
    if max_step is not None:
        paused: Mask = steps > max_step * (1 + ROUNDING)
        if not steps[~paused].any():
            raise InputError(f"{trace.where}every step is longer than max_step, {max_step:g}.")
        return paused

    if (likely := likely_pauses(trace)).any():
        unit = " s" if trace.is_timed else ""
        share = steps[likely].sum() / steps.sum()
        seen = (
            f"{trace.where}the time jumps in {likely.sum()} place(s), {share:.1%} of the duration, "
            f"first by {steps[likely][0]:g}{unit} at row "
            f"{data.row_numbers(trace.table)[np.argmax(likely) + 1]}."
        )
        limit = f"{0.9 * steps[likely].min():.2g}"  # still below the shortest once rounded
        leave_out = f"If the recording was paused, pass max_step={limit} (--max-step {limit})"
        if share > HARMLESS_SHARE:
            raise InputError(
                f"{seen} {leave_out} to leave the jumps out. If the engine ran on, pass "
                "max_step=float('inf') (--max-step inf) to bridge them with straight lines."
            )
        message = f"{seen} Totals bridge that with straight lines. {leave_out}."
        warnings.warn(message, DataWarning, stacklevel=3)
    return np.zeros(len(steps), dtype=bool)


def likely_pauses(trace: "data.Trace") -> Mask:
    """The steps that are far longer than those around them. A change of rate has none."""
    likely = np.diff(trace.time) > 0
    steps = np.diff(trace.time)[likely]
    if len(steps) <= NEIGHBOURS.max():  # too few to show a clock's rate
        return np.zeros_like(likely)
    shortest = max(SHORTEST_PAUSE if trace.is_timed else 0, ON_STEADY_CLOCK * steps.min())
    long = np.flatnonzero(steps > shortest)
    padded = np.pad(steps, NEIGHBOURS.max(), mode="reflect")
    around = np.sort(padded[long[:, None] + NEIGHBOURS + NEIGHBOURS.max()], axis=1)
    usual = around[:, -3]  # two of the neighbours may be pauses too
    is_steady = usual <= JITTER * around[:, 1]
    is_pause = np.zeros(len(steps), dtype=bool)
    is_pause[long] = steps[long] > usual * np.where(is_steady, ON_STEADY_CLOCK, ON_UNEVEN_CLOCK)
    likely[likely] = is_pause
    return np.asarray(likely)
