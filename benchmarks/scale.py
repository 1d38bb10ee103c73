"""Long tables, long predictions and snapshots on disk: time, error and peak memory."""

import shutil
import tempfile
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

import jaxsurr as js
from benchmarks import functions, peers, tables
from benchmarks.accuracy import rmse
from benchmarks.jobs.interfaces import saved, table_of
from benchmarks.jobs.snapshots import snapshots
from benchmarks.report import heading, verdict
from benchmarks.timing import in_fresh_process, peak_gib, timed
from jaxsurr import data
from jaxsurr.cli import app

LONG = [(tables.POWER_PLANT, "PE"), (tables.GAS_TURBINE, "NOX"), (tables.GAS_TURBINE, "CO")]


def _fitted(split: tables.Split, model: str, **options: Any) -> tuple[float, float, float]:
    x, y, new, truth = split
    table = {**dict(enumerate(x.T)), "y": y}
    took, fitted = timed(partial(js.fit, table, response="y", inputs="all", model=model, **options))
    return took, rmse(fitted.predict(new) - truth), peak_gib()


def long_tables() -> None:
    heading("Long public tables, a random fifth held out; imports and compiling included")
    for file, response in LONG:
        for table in tables.measured(file, response):
            x, y, new, truth = table.splits[0]  # in the file's order
            took, error, peak = in_fresh_process(_fitted, (x, y, new, truth), "auto")
            verdict(f"{table.name}: RMSE {error:.3f} in {took:.0f} s, peak GiB", peak, most=3)
            if find_spec("sklearn"):
                from sklearn.ensemble import HistGradientBoostingRegressor

                trees = rmse(
                    HistGradientBoostingRegressor(random_state=0).fit(x, y).predict(new) - truth
                )
                verdict(f"  over gradient boosting's {trees:.3f}", error / trees, most=1)
            if find_spec("gpytorch"):
                theirs, predict = timed(
                    partial(peers.rescaled, partial(peers.gpytorch, points=1000, steps=40), x, y)
                )
                verdict(
                    f"  times faster than GPyTorch, at {rmse(predict(new) - truth):.3f}",
                    theirs / took,
                    least=2,
                )


def growth() -> None:
    heading("Fitting a noisy function of 9 inputs")
    for model in ("auto", "hrbf-multiquadric"):
        times = []
        for rows in (50_000, 500_000):
            split = tables.sample(functions.friedman, 9, rows, noise=0.1, seed=0)
            took, error, peak = in_fresh_process(_fitted, split, model)
            verdict(
                f"{model}, {rows:,} rows: RMSE {error:.3f} in {took:.0f} s, peak GiB", peak, most=3
            )
            times.append(took)
        verdict(f"{model}: time for ten times the rows", times[1] / times[0], most=10)


def _command(line: str) -> tuple[float, float]:
    return timed(partial(app, line.split(), standalone_mode=False))[0], peak_gib()


def _predicted(rows: int) -> tuple[float, float]:
    x = np.random.default_rng(0).random((rows, 5))
    return timed(partial(js.load("m").predict, x))[0], peak_gib()


def long_predictions() -> None:
    heading("Predicting with 920 centres: peak GiB")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        saved()
        part = table_of(1_000_000)
        for millions in (1, 10):
            with data.writing("t.csv") as stream:
                for index in range(millions):
                    data.write_rows(part, stream, header=not index)
            for option in ("--std", "--no-std"):
                took, peak = in_fresh_process(_command, f"predict m t.csv --out p.csv {option}")
                verdict(
                    f"jaxsurr predict {option}, {millions} million rows in {took:.0f} s",
                    peak,
                    most=1,
                )
        took, peak = in_fresh_process(_predicted, 10**7)
        verdict(f"predict, 10 million rows of 0.37 GiB, in {took:.0f} s", peak, most=1)


def _from_disk(files: list[Path], options: dict[str, Any] | None) -> tuple[float, float]:
    if options is None:
        return timed(partial(js.dmd, files[0], dt=0.1))[0], peak_gib()
    return timed(partial(js.fit_field, files, {"yaw": [2.5, 5, 10]}, **options))[0], peak_gib()


def long_records() -> None:
    heading("Three netCDF files of 6,600 × 352 × 256 in float32, 7.1 GB: peak GiB")
    if shutil.disk_usage(tempfile.gettempdir()).free < 16e9:
        print("Skipped: it needs 16 GB of scratch space.")
        return
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{case}.nc") for case in range(3)]
        for case, file in enumerate(files):
            with netCDF4.Dataset(file, "w") as dataset:
                dims = [
                    dataset.createDimension(*d) for d in (("time", 6600), ("x", 352), ("y", 256))
                ]
                field = dataset.createVariable("p", "f4", dims)
                for first in range(0, 6600, 660):
                    field[first : first + 660] = snapshots((660, 352, 256), case, first) + case
        for name, options in {
            "POD": {},
            "The default VAE": {"model": "vae"},
            "An epoch of the paper preset": {"model": "vae", "preset": "paper", "epochs": 1},
            "DMD of one file": None,
        }.items():
            took, peak = in_fresh_process(_from_disk, files, options)
            verdict(f"{name}, in {took:.0f} s", peak, most=4)


def _surface(cells: int, channels: int, conditions: int) -> tuple[float, float, float, float]:
    """A front that crosses a sphere. The cases are held throughout, as a user's would be."""
    random = np.random.default_rng(0)
    points = random.standard_normal((cells, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    x, y, z = points.T.astype(np.float32)

    def flow(a: float, b: float = 0.5) -> Any:
        parts = [
            b * np.tanh(30 * (x - a + 0.5)) + np.sin(3 * a * y + z + k) for k in range(channels)
        ]
        return np.stack(parts, axis=-1)

    at = random.random((100, conditions))
    cases = [flow(*c) for c in at.tolist()]
    options = {"coords": points, "weights": np.ones(cells), "channels": list("puvw")[:channels]}
    took, model = timed(partial(js.fit_field, cases, dict(enumerate(at.T)), steady=True, **options))
    new = [0.4] * conditions
    predicting, predicted = timed(partial(model.predict, new))
    return took, predicting, model.error(predicted, flow(*new)).relative_l2, peak_gib()


def _write_surfaces(folder: Path, cells: int) -> None:
    import pyvista as pv

    side = round((cells / 2) ** 0.5) + 2
    body = pv.Sphere(theta_resolution=side, phi_resolution=side)
    body.clear_data()
    x, y, z = body.cell_centers().points.T
    for case, yaw in enumerate(np.linspace(0, 1, 100)):
        body.cell_data["p"] = np.float32(np.tanh(30 * (x - yaw + 0.5)) + np.sin(3 * yaw * y + z))
        body.save(folder / f"{case}.vtp", compression=None)


def _from_files(folder: Path) -> tuple[float, float, float, float]:
    files = [folder / f"{case}.vtp" for case in range(100)]
    took, model = timed(partial(js.fit_field, files, {"yaw": np.linspace(0, 1, 100)}, steady=True))
    peak = peak_gib()
    return took, peak, timed(lambda: model.loads().table(0.4))[0], peak_gib()


def large_mesh_files() -> None:
    heading("A hundred VTK files of a million cells: peak GiB")
    with tempfile.TemporaryDirectory() as folder:
        in_fresh_process(_write_surfaces, Path(folder), 10**6)
        took, peak, of_loads, later_peak = in_fresh_process(_from_files, Path(folder))
    verdict(f"Read and fitted in {took:.0f} s", peak, most=4)
    verdict(f"The first loads, with their uncertainty, in {of_loads:.0f} s", later_peak, most=4)


def large_surfaces() -> None:
    heading("A surface of a million cells, 100 steady cases in float32: peak GiB")
    for channels, conditions in ((1, 1), (1, 2), (4, 2)):
        took, predicting, error, peak = in_fresh_process(_surface, 10**6, channels, conditions)
        verdict(
            f"{channels} channel(s), {conditions} condition(s): fit {took:.0f} s, "
            f"predict {predicting:.2f} s, {error:.3%} off",
            peak,
            most=4,
        )
