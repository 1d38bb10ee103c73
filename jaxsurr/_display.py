"""How models and results print: a list of facts, as aligned text or as a notebook's table."""

from html import escape
from typing import TypeAlias

Facts: TypeAlias = list[tuple[str, str]]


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


def printable(text: str) -> str:
    """On one line, and without the control characters that XML cannot hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4g}"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{size * seconds:.3g} {unit}"
