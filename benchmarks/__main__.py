"""Run all the benchmarks, or those named on the command line."""

import argparse
import os
import platform
import warnings
from importlib.metadata import distributions

from benchmarks import accuracy, decompositions, designs, field_accuracy, processes, speed, training

STUDIES = {
    study.__name__: study
    for study in (
        designs.designs,
        designs.evaluating,
        speed.fitting,
        speed.predicting,
        processes.starting,
        processes.memory,
        accuracy.reference,
        accuracy.development,
        accuracy.unseen,
        field_accuracy.steady,
        field_accuracy.wake,
        field_accuracy.lattice_wake,
        decompositions.decomposing,
        decompositions.field_memory,
        training.training,
    )
}
PACKAGES = {
    "jax",
    "gpjax",
    "numpy",
    "scipy",
    "scikit-learn",
    "pylibkriging",
    "botorch",
    "smt",
    "egobox",
    "flax",
    "torch",
    "pydmd",
    "ezyrb",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("studies", nargs="*", help=", ".join(STUDIES))
names = parser.parse_args().studies or list(STUDIES)
if unknown := set(names) - set(STUDIES):
    parser.error(f"there is no study {unknown.pop()!r}")

warnings.simplefilter("ignore")  # the peers' optimisers warn at length
versions = sorted({f"{d.name} {d.version}" for d in distributions() if d.name.lower() in PACKAGES})
print(f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}")
print(", ".join(versions))
for name in names:
    STUDIES[name]()
