"""What a page is made of."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from jaxsurr._display import Facts


@dataclass(frozen=True)
class Verdict:
    """Sentences for a reader who will look no further."""

    error: str
    domain: str
    concerns: list[str]
    all_clear: str  # what was checked, for when there is no concern


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    marked: str | None = None  # the label of the table's row that stands out
    facts: Facts = field(default_factory=list)
    sliders: dict[str, Any] | None = None


@dataclass(frozen=True)
class Chapter:
    title: str
    verdict: Verdict | None
    sections: list[Section]
