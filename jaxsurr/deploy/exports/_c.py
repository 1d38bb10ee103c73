"""What all generated C shares: its names, its numbers and comments, and the templates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context, select_autoescape

from jaxsurr.deploy.exports._statements import C, Language
from jaxsurr.response import Boundary

MARK = "Written by jaxsurr"
NUMBERS_IN_A_LINE = 4
# A test against a face of the boundary rounds this many times for each of its terms.
ROUNDINGS = 4


@dataclass(frozen=True)
class Style:
    """How a model's C is written."""

    stem: str  # of the files' names
    language: Language = C
    is_internal: bool = False  # whether its functions stay inside their library
    is_array: bool = False  # whether even one response is returned in an array
    remarks: tuple[str, ...] = ()  # lines for the header

    @property
    def prefix(self) -> str:
        return identifier(self.stem)

    def sources(self, template: str, **context: Any) -> dict[str, str]:
        """By file name: the source, then its header."""
        context |= vars(self) | {"prefix": self.prefix}
        context |= {"real": self.language.variable, "f": self.language.suffix}
        return {f"{self.stem}.{end}": rendered(f"{template}.{end}", **context) for end in "ch"}


def identifier(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def distinct(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        while name in taken:
            name += "_2"
        taken.append(name)
    return taken


def rendered(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render({"language": C} | context)


def _comment(text: str) -> str:
    """Plain ASCII that can neither end a comment, open one, nor form a trigraph."""
    plain = text.encode("unicode_escape").decode()
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


@pass_context
def _number(context: Any, value: float) -> str:
    return str(context["language"].number(value))


@pass_context
def _initialiser(context: Any, values: Any, form: str = "") -> str:
    """An array in braces. By default its numbers are of the file's real type."""
    if np.ndim(values) > 1:
        rows = (_initialiser(context, row, form) for row in values)
        return "{\n    " + ",\n    ".join(rows) + "\n}"
    spelled = form.__mod__ if form else context["language"].number
    numbers = list(map(spelled, np.asarray(values, float).tolist()))
    starts = range(0, len(numbers), NUMBERS_IN_A_LINE)
    return (
        "{" + ",\n     ".join(", ".join(numbers[s : s + NUMBERS_IN_A_LINE]) for s in starts) + "}"
    )


@pass_context
def _slack(context: Any, normals: Any, boundary: Boundary) -> Any:
    """How far rounding may move a point past each face, so that a row on one stays inside."""
    if context["language"] == C:
        return 0.0  # the boundary's own slack covers it
    largest_terms = 1 + np.abs(boundary.middle) * boundary.stretch
    return ROUNDINGS * np.finfo(np.float32).eps * (np.abs(normals) @ largest_terms)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(["xml.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {
    "comment": _comment,
    "initialiser": _initialiser,
    "number": _number,
    "slack": _slack,
}
_TEMPLATES.globals["mark"] = f"{MARK} {version('jaxsurr')}"
