"""One matplotlib axes as one Plotly plot, so that a page can arrange panels to suit its width."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, ScalarFormatter
from matplotlib.transforms import Transform

from jaxsurr._types import Floats, Indices
from jaxsurr.report._figures import Notes, notes_of
from jaxsurr.report.browser._arrays import outline, packed
from jaxsurr.report.browser._styles import NoTranslation, markup, plain

# Plotly has these scales. On any other, the data are transformed here, and the ticks are fixed.
SCALES = ("linear", "log")
# As many characters as fit along a phone's panel, and beside it.
TITLE_CHARACTERS = {"x": 34, "y": 28}
TICK_CHARACTERS = 18


class Panel:
    """`draw` fills in its traces. Those that answer the pointer have a `hover` for plots.js."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.both: dict[str, Any] = {"x": axes.xaxis, "y": axes.yaxis}
        self.names = [self._name(which) for which in self.both]
        self.traces: list[dict[str, Any]] = []
        self.layout: dict[str, Any] = {"shapes": []}
        for which, name in zip(self.both, self.names, strict=True):
            self.layout[f"{which}axis"] = self._axis(which, name)
        scales = {axis.get_scale() for axis in self.both.values()}
        self.is_linear = scales == {"linear"}
        self.is_warped = not scales.issubset(SCALES)

    def holds_data(self, transform: Transform) -> bool:
        return all(transform.contains_branch_separately(self.axes.transData))

    def placed(self, points: Floats) -> tuple[Floats, Floats]:
        """Data (n, 2) in Plotly's coordinates."""
        return self._placed("x", points[:, 0]), self._placed("y", points[:, 1])

    def add_points(self, artist: Any, points: Floats, kept: Indices, style: dict[str, Any]) -> None:
        """A line or markers, which answer the pointer."""
        x, y = map(packed, self.placed(points[kept]))
        true = Notes(pd.DataFrame(points, columns=self.names)) if self.is_warped else None
        self.add_hovered(artist, {"x": x, "y": y} | style, kept, true)

    def add_hovered(
        self, artist: Any, trace: dict[str, Any], kept: Any = None, default: Notes | None = None
    ) -> None:
        """`kept` are the artist's points that the trace has."""
        name = artist.get_label() or ""
        hover: dict[str, Any] = {"label": "" if name.startswith("_") else plain(name)}
        if kept is not None and (notes := notes_of(artist) or default):
            hover |= {
                "table": notes.table,
                "rows": kept if notes.rows is None else notes.rows[kept],
            }
        if colours := getattr(artist, "colorbar", None):
            hover["colour"] = plain(colours.ax.get_ylabel())
        self.traces.append(trace | {"hoverinfo": "none", "hover": hover})

    def add_outlines(
        self, pieces: list[Floats], transform: Transform, pen: Any, fill: str | None = None
    ) -> None:
        """Lines, or the areas within them. Those that span the panel still do so after a zoom."""
        if not pieces:
            return
        if not self.holds_data(transform):
            self._add_shape(pieces, transform, pen, fill)
            return
        gap = np.full((1, 2), np.nan)
        points = np.vstack([part for piece in pieces for part in (piece[outline(piece)], gap)])
        x, y = map(packed, self.placed(points))
        filling = {"fill": "toself", "fillcolor": fill} if fill else {}
        self.traces.append(
            {"x": x, "y": y, "mode": "lines", "line": pen, "hoverinfo": "skip"} | filling
        )

    def _add_shape(self, pieces: list[Floats], transform: Transform, pen: Any, fill: Any) -> None:
        if transform is self.axes.get_xaxis_transform():
            which, references = "x", {"xref": "x", "yref": "y domain"}
        elif transform is self.axes.get_yaxis_transform():
            which, references = "y", {"xref": "x domain", "yref": "y"}
        else:
            raise NoTranslation("a shape that is not placed by data")
        column = "xy".index(which)
        path = ""
        for piece in map(np.array, pieces):
            piece[:, column] = self._placed(which, piece[:, column])
            path += "M" + "L".join(f"{x!r},{y!r}" for x, y in piece.tolist()) + "Z" * bool(fill)
        layer = "below" if fill else "above"  # or a line of the grid could hide it
        shape = {"type": "path", "path": path, "line": pen, "fillcolor": fill, "layer": layer}
        self.layout["shapes"].append(shape | references)

    def _placed(self, which: str, values: Any) -> Floats:
        axis = self.both[which]
        values = np.asarray(values, float)
        return values if axis.get_scale() in SCALES else axis.get_transform().transform(values)

    def _name(self, which: str) -> str:
        """On a phone each panel stands alone, so it needs the label that it shares with others."""
        siblings = getattr(self.axes, f"get_shared_{which}_axes")().get_siblings(self.axes)
        labels = [getattr(each, f"get_{which}label")() for each in (self.axes, *siblings)]
        labels.append(getattr(self.axes.figure, f"get_sup{which}label")())
        return plain(next(filter(None, labels), ""))

    def _axis(self, which: str, name: str) -> dict[str, Any]:
        axis = self.both[which]
        locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
        ends = np.array(getattr(self.axes, f"get_{which}lim")())
        settings = {
            "title": {"text": markup(name, TITLE_CHARACTERS[which])},
            "type": "log" if axis.get_scale() == "log" else "linear",
            "range": axis.get_transform().transform(ends).tolist(),
        }
        is_usual = isinstance(locator, MaxNLocator) and isinstance(formatter, ScalarFormatter)
        if axis.get_scale() in SCALES and (is_usual or isinstance(locator, LogLocator)):
            return settings
        places = np.asarray(locator(), float)
        if self.both[which].get_scale() in SCALES:
            texts = [plain(text) for text in formatter.format_ticks(places)]
        else:
            texts = [f"{place:g}" for place in places]
        return settings | {
            "tickvals": self._placed(which, places).tolist(),
            "ticktext": [markup(text, TICK_CHARACTERS) for text in texts],
            "levels": texts
            if isinstance(locator, FixedLocator) and not isinstance(formatter, ScalarFormatter)
            else None,
        }
