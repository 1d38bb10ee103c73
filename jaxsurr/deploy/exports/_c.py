"""C99 sources of response models."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from jaxsurr.deploy.exports._statements import C, routine
from jaxsurr.response import ResponseModels

MARK = "Written by jaxsurr"
NUMBERS_IN_A_LINE = 4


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


def sources(
    models: ResponseModels, stem: str, several: bool, is_internal: bool = False
) -> dict[str, str]:
    """By file name: the source, then its header. Internal functions stay inside their library."""
    prefix = identifier(stem)
    names = [f"{prefix}_{identifier(response)}" if several else prefix for response in models]
    functions = [
        {
            "name": name,
            "model": model,
            "routine": routine(model.formula, len(model.inputs), C),
        }
        for name, model in zip(distinct(names), models.values(), strict=True)
    ]
    context = {"models": models, "functions": functions, "stem": stem, "several": several}
    context |= {"prefix": prefix, "is_internal": is_internal}
    context |= {"extents": input_extents(models), "level_macros": _level_macros(models, prefix)}
    return {f"{stem}.{end}": rendered(f"model.{end}", **context) for end in "ch"}


def input_extents(models: ResponseModels) -> list[str]:
    """Each input's range, or its levels with the numbers that stand for them."""
    extents = [f"{low:.6g} to {high:.6g}" for low, high in models.box.T]
    for j, levels in models.schema.discrete.items():
        extents[j] = levels.legend() if levels.is_text else ", ".join(map(str, levels.labels))
    return extents


def _level_macros(models: ResponseModels, prefix: str) -> dict[str, float]:
    """A name for the value of each level of text."""
    named = [
        (identifier(f"{prefix}_{models.inputs[j]}_is_{label}").upper(), value)
        for j, levels in models.schema.discrete.items()
        if levels.is_text
        for label, value in zip(levels.labels, levels.values, strict=True)
    ]
    return dict(zip(distinct(name for name, _ in named), (v for _, v in named), strict=True))


def rendered(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(**context)


def _comment(text: str) -> str:
    """Plain ASCII that can neither end a comment, open one, nor form a trigraph."""
    plain = text.encode("unicode_escape").decode()
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


def _initialiser(values: Any, form: str = "%r") -> str:
    if np.ndim(values) > 1:
        return "{\n    " + ",\n    ".join(_initialiser(row, form) for row in values) + "\n}"
    numbers = [form % number for number in np.asarray(values, float).tolist()]
    starts = range(0, len(numbers), NUMBERS_IN_A_LINE)
    return (
        "{" + ",\n     ".join(", ".join(numbers[s : s + NUMBERS_IN_A_LINE]) for s in starts) + "}"
    )


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(["xml.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"comment": _comment, "initialiser": _initialiser}
_TEMPLATES.globals["mark"] = f"{MARK} {version('jaxsurr')}"
