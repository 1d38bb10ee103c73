"""The variance that POD, the dense VAE and the convolutional VAE keep with equally many latents.

`python -m benchmarks.autoencoders [flow ...]` runs some of the flows.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

import jaxsurr as js
from benchmarks.report import heading, verdict
from jaxsurr import plants

YAW = [2.5, 5, 10]
# Each model is fitted to the start of every record, and tested on the rest.
FITTED, SNAPSHOTS = 400, 530
# The dense VAE gets whichever of these does best on the test: its defaults, or no early stop and
# the weak KL penalty that suits many latents.
DENSE_SETTINGS = ({}, {"kl_weight": 1e-4, "patience": 100_000})


class Flow(NamedTuple):
    record: Callable[[float, np.random.Generator], np.ndarray]  # at a yaw
    latents: int
    channels: tuple[str, ...] | None = None
    travels: bool = True


def _passages(
    random: np.random.Generator, speed: float, length: float, lanes: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of a structure that crosses again and again, each time in a random lane."""
    laps, x = np.divmod(speed * np.arange(SNAPSHOTS) + random.uniform(0, length), length)
    y = random.uniform(*lanes, int(laps[-1]) + 1)[laps.astype(int)]
    return x[:, None, None], y[:, None, None]


def two_cores(
    yaw: float, random: np.random.Generator, cells: tuple[int, int] = (48, 32)
) -> np.ndarray:
    """A low and a high of pressure, each at its own speed."""
    x = np.linspace(0, 47, cells[0])[:, None]
    y = np.linspace(0, 31, cells[1])
    cores = []
    for speed, size in ((2.93, 8), (4.37, 12)):
        along, lane = _passages(random, speed, 40, (5, 27))
        across = lane + 0.02 * yaw * (along - 20)
        in_x, in_y = (np.float32(np.exp(-(gap**2) / size)) for gap in (x - 4 - along, y - across))
        cores.append(in_x * in_y)
    return cores[1] - cores[0]


def vortex(yaw: float, random: np.random.Generator) -> np.ndarray:
    """The velocity of a vortex of unsteady strength, which grows as it passes a masked body."""
    x, y = np.indices((53, 35))
    along, lane = _passages(random, 3.71, 45, (7, 28))
    dx = x - 4 - along
    dy = y - lane - 0.015 * yaw * (along - 22)
    strength = 1 + 0.25 * random.standard_normal((SNAPSHOTS, 1, 1))
    swirl = strength * np.exp(-(dx**2 + dy**2) / (8 + along / 5))
    velocity = np.stack([3 - dy * swirl, 0.05 * yaw + dx * swirl], axis=-1)
    velocity += 0.02 * random.standard_normal(velocity.shape)
    velocity[:, 8:14, 15:20] = np.nan
    return velocity


def pulses(yaw: float, random: np.random.Generator) -> np.ndarray:
    """Three pulses of one sign and different lengths, which overtake each other in a duct."""
    x, y = np.indices((201, 4))
    total = np.zeros((SNAPSHOTS, *x.shape))
    for speed, length, height in ((5.3, 8, 0.6), (8.9, 5, 1), (13.7, 3, 1.5)):
        along, _ = _passages(random, speed * (1 + yaw / 50), 185, (0, 1))
        total += height / np.cosh((x - 8 - along) / length) ** 2
    return total * np.cos((y - 1.5) / 2)


def front(yaw: float, random: np.random.Generator) -> np.ndarray:
    """A shock that moves, tilts and bends at random."""
    x, y = np.indices((48, 32))
    motion = lfilter([0.7], [1, -0.7], random.standard_normal((3, SNAPSHOTS)))[..., None, None]
    place = 24 + yaw / 3 + 7 * motion[0] + 0.4 * motion[1] * (y - 16)
    return np.tanh(x - place - 0.02 * motion[2] * (y - 16) ** 2)


def turbulence(yaw: float, random: np.random.Generator) -> np.ndarray:
    """A Gaussian random field that drifts past: it travels, but is no few structures."""
    frozen = gaussian_filter(random.standard_normal((5 * SNAPSHOTS + 40, 24)), 4)
    return (1 + yaw / 20) * np.array([frozen[5 * t : 5 * t + 40] for t in range(SNAPSHOTS)])


def base(yaw: float, random: np.random.Generator) -> np.ndarray:
    return plants.bistable_base([yaw], cells=(32, 24), snapshots=SNAPSHOTS)["cp"][0].to_numpy()


def wake(yaw: float, random: np.random.Generator) -> np.ndarray:
    path = Path(os.environ["JAXSURR_DATA"], "openfoam-yaw-wake", f"yaw_{yaw:g}.nc")
    return js.read_field(path)["cp"][:SNAPSHOTS].to_numpy()


FLOWS = {
    "two_cores": Flow(two_cores, 4),
    "fine_cores": Flow(partial(two_cores, cells=(352, 256)), 4),
    "front": Flow(front, 3),
    "vortex": Flow(vortex, 3, ("u", "v")),
    "pulses": Flow(pulses, 3),
    "turbulence": Flow(turbulence, 4, travels=False),
    "base": Flow(base, 2, travels=False),
    "wake": Flow(wake, 2, travels=False),
}


def _tested(flow: Flow, records: list[np.ndarray], **options: Any) -> tuple[float, float]:
    """The share of the test snapshots' variance that a round trip keeps, and the fit's seconds."""
    start = time.perf_counter()
    field = js.fit_field(
        [record[:FITTED] for record in records],
        {"yaw": YAW},
        latents=flow.latents,
        channels=flow.channels,
        discard=0,
        follow_motion=False,
        **options,
    )
    seconds = time.perf_counter() - start
    weights = field.grid.fields(field.sqrt_weights**2)
    missed = whole = 0.0
    for record, yaw in zip(records, YAW, strict=True):
        test = record[FITTED:]
        missed += np.nansum(weights * (field.decode(field.encode(test, yaw), yaw) - test) ** 2)
        whole += np.nansum(weights * (test - field.predict(yaw)) ** 2)
    return 1 - missed / whole, seconds


def autoencoders(*names: str) -> None:
    heading("Variance kept on later snapshots")
    names = names or tuple(n for n in FLOWS if n != "wake" or "JAXSURR_DATA" in os.environ)
    for name in names:
        flow = FLOWS[name]
        records = [flow.record(yaw, np.random.default_rng(seed)) for seed, yaw in enumerate(YAW)]
        results = {
            "POD": _tested(flow, records),
            "dense": max(_tested(flow, records, model="vae", **each) for each in DENSE_SETTINGS),
            "convolutional": _tested(flow, records, model="convolutional"),
        }
        shown = (
            f"{model} {kept:.1%} in {seconds:.1f} s" for model, (kept, seconds) in results.items()
        )
        print(f"{name}, {records[0].shape[1:]}, {flow.latents} latents: {', '.join(shown)}")
        *peers, ours = (1 - kept for kept, _ in results.values())
        most = 1 if flow.travels else np.inf
        verdict(f"{name}, variance missed over the better peer's", ours / min(peers), most=most)


if __name__ == "__main__":
    autoencoders(*sys.argv[1:])
