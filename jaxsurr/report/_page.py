"""`write_report`: one HTML file that needs nothing else."""

import os
from collections.abc import Mapping
from functools import singledispatch
from pathlib import Path
from typing import Any

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Surrogate
from jaxsurr.calibration import Calibration, Front
from jaxsurr.cycle import Replay
from jaxsurr.dynamic import DynamicModel
from jaxsurr.field import FieldModel, Loads, Modes, Spectra, Spod
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report.browser._html import page
from jaxsurr.report.calibration._chapter import calibration_chapter, front_chapter
from jaxsurr.report.field._chapter import field_chapter
from jaxsurr.report.field._loads import loads_chapter
from jaxsurr.report.field._modal_chapter import dmd_chapter, spectra_chapter, spod_chapter
from jaxsurr.report.response._chapter import comparison_chapter, response_chapter
from jaxsurr.report.traces._cycle_chapter import cycle_chapter
from jaxsurr.report.traces._dynamic_chapter import dynamic_chapter
from jaxsurr.response import ResponseSurrogate
from jaxsurr.studies import Comparison


def write_report(
    subject: Any,
    path: str | os.PathLike[str],
    *,
    truth: Any = None,
    at: Any = None,
    spectra: Spectra | Mapping[str, Spectra] | None = None,
) -> Path:
    """Write a page that starts with a verdict and opens offline. It holds the model's data.

    Args:
        subject: a result of `fit`, `compare`, `replay`, `calibrate`, `trade_off`, `fit_field`,
            `dmd`, `spectra` or `spod`; or a list of them.
        truth, at: for a field model, the mean or the snapshots of a test case, and its condition.
            By default the page shows a case left out.
        spectra: for a field model, a result of `spectra`, or several by title.

    Returns:
        The path of the page.

    Raises:
        InputError: if the subject is none of those, or the path does not end in .html.
    """
    data.check_suffix(path, "report")
    subjects = subject if isinstance(subject, list | tuple) and subject else [subject]
    options = {"truth": truth, "at": at, "spectra": spectra}
    contents = [chapter for each in subjects for chapter in chapters(each, **options)]
    text = page(contents)
    with data.replacing(path) as staged:
        staged.write_text(text, "utf-8")
    return Path(path)


@singledispatch
def chapters(subject: Any, **options: Any) -> list[Chapter]:
    """The chapters about one subject. A kind that has pictures of its own registers them here."""
    raise InputError(
        f"A report is of a model, a comparison or a replay; not of a {type(subject).__name__}."
    )


@chapters.register
def _of_any_model(model: Surrogate, **options: Any) -> list[Chapter]:
    if isinstance(model, Mapping):
        return [chapter for each in model.values() for chapter in chapters(each)]
    return [Chapter(model.kind, None, [Section("The model", facts=model.facts())])]


chapters.register(ResponseSurrogate, lambda model, **_: [response_chapter(model)])
chapters.register(Comparison, lambda result, **_: [comparison_chapter(result)])
chapters.register(Replay, lambda replay, **_: [cycle_chapter(replay)])
chapters.register(Calibration, lambda result, **_: [calibration_chapter(result)])
chapters.register(Front, lambda front, **_: [front_chapter(front)])
chapters.register(Loads, lambda loads, **_: [loads_chapter(loads)])
chapters.register(Modes, lambda modes, **_: [dmd_chapter(modes)])
chapters.register(Spectra, lambda result, **_: [spectra_chapter(result)])
chapters.register(Spod, lambda result, **_: [spod_chapter(result)])
chapters.register(FieldModel, lambda model, **options: [field_chapter(model, **options)])


@chapters.register
def _of_dynamic_model(model: DynamicModel, **options: Any) -> list[Chapter]:
    return [dynamic_chapter(model[name]) for name in model.responses]
