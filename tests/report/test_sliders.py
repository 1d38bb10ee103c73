"""Typed values, and the interval beside the prediction."""

import re

import numpy as np
import pytest
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import jaxsurr as js
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report.browser._html import page
from jaxsurr.report.response import _interval
from jaxsurr.report.response._sliders import sliders
from jaxsurr.response import ResponseModel
from jaxsurr.response.model._form import NoiseProfile
from tests.levels import engine
from tests.tables import fit, fitted, points, table

FILL = """
const boxes = document.querySelectorAll(".typed");
arguments[0].forEach((value, j) => {
  boxes[j].value = value;
  boxes[j].dispatchEvent(new Event("input"));
});
return document.querySelector(".answer").innerText;
"""


def open_sliders(browser, model, folder):
    """A page with nothing else, which is quick to write and to open."""
    path = folder / "sliders.html"
    path.write_text(page([Chapter("", None, [Section("", sliders=sliders(model))])]), "utf-8")
    browser.get(path.as_uri())
    assert browser.get_log("browser") == []


def read(answer):
    """The prediction, and the `std` that its interval stands for."""
    mean, low, high = re.search(r"= ([^,\s]+).*: (\S+) to (\S*\d)", answer, re.DOTALL).groups()
    return float(mean), (float(high) - float(low)) / 3.92


def answer(browser):
    return browser.find_element("class name", "answer").text


def noisier_to_the_right():
    model = fitted("matern52")
    noise = NoiseProfile(np.array([0]), np.array([[0.1, 0.5, 0.9]]), np.array([[-1.0, 0, 3]]))
    return ResponseModel(model.summary, model.formula, lambda: model.details._replace(noise=noise))


def logarithmic():
    model = fit(table(40).eval("y = exp(3 * y)"), "auto")
    assert model.formula.exponential
    return model


MODELS = {
    "Kriging": lambda: fitted("matern52"),
    "without noise": lambda: fit(table(40, noise=0)),
    "polynomial": lambda: fitted("polynomial"),
    "RBF": lambda: fitted("hrbf-thinplate"),
    "compressed": lambda: js.compress(fitted("matern52"), centres=12).model,
    "noise profile": noisier_to_the_right,
    "logarithmic": logarithmic,
}


@pytest.mark.parametrize("name", MODELS)
def test_the_interval_is_pythons(browser, tmp_path, name):
    model = MODELS[name]()
    open_sliders(browser, model, tmp_path)
    for x in [*points(3), [1.3, -0.2]]:
        text = browser.execute_script(FILL, list(x))
        mean, std = read(text)
        assert mean == pytest.approx(model.predict(x), rel=1e-4)
        assert std == pytest.approx(model.std(x), rel=0.01)
        assert ("outside" in text) != model.inside(x)


def test_a_level_is_chosen_by_its_label(browser, tmp_path):
    model = engine.fitted()
    open_sliders(browser, model, tmp_path)
    browser.execute_script(FILL, [0.3, 0, 2, 0.6])
    Select(browser.find_element("tag name", "select")).select_by_visible_text("C")
    x = [0.3, "C", 4, 0.6]
    assert read(answer(browser)) == pytest.approx((model.predict(x), model.std(x)), rel=0.01)


def test_a_model_too_large_for_its_page_says_how_near_its_interval_is(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setattr(_interval, "MOST_BYTES", 1000)
    model = fitted("matern52")
    open_sliders(browser, model, tmp_path)
    x = 0.1 + 0.8 * points(20, seed=5)
    texts = [browser.execute_script(FILL, point) for point in x.tolist()]
    stated = int(re.search(r"within (\d+)%", texts[0])[1]) / 100
    errors = np.abs([read(text)[1] for text in texts] / model.std(x) - 1)
    assert np.quantile(errors, 0.9) <= stated <= 0.02
    assert "no interval outside the data" in browser.execute_script(FILL, [2, 2])


def test_typing_moves_the_slider_and_a_comma_is_not_guessed_at(browser, tmp_path):
    model = fitted("polynomial")
    open_sliders(browser, model, tmp_path)
    box = browser.find_element("class name", "typed")
    box.clear()
    box.send_keys("2.5e-1")
    assert browser.find_element("css selector", "[type=range]").get_property("value") == "0.25"
    expected = model.predict([0.25, model.typical[1]])
    assert read(answer(browser))[0] == pytest.approx(expected, rel=1e-4)
    box.clear()
    box.send_keys("0,25")
    assert answer(browser).startswith("Type a number for x0")


def test_values_survive_back(browser, tmp_path):
    model = fitted("polynomial")
    open_sliders(browser, model, tmp_path)
    box = browser.find_element("class name", "typed")
    box.clear()
    box.send_keys("1.5")
    browser.find_elements("css selector", "[type=range]")[1].send_keys("\ue011")  # the Home key
    before = answer(browser)
    x = [1.5, model.points[:, 1].min()]
    assert read(before)[0] == pytest.approx(model.predict(x), rel=1e-4)
    # A page that listens for this is loaded afresh, as one is that has left the browser's cache.
    browser.execute_script("window.isOld = true; addEventListener('unload', () => {})")
    browser.get("about:blank")
    browser.back()
    assert browser.execute_script("return window.isOld") is None
    WebDriverWait(browser, 20, 0.05).until(lambda _: answer(browser) == before)
