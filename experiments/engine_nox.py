"""Predict a diesel engine's NOx over the NEDC, from local designs run through a stochastic reactor.

Design, air path, reactor, eight candidates, selection, then steady and transient validation against
the reactor run directly. With JAXSURR_DATA set, a measured engine map is also fitted and driven.
"""

import argparse
import os
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import jaxsurr as js
from jaxsurr import plants, report
from jaxsurr.studies import CANDIDATES

INPUTS, NOX = ["speed_rpm", "brake_torque_Nm", "p_ivc_bar", "t_ivc_K", "egr"], "nox_ppm"
MODELS = [*CANDIDATES, "auto"]
LIMITS = {"maf_kg_h": "±10%", "boost_bar": "±0.05"}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer runs and a coarser cycle")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results"), help="for tables and figures")
    return parser.parse_args()


def engine(demand: dict[str, jax.Array], key: jax.Array) -> dict[str, jax.Array]:
    charge = plants.AirPath()(demand)
    nox = plants.Reactor()(charge, key)[NOX]
    return {name: charge[name] for name in INPUTS[1:]} | {NOX: nox}


def show(title: str, table: pd.DataFrame, path: Path) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format, na_rep='-')}", flush=True)
    table.to_csv(path)


def candidates_table(figures: pd.DataFrame) -> pd.DataFrame:
    rmse, press, validation = (figures[f"{kind}rmse"] for kind in ("", "press_", "validation_"))
    return pd.DataFrame(
        {
            "parameters": figures["parameters"],
            "PRESS RMSE": press,
            "RMSE": rmse,
            "PRESS over, %": 100 * (press / rmse - 1),
            "validation RMSE": validation,
            "validation over, %": 100 * (validation / press - 1),
            "shortlist": figures["place"].astype(float).where(lambda place: place <= 3),
        }
    ).sort_values("RMSE")


def plot_design(runs: pd.DataFrame, cycle: pd.DataFrame, size: int) -> Figure:
    figure = Figure((12, 3.6), layout="constrained")
    domain, local, spacing = figure.subplots(1, 3)
    domain.plot(cycle["speed_rpm"], cycle["torque_Nm"], ".", color="silver", label="NEDC")
    domain.plot(runs["speed_rpm"], runs["torque_Nm"], "o", label="operating points")
    domain.set(xlabel="speed, rpm", ylabel="torque, Nm")
    domain.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    one = runs[17 * size : 18 * size]
    for is_validation, part in one.groupby("validation"):
        local.plot(
            *part[list(LIMITS)].values.T, "o", label="validation" if is_validation else "building"
        )
    r = np.corrcoef(one[list(LIMITS)].T)[0, 1]
    local.set(xlabel="air, kg/h", ylabel="boost, bar", title=f"one local design, r = {r:.3f}")
    local.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    unit = one[list(LIMITS)].apply(lambda column: (column - column.min()) / np.ptp(column))
    spacing.bar(range(size), KDTree(unit).query(unit, 2)[0][:, 1])
    spacing.set(xlabel="run", ylabel="distance to the nearest run")
    return figure


def plot_errors(figures: pd.DataFrame, cumulative: pd.Series, span: float) -> Figure:
    figure = Figure((12, 3.6), layout="constrained")
    normalised, steady, total = figure.subplots(1, 3, sharey=True)
    shares = figures[["nrmse", "cvrmse"]].assign(validation=figures["validation_rmse"] / span)
    names = {"nrmse": "NRMSE", "cvrmse": "CV(RMSE)", "validation": "validation NRMSE"}
    (100 * shares).rename(columns=names).plot.barh(ax=normalised, xlabel="%", ylabel="", width=0.8)
    mean, spread = (100 * figures[f"validation_relative_error{end}"] for end in ("", "_spread"))
    steady.errorbar(mean, range(len(mean)), xerr=spread, fmt="o")
    steady.set(xlabel="steady relative error ± std, %")
    total.barh(range(len(mean)), cumulative[figures.index])
    total.set(xlabel="cumulative NOx error, %")
    total.invert_yaxis()
    return figure


def plot_trends(comparison: js.Comparison) -> Figure:
    figure = Figure((13, 3.4), layout="constrained")
    for axis, name in zip(figure.subplots(1, len(INPUTS), sharey=True), INPUTS, strict=True):
        curves = comparison.trends.loc[name].query("inside").drop(columns="inside")
        curves.plot(ax=axis, xlabel=name, ylabel=NOX, legend=False, linewidth=1)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside right center")
    return figure


def plot_air_path(trace: pd.DataFrame) -> Figure:
    figure = Figure((10, 7), layout="constrained")
    names = ["speed_kmh", "brake_torque_Nm", "manifold_bar", "air_kg_h", "egr"]
    for axis, name in zip(figure.subplots(len(names), sharex=True), names, strict=True):
        trace.plot("time_s", name, ax=axis, ylabel=name, legend=False, linewidth=1)
    return figure


def measured_map(folder: Path, out: Path) -> None:
    """Oak Ridge National Laboratory's map of a 1.7 L diesel, as NREL's ADVISOR publishes it."""
    table = js.read_table(folder / "advisor-diesel-maps" / "mercedes_1p7l.csv")
    responses, inputs = ["nox_g_s", "fuel_g_s"], ["speed_rpm", "torque_Nm"]
    models = js.fit(table[table["attainable"] == 1], response=responses, inputs=inputs)
    car, rows = js.Vehicle(mass_kg=1200, idle_rpm=table["speed_rpm"].min()), {}
    for name, source in {"NEDC": "nedc", "WLTC": folder / "drive-cycles" / "wltc_3b.csv"}.items():
        nox, fuel = (js.replay(model, car.drive(source)) for model in models.values())
        rows[name] = (
            nox.distance,
            nox.per_km,
            fuel.per_km,
            100 * nox.outside,
            100 * nox.outside_mass,
        )
    columns = ["km", "NOx, g/km", "fuel, g/km", "time outside, %", "NOx outside, %"]
    print(f"\n{models!r}")
    show("The measured map, in a car of 1,200 kg:", pd.DataFrame(rows, columns).T, out / "map.csv")


def main() -> None:
    options = arguments()
    out, seed = options.out, options.seed
    out.mkdir(parents=True, exist_ok=True)
    building, validation, step = (12, 3, 1.0) if options.quick else (40, 10, 0.1)
    plan = js.design(
        LIMITS, building, validation=validation, around=plants.operating_points(), seed=seed
    )
    print(f"Running {len(plan):,} points through the air path and the reactor.", flush=True)
    runs = js.evaluate(engine, plan, vectorize=True, seed=seed)

    print("Running the reactor at every step of the NEDC.", flush=True)
    demand, air_path = js.Vehicle().drive(js.drive_cycle("nedc", step=step)), plants.AirPath()
    rough = js.fit(runs, response=NOX, inputs=INPUTS, model="polynomial", degree=1)
    transient = js.replay(rough, demand, plant=air_path).trace
    burning = ~(transient["fuel_cut"] | transient["engine_stop"])
    direct = js.evaluate(
        plants.Reactor(), transient.loc[burning, INPUTS], vectorize=True, seed=seed
    )
    demand["reactor_ppm"] = direct[NOX].reindex(demand.index, fill_value=0.0)

    print("Fitting eight candidates, and the default model.", flush=True)
    comparison = js.compare(
        runs,
        response=NOX,
        inputs=INPUTS,
        validation="validation",
        external=direct,
        groups=["speed_rpm", "torque_Nm"],
        models=MODELS,
        seed=seed,
    )
    figures, span = comparison.table, np.ptp(runs.loc[runs["validation"], NOX])
    show("Errors on the design, ppm:", candidates_table(figures), out / "engine_candidates.csv")
    replays = {
        name: js.replay(model, demand, plant=air_path, measured="reactor_ppm", delay=0)
        for name, model in comparison.models.items()
    }
    cumulative = pd.Series({name: 100 * run.errors.total_error for name, run in replays.items()})
    external = {
        "validation RMSE, ppm": figures["external_rmse"],
        "cumulative error, %": cumulative,
        "shortlist": figures["place"].astype(float),
    }
    external = pd.DataFrame(external).sort_values("validation RMSE, ppm")
    show("Errors over the NEDC, against the reactor:", external, out / "engine_cycle.csv")

    best, start = comparison.best, time.perf_counter()
    run = js.replay(best, demand, plant=air_path, measured="reactor_ppm", delay=0)
    seconds, nrmse = time.perf_counter() - start, figures["validation_rmse"].iloc[0] / span
    print(f"\nBest: {best.name}, with a validation NRMSE of {nrmse:.2%}")
    print(f"{run}\nCo-simulated in {seconds:.2f} s, {run.duration / seconds:,.0f} times real time.")

    for name, figure in {
        "design": plot_design(runs, demand, building + validation),
        "candidates": report.plot_candidates(comparison),
        "errors": plot_errors(figures, cumulative, span),
        "residuals": report.plot_residuals(best),
        "trends": plot_trends(comparison),
        "surface": report.plot_surface(best, INPUTS[:2]),
        "air_path": plot_air_path(run.trace),
        "cycle": report.plot_replay(run),
    }.items():
        figure.savefig(out / f"engine_{name}.png")
    js.write_report([comparison, run], out / "engine_nox.html")
    if "JAXSURR_DATA" in os.environ:
        measured_map(Path(os.environ["JAXSURR_DATA"]), out)
    print(f"\nThe tables, the figures and engine_nox.html are in {out}")


if __name__ == "__main__":
    main()
