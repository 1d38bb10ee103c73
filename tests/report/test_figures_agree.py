"""A page's text, tables, plots and sliders tell one story."""

from itertools import pairwise

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr import report
from jaxsurr._display import span
from tests.tables import fit, table

MOVE = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"


@pytest.fixture(scope="module")
def narrow():
    """A model whose input and response both move only in their fifth digit, with a wrong row."""
    rows = table(60)
    x0 = (rows["x0"] - rows["x0"].min()) / np.ptp(rows["x0"])
    rows = rows.assign(x0=101_300 + 40 * x0, y=50_000 + rows["y"], batch=np.arange(60) // 10)
    rows.loc[40, "y"] += 1
    return fit(rows, "polynomial", inputs=["x0", "x1"], groups="batch")


@pytest.fixture(scope="module")
def page(narrow, tmp_path_factory):
    return js.write_report(narrow, tmp_path_factory.mktemp("page") / "r.html")


def cells(browser, selector):
    return [cell.text for cell in browser.find_elements("css selector", selector)]


def test_a_suspect_has_one_prediction(browser, narrow, page):
    browser.get(page.as_uri())
    observed, predicted, _ = map(float, cells(browser, ".figures td")[:3])
    drawn = report.plot_residuals(narrow).axes[0].lines[1].get_xydata()[0]
    assert (observed, predicted) == pytest.approx(drawn, abs=0.005)
    assert observed - predicted == pytest.approx(1, abs=0.1)


def test_a_narrow_range_shows_its_digits(browser, narrow, page):
    browser.get(page.as_uri())
    assert "x0 from 101300 to 101340" in browser.find_element("class name", "verdict").text
    browser.execute_script(MOVE, browser.find_element("tag name", "input"), 101_312.5)
    assert browser.find_element("class name", "typed").get_property("value") == "101312.5"
    expected = narrow.predict([101_312.5, narrow.typical[1]])
    assert float(cells(browser, "output")[0].split("= ")[1]) == pytest.approx(expected, abs=1e-3)


def test_ticks_are_whole_values_that_do_not_collide(narrow):
    for figure in (report.plot_residuals(narrow), report.plot_surface(narrow)):
        figure.draw_without_rendering()
        for axes in figure.axes:
            assert axes.xaxis.get_offset_text().get_text() == ""
            assert axes.yaxis.get_offset_text().get_text() == ""
            boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
            assert not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_the_ends_of_any_range_are_read_back_to_a_hundredth_of_it():
    random = np.random.default_rng(0)
    for _ in range(500):
        low = random.choice([-1, 1]) * 10 ** random.uniform(-12, 12)
        high = low + abs(low) * 10 ** random.uniform(-10, 3)
        read = [float(end) for end in span(low, high).split(" to ")]
        assert read == pytest.approx([low, high], rel=0, abs=0.01 * (high - low))


@pytest.mark.parametrize(
    ("options", "name"),
    [({}, "held-out RMSE"), ({"validation": table(20, seed=1)}, "validation RMSE")],
)
def test_the_deciding_error_has_one_name_and_the_best_is_marked(options, name):
    result = js.compare(table(40), response="y", inputs="all", models=["polynomial"], **options)
    assert result.overview.loc["polynomial", name] == result.table["validation_rmse"].iloc[0]
    assert result.overview.loc["polynomial", "best"] == "yes"
    figure = report.plot_candidates(result)
    assert [text.get_text() for text in figure.legends[0].texts] == ["RMSE", "PRESS RMSE", name]
    assert figure.axes[0].get_yticklabels()[0].get_text() == "polynomial (best)"


def test_no_candidate_is_marked_if_each_breaks_a_sign():
    result = js.compare(
        table(40), response="y", inputs="all", models="polynomial", signs={"x1": -1}
    )
    assert result.overview["best"].tolist() == [""]
