"""The error of field surrogates: on steady families beside EZyRB, and on a simulated wake."""

import os
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

import jaxsurr as js
from benchmarks import fields
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict
from jaxsurr import plants


def _error(predicted: Floats, true: Floats) -> float:
    """Relative L2, averaged over the cases."""
    true = true.reshape(len(true), -1)
    missed = np.linalg.norm(np.reshape(predicted, true.shape) - true, axis=1)
    return float(np.mean(missed / np.linalg.norm(true, axis=1)))


def _ezyrb(family: fields.Family, rank: int = -1) -> dict[str, float]:
    """POD, by default of full rank, with each of six regressions."""
    if not find_spec("ezyrb"):
        return {"not installed": np.nan}
    import ezyrb
    from sklearn.gaussian_process import kernels

    low, span = family.conditions.min(axis=0), np.ptp(family.conditions, axis=0)
    database = ezyrb.Database(
        (family.conditions - low) / span, family.fields.reshape(len(family.fields), -1)
    )
    matern = kernels.ConstantKernel(1, (1e-12, 1e16)) * kernels.Matern(np.ones(len(low)), nu=2.5)
    regressions = {
        "RBF": ezyrb.RBF(),
        "cubic RBF": ezyrb.RBF("cubic"),
        "GPR": ezyrb.GPR(matern, True, 2),
        "unscaled GPR": ezyrb.GPR(matern, False, 2),
        "linear": ezyrb.Linear(),
        "neighbours": ezyrb.KNeighborsRegressor(n_neighbors=2, weights="distance"),
    }
    errors = {}
    for name, regression in regressions.items():
        np.random.seed(0)  # noqa: NPY002  (its restarts use the global generator)
        model = ezyrb.ReducedOrderModel(database, ezyrb.POD("svd", rank=rank), regression).fit()
        errors[name] = _error(
            model.predict((family.new_conditions - low) / span), family.new_fields
        )
    return {name: error for name, error in errors.items() if np.isfinite(error)}


def _steady(title: str, families: Iterable[fields.Family]) -> None:
    heading(f"Steady fields, {title}: relative L2, %")
    rows = {}
    for family in families:
        start = time.perf_counter()
        conditions = pd.DataFrame(family.conditions)
        model = js.fit_field(family.fields, conditions, steady=True, coords=family.points)
        took, predicted = time.perf_counter() - start, model.predict(family.new_conditions)
        best, theirs = min(_ezyrb(family).items(), key=lambda item: item[1])
        ours = _error(predicted, family.new_fields)
        within = np.abs(predicted - family.new_fields) <= 1.96 * model.std(family.new_conditions)
        rows[family.name] = 100 * ours, 100 * theirs, best, ours / theirs, within.mean(), took
    if not rows:
        print("Skipped: JAXSURR_DATA is not set.")
        return
    columns = ["jaxsurr", "EZyRB", "its best", "ratio", "covered", "fit, s"]
    results = pd.DataFrame(rows.values(), list(rows), columns)
    print(results.to_string(float_format="{:.3g}".format))
    verdict("Over EZyRB's best, geometric mean", np.exp(np.log(results["ratio"]).mean()), most=0.6)
    verdict("Over EZyRB's best, worst", results["ratio"].max(), most=1)


def steady() -> None:
    for families in (fields.reference, fields.development, fields.unseen):
        _steady(families.__name__, families())


def transient() -> None:
    heading("Unsteady heat: 40 histories fitted, and the other 10 tested")
    if "JAXSURR_DATA" not in os.environ:
        print("Skipped: JAXSURR_DATA is not set.")
        return
    saved = np.load(Path(os.environ["JAXSURR_DATA"], "smithers", "unsteady_heat.npz"))
    at, histories = saved["params"], saved["u"].astype(float)
    family = fields.Family("heat", at[:40], histories[:40], at[40:], histories[40:])
    model = js.fit_field(
        family.fields, pd.DataFrame(family.conditions), transient=True, coords=saved["points"]
    )
    ours = _error(model.predict(family.new_conditions), family.new_fields)
    verdict("Relative L2, %", 100 * ours, most=0.5)
    # Its Gaussian process fails on the modes that are only rounding, so fewer are tried too.
    theirs = {
        f"{name}, {rank} modes": error
        for rank in (5, 8, 15, 40)
        for name, error in _ezyrb(family, rank).items()
    }
    best = min(theirs, key=theirs.__getitem__)
    verdict(f"Over EZyRB's best, {theirs[best]:.3%} by {best}", ours / theirs[best], most=0.5)


def _over_spline(model: js.FieldModel, yaw: list[float], at: float, true: Floats) -> float:
    ours = _error(model.predict([[at]]), true[None])
    spline = _error(CubicSpline(yaw, model.predict({"yaw": yaw}))(at), true[None])
    print(f"yaw {at:g}: {ours:.2%}, quadratic interpolation {spline:.2%}")
    return ours / spline


def wake() -> None:
    heading("The OpenFOAM wake, trained on the first 530 of 660 snapshots at 2.5, 5 and 10 degrees")
    if "JAXSURR_DATA" not in os.environ:
        print("Skipped: JAXSURR_DATA is not set.")
        return
    folder, yaw = Path(os.environ["JAXSURR_DATA"], "openfoam-yaw-wake"), [2.5, 5, 10]
    cases = [js.read_field(folder / f"yaw_{angle:g}.nc")["cp"] for angle in yaw]
    for name in ("pod", "vae"):
        start = time.perf_counter()
        model = js.fit_field([case[:530] for case in cases], {"yaw": yaw}, model=name, latents=2)
        verdict(f"\n{name}: seconds to fit", time.perf_counter() - start, most=180)
        ratio = _over_spline(model, yaw, 7.5, np.load(folder / "mean_7.5.npy"))
        verdict("Over quadratic interpolation", ratio, most=1)
        missed = variance = 0.0
        for angle, case in zip(yaw, cases, strict=True):
            later = case.values[530:]
            missed += np.sum((model.decode(model.encode(later, angle), angle) - later) ** 2)
            variance += np.sum((later - model.predict(angle)) ** 2)
            peak = js.spectra(case, model=model, condition=angle).peaks.iloc[0]
            print(
                f"yaw {angle:g}: Strouhal number {peak['strouhal']:.4f}, by DMD {peak['dmd']:.4f}"
            )
        if name == "vae":
            verdict("Variance kept on later snapshots", 1 - missed / variance, least=0.95)
        else:
            print(f"Variance kept on later snapshots: {1 - missed / variance:.3f}")


def lattice_wake() -> None:
    heading("The lattice-Boltzmann wake, trained at 2.5, 5 and 10 degrees")
    yaw, others = [2.5, 5, 10], [3.75, 6.25, 7.5, 8.75]
    flow = plants.wake(yaw + others)["cp"]
    model = js.fit_field(flow.sel(yaw=yaw), {"yaw": yaw})
    means = {at: js.fit_field([flow.sel(yaw=at)], {"yaw": [at]}).predict(at) for at in others}
    ratios = [_over_spline(model, yaw, at, means[at]) for at in others]
    verdict("Over quadratic interpolation, worst", max(ratios), most=1)
