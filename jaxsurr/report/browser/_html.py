"""Chapters as the text of one HTML file."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from jaxsurr._display import figure as number
from jaxsurr.report._parts import Chapter
from jaxsurr.report.browser._picture import pictures
from jaxsurr.report.browser._translation import translated

# A table's text may wrap at this many characters, and a column's padding is this many.
LONGEST_WORD = 24
PADDING = 2


def page(chapters: Sequence[Chapter]) -> str:
    return _templates().get_template("page.html.jinja").render(chapters=chapters)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("jaxsurr.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "translated": translated,
        "pictures": pictures,
        "cells": _cells,
        "characters": _characters,
    }
    templates.globals["plotly"] = _plotly
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def _plotly() -> str:
    """The library's own bundle, which begins with its licence."""
    return files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")


def _cells(table: pd.DataFrame) -> list[list[str]]:
    """As text, with the header first and the index on the left."""

    def text(cell: Any) -> str:
        return cell if isinstance(cell, str) else "–" if pd.isna(cell) else number(cell)

    header = [str(name) for name in (table.index.name or "", *table)]
    return [header, *([str(label), *map(text, row)] for label, *row in table.itertuples(name=None))]


def _characters(rows: Iterable[Sequence[str]]) -> int:
    """The least width of a table, from which the style sheet finds a size of type that fits."""
    words = (" ".join(column).split() for column in zip(*rows, strict=True))
    return sum(PADDING + min(max(map(len, each), default=0), LONGEST_WORD) for each in words)
