"""`calibrate` beside SciPy's SLSQP and trust-constr, given the same models and exact gradients.

python -m benchmarks.calibration [--quick]
"""

import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.interpolate import RegularGridInterpolator

import jaxsurr as js
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict
from benchmarks.timing import in_fresh_process, peak_gib, timed
from jaxsurr.calibration.solver._quantities import values_and_slopes

AXES = {"speed_rpm": (750, 3200), "torque_Nm": (0, 260)}
MAPS = {"egr": (0.0, 0.4), "timing_deg": (-4.0, 12.0), "rail_bar": (400.0, 1800.0)}
FUEL, NOX, SOOT = RESPONSES = ["fuel_g_s", "nox_g_s", "soot"]
MOST_NOX, MOST_SOOT = 0.25, 1.6  # g/km, and the smoke number at each point
MOST_STEPS = {"egr": 0.03, "timing_deg": 1.0, "rail_bar": 90.0}
WITHIN = 1e-3  # of the best objective
TOLERANCE = 1e-4  # of each limit's bound, which a peer may break
PEER_SECONDS = 120.0


def engine(plan: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """A diesel's usual trade-offs, measured with 0.3% of noise in the fuel and 2% in the rest."""
    ranges = AXES | MAPS
    n, load, egr, timing, rail = ((plan[k] - a) / (b - a) for k, (a, b) in ranges.items())
    power = plan["speed_rpm"] * (plan["torque_Nm"] + 25 + 15 * n) * 5.6e-6
    late = timing - 0.55 - 0.3 * n + 0.15 * load
    loss = 0.25 * late**2 + 0.12 * (0.4 + load) * egr**2 + 0.08 * (rail - 0.2 - 0.5 * load) ** 2
    nox = 0.025 * power * np.exp(0.6 * load - 2.4 * egr + 1.1 * (timing - 0.5) + 0.6 * rail - 0.3)
    soot = 0.35 * np.exp(1.1 * load + (1.3 + load) * egr - 1.2 * rail - 0.6 * timing + 0.5)
    noise = 1 + np.random.default_rng(seed).normal(0, [[0.003], [0.02], [0.02]], (3, len(plan)))
    return plan.assign(**dict(zip(RESPONSES, noise * [power * (1 + loss), nox, soot], strict=True)))


def problem(quick: bool) -> tuple[js.ResponseModels, dict[str, Any]]:
    """The models, and the arguments of `calibrate`."""
    rows = engine(js.design(AXES | MAPS, 80 if quick else 400))
    models = js.fit(rows, response=RESPONSES, inputs=[*AXES, *MAPS], model="matern52")
    has_wltc = "JAXSURR_DATA" in os.environ and not quick
    wltc = Path(os.environ.get("JAXSURR_DATA", ""), "drive-cycles", "wltc_3b.csv")
    cells = 4 if quick else 16
    return models, {
        "minimize": FUEL,
        "axes": {name: np.linspace(*ends, cells) for name, ends in AXES.items()},
        "over": js.Vehicle().drive(wltc if has_wltc else "nedc"),
        "mean_limits": {"nox [g/km]": (None, MOST_NOX)},
        "limits": {SOOT: (None, MOST_SOOT)},
        "max_step": {name: step * 16 / cells for name, step in MOST_STEPS.items()},
        "boundary": False,  # it has corners, which the peers are spared
    }


class Plain:
    """The same problem, stated afresh for SciPy in cells scaled to [0, 1], map after map."""

    def __init__(self, models: js.ResponseModels, task: dict[str, Any]) -> None:
        trace, axes = task["over"], list(task["axes"].values())
        seconds = np.r_[0.5, np.ones(len(trace) - 2), 0.5]
        kilometres = seconds @ trace["speed_kmh"] / 3600
        burning = trace.assign(seconds=seconds)[~trace["fuel_cut"]]
        points = burning.groupby(list(AXES), as_index=False)["seconds"].sum()
        self.models = models
        self.at = points[list(AXES)].to_numpy()
        self.per_km = points["seconds"].to_numpy() / kilometres
        shape = tuple(map(len, axes))
        each_cell = np.eye(np.prod(shape)).reshape(*shape, -1)
        within = self.at.clip(*np.transpose(list(AXES.values())))
        self.interpolation = sparse.csr_array(RegularGridInterpolator(axes, each_cell)(within))
        self.low, high = np.transpose([models[FUEL].ranges[name] for name in MAPS])
        self.span = high - self.low
        steps = np.vstack(
            [np.diff(each_cell, axis=k).reshape(-1, each_cell[0, 0].size) for k in (0, 1)]
        )
        shares = self.span / np.array(list(task["max_step"].values()))
        self.steps = sparse.csr_array(sparse.kron(sparse.diags_array(shares), steps))
        self._last: tuple[bytes, Any] = b"", None

    def at_points(self, z: Floats) -> list[tuple[Floats, sparse.csr_array]]:
        """Each response at each point, and its Jacobian."""
        if z.tobytes() != self._last[0]:
            x = np.c_[self.at, self.low + self.span * (self.interpolation @ z.reshape(3, -1).T)]
            found = []
            for model in self.models.values():
                value, slopes = values_and_slopes(model.device_formula, x)
                by_map = (slopes[:, 2:] * self.span).T * (value > 0)  # no emission is negative
                parts = [sparse.diags_array(each) @ self.interpolation for each in by_map]
                found.append((value.clip(0), sparse.hstack(parts, format="csr")))
            self._last = z.tobytes(), found
        return self._last[1]

    def fuel(self, z: Floats) -> tuple[float, Floats]:
        """In g/km."""
        value, jacobian = self.at_points(z)[0]
        return self.per_km @ value, self.per_km @ jacobian

    def shares(self, z: Floats) -> Floats:
        """The NOx and each point's soot, as shares of their limits."""
        _, (nox, _), (soot, _) = self.at_points(z)
        return np.r_[self.per_km @ nox / MOST_NOX, soot / MOST_SOOT]

    def jacobian(self, z: Floats) -> sparse.csr_array:
        _, (_, of_nox), (_, of_soot) = self.at_points(z)
        rows = [sparse.csr_array([self.per_km @ of_nox / MOST_NOX]), of_soot / MOST_SOOT]
        return sparse.vstack(rows, format="csr")

    def excess(self, z: Floats) -> float:
        """The most that any limit is broken by, as a share of its bound."""
        return max(
            self.shares(z).max() - 1, np.abs(self.steps @ z).max() - 1, -z.min(), z.max() - 1
        )

    def scaled(self, maps: js.Maps) -> Floats:
        cells = np.array([maps[name].to_numpy().ravel() for name in MAPS])
        return ((cells.T - self.low) / self.span).T.ravel()

    def search(self, method: str, seconds: float, first: Floats | None = None) -> pd.DataFrame:
        """The time and the fuel of each iterate that meets the limits."""
        is_dense = method == "SLSQP"
        start = time.perf_counter()
        iterates = [(np.inf, np.inf)]

        def note(intermediate_result: Any) -> None:
            z = intermediate_result.x
            if self.excess(z) <= TOLERANCE:
                iterates.append((time.perf_counter() - start, self.fuel(z)[0]))
            if time.perf_counter() - start > seconds:
                raise StopIteration

        jacobian = (lambda z: self.jacobian(z).toarray()) if is_dense else self.jacobian
        limits = [
            optimize.NonlinearConstraint(self.shares, -np.inf, 1, jacobian),
            optimize.LinearConstraint(self.steps.toarray() if is_dense else self.steps, -1, 1),
        ]
        options = {"maxiter": 10_000} | ({"ftol": 1e-7} if is_dense else {"sparse_jacobian": True})
        optimize.minimize(
            self.fuel,
            np.full(self.steps.shape[1], 0.5) if first is None else first,
            jac=True,
            method=method,
            bounds=optimize.Bounds(0, 1),
            constraints=limits,
            callback=note,
            options=options,
        )
        iterates.append((time.perf_counter() - start, np.inf))
        return pd.DataFrame(iterates, columns=["s", "fuel"])


def _ours(models: js.ResponseModels, task: dict[str, Any]) -> tuple[js.Maps, float, float, float]:
    calibrate = js.calibrate  # imports are not timed
    first, found = timed(lambda: calibrate(models, **task))
    return found.maps, first, timed(lambda: calibrate(models, **task))[0], peak_gib()


def calibration(quick: bool = False) -> None:
    warnings.simplefilter("ignore")
    models, task = problem(quick)
    plain = Plain(models, task)
    cells = " × ".join(str(len(axis)) for axis in task["axes"].values())
    heading(f"Three {cells} maps, over {len(plain.at):,} operating points")
    maps, first, later, memory = (
        _ours(models, task) if quick else in_fresh_process(_ours, models, task)
    )
    z = plain.scaled(maps)
    fuel = plain.fuel(z)[0]
    print(f"calibrate: {fuel:.4f} g/km, in {first:.2f} s at first and {later:.2f} s later")

    seconds = 2.0 if quick else PEER_SECONDS
    runs = {method: plain.search(method, seconds) for method in ("SLSQP", "trust-constr")}
    # A peer that runs out of time would flatter the maps, so SLSQP also tries to improve on them.
    polished = plain.search("SLSQP", seconds / 2, z)["fuel"].min()
    print(f"SLSQP from those maps: {polished:.4f} g/km")
    best = min(polished, *(run["fuel"].min() for run in runs.values()))
    best = best if np.isfinite(best) else np.nan
    times = []
    for method, run in runs.items():
        # A peer is charged only for the time until it first came near, had it known to stop.
        near = run.loc[run["fuel"] <= np.fmin(best, fuel) * (1 + WITHIN), "s"]
        ended = run["s"].iloc[-1]
        times.append(near.min() if len(near) else ended)
        outcome = f"within 0.1% after {near.min():.1f} s" if len(near) else "never within 0.1%"
        print(f"{method}: {run['fuel'].min():.4f} g/km, {outcome}; stopped after {ended:.1f} s")
    verdict("Fuel above the peers' best, %", 100 * (fuel / best - 1), most=100 * WITHIN)
    verdict("The worst limit, as a share of its bound", 1 + plain.excess(z), most=1 + 1e-9)
    verdict("Times faster, first call included", min(times) / first, least=10)
    verdict("Peak GiB", memory, most=2)


if __name__ == "__main__":
    calibration("--quick" in sys.argv)
