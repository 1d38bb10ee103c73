"""Time and memory of DMD, POD and fitting on snapshots of 352 × 256."""

import logging
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np

import jaxsurr as js
from benchmarks.processes import PEAK_AT_EXIT
from benchmarks.report import heading, verdict
from benchmarks.speed import seconds

FIT = """
import time, jaxsurr as js
from benchmarks.decompositions import snapshots
cases, start = [snapshots(seed) for seed in range(3)], time.perf_counter()
js.fit_field(cases, dict(yaw=[2.5, 5, 10]), {options})
print(time.perf_counter() - start)
"""


def snapshots(seed: int = 0) -> np.ndarray:
    """660 snapshots in float32, at steps of 0.1: twelve travelling waves and noise."""
    random = np.random.default_rng(seed)
    x, y = np.ogrid[:6:352j, :4:256j]
    waves = np.array(
        [np.exp(1j * (k * x + np.sqrt(k) * y)) / k for k in range(1, 13)], np.complex64
    )
    phases = np.exp(2j * np.pi * np.outer(0.1 * np.arange(660), 0.23 * np.arange(1, 13) ** 0.9))
    record = random.standard_normal((660, 352, 256), np.float32)
    for snapshot, phase in zip(record, phases.astype(np.complex64), strict=True):
        snapshot[:] = 0.01 * snapshot + np.tensordot(phase, waves, 1).real
    return record


def decomposing() -> None:
    heading("DMD and POD of 660 × 352 × 256 in float32, rank 20")
    record = snapshots()
    columns = record.reshape(len(record), -1).T
    dmd = partial(js.dmd, record, dt=0.1, rank=20)
    pod = partial(js.fit_field, [record], {"yaw": [5]}, latents=20)
    times = {}
    for name, call in (("DMD", dmd), ("POD", pod)):
        first, times[name] = seconds(call, 1), seconds(call, 7)
        print(f"jaxsurr {name}: {times[name]:.2f} s; first call {first:.2f} s")

    if find_spec("pydmd"):
        import pydmd

        theirs = pydmd.DMD(svd_rank=20, exact=True, opt=True)
        took = seconds(partial(theirs.fit, columns), 1)
        gap = np.abs(np.sort(theirs.frequency / 0.1) - np.sort(dmd().frequency)).max()
        verdict(f"PyDMD, {took:.1f} s, frequencies within {gap:.0e}", took / times["DMD"], least=15)
    if find_spec("ezyrb"):
        import ezyrb

        logging.getLogger("ezyrb").setLevel(logging.ERROR)
        for method in ("svd", "randomized_svd", "correlation_matrix"):
            theirs = ezyrb.POD(method, rank=20)
            took = seconds(lambda theirs=theirs: theirs.fit(columns).transform(columns), 1)
            verdict(f"EZyRB {method}, {took:.2f} s", took / times["POD"], least=15)


def field_memory() -> None:
    heading("fit_field on 1,980 × 352 × 256 in float32, in a fresh process")
    if sys.platform != "linux":
        print("Skipped: peak memory is read from Linux's /proc.")
        return
    for options in ("model='pod'", "model='vae'", "model='vae', preset='paper', epochs=2"):
        command = [sys.executable, "-c", PEAK_AT_EXIT + FIT.format(options=options)]
        took, peak = map(float, subprocess.check_output(command, text=True).split())
        verdict(f"{options}, {took:.0f} s, peak GiB", peak / 2**20, most=3)
