"""Turning a column of text into numbers, where that can be done in only one way."""

import re
from typing import Any

import pandas as pd

# The last closes a table that was copied from Markdown.
EMPTY = {"", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "```"}
NONE = "none"
# What a spreadsheet would run, after any apostrophes that escape it.
FORMULA = re.compile(r"'*(\s*[-+=@]|[\t\r])")


def escape_formula(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text) else text


def parsed_column(cells: pd.Series, decimal: str | None) -> pd.Series:
    """A numeric column if every cell is a number or empty. Otherwise the other cells stay text."""
    if cells.dtype.kind != "O":
        return cells
    values = pd.Series([_value(c, decimal) for c in cells.tolist()], cells.index, dtype=object)
    if all(isinstance(value, str) for value in values.dropna()):
        # Among labels, "none" is one more: no additive, or no catalyst.
        texts = cells.astype(str).str.strip()
        values = values.mask(cells.notna() & (texts.str.lower() == NONE), texts)
    return values.where(values.notna(), float("nan")).infer_objects()


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}([{thousands}'’ \u00a0\u202f]\d{{3}})+"
    return re.compile(rf"[-+−]?(?=[{decimal}]?\d)({whole})([{decimal}]\d*)?([eE][-+]?\d+)?")


SPELLINGS = {
    ".": _spelling(".", ","),
    ",": _spelling(",", "."),
    None: re.compile(r"[-+−]?\d+([eE][-+]?\d+)?"),
}
NUMBER = re.compile("|".join(spelling.pattern for spelling in SPELLINGS.values()))


def is_number(cell: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return NUMBER.fullmatch(cell) is not None


def _value(cell: object, decimal: str | None) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text.lower() in EMPTY:
        return None
    if not SPELLINGS[decimal].fullmatch(text):
        return unescape_formula(text)
    digits = re.sub(rf"[^-+\deE{decimal or ''}]", "", text.replace("−", "-")).replace(",", ".")
    return int(digits) if digits.lstrip("-+").isdigit() else float(digits)


def plain(cell: Any) -> Any:
    """The cell in Python's own types, since NumPy's text leaves out digits and elements."""
    return cell.tolist() if hasattr(cell, "tolist") else cell
