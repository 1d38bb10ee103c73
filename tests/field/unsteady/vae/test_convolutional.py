"""The convolutional VAE of the fluctuation."""

from functools import cache

import jax
import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.data import Grid
from jaxsurr.field.unsteady._canvas import MOST_PIXELS, Canvas, smallest_patch
from tests.flows import YAW, fit, relative

SLOW = pytest.mark.slow
SPACE = (19, 14)
SHORT = {"model": "convolutional", "epochs": 40, "discard": 0}


def vortex(yaw, count=80, seed=0, space=SPACE):
    """A core of low pressure that lies anywhere, on a mean that yaw tilts."""
    random = np.random.default_rng([seed, int(10 * yaw)])
    x, y = np.indices(space)
    along, across = (random.uniform(0.1 * n, 0.9 * n, (count, 1, 1)) for n in space)
    return yaw * x / 100 - np.exp(-((x - along) ** 2 + (y - across) ** 2) / 6)


def cases(**options):
    return [vortex(yaw, **options) for yaw in YAW]


@cache
def tracking():
    return fit(cases(), **SHORT)


def kept(field, records, weights=1.0):
    """The share of the variance about the model's mean that a round trip keeps."""
    missed = whole = 0.0
    for record, yaw in zip(records, YAW, strict=True):
        missed += np.nansum(weights * (field.decode(field.encode(record, yaw), yaw) - record) ** 2)
        whole += np.nansum(weights * (record - field.predict(yaw)) ** 2)
    return 1 - missed / whole


def held_out(records):
    return [each[np.isin(10 * np.arange(len(each)) // len(each), [1, 6])] for each in records]


def weights(field):
    variables = field.fluctuation.coder.vae.variables
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(variables)])


def test_two_latents_follow_a_vortex_that_pod_cannot():
    fresh = cases(seed=1)
    pod = fit(cases(), latents=2, discard=0)
    assert kept(pod, fresh) < 0.4 < 0.85 < kept(tracking(), fresh)
    np.testing.assert_array_equal(tracking().predict(7.5), pod.predict(7.5))


def test_explained_is_pods_measure_and_training_starts_from_pod():
    field = tracking()
    assert field.explained == pytest.approx(kept(field, held_out(cases())), abs=1e-4)
    errors = field.history["squared_error"]
    at_first = 1 - (1 - field.explained) * errors[0] / errors.min()
    assert at_first == pytest.approx(fit(cases(), latents=2, discard=0).explained, abs=1e-4)


def test_it_is_no_worse_than_pod_where_there_is_nothing_to_learn():
    noise = np.random.default_rng(0).standard_normal((3, 80, *SPACE))
    field = fit(noise, **SHORT | {"epochs": 10})
    assert field.explained >= fit(noise, latents=2, discard=0).explained - 1e-6
    assert field.explained == pytest.approx(kept(field, held_out(noise)), abs=1e-4)


def test_samples_have_the_predicted_statistics():
    field = tracking()
    drawn = field.sample(7.5, 2000)
    assert relative(drawn.mean(axis=0), field.predict(7.5)) < 0.02
    assert relative(drawn.std(axis=0), field.rms(7.5)) < 0.1


def test_a_loaded_model_decodes_alike_in_numpy_and_jax(tmp_path):
    js.save(tracking(), tmp_path / "model")
    field = js.load(tmp_path / "model")
    z = field.encode(vortex(5)[:3], 5)
    np.testing.assert_array_equal(field.decode(z, 6), tracking().decode(z, 6))
    np.testing.assert_array_equal(field.history, tracking().history)

    def with_slope(field, z):
        return jax.jvp(lambda z: field.decode(z, 6.0), (z,), (np.ones(z.shape, z.dtype),))

    decoded, slope = jax.jit(with_slope)(field, z)
    np.testing.assert_allclose(decoded, field.decode(z, 6), atol=1e-5)
    difference = (field.decode(z + 0.005, 6) - field.decode(z - 0.005, 6)) / 0.01
    assert relative(slope, difference) < 0.01


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("stop", [pytest.param(1, marks=SLOW), 2, pytest.param(6, marks=SLOW)])
def test_it_resumes_to_the_same_weights(stop, tmp_path, monkeypatch):
    """Stopped in the first start, just before the second, and in that."""

    def interrupt(stage):
        if stage.startswith(f"epoch {stop} "):
            raise Interrupted

    monkeypatch.setattr("jaxsurr.field.unsteady.vae._resume.WORK_PER_SAVE", 0)
    options = SHORT | {"epochs": 8}
    with pytest.raises(Interrupted):
        fit(cases(), **options, checkpoint=tmp_path / "run", progress=interrupt)
    stages = []
    resumed = fit(cases(), **options, checkpoint=tmp_path / "run", progress=stages.append)
    whole = fit(cases(), **options)
    assert sum(stage.startswith("epoch") for stage in stages) == 8 - stop
    np.testing.assert_array_equal(resumed.history, whole.history)
    np.testing.assert_array_equal(weights(resumed), weights(whole))


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e6, 1e12)])
def test_the_fields_unit_changes_nothing(gain, offset):
    options = SHORT | {"epochs": 2}
    scaled = fit([gain * case + offset for case in cases()], **options)
    np.testing.assert_allclose(scaled.history, fit(cases(), **options).history, rtol=1e-3)


@pytest.mark.parametrize("space", [(1, 1), (3, 2), (1, 9000), (901, 7), (353, 255)])
@pytest.mark.parametrize("channels", [(), ("u", "v")])
def test_any_grid_makes_a_small_image_that_loses_nothing(space, channels):
    random = np.random.default_rng(0)
    valid = random.random((*space, 2) if channels else space) < 0.9
    grid = Grid("field", "", ("x", "y"), channels, {}, None, valid)
    canvas = Canvas.of_fluctuation(grid, np.full(valid.sum(), 2.0), smallest_patch(space))
    cells = random.standard_normal((2, valid.sum()), np.float32)
    images = canvas.images(cells)
    assert images.shape[1] * images.shape[2] <= MOST_PIXELS
    assert np.count_nonzero(images) == cells.size
    np.testing.assert_array_equal(canvas.cells(images), cells)


@SLOW
@pytest.mark.parametrize(
    ("space", "latents", "precision"),
    [((3, 2), 1, None), ((1, 70), 1, None), ((5, 1201), 3, None), ((91, 67), 2, "bfloat16")],
)
def test_odd_graded_and_masked_grids_with_channels(space, latents, precision):
    records = [np.stack([c, 1e5 + 1e3 * c**2], axis=-1) for c in cases(space=space, count=40)]
    for record in records:
        record[:, 0, 1] = np.nan
    areas = np.random.default_rng(0).uniform(0.5, 2, space)
    shared = {"channels": ["u", "p"], "weights": areas, "latents": latents, "discard": 0}
    field = fit(records, **shared, model="convolutional", epochs=30, precision=precision)
    assert field.explained > fit(records, **shared).explained
    norm = field.grid.fields(field.sqrt_weights**2)
    assert field.explained == pytest.approx(kept(field, held_out(records), norm), abs=0.02)
    np.testing.assert_array_equal(np.isnan(field.sample(7.5)[0]), np.isnan(records[0][0]))


def test_what_it_cannot_take_is_named():
    with pytest.raises(js.InputError, match=r"'convolutional' needs a 2-D grid.*model='vae'"):
        fit([case.reshape(80, -1) for case in cases()], model="convolutional")
    with pytest.raises(js.InputError, match="Pass model='vae'"):
        fit(cases(), model="convolutional", preset="paper")
