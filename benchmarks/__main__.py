"""Time every feature beside its peers, or run the studies that are named. Nothing is installed."""

import argparse
import json
import os
import platform
import sys
import warnings
from importlib.metadata import distributions
from pathlib import Path

import jax
import pandas as pd
import psutil

from benchmarks import (
    accuracy,
    autoencoders,
    calibration,
    deployment,
    designs,
    field_accuracy,
    forecasts,
    mixed,
    modal,
    priors,
    report,
    scale,
    timing,
    training,
)
from benchmarks.dynamic import studies as dynamic
from benchmarks.jobs import FEATURES

STUDIES = {
    study.__name__: study
    for study in (
        *(accuracy.reference, accuracy.development, accuracy.unseen, accuracy.networks),
        *(accuracy.short_development, accuracy.short_sealed),
        *(mixed.mixed, priors.priors, priors.idle_priors, calibration.calibration),
        *(designs.designs, designs.tight_designs),
        *(dynamic.dynamic_reference, dynamic.dynamic_development, dynamic.dynamic_unseen),
        dynamic.dynamic_speed,
        *(field_accuracy.steady, field_accuracy.wake, field_accuracy.lattice_wake),
        *(field_accuracy.transient, scale.large_surfaces, scale.large_mesh_files),
        *(modal.spod, modal.false_peaks, forecasts.forecasts),
        *(deployment.latencies, deployment.exports, deployment.transients, training.training),
        *(deployment.field_exports, autoencoders.autoencoders),
        *(scale.long_tables, scale.growth, scale.long_predictions, scale.long_records),
    )
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "studies", nargs="*", help=f"speed (the default), all, {', '.join(STUDIES)}"
    )
    parser.add_argument("--only", default="", help="time the features whose names contain this")
    parser.add_argument(
        "--quick", action="store_true", help="the smallest sizes once, to find errors"
    )
    parser.add_argument("--json", type=Path, default=Path("results/benchmarks.json"))
    options = parser.parse_args()
    options.studies = (
        ["speed", *STUDIES] if "all" in options.studies else options.studies or ["speed"]
    )
    if unknown := set(options.studies) - {"speed", *STUDIES}:
        parser.error(f"there is no study {unknown.pop()!r}")
    return options


def machine() -> dict[str, object]:
    cpuinfo = Path("/proc/cpuinfo")
    names = (
        [line for line in cpuinfo.read_text().splitlines() if "model name" in line]
        if cpuinfo.exists()
        else []
    )
    return {
        "processor": names[0].partition(": ")[2] if names else platform.processor(),
        "cores": os.cpu_count(),
        "memory GiB": round(psutil.virtual_memory().total / 2**30),
        "device": jax.devices()[0].device_kind,
        "python": platform.python_version(),
    }


def speed(only: str, quick: bool) -> list[dict[str, object]]:
    report.heading("Speed, the least ratio first")
    rows = []
    for feature in (feature for feature in FEATURES if only in feature.name):
        for size in feature.sizes[: 1 if quick else None]:
            print(f"{feature.name} {size}", file=sys.stderr)
            job = timing.measured, feature, size, quick
            rows.append(job[0](*job[1:]) if quick else timing.in_fresh_process(*job))
    table = pd.DataFrame(rows).drop(columns="peers", errors="ignore")
    table = table.sort_values("ratio") if "ratio" in table else table
    print(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""))
    return rows


def main() -> None:
    options, hardware, rows = arguments(), machine(), []
    warnings.simplefilter("ignore")
    print(hardware)
    for name in options.studies:
        if name == "speed":
            rows = speed(options.only, options.quick)
        else:
            STUDIES[name]()
    results = {
        "machine": hardware,
        "versions": dict(sorted((d.name, d.version) for d in distributions())),
    }
    for name, records in (("speed", rows), ("targets", report.VERDICTS)):
        results[name] = json.loads(pd.DataFrame(records).to_json(orient="records"))  # NaN to null
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
