"""What a field model is good for, in plain words."""

import numpy as np
import pandas as pd

from jaxsurr._display import span
from jaxsurr._types import Mask
from jaxsurr.field import FieldModel
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._errors import HIDDEN, FieldError
from jaxsurr.report._parts import Verdict

# The page raises a concern past these: an error that shows in a picture of the field, latents that
# leave visible structures out, too few cases to judge a method by, and a loss beyond chance.
LARGE_ERROR = 0.1
LITTLE_KEPT = 0.8
FEW_CASES = 5
CLEARLY_WORSE = 1.1


def verdict(model: FieldModel, tested: FieldError | None) -> Verdict:
    """`tested` is the test case's error. Without one, the cases left out decide."""
    errors = model.errors
    is_judged = judged_cases(errors)
    error = None
    concerns, sentences = [], []
    if tested is not None:
        error, aside = _unhidden(tested.relative_l2, tested.of_variation)
        sentences.append(f"The mean field of the test case is {tested.relative_l2:.2%} off{aside}.")
    if len(errors):
        left_out, spline = errors[is_judged][["model", "spline"]].mean()
        varied = model.errors_of_variation["model"][is_judged]
        own, aside = _unhidden(left_out, varied.mean())
        kind = "between the others" if errors["interior"].any() else "beyond the others"
        sentences.append(
            f"A case left out {kind} is {left_out:.2%} off{aside}, where a spline is "
            f"{spline:.2%} off. The model has every case, so expect less between them."
        )
        error = own if error is None else error
        if left_out > CLEARLY_WORSE * spline:
            concerns.append(
                "A plain spline predicts the cases left out better than the model does."
            )
    if error is not None and error > LARGE_ERROR:
        concerns.append(f"An error of {error:.0%} is large. Simulate cases in between.")
    concerns += few_cases(model.cases)
    if model.explained is not None and model.explained < LITTLE_KEPT:
        concerns.append(
            f"The latents keep {model.explained:.0%} of the fluctuation. Use more of them for "
            "snapshots."
        )
    return Verdict(
        " ".join(sentences) or "One case says nothing of the error at another condition.",
        domain(model.cases),
        concerns,
        "Nothing: the error is small, and no worse than a spline's.",
    )


def judged_cases(errors: pd.DataFrame) -> Mask:
    """Of the cases left out: those that the others surround, or all if none is."""
    is_interior = errors["interior"].to_numpy()
    return np.asarray(is_interior == is_interior.any())


def domain(cases: Conditions) -> str:
    spans = ", ".join(f"{name} from {span(low, high)}" for name, low, high in cases.ranges)
    return f"It holds for {spans}, between the cases and on their grid."


def few_cases(cases: Conditions) -> list[str]:
    count = len(cases.u)
    return [f"{count} case(s) are few, so the error is itself uncertain."] * (count < FEW_CASES)


def _unhidden(relative_l2: float, of_variation: float) -> tuple[float, str]:
    """The error to judge by, and words for it if the field's constant level hides it."""
    if of_variation > HIDDEN * relative_l2:
        return of_variation, f" (which is {of_variation:.2%} of the field's variation)"
    return relative_l2, ""
