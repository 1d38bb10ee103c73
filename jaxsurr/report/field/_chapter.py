"""The chapter about a field model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsurr._display import span
from jaxsurr._errors import InputError
from jaxsurr.field import FieldModel, Spectra
from jaxsurr.report._parts import Chapter, Section, Verdict
from jaxsurr.report.field._forecasts import forecast_sections
from jaxsurr.report.field._loads import surface_sections
from jaxsurr.report.field._modal_plots import plot_spectra
from jaxsurr.report.field._pictures import plot_fields, plot_means
from jaxsurr.report.field._plots import plot_baselines, plot_latents, plot_losses
from jaxsurr.report.field._transients import history_sections, moments_section

# The page raises a concern past these: an error that shows in a picture of the field, latents that
# leave visible structures out, too few cases to judge a method by, and a loss beyond chance.
LARGE_ERROR = 0.1
LITTLE_KEPT = 0.8
FEW_CASES = 5
CLEARLY_WORSE = 1.1


def field_chapter(
    model: FieldModel, truth: Any, at: Any, spectra: Spectra | Mapping[str, Spectra] | None
) -> Chapter:
    """The mean field is judged on the test case `truth` if there is one, or on a case left out."""
    if (truth is None) != (at is None):
        raise InputError("Give truth together with at, the condition that it belongs to.")
    sections = [Section("The model", facts=model.facts())]
    errors = model.errors
    tested = None
    if truth is not None:
        model.cases.one(at)  # refuses several
        truth = model.mean_of(truth)
        predicted = model.predict(at).reshape(model.grid.shape)
        tested = model.error(predicted, truth).relative_l2
        baselines = model.baselines(at).items()
        others = ", ".join(f"{n} {model.error(f, truth).relative_l2:.2%}" for n, f in baselines)
        text = f"The test case's relative L2 error is {tested:.2%}. Baselines: {others}."
        sections += _comparison(model, truth, predicted, at, text, is_test=True)
    elif len(errors):
        folds = errors["model"].where(errors["interior"] == errors["interior"].any()).to_numpy()
        worst = int(np.argmax(np.nan_to_num(folds, nan=-1.0)))
        known, predicted = (fields[worst] for fields in model.left_out_means())
        index = model.cases.sites[0][worst]
        case = model.cases.labels()[index]
        text = f"The case at {case} as the others predict it: the worst of those that are judged."
        own = model.cases.values[index]
        sections += _comparison(model, known, predicted, own, text, is_test=False)
    if model.fluctuation or len(sections) == 1:
        sections.append(_statistics(model))
    sections += surface_sections(model)
    if len(errors):
        text = "Each case is predicted from the others. An open marker is an extrapolation."
        sections.append(Section("Beside plain interpolation", text, plot_baselines(model)))
    if model.fluctuation and model.fluctuation.history is not None:
        text = "The weights that are kept are those of the least validation loss."
        sections.append(Section("Training", text, plot_losses(model)))
    if model.fluctuation:
        text = "Each dot is a snapshot. Periodic shedding traces a ring."
        sections.append(Section("Latents", text, plot_latents(model)))
    if spectra:
        text = "Latents that carry the flow's dynamics peak where DMD finds its modes."
        sections.append(Section("Spectra", text, plot_spectra(spectra)))
    sections += forecast_sections(model)
    title = f"{model.grid.name} by {', '.join(model.conditions)}"
    return Chapter(title, _verdict(model, tested), sections)


def _comparison(
    model: FieldModel, true: Any, predicted: Any, at: Any, text: str, *, is_test: bool
) -> list[Section]:
    """A test case, or a case left out, beside its prediction."""
    if model.grid.transient:
        return history_sections(model, true, predicted, at, text, is_test=is_test)
    figure = plot_means(model, true, {"model" if is_test else "left out": predicted}, at)
    return [Section("The mean field", text, figure)]


def _statistics(model: FieldModel) -> Section:
    """The mean and the RMS of the middle case."""
    index = model.cases.sites[0][len(model.cases.u) // 2]
    at = model.cases.values[index]
    if model.grid.transient:
        return moments_section(model, at, f"At {model.cases.labels()[index]}.")
    fields = {"mean": model.predict(at)} | ({"RMS": model.rms(at)} if model.fluctuation else {})
    title = "Mean and RMS" if model.fluctuation else "The field"
    return Section(
        title, f"At {model.cases.labels()[index]}.", plot_fields(model.grid_at(at), fields)
    )


def _verdict(model: FieldModel, tested: float | None) -> Verdict:
    """`tested` is the test case's error. Without one, the cases left out decide."""
    errors = model.errors
    interior = errors[errors["interior"]]
    judged = interior if len(interior) else errors
    error = tested
    concerns = []
    sentences = [] if tested is None else [f"The mean field of the test case is {tested:.2%} off."]
    if len(judged):
        left_out, spline = judged[["model", "spline"]].mean()
        kind = "between the others" if len(interior) else "beyond the others"
        sentences.append(
            f"A case left out {kind} is {left_out:.2%} off, where a spline is {spline:.2%} off. "
            "The model has every case, so expect less between them."
        )
        error = left_out if tested is None else tested
        if left_out > CLEARLY_WORSE * spline:
            concerns.append(
                "A plain spline predicts the cases left out better than the model does."
            )
    if error is not None and error > LARGE_ERROR:
        concerns.append(f"An error of {error:.0%} is large. Simulate cases in between.")
    if len(model.cases.u) < FEW_CASES:
        concerns.append(f"{len(model.cases.u)} case(s) are few, so the error is itself uncertain.")
    if model.explained is not None and model.explained < LITTLE_KEPT:
        concerns.append(
            f"The latents keep {model.explained:.0%} of the fluctuation. Use more of them for "
            "snapshots."
        )
    spans = ", ".join(f"{name} from {span(low, high)}" for name, low, high in model.cases.ranges)
    return Verdict(
        " ".join(sentences) or "One case says nothing of the error at another condition.",
        f"It holds for {spans}, between the cases and on their grid.",
        concerns,
        "Nothing: the error is small, and no worse than a spline's.",
    )
