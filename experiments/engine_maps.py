"""Recalibrate the reference diesel's air path for less NOx at the least fuel, and check it there.

Two maps trim the base calibration's set points for boost and for air flow, and so its EGR. Models
of steady runs give the maps. The engine itself then runs them at every second of the cycle, beside
the base calibration with its air flow lowered evenly until it emits as much NOx.
"""

import argparse
import os
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator

import jaxsurr as js
from jaxsurr import plants
from jaxsurr.plants.engine._calibration import set_points

AXES = {
    "speed_rpm": [800, 1000, 1250, 1500, 1750, 2000, 2300, 2700],
    "torque_Nm": [0, 15, 35, 60, 90, 125, 165, 210, 260],
}
TRIMS = {"boost_trim_bar": (-0.15, 0.1), "air_trim_pct": (-20.0, 10.0)}
MOST_STEPS = {"boost_trim_bar": 0.04, "air_trim_pct": 4.0}
# The fuel is cut back where there is too little air for it, which must not pass for a saving.
LEAST_LAMBDA = 1.2
NOX_SHARE = 0.75  # of the base calibration's
NOX_PER_PPM = 1e-6 * 46.0055 / 28.96  # in grams for each gram of exhaust
STOICHIOMETRIC_AIR = 14.5
# The search for the base's trim: where it starts, and how near in NOx counts as equal.
FIRST_TRIM, MOST_SECANTS, EQUAL = -7.0, 8, 3e-3


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer runs, and no report")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the maps and a page")
    return parser.parse_args()


def engine(row: dict[str, jax.Array], key: jax.Array) -> dict[str, jax.Array]:
    """Steady running, with the base calibration's set points trimmed."""
    base = set_points(row["speed_rpm"], row["torque_Nm"])
    demand = {name: row[name] for name in AXES} | {
        "boost_bar": base["boost_bar"] + row["boost_trim_bar"],
        "maf_kg_h": base["maf_kg_h"] * (1 + row["air_trim_pct"] / 100),
    }
    charge = plants.AirPath()(demand)
    ppm = plants.Reactor()(charge, key)["nox_ppm"]
    return {
        "fuel_g_s": charge["fuel_kg_h"] / 3.6,
        "nox_g_s": NOX_PER_PPM * ppm * charge["exhaust_kg_h"] / 3.6,
        "lambda": charge["air_kg_h"] / (STOICHIOMETRIC_AIR * charge["fuel_kg_h"]),
        "delivered_Nm": charge["brake_torque_Nm"],
    }


def driven(trace: pd.DataFrame, trims: dict[str, object], seed: int) -> pd.Series:
    """The engine's own totals over the cycle, whose steps are one second."""
    burning = trace.assign(**trims).loc[~trace["fuel_cut"], [*AXES, *TRIMS]]
    runs = js.evaluate(engine, burning, vectorize=True, seed=seed)
    kilometres = np.trapezoid(trace["speed_kmh"]) / 3600
    grams = runs[["fuel_g_s", "nox_g_s"]].reindex(trace.index, fill_value=0.0).apply(np.trapezoid)
    return pd.Series(
        {
            "fuel, g/km": grams["fuel_g_s"] / kilometres,
            "NOx, g/km": grams["nox_g_s"] / kilometres,
            "least lambda": runs["lambda"].min(),
            "torque delivered, %": 100 * runs["delivered_Nm"].sum() / runs["torque_Nm"].sum(),
        }
    )


def looked_up(maps: js.Maps, trace: pd.DataFrame) -> dict[str, object]:
    """As an ECU reads them."""
    at = np.column_stack([trace[name].clip(axis[0], axis[-1]) for name, axis in AXES.items()])
    return {
        name: RegularGridInterpolator(tuple(table.axes), table.to_numpy())(at)
        for name, table in maps.items()
    }


def main() -> None:
    options = arguments()
    out, seed = options.out, options.seed
    has_wltc = "JAXSURR_DATA" in os.environ and not options.quick
    cycle = Path(os.environ["JAXSURR_DATA"], "drive-cycles", "wltc_3b.csv") if has_wltc else "nedc"
    trace = js.Vehicle().drive(cycle)
    untrimmed = dict.fromkeys(TRIMS, 0.0)
    base = driven(trace, untrimmed, seed)
    most_nox = NOX_SHARE * base["NOx, g/km"]

    # Half of the runs are at the cycle's own operating points, where an error counts the most.
    count = 150 if options.quick else 400
    print(f"Running {2 * count} points through the air path and the reactor.", flush=True)
    spread = js.design(
        {n: (axis[0], axis[-1]) for n, axis in AXES.items()} | TRIMS, count, seed=seed
    )
    visited = trace.loc[~trace["fuel_cut"], list(AXES)].sample(count, random_state=seed)
    near = js.design(TRIMS, count, seed=seed + 1).assign(**visited.to_dict("list"))
    plan = pd.concat([spread, near], ignore_index=True)
    runs = js.evaluate(engine, plan, vectorize=True, seed=seed + 1)
    models = js.fit(runs, response=["fuel_g_s", "nox_g_s", "lambda"], inputs=list(plan), seed=seed)

    calibration = js.calibrate(
        models,
        minimize="fuel [g/km]",
        axes=AXES,
        over={"WLTC" if has_wltc else "NEDC": trace},
        mean_limits={"nox [g/km]": (None, most_nox)},
        limits={"lambda": (LEAST_LAMBDA, None)},
        max_step=MOST_STEPS,
        start=untrimmed,
    )
    print(f"\n{calibration}\n", flush=True)
    new = driven(trace, looked_up(calibration.maps, trace), seed)

    # The logarithm of the NOx is nearly linear in the trim, so secants through the base suffice.
    trim = FIRST_TRIM
    for _ in range(MOST_SECANTS):
        equal = driven(trace, untrimmed | {"air_trim_pct": trim}, seed)
        reached, wanted = (np.log(run["NOx, g/km"] / base["NOx, g/km"]) for run in (equal, new))
        if abs(reached - wanted) < EQUAL:
            break
        trim *= wanted / reached
    rows = {"base": base, "base with less air": equal, "new maps": new}
    table = pd.DataFrame(rows).T
    print(f"On the engine itself:\n{table.to_string(float_format='{:.4g}'.format)}")
    print(f"\nNOx over its limit: {new['NOx, g/km'] / most_nox - 1:+.2%}")
    print(f"Fuel over the base's at equal NOx: {new['fuel, g/km'] / equal['fuel, g/km'] - 1:+.2%}")

    js.export(calibration, out / "engine_maps.dcm")
    table.to_csv(out / "engine_maps.csv")
    if not options.quick:
        js.write_report(calibration, out / "engine_maps.html")
    print(f"\nThe maps and the figures are in {out}")


if __name__ == "__main__":
    main()
