"""DMD, POD, and the VAE's fit and decoding."""

import logging
from functools import partial
from typing import Any

import numpy as np

import jaxsurr as js
from benchmarks.timing import Call, Feature, Job

SHAPES = [(120, 44, 32), (660, 352, 256), (660, 1112, 810)]
FREQUENCIES = 0.23 * np.arange(1, 13) ** 0.9


def snapshots(shape: tuple[int, int, int], seed: int = 0, first: int = 0) -> np.ndarray:
    """In float32, at steps of 0.1: twelve travelling waves and noise."""
    x, y = np.ogrid[: 6 : shape[1] * 1j, : 4 : shape[2] * 1j]
    waves = np.array(
        [np.exp(1j * (k * x + np.sqrt(k) * y)) / k for k in range(1, 13)], np.complex64
    )
    phases = np.exp(2j * np.pi * np.outer(0.1 * (first + np.arange(shape[0])), FREQUENCIES))
    record = np.random.default_rng([seed, first]).standard_normal(shape, np.float32)
    for snapshot, phase in zip(record, phases.astype(np.complex64), strict=True):
        snapshot[:] = 0.01 * snapshot + np.tensordot(phase, waves, 1).real
    return record


def decomposing(shape: tuple[int, int, int]) -> Job:
    record = snapshots(shape)

    def theirs() -> Call:
        import pydmd

        columns = record.reshape(len(record), -1).T
        return lambda: pydmd.DMD(svd_rank=20, exact=True, opt=True).fit(columns).frequency / 0.1

    def error(found: np.ndarray) -> float:
        return np.abs(found[:, None] - FREQUENCIES[:8]).min(axis=0).max()

    return Job(lambda: js.dmd(record, dt=0.1, rank=20).frequency, {"PyDMD": theirs}, error)


def _ezyrb(method: str, record: np.ndarray) -> Call:
    import ezyrb

    logging.getLogger("ezyrb").setLevel(logging.ERROR)
    columns = record.reshape(len(record), -1).T
    return lambda: ezyrb.POD(method, rank=20).fit(columns).transform(columns)


def reducing(shape: tuple[int, int, int]) -> Job:
    record = snapshots(shape)
    methods = ("svd", "randomized_svd", "correlation_matrix")
    others = {f"EZyRB, {method}": partial(_ezyrb, method, record) for method in methods}
    return Job(partial(js.fit_field, [record], {"yaw": [5]}, latents=20), others)


def _vae(shape: tuple[int, int, int], **options: Any) -> Call:
    cases = [snapshots(shape, seed) for seed in range(3)]
    for level, case in enumerate(cases):
        case += level
    return partial(js.fit_field, cases, {"yaw": [2.5, 5, 10]}, model="vae", **options)


def training(shape: tuple[int, int, int]) -> Job:
    return Job(_vae(shape), error=lambda model: 1 - model.explained)


def decoding(shape: tuple[int, int, int]) -> Job:
    model = _vae(shape, epochs=20)()
    modes = model.fluctuation.coder.pod.modes
    floor = {"the product with the modes": lambda: partial(np.matmul, modes[:, 0].copy(), modes)}
    return Job(partial(model.decode, [0.5, 0.5], {"yaw": 7.5}), floor, is_baseline=True)


FEATURES = [
    Feature("dmd", decomposing, SHAPES),
    Feature("fit_field pod", reducing, SHAPES),
    Feature("fit_field vae", training, SHAPES),
    Feature("decode", decoding, SHAPES),
]
