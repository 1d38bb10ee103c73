"""Figures as a page's data."""

import base64

import numpy as np
import pytest

from jaxsurr import report
from jaxsurr.report._figures import MOST_DOTS, panels
from jaxsurr.report.browser._arrays import MOST_VERTICES, packed
from jaxsurr.report.browser._translation import translated
from tests.tables import fit, table


def unpacked(array):
    ((dtype, text),) = array.items()
    return np.frombuffer(base64.b64decode(text), dtype)


def test_a_thinned_scatter_keeps_the_suspects_and_their_numbers():
    rows = table(3 * MOST_DOTS, function=lambda x: x.sum(axis=1))
    wrong = np.arange(7, len(rows), 1000)
    rows.loc[wrong, "y"] += 0.3
    model = fit(rows.sample(frac=1, random_state=0), "polynomial")
    figure = translated(report.plot_coverage(model))
    (dots,) = figure["panels"][0]["traces"]
    numbers = unpacked(figure["notes"][0][0]["values"])[unpacked(dots["hover"]["rows"]).astype(int)]
    assert len(numbers) < 1.01 * MOST_DOTS
    assert set(wrong) <= set(numbers)
    np.testing.assert_allclose(unpacked(dots["x"]), rows["x0"][numbers.astype(int)], rtol=1e-6)


def test_a_long_line_keeps_its_ends_spikes_and_breaks():
    y = np.sin(np.arange(300_001) / 1000)
    y[[12_345, 200_003, 250_007]] = 9, -9, np.nan
    figure, (axis,) = panels()
    axis.plot(y)
    (line,) = translated(figure)["panels"][0]["traces"]
    kept = unpacked(line["x"]).astype(int)
    assert len(kept) <= MOST_VERTICES
    assert {0, 12_345, 200_003, 250_007, 300_000} <= set(kept)
    np.testing.assert_allclose(unpacked(line["y"]), y[kept], rtol=1e-6)


@pytest.mark.parametrize("values", [1.7e9 + np.arange(5) / 10, [1e-60, 1], [1e60, 1], []])
def test_numbers_that_single_precision_would_spoil_are_kept(values):
    np.testing.assert_array_equal(unpacked(packed(values)), values)


def test_a_scale_that_plotly_lacks_shows_true_values():
    figure, (axis,) = panels()
    axis.plot([0, 10, 100, 1000], [1, 2, 3, 4])
    axis.set_xscale("symlog")
    found = translated(figure)
    (panel,) = found["panels"]
    ticks = dict(zip(*map(panel["layout"]["xaxis"].get, ("ticktext", "tickvals")), strict=True))
    expected = [ticks[text] for text in ("0", "10", "100", "1000")]
    np.testing.assert_allclose(unpacked(panel["traces"][0]["x"]), expected, rtol=1e-6)
    assert unpacked(found["notes"][0][0]["values"]).tolist() == [0, 10, 100, 1000]


@pytest.mark.parametrize(
    "draw",
    [
        lambda axis: axis.imshow(np.eye(2), aspect="auto"),
        lambda axis: axis.quiver([0], [0], [1], [1]),
        lambda axis: axis.twinx().plot([1, 2]),
        lambda axis: axis.set_xlabel(r"$\omega$"),
        lambda axis: axis.plot([1], marker="h"),
    ],
)
def test_what_has_no_translation_stays_a_picture(draw):
    figure, (axis,) = panels()
    axis.plot([0, 1])
    assert translated(figure)
    draw(axis)
    assert translated(figure) is None
