"""What the plots share. None of them touches pyplot or its settings."""

import io
import math
import textwrap
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, ScalarFormatter

from jaxsurr._display import figure as number
from jaxsurr._display import printable
from jaxsurr._types import Floats, Indices, Mask

BLUE, ORANGE, RED, GREY = "#1f66ad", "#e08a1e", "#c22f2f", "#6b7280"
OUTSIDE_TINT = "#f7dfc0"
WIDTH = 10.0
MOST_DOTS = 4000
CHARACTERS_A_TICK = 5
DOTS: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 3.5,
    "markeredgewidth": 0,
    "alpha": 0.6,
    "rasterized": True,
}


class Notes(NamedTuple):
    """What a page says of each of an artist's points: a row of the table, by default its own."""

    table: pd.DataFrame
    rows: Indices | None = None


_NOTES: WeakKeyDictionary[Artist, Notes] = WeakKeyDictionary()


class Plot(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()

    def colorbar(self, *args: Any, **kwargs: Any) -> Colorbar:
        kwargs.setdefault("format", ScalarFormatter(useOffset=False))
        return super().colorbar(*args, **kwargs)


class RoomyTicks(AutoLocator):
    """Fewer ticks where their labels are long. Matplotlib allows each three times its height."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        characters = max(len(number(end, vmax - vmin, digits=1)) for end in (vmin, vmax))
        room = axis.get_tick_space() * min(1, CHARACTERS_A_TICK / characters)
        self.set_params(nbins=int(np.clip(room, 2, 9)))
        return super().tick_values(vmin, vmax)


def panels(
    count: int = 1, columns: int = 4, height: float = 3.2, **shared: Any
) -> tuple[Figure, list[Any]]:
    """`height` is that of one row of panels, in inches."""
    rows = math.ceil(count / columns)
    figure = Plot((WIDTH, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, math.ceil(count / rows), squeeze=False, **shared).flat)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.ticklabel_format(useOffset=False)  # or 101,320 is drawn as 20, with +1.013e5 aside
        axis.xaxis.set_major_locator(RoomyTicks())
    for axis in axes[count:]:
        axis.remove()
    return figure, axes[:count]


def label(text: Any, width: int = 36) -> str:
    """A user's text, which matplotlib would otherwise read as mathematics between dollar signs."""
    wrapped = textwrap.fill(printable(str(text)), width, max_lines=3, placeholder="…")
    return wrapped.replace("$", r"\$")


def some(count: int) -> Indices:
    """As many of the rows as a scatter can show."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_DOTS])


def describe(artists: list[Any], table: pd.DataFrame, rows: Indices | None = None) -> None:
    """Give points what a page shows when they are pointed at, in place of their coordinates.

    Artists may share a table, which the page then holds once. For contours, it has the grid's
    points row by row, and its first columns are x and y.
    """
    _NOTES.update(dict.fromkeys(artists, Notes(table, rows)))


def notes_of(artist: Any) -> Notes | None:
    return _NOTES.get(artist)


def outside_note(inside: Mask) -> pd.Series:
    return pd.Series(np.where(inside, "", "yes"), name="outside the data")


def shade_outside(axis: Any, starts: Floats, ends: Floats) -> None:
    """Stretches of time. Their edges are drawn, so that one too short for a pixel still shows."""
    spans = list(zip(starts, ends - starts, strict=True))
    style = {"color": OUTSIDE_TINT, "linewidth": 0.8, "label": "outside the data", "zorder": 0}
    axis.broken_barh(spans, (0, 1), transform=axis.get_xaxis_transform(), **style)
