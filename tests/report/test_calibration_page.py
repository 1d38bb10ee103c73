import numpy as np
from bs4 import BeautifulSoup

import jaxsurr as js
from tests.calibration.engine import AXES, NOX, calibrated, nox_at, points


def test_the_page_shows_maps_before_and_after_with_limits_and_the_front(tmp_path):
    cal = calibrated(
        axes=AXES | {"speed_rpm": [1000, 2000, 3500, 4500]},
        over={"<script>x</script>": points()},
        mean_limits={NOX: (None, nox_at(0.25))},
        limits={"boost_bar": 1.5},
        start={"egr": 0.3},
        locked={"egr": [(1000, 20)]},
    )
    page = BeautifulSoup(
        js.write_report(cal, tmp_path / "maps.html").read_text("utf-8"), "html.parser"
    )
    before, after = ([float(td.text) for td in grid("td")] for grid in page.select(".map"))
    np.testing.assert_allclose(before, 0.3)
    np.testing.assert_allclose(after, cal.maps["egr"].to_numpy().ravel(), atol=1e-3)
    assert (len(page.select("td.outside")), len(page.select("td.locked"))) == (3, 2)
    plots = [plot["aria-label"] for plot in page("figure")]
    assert plots == ["The trade-off", "Where the cycle reads the maps"]
    assert [picture["alt"] for picture in page("img")] == ["The map of egr"]
    assert "binding" in page.find("h2", string="Limits").parent.text
    assert "<script>x</script>, before" in page.text
