"""What a field model knows of its cases that spectra need: their snapshots and their clock."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field.ensemble._records import ON_TICK, usual_step
from jaxsurr.field.model._model import FieldModel


def kept_case(model: FieldModel, index: int) -> tuple[Floats, data.Snapshots]:
    """A case's latents; and in place of its cells, its coefficients on orthonormal modes."""
    unsteady = model._unsteady
    rows = unsteady.case == index
    times = None if unsteady.times is None else unsteady.times[rows]
    values = np.asarray(model._expansion.coefficients[rows], float)
    return unsteady.latents[rows], data.Snapshots(values, times, time_unit=unsteady.time_unit)


def on_clock_of(model: FieldModel, condition: Any, case: data.Snapshots) -> data.Snapshots:
    """With the nearest case's time step, if it has no times or only its frames' numbers.

    Raises:
        InputError: if its times could be either frames' numbers or a clock.
    """
    unsteady = model._unsteady
    is_counted = case.times is None or (not case.time_unit and not (case.times % 1).any())
    if unsteady.times is None or not is_counted:
        return case
    clock = unsteady.times[unsteady.case == model._nearest(model.cases.one(condition))]
    frames = np.arange(float(len(case.values))) if case.times is None else case.times
    step, own = usual_step(clock), usual_step(frames)
    if case.times is not None:
        if abs(own / step - 1) <= ON_TICK or (own != 1 and not (clock % 1).any()):
            return case
        # No record of this flow has a step that is longer than a whole case.
        if own != 1 or np.ptp(clock) > 1:
            raise InputError(
                f"The record's times are whole numbers {own:g} apart, which may only count frames: "
                f"the model's cases have a step of {step:g}. Give the record's as dt (--dt)."
            )
    return replace(case, times=step * frames, time_unit=unsteady.time_unit)
