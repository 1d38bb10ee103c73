import jax
import numpy as np
import pandas as pd
import pint
import pytest
import xarray as xr

import jaxsurr as js
from tests.flows import DT, KINDS, YAW, X, Y, fit, fitted, labelled, mean, relative, snapshots

AT = {"yaw": 7.5}


@pytest.mark.parametrize("kind", ["pod", "vae"])
def test_mean_and_rms_at_a_new_condition(kind):
    field = fitted(kind)
    np.testing.assert_allclose(field.predict(AT), mean(7.5), atol=1e-10)
    np.testing.assert_allclose(field.rms(AT), snapshots(7.5).std(axis=0), rtol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_shapes_of_every_call(kind):
    field, several = fitted(kind), pd.DataFrame({"other": 0, "Yaw": [3, 7.5, 11]})
    for call in (field.predict, field.std, field.rms):
        assert call(AT).shape == (20, 12)
        np.testing.assert_array_equal(call(several)[1], call(AT))
    assert field.inside(AT) is True
    assert field.inside(several).tolist() == [True, True, False]
    z = field.encode(snapshots(5), {"yaw": 5})
    assert z.shape == (80, 2)
    assert field.decode(z, AT).shape == field.sample(AT, 80).shape == (80, 20, 12)
    np.testing.assert_allclose(field.encode(snapshots(5)[3], 5), z[3], atol=1e-4)
    assert field.decode(z[3], AT).shape == (20, 12)
    assert field.labelled(field.predict(AT)).coords.equals(
        labelled(5).isel(time=0, drop=True).coords
    )


def test_pod_is_the_area_weighted_svd_of_the_fluctuations():
    x = 4 * np.linspace(0, 1, 20) ** 2
    field = fit([labelled(yaw, x=x) for yaw in YAW], latents=4)
    areas = np.outer(np.trapezoid(np.eye(20), x), np.trapezoid(np.eye(12), Y))
    stacked = np.vstack([snapshots(yaw, x=x) - mean(yaw, x) for yaw in YAW])
    singular = np.linalg.svdvals((stacked * np.sqrt(areas / areas.mean())).reshape(240, -1))
    z = np.vstack([field.encode(snapshots(yaw, x=x), yaw) for yaw in YAW])
    np.testing.assert_allclose(np.linalg.norm(z, axis=0), singular[:4])
    np.testing.assert_allclose(field.decode(z[:80], 2.5), snapshots(2.5, x=x), atol=1e-9)


def test_pod_takes_the_modes_that_it_needs_or_is_told_to():
    assert fit().latents == 4
    spare = fit(latents=9)
    np.testing.assert_allclose(spare.decode(spare.encode(snapshots(5), 5), 5), snapshots(5))


def test_two_latents_of_a_vae_keep_the_harmonic_that_pod_loses():
    later = snapshots(5, 100.1 + DT * np.arange(60))

    def kept(field):
        return 1 - relative(field.decode(field.encode(later, 5), 5) - mean(5), later - mean(5)) ** 2

    assert kept(fitted("pod")) < 0.86 < 0.98 < kept(fitted("vae"))
    assert fitted("vae").explained == pytest.approx(kept(fitted("vae")), abs=0.01)


def test_samples_have_the_predicted_statistics():
    field = fitted("vae")
    drawn = field.sample(AT, 3000, seed=1)
    assert relative(drawn.mean(axis=0), mean(7.5)) < 0.02
    assert relative(drawn.std(axis=0), snapshots(7.5).std(axis=0)) < 0.05
    np.testing.assert_array_equal(field.sample(AT, 3), field.sample(AT, 3))
    assert not np.array_equal(field.sample(AT, 3), field.sample(AT, 3, seed=1))


def turbulence(yaw, count=100, space=(8, 6)):
    """Many modes of falling energy."""
    shapes = np.random.default_rng(0).standard_normal((40, *space))
    signals = np.random.default_rng(int(2 * yaw)).standard_normal((count, 40)) / np.arange(4, 44)
    return yaw + (1 + yaw / 10) * np.tensordot(signals, shapes, 1)


@pytest.mark.parametrize("kind", ["turbulence", "pod", "paper"])
def test_samples_have_the_predicted_rms_however_few_the_latents(kind):
    field = fit(list(map(turbulence, YAW)), latents=1) if kind == "turbulence" else fitted(kind)
    drawn = field.sample(AT, 1000)
    np.testing.assert_allclose(drawn.std(axis=0), field.rms(AT), rtol=0.12)
    assert (np.abs(drawn.mean(axis=0) - field.predict(AT)) < 0.15 * field.rms(AT)).all()


@pytest.mark.parametrize(("count", "space"), [(100, (20, 12)), (700, (8, 6))])
def test_explained_is_one_measure_on_held_out_time(count, space):
    cases = [turbulence(yaw, count, space) for yaw in YAW]
    stacked = np.vstack([case - case.mean(axis=0) for case in cases]).reshape(3 * count, -1)
    is_held = np.tile(np.isin(10 * np.arange(count) // count, [1, 6]), 3)
    modes = np.linalg.svd(stacked[~is_held], full_matrices=False)[2][:2]
    expected = np.sum((stacked[is_held] @ modes.T) ** 2) / np.sum(stacked[is_held] ** 2)
    assert fit(cases, latents=2).explained == pytest.approx(expected)
    if count == 100:
        untrained = fit(cases, model="vae", epochs=1, learning_rate=1e-12)
        assert untrained.explained == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_order_units_and_scale_change_nothing_in_noisy_cases(seed):
    random = np.random.default_rng(seed)
    yaw = np.array([[2, 10], [2, 6, 10], [2, 6, 6.1, 10], [2, 3, 5, 8, 8.1, 10]][seed % 4])
    cases = np.array([snapshots(y)[:40] + random.normal(0, 0.01, (20, 12)) for y in yaw])
    order, gain = random.permutation(len(yaw)), 10 ** random.uniform(-6, 6)
    unit, origin = 10 ** random.uniform(-3, 3), random.uniform(-300, 300)
    one = js.fit_field(cases, {"yaw": yaw})
    other = js.fit_field(gain * cases[order], {"yaw": unit * (yaw[order] + origin)})
    for call in ("predict", "rms", "std"):
        again = getattr(other, call)(unit * (7 + origin)) / gain
        assert relative(again, getattr(one, call)(7)) < (1e-2 if call == "std" else 1e-4)
    assert other.explained == pytest.approx(one.explained)
    assert other.latents == one.latents


def test_the_paper_preset_decodes_a_line_through_the_encoded_means():
    field = fitted("paper")
    z = np.array([field.encode(mean(yaw), yaw) for yaw in YAW])
    np.testing.assert_allclose(field.encoded_means, z, atol=1e-4)
    slope, level = np.polyfit(YAW, z, 1)
    np.testing.assert_allclose(field.predict(AT), field.decode(level + 7.5 * slope, AT), atol=1e-4)
    np.testing.assert_allclose(field.r_squared, np.corrcoef(YAW, z.T)[0, 1:] ** 2, atol=1e-3)
    assert field.history["squared_error"].min() < 0.7 * field.history["squared_error"][0]
    assert field.errors["model"][5] > field.errors["spline"][5]
    assert field.std({"yaw": 5}).min() > 0


def test_errors_and_integrals_weigh_cells_by_area():
    x = 4 * np.linspace(0, 1, 20) ** 2
    field = fit([labelled(yaw, x=x) for yaw in YAW])
    true = field.labelled(mean(7.5, x))
    wrong = true + np.exp(-true["x"])

    def total(values):
        return float(values.integrate(["x", "y"]))

    assert field.integral(AT) == pytest.approx(total(true))
    error = field.error(wrong, true)
    assert error.relative_l2 == pytest.approx(np.sqrt(total((wrong - true) ** 2) / total(true**2)))
    assert error.pointwise == pytest.approx(total(abs(wrong / true - 1)) / 8)


def test_left_out_errors_equal_refits():
    errors = fit([snapshots(yaw) for yaw in YAW]).errors
    assert errors["interior"].to_dict() == {2.5: False, 5: True, 10: False}
    line = (2 * mean(2.5) + mean(10)) / 3
    assert errors.loc[5, "linear"] == pytest.approx(relative(line, mean(5)))
    assert errors.loc[5, "model"] == pytest.approx(relative(line, mean(5)))
    assert errors.loc[10, "linear"] == pytest.approx(
        relative(3 * mean(5) - 2 * mean(2.5), mean(10))
    )
    assert errors.loc[10, "nearest"] == pytest.approx(relative(mean(5), mean(10)))


@pytest.mark.filterwarnings("ignore:The VAE has collapsed")
@pytest.mark.parametrize("kind", KINDS)
def test_channels_a_mask_and_unequal_records(kind):
    cases = [snapshots(yaw)[:count] for yaw, count in zip(YAW, (80, 40, 60), strict=True)]
    cases = [np.stack([case, 1e5 + 1e3 * case], axis=-1) for case in cases]
    for case in cases:
        case[:, 3:6, 4:8] = np.nan
    options = KINDS[kind] | ({} if kind == "pod" else {"epochs": 1})
    field = fit(cases, channels=["u", "p"], coords={"x": X, "y": Y}, **options)
    again = field.decode(field.encode(cases[1], 5), 5)
    for result in (field.predict(AT), field.std(AT), again[0], field.sample(AT)[0]):
        np.testing.assert_array_equal(np.isnan(result), np.isnan(cases[0][0]))
    assert field.integral({"yaw": [5, 6, 7]}).shape == (3, 2)
    assert abs(np.nanmean(again[..., 1]) - 98e3) < 1e3
    if kind == "pod":
        np.testing.assert_allclose(again[..., 1], 1e5 + 1e3 * again[..., 0])


@pytest.mark.parametrize("space", [(240,), (5, 4, 12)])
def test_scattered_points_and_three_dimensions(space):
    field = fit([snapshots(yaw).reshape(80, *space) for yaw in YAW])
    np.testing.assert_allclose(field.predict(AT), mean(7.5).reshape(space), atol=1e-10)


@pytest.mark.parametrize(("gain", "offset"), [(1e6, 0), (1e-6, 0), (1, 1e6)])
def test_units_and_the_order_of_cases_change_nothing(gain, offset):
    order = [10, 2.5, 5]
    cases = [gain * labelled(yaw) + offset for yaw in order]
    field = js.fit_field(cases, {"yaw": 1e6 + 1e3 * np.array(order)}, latents=2)
    at = {"yaw": 1e6 + 7.5e3}
    np.testing.assert_allclose((field.predict(at) - offset) / gain, mean(7.5), atol=1e-8)
    np.testing.assert_allclose(field.std(at) / gain, fitted("pod").std(AT), rtol=1e-5)


def in_degrees(form):
    if form == "table":
        table = pd.DataFrame({"yaw": YAW})
        table.attrs["units"] = {"yaw": "deg"}
        return table
    mixed = [pint.Quantity(2.5, "deg"), pint.Quantity(np.radians(5), "rad"), 10]
    return {
        "name": {"yaw [deg]": YAW},
        "array": {"yaw": xr.DataArray(YAW, attrs={"units": "deg"})},
        "quantity": {"yaw": pint.Quantity(YAW, "deg")},
        "quantities": {"yaw": mixed},
    }[form]


@pytest.mark.parametrize("form", ["name", "table", "array", "quantity", "quantities"])
def test_a_conditions_unit_is_kept_and_others_are_converted_or_refused(form, tmp_path):
    js.save(js.fit_field(list(map(mean, YAW)), in_degrees(form), steady=True), tmp_path / "m")
    field, radians = js.load(tmp_path / "m"), np.radians(7.5)
    for at in (7.5, AT, {"yaw [rad]": radians}, {"yaw": pint.Quantity(radians, "rad")}):
        np.testing.assert_allclose(field.predict(at), mean(7.5))
    traced = jax.jit(lambda yaw: field({"yaw [rad]": yaw}))
    np.testing.assert_allclose(traced(radians), mean(7.5), rtol=1e-5)
    with pytest.raises(js.InputError, match="m/s, which cannot be converted"):
        field.predict({"yaw [m/s]": 7.5})


def test_a_loaded_model_keeps_the_units_of_its_coordinates(tmp_path):
    cases = [labelled(yaw).assign_coords(x=("x", X, {"units": "m"})) for yaw in YAW]
    js.save(fit(cases), tmp_path / "m")
    field = js.load(tmp_path / "m")
    assert field.labelled(field.predict(AT))["x"].attrs == {"units": "m"}
    in_mm = labelled(7.5).assign_coords(x=("x", 1000 * X, {"units": "mm"}))
    np.testing.assert_allclose(field.mean_of(in_mm), mean(7.5))


def test_one_labelled_array_holds_every_case():
    stack = xr.concat([labelled(yaw) for yaw in YAW], pd.Index(YAW, name="yaw"))
    field = fit(stack.transpose("x", "time", "yaw", "y"))
    np.testing.assert_allclose(field.predict(AT), mean(7.5), atol=1e-10)


def test_one_case_says_nothing_about_another_condition():
    field = js.fit_field([snapshots(5)], {"yaw": [5]})
    np.testing.assert_allclose(field.predict(5), mean(5))
    assert field.errors.empty
    assert field.inside({"yaw": [5, 6]}).tolist() == [True, False]
    assert np.isfinite(field.std(5)).all()
    assert np.isnan(field.std(6)).all()


def test_repeated_and_constant_conditions():
    cases = [mean(2.5), mean(5) + 1, mean(5) - 1, mean(10)]
    field = js.fit_field(cases, {"yaw": [2.5, 5, 5, 10], "re": [400] * 4}, steady=True)
    np.testing.assert_allclose(field.predict({"yaw": 7.5, "re": 400}), mean(7.5))
    assert not field.inside({"yaw": 7.5, "re": 500})
    assert not field.rms({"yaw": 7.5, "re": 400}).any()
    with pytest.raises(js.InputError, match="steady"):
        field.sample({"yaw": 7.5, "re": 400})


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_an_immutable_pytree(kind):
    field = fitted(kind)
    np.testing.assert_array_equal(jax.tree.map(np.copy, field).sample(AT), field.sample(AT))
    with pytest.raises(AttributeError):
        field.name = "other"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cnn"}, "'pod' or 'vae'"),
        ({"preset": "paper"}, "model='vae'"),
        ({"latents": 0}, "latents is a whole number"),
        ({"latents": 500}, "too many for 240 snapshots"),
        ({"patience": 3}, "from 10"),
        ({"epochs": 5}, r"epochs \(--epochs\) would have no effect"),
        ({"checkpoint": "run", "batch_size": 32}, "batch_size .*, checkpoint .* no effect"),
        ({"cases": [mean(5)] * 3, "steady": True, "latents": 2}, "latents .* no effect"),
        ({"seed": -1}, "seed is a whole number"),
        ({"seed": None}, "seed is a whole number"),
        ({"follow_motion": "no"}, "True, False or None"),
        ({"discard": 80}, "leave some"),
        ({"cases": [snapshots(5)] * 2}, "2 cases, but 3 values of 'yaw'"),
        ({"cases": [snapshots(5)[..., 0]] * 3, **KINDS["paper"]}, "2-D grid(?!.*--grid)"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(js.InputError, match=message):
        fit(**options)


def test_bad_calls_are_named():
    field = fitted("pod")
    for call, message in (
        (lambda: field.predict({"pitch": 1}), "'yaw'"),
        (lambda: field.predict({"yaw": np.nan}), "a number for each of yaw"),
        (lambda: field.encode(snapshots(5)[:, :3], 5), r"\(3, 12\), not \(20, 12\)"),
        (lambda: field.encode(snapshots(5) * np.nan, 5), "NaN"),
        (lambda: field.encode(snapshots(5), {"yaw": [5, 6]}), "one condition"),
        (lambda: field.decode(np.zeros((4, 3)), 5), r"not \(time, 2\)"),
        (lambda: field.decode([np.nan, 0], 5), "finite"),
        (lambda: field.sample(5, seed=-1), "seed is a whole number"),
        (lambda: field.sample(5, seed=0.5), "seed is a whole number"),
        (lambda: field.mean_of(snapshots(5), discard=80), "leave some"),
        (lambda: field.r_squared, "paper"),
        (lambda: fit([snapshots(5)] * 3).integral(5), "coords or weights"),
    ):
        with pytest.raises(js.InputError, match=message):
            call()


def test_the_openfoam_wake(data):
    folder = data / "openfoam-yaw-wake"
    cases = [js.read_field(folder / f"yaw_{yaw}.nc") for yaw in YAW]
    field, true = fit(cases, model="vae", epochs=40), np.load(folder / "mean_7.5.npy")
    assert relative(field.predict(AT), true) < 0.0585
    assert np.mean(np.abs(field.predict(AT) - true) < 1.96 * field.std(AT)) > 0.9
    assert field.explained > 0.95
    for case, yaw, strouhal in zip(cases, YAW, (0.1965, 0.1923, 0.1520), strict=True):
        peaks = js.spectra(case, model=field, condition=yaw, signals={"cs": case["cs"]}).peaks
        highest = peaks[peaks["height"] == 1]
        np.testing.assert_allclose(highest[["strouhal", "dmd"]], strouhal, atol=0.001)


def test_no_constant_level_hides_an_error(tmp_path):
    def case(yaw, level):
        wave = np.linspace(0, 7, 40) + yaw / 2
        return np.stack([np.sin(wave), level + 200 * np.cos(wave)], axis=-1)

    def fitted_at(level):
        yaws = [0, 5, 10, 15, 20]
        options = {"steady": True, "channels": ["u", "p"], "follow_motion": False}
        return js.fit_field([case(yaw, level) for yaw in yaws], {"yaw": yaws}, **options)

    gauge, absolute = fitted_at(0), fitted_at(101_325)
    predicted, true = absolute.predict(2.5), case(2.5, 101_325)
    error = absolute.error(predicted, true)
    assert error.relative_l2 < 0.01
    assert error.of_variation == pytest.approx(relative(predicted[:, 0], true[:, 0]), rel=0.2)
    pd.testing.assert_frame_equal(
        absolute.errors_of_variation, gauge.errors_of_variation, rtol=1e-3
    )
    assert "of the field's variation" in str(absolute)
    assert "of the field's variation" not in str(gauge)
    assert "is large" in js.write_report(absolute, tmp_path / "m.html").read_text()


def test_encoding_another_flow_is_warned_of():
    with pytest.warns(js.DataWarning, match="times as large as any"):
        fitted("pod").encode(1000 * snapshots(5), 5)
