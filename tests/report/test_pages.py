import numpy as np
import pytest

import jaxsurr as js
from jaxsurr import report
from tests.tables import fit, fitted, table

NOX, NAMES = "<b>NOx</b> [µg/m³]", ["</script><script>document.title='x'</script>", r"$\bad$ 速度"]


def opened(browser, path):
    """The page's text, once it is known to have loaded whole and by itself."""
    browser.get(path.as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert not browser.find_elements("tag name", "b")
    return browser.find_element("tag name", "body").text


@pytest.mark.parametrize(("name", "inputs"), [("auto", 2), ("hrbf-thinplate", 6)])
def test_a_response_page_keeps_names_as_text_and_its_sliders_run_the_model(
    browser, tmp_path, name, inputs
):
    rows = table(inputs=inputs).rename(columns={"x0": NAMES[0], "x1": NAMES[1], "y": NOX})
    rows.loc[40, NOX] += 1
    (tmp_path / "t.csv").write_text("A title\n\n" + rows.to_csv(index=False), "utf-8")
    model = js.fit(
        tmp_path / "t.csv", response=NOX, inputs="all", model=name, keep_outliers=name == "auto"
    )
    text = opened(browser, js.write_report(model, tmp_path / "r.html"))
    assert browser.title == NOX
    assert text.startswith(f"{NOX}\nExpected error")
    assert "contradict row 44." in text
    assert all(name in text for name in NAMES)
    assert NAMES[1] in [each.text for each in browser.find_elements("class name", "xtitle")]
    assert not browser.find_elements("css selector", ".plot tspan[style*=bold]")

    move = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
    for x in (model.points[7], model.points.max(axis=0)):
        for slider, value in zip(
            browser.find_elements("css selector", "[type=range]"), x, strict=True
        ):
            browser.execute_script(move, slider, value)
        shown, _, outside = (
            browser.find_element("tag name", "output").text.split(" = ")[1].partition(",")
        )
        assert float(shown) == pytest.approx(model.predict(x), rel=1e-4)
        assert bool(outside) != model.inside(x)


def test_a_comparison_and_a_cycle(browser, tmp_path):
    rows, time = table().rename(columns={"y": NOX}), np.arange(200.0)
    result = js.compare(rows, response=NOX, inputs="all", models=["matern52", "polynomial"])
    trace = {"time_s": time, "x0": time / 100, "x1": 0.5, NOX: 2.5 + np.sin(time)}
    run = js.replay(result.best, trace, delay=0)
    text = opened(browser, js.write_report([result, run], tmp_path / "r.html"))
    assert f"{result.best.name} has the least held-out RMSE" in text
    assert f"{run.outside_mass:.0%} of the total rests on extrapolation" in text
    assert "misses lags and spikes" in text
    assert browser.find_element("css selector", ".marked th").text == result.best.name


def test_a_field_page(browser, tmp_path):
    t, x, y = np.ogrid[:60, :6:0.3, :3:0.3]
    flow = {yaw: yaw**2 * np.cos(y) + np.sin(x - np.pi * t / 5) for yaw in (2.5, 5, 7.5, 10)}
    test, conditions = flow.pop(7.5), {NOX: list(flow)}
    model = js.fit_field(list(flow.values()), conditions, model="vae", epochs=60)
    spectra = js.spectra(flow[5], model=model, condition=5, dt=1)
    text = opened(
        browser, js.write_report(model, tmp_path / "r.html", truth=test, at=7.5, spectra=spectra)
    )
    assert "test case is 0.00% off" in text
    pictures = [each.get_attribute("alt") for each in browser.find_elements("tag name", "img")]
    assert pictures[:2] == ["The mean field", "Mean and RMS"]
    plots = [each.accessible_name for each in browser.find_elements("class name", "plots")]
    assert plots[:4] == ["Beside plain interpolation", "Training", "Latents", "Spectra"]


@pytest.mark.parametrize(
    ("space", "options"),
    [
        ((30,), {}),
        ((30,), {"coords": np.random.default_rng(0).random((30, 3))}),
        ((6, 5, 4), {}),
        ((6, 5, 2), {"channels": ["u", "v"]}),
    ],
)
def test_every_layout_of_field_is_drawn(space, options, tmp_path):
    shape = np.random.default_rng(0).random(space)
    shape.flat[3] = np.nan
    cases = [np.sin(a + shape) for a in range(6)]
    model = js.fit_field(cases, {"a": range(6)}, steady=True, **options)
    errors = [model.error(p, t).relative_l2 for t, p in zip(*model.left_out_means(), strict=True)]
    np.testing.assert_allclose(errors, model.errors["model"])
    page = js.write_report(model, tmp_path / "r.html").read_text("utf-8")
    is_line = space == (30,) and not options
    assert (page.count("<picture>"), page.count("<figure class")) == (1 - is_line, 1 + is_line)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (table(), "Nothing: no row is suspect"),
        (table().assign(y=1.0), "the same in every row"),
        (table(200).eval("y = y + index / 500"), "sensor drifts"),
        (table(15)[["x1", "y"]], "variance unexplained"),
    ],
)
@pytest.mark.filterwarnings("ignore::jaxsurr.DataWarning")
def test_the_verdict_says_what_is_wrong(rows, words, tmp_path):
    assert words in js.write_report(fit(rows), tmp_path / "r.html").read_text("utf-8")


def test_a_plot_shows_the_model():
    model = fitted("matern52")
    axis = report.plot_trends(model, at={"x1": 0.25}).axes[0]
    x, y = axis.lines[0].get_data()
    np.testing.assert_allclose(y, model.predict({"x0": x, "x1": 0.25}))
    assert axis.figure._repr_png_().startswith(b"\x89PNG")


def test_names_stay_text_in_a_notebook_and_a_table_is_not_replaced(tmp_path):
    model = js.fit(
        table().rename(columns={"y": NOX}), response=NOX, inputs="all", model="polynomial"
    )
    assert "&lt;b&gt;NOx" in model._repr_html_()
    assert f"Response       {NOX}" in str(model)
    with pytest.raises(js.InputError, match=r"\.html"):
        js.write_report(model, tmp_path / "bench.csv")
