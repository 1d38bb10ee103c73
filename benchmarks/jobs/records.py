"""Models with memory, and an ECU's maps, in Python and as commands."""

from functools import partial

import numpy as np

import jaxsurr as js
from benchmarks import calibration
from benchmarks.accuracy import rmse
from benchmarks.dynamic import peers, systems
from benchmarks.dynamic.studies import fitted
from benchmarks.jobs.interfaces import command
from benchmarks.timing import Call, Feature, Job

SAMPLES = [1000, 20_000]


def _furnace(samples: int) -> systems.System:
    return systems.simulated(systems.furnace, 10.0, [samples], [samples], 0.02)


def fitting(samples: int) -> Job:
    system = _furnace(samples)
    true = system.test[0][system.responses].to_numpy()

    def theirs() -> Call:
        import torch  # noqa: F401  (so that it is skipped by name)

        return partial(peers.gru, system)

    return Job(
        lambda: fitted(system).predict(system.test[0]),
        {"a GRU": theirs},
        lambda found: rmse(np.reshape(found, true.shape) - true),
    )


def asking(line: str, samples: int) -> Job:
    system = _furnace(samples)
    js.save(fitted(system), "m")
    system.test[0].to_csv("t.csv", index=False)
    return Job(command(line))


def calibrating(cells: int) -> Job:
    models, task = calibration.problem(quick=cells < 16)
    js.save(models, "m")
    task["over"].to_csv("t.csv", index=False)
    axes = " ".join(f"--axis {name}={cells}" for name in task["axes"])
    limit = f"--limit soot=,{calibration.MOST_SOOT}"
    return Job(command(f"calibrate m --minimize fuel_g_s {axes} --over t.csv {limit} --out m.dcm"))


FEATURES = [
    Feature("fit_dynamic", fitting, SAMPLES),
    Feature("process: jaxsurr predict, dynamic", partial(asking, "predict m t.csv"), SAMPLES),
    Feature("process: jaxsurr export, dynamic", partial(asking, "export m m.fmu"), SAMPLES[1:]),
    Feature("process: jaxsurr calibrate", calibrating, [4, 16]),
]
