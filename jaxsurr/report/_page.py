"""`write_report`: one HTML file that needs nothing else."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from jaxsurr import cycle, data, field, response, studies
from jaxsurr._display import figure as number
from jaxsurr._errors import InputError
from jaxsurr.report._cycle_chapter import cycle_chapter
from jaxsurr.report._field_chapter import field_chapter
from jaxsurr.report._parts import Chapter
from jaxsurr.report._response_chapter import response_chapter


def write_report(
    subject: Any,
    path: str | os.PathLike[str],
    *,
    truth: Any = None,
    at: Any = None,
    spectra: "field.Spectra | Mapping[str, field.Spectra] | None" = None,
) -> Path:
    """Write a page that starts with a verdict and opens offline. It holds the model's data.

    Args:
        subject: a result of `fit`, `compare`, `replay` or `fit_field`; or a list of them.
        truth, at: for a field model, the mean or the snapshots of a test case, and its condition.
            By default the page shows a case left out.
        spectra: for a field model, a result of `spectra`, or several by title.
    """
    data.check_suffix(path, "report")
    subjects = subject if isinstance(subject, list | tuple) and subject else [subject]
    chapters = [chapter for each in subjects for chapter in _chapters(each, truth, at, spectra)]
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {"picture": _picture, "number": number}
    page = templates.get_template("page.html.jinja").render(chapters=chapters)
    with data.replacing(path) as staged:
        staged.write_text(page, "utf-8")
    return Path(path)


def _chapters(subject: Any, truth: Any, at: Any, spectra: Any) -> list[Chapter]:
    if isinstance(subject, response.ResponseModel | response.ResponseModels):
        return list(map(response_chapter, response.ResponseModels.of(subject).values()))
    if isinstance(subject, studies.Comparison):
        return [response_chapter(subject.models[subject.table.index[0]], subject)]
    if isinstance(subject, cycle.Replay):
        return [cycle_chapter(subject)]
    if isinstance(subject, field.FieldModel):
        return [field_chapter(subject, truth, at, spectra)]
    raise InputError(
        f"A report is of a model, a comparison or a replay; not of a {type(subject).__name__}."
    )


def _picture(figure: Figure) -> str:
    """The browser sets the text, so glyphs that matplotlib's font lacks still show."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawn := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"
