"""Predict the mean pressure behind a square-back body at a yaw angle that was not trained on.

Compares the paper preset, the convolutional and dense VAEs, POD and plain interpolation. By default
the flow is the laminar lattice-Boltzmann reference, at 2.5, 5 and 10 degrees, and the test is at
7.5. With --bistable it is a stochastic model of a bistable base pressure, whose true mean is known.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
import xarray as xr

import jaxsurr as js
from jaxsurr import plants, report

# The paper's records last 60 body lengths, which is about so many base heights.
DURATION = 218.0


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="your own 2-D cases, in the order of --yaw")
    parser.add_argument("--bistable", action="store_true", help="the stochastic base pressure")
    parser.add_argument("--cells", type=int, nargs=2, default=[32, 24], help="of that base")
    parser.add_argument("--snapshots", type=int, default=165, help="of it; the paper has 660")
    parser.add_argument("--yaw", type=float, nargs="+", default=[2.5, 5, 10])
    parser.add_argument("--at", type=float, default=7.5, help="the angle to predict")
    parser.add_argument("--truth", help="snapshots or the mean field at that angle")
    parser.add_argument("--variable", help="the field in the files")
    parser.add_argument("--signal", help="a force in the files, for the spectra; cs by default")
    parser.add_argument("--dt", type=float, help="the time step, if the files have no times")
    parser.add_argument("--epochs", type=int, help="of the two convolutional networks")
    parser.add_argument("--quick", action="store_true", help="a coarse flow and few epochs")
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the figures")
    options = parser.parse_args()
    if options.files and not options.truth:
        parser.error("your own files need --truth")
    if options.files and options.bistable:
        parser.error("give your own files or --bistable, not both")
    options.signal = options.signal or ("cd" if options.bistable else "cs")
    return options


def flows(options: argparse.Namespace) -> tuple[list[xr.Dataset], xr.Dataset]:
    if options.files:
        *cases, truth = (
            js.read_field(f, options.variable) for f in [*options.files, options.truth]
        )
        return cases, truth
    angles = [*options.yaw, options.at]
    if options.bistable:
        print("Drawing a bistable base pressure from a stochastic model.", flush=True)
        size = {"cells": tuple(options.cells), "snapshots": options.snapshots}
        flow = plants.bistable_base(angles, **size, dt=DURATION / options.snapshots)
    else:
        print("Simulating a laminar wake.", flush=True)
        coarse = {"cells": 8, "reynolds": 120, "settling": 70, "snapshots": 120}
        flow = plants.wake(angles, **(coarse if options.quick else {}))
    return [flow.sel(yaw=yaw) for yaw in options.yaw], flow.sel(yaw=options.at)


def main() -> None:
    options = arguments()
    cases, held_out = flows(options)
    epochs = options.epochs or (40 if options.quick else None)
    settings = {
        "paper preset": {"model": "vae", "preset": "paper", "epochs": epochs},
        "convolutional VAE": {"model": "convolutional", "epochs": epochs},
        "dense VAE": {"model": "vae"},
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

    pod = models["POD"]
    predictions = {name: model.predict(options.at) for name, model in models.items()}
    predictions |= {name: pod.baselines(options.at)[name] for name in ("spline", "linear")}
    truth = pod.mean_of(held_out)
    if options.bistable:  # a record's mean has a sampling error, which is shown beside the others
        predictions["the test record"] = truth
        truth = held_out["cp_mean"].to_numpy()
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
        for name in ("paper preset", "dense VAE")
        for angle, case in zip(options.yaw, cases, strict=True)
    }
    tops = {
        key: s.peaks.groupby("signal", sort=False)["strouhal"].first() for key, s in spectra.items()
    }
    peaks = pd.DataFrame(tops).T
    peaks["DMD"] = [next((f for f in s.modes.frequency if f > 0), None) for s in spectra.values()]
    print(f"\nThe strongest frequencies:\n{peaks.to_string(float_format='{:.3f}'.format)}")

    options.out.mkdir(parents=True, exist_ok=True)
    titled = {f"{name}, yaw {angle:g}": each for (name, angle), each in spectra.items()}
    figures = {
        "means": report.plot_means(pod, truth, predictions),
        "paper_losses": report.plot_losses(models["paper preset"]),
        "paper_latents": report.plot_latents(models["paper preset"]),
        "spectra": report.plot_spectra(titled),
    }
    for name, figure in figures.items():
        figure.savefig(options.out / f"wake_{name}.png")
    own = {title: each for title, each in titled.items() if title.startswith("dense")}
    page = options.out / "yawed_wake.html"
    js.write_report(models["dense VAE"], page, truth=truth, at=options.at, spectra=own)
    print(f"\nThe figures and {page.name} are in {options.out}")


if __name__ == "__main__":
    main()
