"""Predict the mean pressure behind a square-back body at a yaw angle that was not trained on.

Compares the convolutional VAE of the paper preset, the default VAE, POD and plain interpolation.
By default the flow is the laminar lattice-Boltzmann reference, at 2.5, 5 and 10 degrees, and the
test is at 7.5.
"""

import argparse
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import CubicSpline, make_interp_spline

import jaxsurr as js
from jaxsurr import plants


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="your own 2-D cases, in the order of --yaw")
    parser.add_argument("--yaw", type=float, nargs="+", default=[2.5, 5, 10])
    parser.add_argument("--at", type=float, default=7.5, help="the angle to predict")
    parser.add_argument("--truth", help="snapshots or the mean field at that angle")
    parser.add_argument("--variable", help="the field in the files")
    parser.add_argument("--signal", default="cs", help="a force in the files, for the spectra")
    parser.add_argument("--dt", type=float, help="the time step, if the files have no times")
    parser.add_argument("--epochs", type=int, help="of the paper preset")
    parser.add_argument("--quick", action="store_true", help="a coarse flow and few epochs")
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the figures")
    options = parser.parse_args()
    if options.files and not options.truth:
        parser.error("your own files need --truth")
    return options


def flows(options: argparse.Namespace) -> tuple[list[xr.Dataset], xr.Dataset]:
    if options.files:
        *cases, truth = (
            js.read_field(f, options.variable) for f in [*options.files, options.truth]
        )
        return cases, truth
    print("Simulating a laminar wake.", flush=True)
    quick = {"cells": 8, "reynolds": 120, "settling": 70, "snapshots": 120} if options.quick else {}
    flow = plants.wake([*options.yaw, options.at], **quick)
    return [flow.sel(yaw=yaw) for yaw in options.yaw], flow.sel(yaw=options.at)


def mean_of(case: xr.Dataset, axes: int, yaw: float) -> np.ndarray:
    field = max(case.values(), key=np.size)
    return field.values if field.ndim == axes else js.fit_field([case], {"yaw": [yaw]}).predict(yaw)


def plot_means(truth: xr.DataArray, predictions: dict[str, np.ndarray]) -> plt.Figure:
    size = len(predictions) + 1
    figure, (top, bottom) = plt.subplots(
        2, size, figsize=(2.6 * size, 5.4), layout="constrained", sharex=True, sharey=True
    )
    style = {"x": truth.dims[0], "add_colorbar": False, "add_labels": False}
    levels = {"vmin": float(truth.min()), "vmax": float(truth.max()), "cmap": "viridis"}
    limit = 0.15 * (levels["vmax"] - levels["vmin"])
    for axis, (name, field) in zip(
        top, {"truth": truth.values, **predictions}.items(), strict=True
    ):
        means = truth.copy(data=field).plot(ax=axis, **levels, **style)
        axis.set_title(name)
    for axis, field in zip(bottom[1:], predictions.values(), strict=True):
        errors = (field - truth).plot(ax=axis, vmin=-limit, vmax=limit, cmap="RdBu_r", **style)
        axis.set_xlabel(truth.dims[0])
    top[0].set_ylabel(truth.dims[1])
    bottom[0].set_visible(False)
    figure.colorbar(means, ax=top, label=f"mean {truth.name}")
    figure.colorbar(errors, ax=bottom, label="predicted - true")
    return figure


def plot_training(models: dict[str, js.FieldModel]) -> plt.Figure:
    figure, (*axes, line) = plt.subplots(1, 3, figsize=(13, 3.6), layout="constrained")
    for axis, name in zip(axes, ("paper preset", "default VAE"), strict=True):
        models[name].history[["training", "validation"]].plot(
            ax=axis, logy=True, title=name, ylabel="loss"
        )
    encoded = models["paper preset"].encoded_means
    for (name, z), r_squared in zip(encoded.items(), models["paper preset"].r_squared, strict=True):
        (dots,) = line.plot(z, "o", label=f"{name}, R² = {r_squared:.3f}")
        line.plot(z.index, np.polyval(np.polyfit(z.index, z, 1), z.index), color=dots.get_color())
    line.set(xlabel="yaw", title="paper preset: encoded means")
    line.legend()
    return figure


def plot_spectra(spectra: dict[tuple[str, float], js.Spectra], rows: int) -> plt.Figure:
    figure, axes = plt.subplots(
        rows,
        len(spectra) // rows,
        figsize=(13, 3 * rows),
        layout="constrained",
        sharex=True,
        sharey=True,
    )
    highest = 4 * max(each.peaks["strouhal"].iloc[0] for each in spectra.values())
    for axis, ((name, yaw), each) in zip(axes.flat, spectra.items(), strict=True):
        (each.power / each.power.max()).plot(ax=axis, logy=True, lw=1, legend=False)
        moving = each.modes.frequency > 0
        amplitude = each.modes.amplitude[moving]
        axis.plot(
            each.modes.frequency[moving], (amplitude / amplitude.max()) ** 2, "ko", label="DMD"
        )
        axis.set(
            title=f"{name}, yaw {yaw:g}",
            xlim=(0, highest),
            ylim=(1e-5, 2),
            xlabel="frequency",
            ylabel="power / peak",
        )
    axes.flat[0].legend()
    return figure


def main() -> None:
    options = arguments()
    cases, held_out = flows(options)
    epochs = options.epochs or (40 if options.quick else None)
    settings = {
        "paper preset": {"model": "vae", "preset": "paper", "epochs": epochs},
        "default VAE": {"model": "vae"},
        "POD": {},
    }
    models, rows = {}, {}
    for name, chosen in settings.items():
        print(f"Fitting {name}.", flush=True)
        start = time.perf_counter()
        models[name] = js.fit_field(cases, {"yaw": options.yaw}, latents=2, dt=options.dt, **chosen)
        rows[name] = {
            "variance kept": models[name].explained,
            "seconds": time.perf_counter() - start,
        }

    pod, yaw = models["POD"], np.sort(options.yaw)
    predictions = {name: model.predict(options.at) for name, model in models.items()}
    means = np.nan_to_num(pod.predict({"yaw": yaw}))
    predictions["spline"] = CubicSpline(yaw, means)(options.at)
    predictions["linear"] = make_interp_spline(yaw, means, 1)(options.at)
    truth = mean_of(held_out, len(pod.grid.shape), options.at)
    for name, field in predictions.items():
        error = pod.error(field, truth)
        rows[name] = {
            "relative L2": error.relative_l2,
            "pointwise": error.pointwise,
            **rows.get(name, {}),
        }
    print(f"\nThe mean field at yaw {options.at:g}:")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format, na_rep=""))

    spectra = {
        (name, angle): js.spectra(
            case,
            model=models[name],
            condition=angle,
            signals={signal: case[signal] for signal in [options.signal] if signal in case},
            dt=options.dt,
        )
        for name in ("paper preset", "default VAE")
        for angle, case in zip(options.yaw, cases, strict=True)
    }
    tops = {
        key: s.peaks.groupby("signal", sort=False)["strouhal"].first() for key, s in spectra.items()
    }
    peaks = pd.DataFrame(tops).T
    peaks["DMD"] = [s.modes.frequency[s.modes.frequency > 0][0] for s in spectra.values()]
    print(f"\nThe strongest frequencies:\n{peaks.to_string(float_format='{:.3f}'.format)}")

    options.out.mkdir(parents=True, exist_ok=True)
    plot_means(pod.labelled(truth), predictions).savefig(options.out / "means.png")
    plot_training(models).savefig(options.out / "training.png")
    plot_spectra(spectra, rows=2).savefig(options.out / "spectra.png")
    print(f"\nFigures: means.png, training.png and spectra.png in {options.out}")


if __name__ == "__main__":
    main()
