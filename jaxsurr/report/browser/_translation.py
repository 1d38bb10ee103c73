"""A whole figure as the panels, legends and notes that plots.js shows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from jaxsurr.report.browser._arrays import packed, packed_column
from jaxsurr.report.browser._artists import draw
from jaxsurr.report.browser._panel import Panel
from jaxsurr.report.browser._picture import panels_of
from jaxsurr.report.browser._styles import NoTranslation, css, marker, plain, stroke

PIXELS_AN_INCH = 92
LEAST_HEIGHT = 200  # pixels
KEY_SIZE = 9  # of a marker in a legend, in pixels


def translated(figure: Figure) -> dict[str, Any] | None:
    """None if the figure holds something that only matplotlib draws."""
    try:
        return _figure(figure)
    except NoTranslation:
        return None


def _figure(figure: Figure) -> dict[str, Any]:
    every = panels_of(figure)
    places = {axes.get_subplotspec() for axes in every}
    titles = {figure.get_suptitle(), figure.get_supxlabel(), figure.get_supylabel()}
    if not every or None in places or len(places) < len(every):
        raise NoTranslation("panels on top of each other")
    if any(text.get_text() not in titles for text in figure.texts):
        raise NoTranslation("text outside the panels")
    rows, columns = every[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    panels = [_panel(axes, every) for axes in every]
    return {
        "title": plain(figure.get_suptitle()),
        "legends": list(map(_legend, figure.legends)),
        "columns": columns,
        "height": max(LEAST_HEIGHT, round(PIXELS_AN_INCH * figure.get_figheight() / rows)),
        "panels": panels,
        "notes": _notes([each["hover"] for p in panels for each in p["traces"] if "hover" in each]),
    }


def _panel(axes: Axes, every: list[Axes]) -> dict[str, Any]:
    is_plain = axes.name == "rectilinear" and axes.axison and axes.get_aspect() == "auto"
    if not is_plain or axes.child_axes or axes.images or axes.tables:
        raise NoTranslation("a picture, or a plot in three dimensions")
    panel = Panel(axes)
    bars = [each for each in axes.containers if isinstance(each, BarContainer)]
    in_bars = {patch for each in bars for patch in each}
    others = [*axes.collections, *axes.patches, *axes.lines, *axes.texts, *axes.artists]
    others = [each for each in others if each.get_visible() and each not in in_bars]
    for artist in [*bars, *sorted(others, key=lambda each: each.get_zorder())]:
        draw(artist, panel)
    shared = {"x": axes.get_shared_x_axes(), "y": axes.get_shared_y_axes()}
    legend = axes.get_legend()
    return {
        "title": plain(axes.get_title() or axes.get_title("left")),
        "legend": legend and _legend(legend),
        "names": panel.names,
        "traces": panel.traces,
        "layout": panel.layout,
        "linked": {
            which: [
                k
                for k, other in enumerate(every)
                if other is not axes and group.joined(axes, other)
            ]
            for which, group in shared.items()
        },
    }


def _notes(hovers: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Each table once, with only the rows that are drawn. The hovers then point into them."""
    by_table: dict[int, list[dict[str, Any]]] = {}
    for hover in hovers:
        if "table" in hover:
            by_table.setdefault(id(hover["table"]), []).append(hover)
    tables = []
    for number, users in enumerate(by_table.values()):
        drawn = np.unique(np.concatenate([hover["rows"] for hover in users]))
        tables.append([packed_column(*each) for each in users[0]["table"].iloc[drawn].items()])
        for hover in users:
            hover |= {"table": number, "rows": packed(drawn.searchsorted(hover["rows"]))}
    return tables


def _legend(legend: Legend) -> dict[str, Any]:
    pairs = zip(legend.legend_handles, legend.texts, strict=True)
    keys = [_key(handle) | {"text": plain(text.get_text())} for handle, text in pairs]
    return {"title": plain(legend.get_title().get_text()), "keys": keys}


def _key(handle: Any) -> dict[str, Any]:
    """A sample of a line, of its marker, or of an area."""
    if not isinstance(handle, Line2D):
        colours = np.reshape(handle.get_facecolor(), (-1, 4))
        colours = colours if len(colours) else np.reshape(handle.get_edgecolor(), (-1, 4))
        return {"area": css(colours[0] if len(colours) else "none")}
    shape = MarkerStyle(handle.get_marker())
    path = shape.get_path().transformed(
        shape.get_transform() + Affine2D().scale(KEY_SIZE, -KEY_SIZE)
    )
    polygons = map(np.asarray, path.to_polygons(closed_only=False))
    outlines = [" ".join(map(str, each.round(1).flat)) for each in polygons]
    return {"line": stroke(handle), "marker": marker(handle), "outlines": outlines}
