"""Draw the README's three pictures, from small made-up problems."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyvista as pv
from matplotlib.figure import Figure
from scipy.signal import lfilter

import jaxsurr as js
from jaxsurr import report

LIMITS = {"speed": (1000, 4000), "load": (20, 200)}
DOTS_AN_INCH = 80


def emissions(table: pd.DataFrame) -> pd.DataFrame:
    egr = table.get("egr", 0.1)
    nox = (80 + 4 * table["load"]) * np.exp(-4 * egr - table["speed"] / 8000)
    return table.assign(nox=nox, fuel=210 + 900 * (egr * (0.4 + table["speed"] / 4000)) ** 2)


def table_to_maps() -> Figure:
    bench = emissions(js.design(LIMITS | {"egr": (0, 0.4)}, 100))
    models = js.fit(bench, response=["nox", "fuel"], inputs=[*LIMITS, "egr"])
    driven = {"speed": (1300, 3700), "load": (40, 180)}
    axes = {name: np.linspace(*ends, 7) for name, ends in driven.items()}
    points = js.design(driven, 400)
    maps = js.calibrate(
        models, minimize="fuel", axes=axes, over=points, mean_limits={"nox": (None, 180)}
    )
    return report.plot_map(maps, "egr")


def record_to_fmu() -> Figure:
    """The analyser lags by 2 s, and shows the NOx 3 s late."""

    def record(seconds: int, seed: int) -> pd.DataFrame:
        rows = emissions(js.design(LIMITS, seconds // 15, duration=seconds, dt=0.5, seed=seed))
        lag = np.exp(-0.5 / 2)
        smoothed = lfilter([1 - lag], [1, -lag], rows["nox"], zi=[lag * rows["nox"][0]])[0]
        noise = np.random.default_rng(seed).normal(0, 4, len(rows))
        return rows.assign(nox=pd.Series(smoothed).shift(6).bfill() + noise)

    model = js.fit_dynamic(record(1500, 0), response="nox", inputs=list(LIMITS))
    return report.plot_replay(js.replay(model, record(240, 1)))


def flow_to_forces() -> Figure:
    """A blunt body whose length changes, with the pressure of Newton's impact theory in front."""

    def case(yaw: float, length: float) -> pv.PolyData:
        body = pv.ParametricSuperEllipsoid(xradius=length, zradius=0.7, n1=0.5, n2=0.5, clean=True)
        body = body.compute_normals(auto_orient_normals=True)
        facing = -body.point_data["Normals"] @ [np.cos(yaw), np.sin(yaw), 0]
        body.clear_data()
        body["Cp"] = np.maximum(facing, 0) ** 2 - 0.8 * np.exp(-(((facing - 0.3) / 0.25) ** 2))
        return body

    plan = js.design({"yaw": (0, 0.3), "length": (2, 3)}, 10)[["yaw", "length"]]
    field = js.fit_field([case(*row) for row in plan.to_numpy()], plan, steady=True)
    at = {"yaw": 0.2, "length": 2.4}
    return report.plot_means(field, case(**at), {"predicted": field.predict(at)}, at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/pictures"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    for draw in (table_to_maps, record_to_fmu, flow_to_forces):
        draw().savefig(out / f"{draw.__name__.replace('_', '-')}.png", dpi=DOTS_AN_INCH)


if __name__ == "__main__":
    main()
