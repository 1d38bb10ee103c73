"""Each kind of matplotlib artist that the plots use, as Plotly's traces and shapes."""

from collections.abc import Iterable
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.container import BarContainer
from matplotlib.contour import ContourSet
from matplotlib.lines import AxLine, Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.quiver import Barbs, Quiver
from matplotlib.text import Annotation, Text

from jaxsurr._types import Floats, Indices
from jaxsurr.report._figures import MOST_DOTS, notes_of
from jaxsurr.report.browser._arrays import outline, packed
from jaxsurr.report.browser._panel import Panel
from jaxsurr.report.browser._styles import (
    PIXELS_A_POINT,
    STEPS,
    NoTranslation,
    colour_scale,
    css,
    marker,
    markup,
    plain,
    stroke,
)

# Each marker is an element of the page, and a browser slows down with more.
MOST_MARKERS = 3 * MOST_DOTS
# A straight line without ends goes on for this many widths of the panel, to allow zooming out.
REACH = 10
NO_LINE = {"width": 0}


@singledispatch
def draw(artist: Any, panel: Panel) -> None:
    """Add an artist to the panel."""
    raise NoTranslation(type(artist).__name__)


@draw.register
def _line(line: Line2D, panel: Panel) -> None:
    points = np.asarray(line.get_xydata())
    pen, dots = stroke(line), marker(line)
    if pen and not dots and not panel.holds_data(line.get_transform()):
        panel.add_outlines([points], line.get_transform(), pen)
        return
    if not panel.holds_data(line.get_transform()) or (dots and len(points) > MOST_MARKERS):
        raise NoTranslation("markers that are too many, or not at data")
    style = {
        "mode": "+".join(["lines"] * bool(pen) + ["markers"] * bool(dots)) or "none",
        "line": (pen or {}) | {"shape": STEPS[line.get_drawstyle()]},
        "marker": dots or {},
    }
    panel.add_points(line, points, outline(points), style)


@draw.register
def _endless_line(line: AxLine, panel: Panel) -> None:
    """Its transform takes (0, 0) and (1, 1) to where it leaves the panel."""
    start, end = (line.get_transform() - panel.axes.transData).transform([(0, 0), (1, 1)])
    reach = REACH * (end - start) * panel.is_linear
    ends = np.array([start - reach, end + reach])
    panel.add_outlines([ends], panel.axes.transData, stroke(line) or NO_LINE)


@draw.register
def _scatter(dots: PathCollection, panel: Panel) -> None:
    points = _unmasked(dots.get_offsets())
    if len(points) > MOST_MARKERS:
        raise NoTranslation("too many markers")
    sizes = PIXELS_A_POINT * np.sqrt(dots.get_sizes())
    style = {
        "size": _one_or_each(sizes.tolist()),
        "color": _colours(dots.get_facecolor()),
        "line": {"color": _colours(dots.get_edgecolor()), "width": _width(dots)},
    }
    if (values := dots.get_array()) is not None:
        panel.layout["coloraxis"] = colour_scale(dots)
        coloured = packed(_unmasked(values))
        style |= {"color": coloured, "coloraxis": "coloraxis", "line": NO_LINE}
    panel.add_points(dots, points, np.arange(len(points)), {"mode": "markers", "marker": style})


@draw.register(LineCollection)
@draw.register(PolyCollection)
def _bands_or_segments(shapes: Any, panel: Panel) -> None:
    if isinstance(shapes, Quiver | Barbs) or shapes.get_offsets().any():
        raise NoTranslation("shapes repeated at points")
    faces, edges = _colours(shapes.get_facecolor()), _colours(shapes.get_edgecolor())
    if shapes.get_array() is not None or isinstance(faces, list) or isinstance(edges, list):
        raise NoTranslation("shapes of several colours")
    pen = {"color": edges, "width": _width(shapes)}
    fill = faces if isinstance(shapes, PolyCollection) else None
    panel.add_outlines(_pieces(shapes.get_paths()), shapes.get_transform(), pen, fill)


@draw.register
def _patch(patch: Patch, panel: Panel) -> None:
    path = patch.get_path().transformed(patch.get_patch_transform())
    pen = {"color": css(patch.get_edgecolor()), "width": PIXELS_A_POINT * patch.get_linewidth()}
    fill = css(patch.get_facecolor()) if patch.get_fill() else None
    panel.add_outlines(_pieces([path]), patch.get_data_transform(), pen, fill)


@draw.register
def _bars(bars: BarContainer, panel: Panel) -> None:
    if panel.is_warped:
        raise NoTranslation("bars on this scale")
    across, along = "yx" if bars.orientation == "horizontal" else "xy"
    boxes = np.reshape([bar.get_bbox().bounds for bar in bars], (-1, 2, 2))
    upright = boxes[..., ::-1] if along == "x" else boxes
    (place, base), (width, length) = upright.transpose(1, 2, 0)
    trace = {
        "type": "bar",
        "orientation": str(bars.orientation)[0],
        across: packed(place + width / 2),
        along: packed(length),
        "base": packed(base),
        "width": packed(width),
        "marker": {"color": _colours([bar.get_facecolor() for bar in bars]), "line": NO_LINE},
    }
    panel.add_hovered(bars, trace)


@draw.register
def _contours(contours: ContourSet, panel: Panel) -> None:
    """Matplotlib's own outlines, under a clear grid that answers the pointer."""
    colours: Any = contours.get_facecolor() if contours.filled else contours.get_edgecolor()
    for path, colour in zip(contours.get_paths(), map(css, colours), strict=False):
        pen = NO_LINE if contours.filled else {"color": colour, "width": _width(contours)}
        fill = colour if contours.filled else None
        panel.add_outlines(_pieces([path]), contours.get_transform(), pen, fill)
    if contours.colorbar:
        panel.layout["coloraxis"] = colour_scale(contours)
        bar_only = {"marker": {"color": [0], "coloraxis": "coloraxis"}, "hoverinfo": "skip"}
        panel.traces.append({"x": [None], "y": [None], "mode": "markers"} | bar_only)
    if notes := notes_of(contours):
        x, y = (np.unique(notes.table.iloc[:, j]) for j in (0, 1))
        grid = {"type": "heatmap", "x": packed(x), "y": packed(y), "opacity": 0, "showscale": False}
        clear = np.zeros(len(x))
        grid["z"] = [packed(clear)] * len(y)
        panel.add_hovered(contours, grid, np.arange(len(notes.table)))


@draw.register
def _cells(mesh: QuadMesh, panel: Panel) -> None:
    corners, values = np.asarray(mesh.get_coordinates()), _unmasked(mesh.get_array())
    x, y = corners[0, :, 0], corners[:, 0, 1]
    is_table = values.shape == (len(y) - 1, len(x) - 1) and not mesh.get_rasterized()
    lattice = np.stack(np.meshgrid(x, y), -1)
    if not is_table or panel.is_warped or not np.array_equal(corners, lattice):
        raise NoTranslation("a picture of a field")
    panel.layout["coloraxis"] = colour_scale(mesh)
    rows = [packed(row) for row in values]
    cells = {"type": "heatmap", "x": packed(x), "y": packed(y), "z": rows, "hoverongaps": False}
    panel.add_hovered(mesh, cells | {"coloraxis": "coloraxis"})


@draw.register
def _text(text: Text, panel: Panel) -> None:
    """Above and to the right of its point."""
    if not isinstance(text, Annotation) or text.xycoords != "data" or text.arrow_patch:
        raise NoTranslation("text that is not a point's")
    x, y = panel.placed(np.array([text.xy], float))
    trace = {"x": x.tolist(), "y": y.tolist(), "text": markup(plain(text.get_text()), 30)}
    style = {
        "mode": "text",
        "cliponaxis": False,
        "textposition": "top right",
        "textfont": {"color": css(text.get_color())},
    }
    panel.traces.append(trace | style | {"hoverinfo": "skip"})


def _pieces(paths: Iterable[Path]) -> list[Floats]:
    """Each connected run of vertices, back at its start if it is closed."""
    pieces = []
    for path in paths:
        vertices = np.array(path.vertices)
        codes = np.full(len(vertices), Path.LINETO) if path.codes is None else np.array(path.codes)
        if np.isin(codes, (Path.CURVE3, Path.CURVE4)).any():
            raise NoTranslation("curves")
        opens, closes = codes == Path.MOVETO, codes == Path.CLOSEPOLY
        openings = np.arange(len(codes)) * opens
        starts: Indices = np.maximum.accumulate(openings)
        firsts = starts[closes]
        vertices[closes] = vertices[firsts]
        cuts = np.unique(starts)[1:]
        pieces += np.split(vertices, cuts)
    return [piece for piece in pieces if len(piece)]


def _unmasked(values: Any) -> Floats:
    """With NaN for what is masked."""
    masked = np.ma.asarray(values, float)
    return masked.filled(np.nan)


def _colours(colours: Any) -> Any:
    return _one_or_each([css(colour) for colour in colours] or [css("none")])


def _one_or_each(values: list[Any]) -> Any:
    return values[0] if len(set(values)) == 1 else values


def _width(collection: Any) -> float:
    return PIXELS_A_POINT * float(np.max(collection.get_linewidth(), initial=0))
