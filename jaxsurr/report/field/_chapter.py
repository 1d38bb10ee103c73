"""The chapter about a field model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsurr._display import first_few
from jaxsurr._errors import InputError
from jaxsurr.field import FieldModel, Spectra
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report.field._forecasts import forecast_sections
from jaxsurr.report.field._loads import surface_sections
from jaxsurr.report.field._modal_plots import plot_spectra
from jaxsurr.report.field._pictures import MOST_CHANNELS, plot_fields, plot_means
from jaxsurr.report.field._plots import plot_baselines, plot_latents, plot_losses
from jaxsurr.report.field._transients import history_sections, moments_section
from jaxsurr.report.field._verdict import judged_cases, verdict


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
        tested = model.error(predicted, truth)
        baselines = model.baselines(at).items()
        others = ", ".join(f"{n} {model.error(f, truth).relative_l2:.2%}" for n, f in baselines)
        text = (
            f"The test case's relative L2 error is {tested.relative_l2:.2%}. Baselines: {others}."
        )
        sections += _comparison(model, truth, predicted, at, text, is_test=True)
    elif len(errors):
        folds = errors["model"].where(judged_cases(errors)).to_numpy()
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
    channels = first_few(list(model.grid.channels), MOST_CHANNELS)
    title = f"{channels or model.grid.name} by {', '.join(model.conditions)}"
    return Chapter(title, verdict(model, tested), sections)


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
