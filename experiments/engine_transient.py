"""Predict what an analyser shows of the reference engine's NOx over the NEDC, from one record.

Steps and ramps in speed and torque drive the air path and the reactor. An analyser delays and
smooths the NOx. A dynamic and a static model of that record are then run over the cycle.
"""

import argparse
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import jaxsurr as js
from jaxsurr import plants

LIMITS = {"speed_rpm": (750, 2700), "torque_Nm": (-40, 200)}
MAX_RATE = {"speed_rpm": 1000, "torque_Nm": 300}  # in a second
NOX = "nox_ppm"
ANALYSER_DELAY, ANALYSER_LAG = 3.0, 1.2  # in seconds


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a shorter test and coarser steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results"), help="for the report")
    return parser.parse_args()


def on_the_bench(demand: pd.DataFrame, dt: float, seed: int) -> pd.DataFrame:
    """The demand, with the exhaust flow and the analyser's reading."""
    air_path = plants.AirPath()
    substeps = round(dt / air_path.longest_step)
    rows = {name: demand[name].to_numpy().repeat(substeps) for name in LIMITS}
    with jax.enable_x64(True):
        state = air_path.start({name: values[0] for name, values in rows.items()})
        _, outputs = jax.lax.scan(lambda s, row: air_path.step(s, row, dt / substeps), state, rows)
    charge = pd.DataFrame(jax.device_get(outputs))[substeps - 1 :: substeps].reset_index(drop=True)

    nox = js.evaluate(plants.Reactor(), charge, vectorize=True, seed=seed)[NOX]
    smoothed = nox.ewm(alpha=1 - np.exp(-dt / ANALYSER_LAG), adjust=False).mean()
    reading = smoothed.shift(round(ANALYSER_DELAY / dt), fill_value=smoothed[0])
    return demand.assign(exhaust_kg_h=charge["exhaust_kg_h"], **{NOX: reading})


def main() -> None:
    options = arguments()
    options.out.mkdir(parents=True, exist_ok=True)
    set_points, duration, dt = (100, 900, 0.5) if options.quick else (250, 2400, 0.2)
    plan = js.design(
        LIMITS, set_points, duration=duration, dt=dt, max_rate=MAX_RATE, seed=options.seed
    )
    print(f"Running {duration} s of steps and ramps, and the NEDC, on the engine.", flush=True)
    record = on_the_bench(plan, dt, options.seed)
    driven = js.Vehicle().drive(js.drive_cycle("nedc", step=dt))
    cycle = on_the_bench(driven[["time_s", "speed_kmh", *LIMITS]], dt, options.seed + 1)

    dynamic = js.fit_dynamic(record, response=NOX, inputs=list(LIMITS), seed=options.seed)
    print(f"\n{dynamic}\n")
    # The static model gets the record as a calibrator would give it: with the delay taken out.
    aligned = record.assign(**{NOX: record[NOX].shift(-round(ANALYSER_DELAY / dt))}).dropna()
    static = js.fit(aligned[::4], response=NOX, inputs=list(LIMITS), ordered=True)
    runs = {
        "dynamic": js.replay(dynamic, cycle),
        "static": js.replay(static, cycle, delay=ANALYSER_DELAY),
    }
    figures = {
        name: {
            "RMSE, ppm": run.errors.rmse,
            "g/km": run.per_km,
            "g/kWh": run.per_kwh,
            "total off, %": 100 * run.errors.total_error,
            "time outside, %": 100 * run.outside,
        }
        for name, run in runs.items()
    }
    print(f"Over the NEDC:\n{pd.DataFrame(figures).T.to_string(float_format='{:.3g}'.format)}")
    page = js.write_report([dynamic, runs["dynamic"]], options.out / "engine_transient.html")
    print(f"\nThe report is {page}")


if __name__ == "__main__":
    main()
