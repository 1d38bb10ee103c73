"""A figure as an image: once as it is, and once with its panels in a column, for a phone."""

import base64
import io
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# In inches. On a screen of 360 pixels, 10-point text is then 11 pixels high.
NARROW_WIDTH = 4.0
TITLES_HEIGHT = 0.9
PANEL_HEIGHTS = (1.8, 4.5)


def panels_of(figure: Figure) -> list[Axes]:
    """Its axes, without the colour bars."""
    return [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]


def pictures(figure: Figure) -> dict[str, str]:
    """Addresses that hold the images. The figure is left in its narrow form."""
    wide = _address(figure)
    _stack(figure)
    return {"wide": wide, "narrow": _address(figure, bbox_inches="tight")}


def _stack(figure: Figure) -> None:
    panels: list[Any] = [axes for axes in panels_of(figure) if axes.get_subplotspec()]
    if not panels:
        return
    places = list(dict.fromkeys(axes.get_subplotspec() for axes in panels))
    rows, columns = places[0].get_gridspec().get_geometry()
    growth = NARROW_WIDTH * columns / figure.get_figwidth()
    height = TITLES_HEIGHT + growth * (figure.get_figheight() / rows - TITLES_HEIGHT)
    least, most = PANEL_HEIGHTS
    figure.set_size_inches(NARROW_WIDTH, len(places) * min(max(height, least), most))
    column = figure.add_gridspec(len(places))
    for axes in panels:
        axes.set_subplotspec(column[places.index(axes.get_subplotspec())])
        if axes.name == "rectilinear" and len(places) == len(panels):
            axes.tick_params(labelleft=True, labelbottom=True)


def _address(figure: Figure, **options: Any) -> str:
    """The browser sets the text, so glyphs that matplotlib's font lacks still show."""
    drawn = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawn, format="svg", dpi=150, metadata={"Date": None}, **options)
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"
