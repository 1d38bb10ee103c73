"""Dropouts are filled from the modes, and bodies are not."""

import re

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import jaxsurr as js
from jaxsurr import data
from jaxsurr.data.fields import _cases
from jaxsurr.data.fields._spool import Spool

YAW = {"yaw": [0, 5, 10]}


def wake(yaw, count=60):
    t, x, y = np.ix_(0.37 * np.arange(count), np.linspace(0, 4, 20), np.linspace(-1, 1, 12))
    return 1 + 0.1 * yaw * y + np.exp(-2 * y**2) * np.sin(2 * x - t)


def with_dropouts(values, share=0.15, seed=0, patch=0):
    noise = np.random.default_rng(seed).standard_normal(values.shape[:3])
    noise = gaussian_filter(noise, (0, patch, patch), mode="wrap")
    gappy = values.copy()
    gappy[noise > np.quantile(noise, 1 - share)] = np.nan
    return gappy


def filled(case, **options):
    with pytest.warns(js.DataWarning, match="dropout") as caught:
        _, (found,) = data.on_one_grid([case], ["The case"], **options)
    return found.values, str(caught[-1].message)


@pytest.fixture(scope="module")
def clean():
    return js.fit_field(list(map(wake, YAW["yaw"])), YAW)


@pytest.mark.parametrize("patch", [0, 2])
def test_a_gappy_fit_is_the_clean_one_and_leaves_the_cases_alone(clean, patch):
    cases = [with_dropouts(wake(yaw), seed=yaw, patch=patch) for yaw in YAW["yaw"]]
    before = np.array(cases)
    with pytest.warns(js.DataWarning, match=r"2,160 dropout.*15%.*2 of its own modes.*2 other"):
        model = js.fit_field(cases, YAW)
    np.testing.assert_array_equal(cases, before)
    np.testing.assert_allclose(model.predict(7), clean.predict(7), atol=1e-4)
    np.testing.assert_allclose(model.rms(7), clean.rms(7), atol=1e-4)


def test_dropouts_at_one_phase_do_not_bias_the_mean():
    true = wake(0)
    gappy = np.where(true > 1.3, with_dropouts(true, 0.6), true)
    assert abs(np.nanmean(gappy, axis=0) - true.mean(axis=0)).max() > 0.2
    np.testing.assert_allclose(filled(gappy)[0], true, atol=1e-3)


@pytest.mark.parametrize("eddy", [0, 2])
def test_the_rms_keeps_what_the_modes_cannot_fill(eddy):
    true = gaussian_filter(np.random.default_rng(1).normal(size=(80, 20, 20)), (0, eddy, eddy))
    with pytest.warns(js.DataWarning, match="dropout"):
        model = js.fit_field([with_dropouts(true, 0.25, patch=1)], {"yaw": [0]}, discard=0)
    assert np.mean(model.rms(0) ** 2) == pytest.approx(true.var(axis=0).mean(), rel=0.03)


def test_the_warning_gives_the_real_error():
    true = wake(0) + np.random.default_rng(2).normal(0, 0.1, (60, 20, 12))
    values, message = filled(gappy := with_dropouts(true, patch=1))
    gaps = np.isnan(gappy)
    real = np.std((values - true)[gaps]) / np.std((true - true.mean(axis=0))[gaps])
    assert float(re.search(r"off by ([\d.]+)%", message)[1]) == pytest.approx(100 * real, rel=0.15)
    np.testing.assert_array_equal(values[~gaps], true[~gaps])


def test_channels_in_any_unit_and_constant_ones_are_filled():
    true = np.stack([wake(0), 1e5 + 1e-3 * wake(3)[:, ::-1], np.full_like(wake(0), 0.1)], axis=-1)
    values, _ = filled(with_dropouts(true), channels=["u", "p", "w"])
    assert (abs(values - true).max(axis=(0, 1, 2)) < [1e-4, 1e-7, 1e-12]).all()


def test_a_body_and_a_cell_that_is_mostly_missing_are_masked(clean):
    cases = [with_dropouts(wake(yaw), seed=yaw) for yaw in YAW["yaw"]]
    cases[1][:, 3:5, 4:6] = np.nan
    cases[2][:40, 9, 9] = np.nan
    with pytest.warns(js.DataWarning) as caught:
        mean = js.fit_field(cases, YAW).predict(7)
    assert re.match(r"5 cell.*masked in all", str(caught[0].message))
    expected = clean.predict(7)
    expected[3:5, 4:6] = expected[9, 9] = np.nan
    np.testing.assert_allclose(mean, expected, atol=1e-4)


def test_a_lost_snapshot_is_refused(clean):
    case = with_dropouts(wake(5))
    case[17] = np.nan
    for call in (lambda: js.fit_field([case], {"yaw": [5]}), lambda: clean.encode(case, 5)):
        with pytest.raises(js.InputError, match="snapshot 17"):
            call()


@pytest.mark.parametrize("rows", [slice(None), slice(3), 7])
def test_later_snapshots_are_encoded_as_if_whole(clean, rows):
    with pytest.warns(js.DataWarning, match="dropout"):
        z = clean.encode(with_dropouts(wake(7), patch=2)[rows], 7)
    np.testing.assert_allclose(z, clean.encode(wake(7)[rows], 7), atol=1e-3)


def test_a_test_case_is_filled_but_never_made_up(clean):
    case = with_dropouts(wake(7))
    with pytest.warns(js.DataWarning, match="dropout"):
        np.testing.assert_allclose(clean.mean_of(case), clean.mean_of(wake(7)), atol=1e-4)
    with pytest.raises(js.InputError, match="NaN throughout"):
        clean.error(clean.predict(7), case[0])
    case[:, 2, 2] = np.nan
    with pytest.raises(js.InputError, match="NaN throughout in 1 cell"):
        clean.mean_of(case)


def test_dmd_sees_through_dropouts():
    with pytest.warns(js.DataWarning, match="dropout"):
        modes = js.dmd(with_dropouts(wake(0)), dt=0.37, rank=3)
    assert abs(modes.frequency).max() == pytest.approx(1 / (2 * np.pi), rel=1e-5)


def test_snapshots_on_disk_are_filled_as_those_in_memory(tmp_path, monkeypatch):
    gappy = with_dropouts(wake(0)).astype(np.float32)
    np.save(tmp_path / "case.npy", gappy)
    monkeypatch.setattr(_cases, "MOST_LOADED_BYTES", 0)
    values, _ = filled(np.load(tmp_path / "case.npy", "r"))
    assert isinstance(values, Spool)
    np.testing.assert_array_equal(np.asarray(values), filled(gappy)[0])
    np.testing.assert_allclose(np.asarray(values), wake(0), atol=1e-4)


def test_infinity_beside_a_dropout_is_refused():
    case = wake(0)
    case[3:5, 1, 1] = np.nan, np.inf
    with pytest.raises(js.InputError, match="inf in snapshot 4"):
        js.fit_field([case], {"yaw": [0]})


def test_the_two_insight_samples_keep_the_vectors_that_either_has(data):
    case = js.read_field(data / "piv-samples")
    with pytest.warns(js.DataWarning, match="dropout"):
        mean = js.fit_field([case], {"run": [0]}).predict(0)
    np.testing.assert_allclose(mean[..., 0], case["U"].mean("time"), atol=1e-12)
