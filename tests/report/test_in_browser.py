"""A page as it is used: pointed at, zoomed, narrowed and printed."""

import base64
import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

import jaxsurr as js
from jaxsurr.report._figures import panels
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report.browser._html import page as page_of
from tests.report.test_pages import opened
from tests.tables import table

SPEED, FUEL = "<b>speed</b> &amp;", "<img src=x> <i>B</i>"
A4_TEXT_WIDTH = 680  # pixels: 210 mm, less the margins
# What sticks out of the page's sides or out of its own box, and the size of the smallest text.
LAYOUT = """
const all = [...document.querySelectorAll("section *")].filter((each) => each.checkVisibility());
const blocks = all.filter((each) => !each.ownerSVGElement && !each.closest(".modebar"));
const isCut = (each) => each.getBoundingClientRect().right > arguments[0] + 1;
const texts = all.filter((each) => each.firstChild?.nodeValue?.trim());
const sizes = texts.map((each) => parseFloat(getComputedStyle(each).fontSize));
return [blocks.filter(isCut).map((each) => each.outerHTML.slice(0, 60)), Math.min(...sizes)];
"""


@pytest.fixture(scope="module")
def rows():
    rows = table(60).rename(columns={"x0": SPEED}).assign(fuel=["A", FUEL] * 30)
    rows.loc[41, "y"] += 1
    return rows


@pytest.fixture(scope="module")
def path(rows, tmp_path_factory):
    """Row 41 of the table is on line 45 of its file."""
    folder = tmp_path_factory.mktemp("page")
    (folder / "t.csv").write_text("A title\n\n" + rows.to_csv(index=False), "utf-8")
    result = js.compare(folder / "t.csv", response="y", inputs="all", models=["polynomial"])
    time = np.arange(100.0)
    speed = np.where((time >= 40) & (time < 60), 2, 0.5)
    run = js.replay(result.best, {"time_s": time, SPEED: speed, "x1": 0.5, "fuel": "A"})
    return js.write_report([result, run], folder / "r.html")


@pytest.fixture
def page(browser, path):
    if browser.current_url.partition("#")[0] != path.as_uri():
        opened(browser, path)
    return browser


def plots(page, title):
    return page.find_elements("css selector", f"[aria-label='{title}'] .plot")


def place(page, plot, x, y):
    """Where a point of the data is in the window, once its plot is in view."""
    script = """
    const [plot, x, y] = arguments;
    plot.scrollIntoView({ block: "center" });
    const box = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const share = (value, [low, high]) => (value - low) / (high - low);
    const { xaxis, yaxis } = plot.layout;
    const at = [
      box.left + box.width * share(x, xaxis.range),
      box.bottom - box.height * share(y, yaxis.range),
    ];
    requestAnimationFrame(() => requestAnimationFrame(() => arguments[3](at.map(Math.round))));
    """
    return page.execute_async_script(script, plot, x, y)


def tip(page):
    script = """
    const rows = [...document.querySelectorAll(".tip:not([hidden]) tr")];
    return rows.map((row) => [...row.cells].map((cell) => cell.textContent));
    """
    return dict(WebDriverWait(page, 20, 0.05).until(lambda _: page.execute_script(script)))


def pointed_at(page, plot, x, y):
    actions = ActionChains(page, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(0, 0)
    actions.w3c_actions.pointer_action.move_to_location(*place(page, plot, x, y))
    page.execute_script("document.querySelector('.tip').hidden = true")
    actions.perform()
    return tip(page)


@contextmanager
def emulated(browser, width, media=""):
    screen = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_a_point_shows_its_row_and_its_inputs_as_text(page, rows):
    wrong = rows.loc[41]
    predicted = float(page.find_element("css selector", "td[data-name=predicted]").text)
    notes = pointed_at(page, plots(page, "Predicted against observed")[0], wrong["y"], predicted)
    assert (notes["row"], notes["fuel"]) == ("45", FUEL)
    assert float(notes[SPEED]) == pytest.approx(wrong[SPEED], rel=1e-3)
    assert pointed_at(page, plots(page, "Coverage")[0], wrong[SPEED], wrong["x1"]) == notes
    assert not page.find_elements("css selector", "b, i, img")
    assert SPEED in [each.text for each in page.find_elements("class name", "xtitle")]


def test_a_surface_and_a_bar_show_their_values(page, rows):
    notes = pointed_at(page, plots(page, "Response surface")[0], 0.3, 0.7)
    x0, x1, y = (float(notes[name]) for name in (SPEED, "x1", "y"))
    assert (x0, x1) == pytest.approx((0.3, 0.7), abs=0.02)
    assert y == pytest.approx(2 + np.sin(3 * x0) * np.exp(-x1) + x1**2, abs=0.15)
    rmse = float(page.find_element("css selector", "td[data-name=RMSE]").text)
    notes = pointed_at(page, plots(page, "The candidates")[0], rmse / 2, 0)
    assert float(notes["error in y"]) == pytest.approx(rmse, rel=1e-3)


def test_a_cycle_says_when_and_why_it_left(page):
    section = page.find_element("xpath", "//section[h2='When it left the data']")
    assert re.search(
        rf"40 to 59\s+.*20.20%.*{re.escape(SPEED)} above 0.99", section.text, re.DOTALL
    )
    plot = plots(page, "Traces")[0]
    notes = pointed_at(
        page, plot, 50, page.execute_script("return arguments[0].data[0].y[50]", plot)
    )
    assert notes["outside the data"].startswith(f"{SPEED} above")
    assert (notes["time"], notes[SPEED]) == ("50", "2")


def test_a_drag_zooms_the_panels_that_share_an_axis(page):
    upper, lower = plots(page, "Traces")
    middle = np.mean(page.execute_script("return arguments[0].layout.yaxis.range", upper))
    start, end = (place(page, upper, time, middle) for time in (30, 70))
    actions = ActionChains(page, duration=0)
    pointer = actions.w3c_actions.pointer_action
    pointer.move_to_location(*start).pointer_down().move_to_location(*end).pointer_up()
    actions.perform()
    shown = "return arguments[0].layout.xaxis.range"
    assert page.execute_script(shown, lower) == pytest.approx([30, 70], abs=1)
    upper.find_element("css selector", "[data-title='Reset axes']").click()
    assert page.execute_script(shown, lower) == [0, 99]


def test_each_link_of_the_contents_leads_to_its_heading(page):
    links = page.find_elements("css selector", "nav a")
    headings = page.find_elements("css selector", "h1.chapter, h2")
    assert [link.text for link in links] == [heading.text for heading in headings]
    targets = "return [...document.links].map((a) => document.querySelector(a.hash).innerText)"
    for target, heading in zip(page.execute_script(targets), headings, strict=True):
        assert target.startswith(heading.text)
    page.find_element("link text", "Trends").click()
    top = "return document.querySelector(':target h2').getBoundingClientRect().top"
    assert page.execute_script(top) == pytest.approx(0, abs=40)


def test_on_paper_the_plots_fit(page):
    with emulated(page, 1200):
        WebDriverWait(page, 60).until(
            lambda _: plots(page, "Traces")[1].find_element("tag name", "svg").size["width"] > 900
        )
        printed = page.execute_cdp_cmd(
            "Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69}
        )
        assert 3 <= base64.b64decode(printed["data"]).count(b"/Type /Page\n") <= 7
        with emulated(page, A4_TEXT_WIDTH, "print"):
            assert page.execute_script(LAYOUT, A4_TEXT_WIDTH)[0] == []


def test_on_a_phone_nothing_sticks_out_and_text_is_legible(page):
    with emulated(page, 360):
        WebDriverWait(page, 60).until(lambda _: not page.execute_script(LAYOUT, 360)[0])
        assert page.execute_script(LAYOUT, 360)[1] >= 12
        assert page.execute_script("return document.documentElement.scrollWidth") == 360
        assert min(plot.size["width"] for plot in page.find_elements("class name", "plot")) > 300


@pytest.mark.parametrize(("width", "media"), [(360, ""), (A4_TEXT_WIDTH, "print")])
def test_a_wide_table_fits(browser, tmp_path, width, media):
    numbers = pd.DataFrame(-1e-7 / 3, ["a" * 80], [f"column_{j}" for j in range(14)])
    chapter = Chapter("", None, [Section("", facts=[("b" * 80, "c" * 80)], table=numbers)])
    (tmp_path / "r.html").write_text(page_of([chapter]), "utf-8")
    with emulated(browser, width, media):
        opened(browser, tmp_path / "r.html")
        assert browser.execute_script(LAYOUT, width)[0] == []


def test_without_javascript_the_verdict_and_the_tables_show(browser, path):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        browser.get(path.as_uri())
        text = browser.find_element("tag name", "body").text
        drawn = browser.find_elements("class name", "main-svg")
    finally:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
        browser.get("about:blank")
    assert not drawn
    assert all(words in text for words in ("contradict row 45", "40 to 59", "Held-out RMSE"))


def test_a_heavy_figure_is_drawn_in_view_or_for_printing(browser, tmp_path):
    figure, axes = panels(3, 1, height=20)
    for axis in axes:
        axis.plot(np.arange(1700), "o")
    chapter = Chapter("", None, [Section("", figure=figure)])
    (tmp_path / "r.html").write_text(page_of([chapter]), "utf-8")
    opened(browser, tmp_path / "r.html")
    count = "return document.querySelectorAll('.point').length"
    WebDriverWait(browser, 60, 0.05).until(lambda _: browser.execute_script(count) == 1700)
    assert browser.execute_script(f"dispatchEvent(new Event('beforeprint')); {count}") == 3 * 1700
