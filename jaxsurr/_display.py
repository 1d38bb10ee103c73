"""How models and results print: a list of facts, as aligned text or as a notebook's table."""

import math
from html import escape

type Facts = list[tuple[str, str]]

# Digits shown of the spread among neighbouring numbers, and the most that a float64 always holds.
SPREAD_DIGITS, MOST_DIGITS = 3, 15
# From a billion on, an exponent is easier to read than the zeros.
MOST_WHOLE_DIGITS = 9
# An end of a range that is under this share of it, such as a solver's 1e-62, reads as 0.
NEARLY_ZERO = 1e-6


class Described:
    def facts(self) -> Facts:
        """Labels, each with a line of text."""
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(f"{label:14} {text}".rstrip() for label, text in self.facts())

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        rows = (
            f"<tr><th {left}>{escape(label)}</th><td {left}>{escape(text)}</td></tr>"
            for label, text in self.facts()
        )
        return f"<table>{''.join(rows)}</table>"


def listing(label: str, lines: list[str]) -> Facts:
    return [("" if position else label, line) for position, line in enumerate(lines)]


def first_few(items: list[str], most: int) -> str:
    """
    >>> first_few(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most} more" if len(items) > most else shown


def printable(text: str) -> str:
    """On one line, and without the control characters that XML cannot hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def figure(value: float | None, spread: float = 0.0, digits: int = 4) -> str:
    """A number to `digits` digits, or more if those would hide differences as small as `spread`.

    >>> figure(0.123456), figure(101_325.27), figure(101_325.27, spread=40)
    ('0.1235', '101325', '101325.3')
    """
    if value is None:
        return "undefined"
    if value and math.isfinite(value):
        whole_digits = _exponent(value) + 1
        if whole_digits <= MOST_WHOLE_DIGITS:
            digits = max(digits, whole_digits)
        if spread and math.isfinite(spread):
            digits = max(digits, _exponent(value) - _exponent(spread) + SPREAD_DIGITS)
    return f"{value:.{min(digits, MOST_DIGITS)}g}"


def span(low: float, high: float) -> str:
    """A range, with the digits that tell its ends apart.

    >>> span(101_300, 101_340), span(0.99999, 1.00002)
    ('101300 to 101340', '0.99999 to 1.00002')
    """
    ends = (0 if abs(end) < NEARLY_ZERO * (high - low) else end for end in (low, high))
    return " to ".join(figure(end, high - low, digits=5) for end in ends)


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{size * seconds:.3g} {unit}"
