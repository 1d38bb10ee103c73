"""Matplotlib's colours, dashes, markers and text, in Plotly's terms."""

import html
import re
import textwrap
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

PIXELS_A_POINT = 4 / 3
COLOUR_STOPS = 33
DASHES = {"-": "solid", "--": "dash", ":": "dot", "-.": "dashdot"}
STEPS = {
    "default": "linear",
    "steps": "vh",
    "steps-pre": "vh",
    "steps-post": "hv",
    "steps-mid": "hvh",
}
SYMBOLS = {
    "o": "circle",
    ".": "circle",
    "s": "square",
    "D": "diamond",
    "^": "triangle-up",
    "v": "triangle-down",
    "*": "star",
    "x": "x-thin",
    "+": "cross-thin",
    "_": "line-ew",
    "|": "line-ns",
}


class NoTranslation(Exception):
    """The figure holds something that only matplotlib draws, so it is shown as a picture."""


def css(colour: Any, alpha: float | None = None) -> str:
    *rgb, opacity = to_rgba(colour, alpha)
    red, green, blue = (round(255 * part) for part in rgb)
    return f"rgba({red},{green},{blue},{opacity:.3g})"


def plain(text: str) -> str:
    """As it was before `label` wrapped and escaped it."""
    if len(re.findall(r"(?<!\\)\$", text)) > 1:
        raise NoTranslation("mathematics")
    return text.replace(r"\$", "$").replace("\n", " ")


def markup(text: str, width: int) -> str:
    """Plain text for Plotly, which would otherwise read its tags."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(text, width))


def stroke(line: Line2D) -> dict[str, Any] | None:
    if line.get_linestyle() not in DASHES:
        return None
    return {
        "color": css(line.get_color(), line.get_alpha()),
        "width": PIXELS_A_POINT * line.get_linewidth(),
        "dash": DASHES[str(line.get_linestyle())],
    }


def marker(line: Line2D) -> dict[str, Any] | None:
    shape = line.get_marker()
    if shape in ("None", "none", "", " "):
        return None
    if shape not in SYMBOLS:
        raise NoTranslation(f"the marker {shape}")
    edge = css(line.get_markeredgecolor(), line.get_alpha())
    return {
        "symbol": SYMBOLS[str(shape)],
        "size": PIXELS_A_POINT * line.get_markersize() / (2 if shape == "." else 1),
        "color": css(line.get_markerfacecolor(), line.get_alpha()),
        "line": {"color": edge, "width": PIXELS_A_POINT * line.get_markeredgewidth()},
    }


def colour_scale(mappable: Any) -> dict[str, Any]:
    """A colour axis that follows the norm, with the artist's colour bar."""
    if mappable.colorbar is None:
        raise NoTranslation("colours whose bar belongs to another panel")
    mappable.autoscale_None()
    low, high = map(float, mappable.get_clim())
    shares = np.linspace(0, 1, COLOUR_STOPS)
    places = (np.asarray(mappable.norm.inverse(shares)) - low) / (high - low or 1.0)
    places[[0, -1]] = 0, 1
    stops = [
        [place, css(mappable.cmap(share))]
        for place, share in zip(places.tolist(), shares, strict=True)
    ]
    bar = mappable.colorbar.ax
    title = {"text": markup(plain(bar.get_ylabel() or bar.get_xlabel()), 36), "side": "right"}
    return {"colorscale": stops, "cmin": low, "cmax": high, "colorbar": {"title": title}}
