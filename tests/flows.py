"""Flows with known means, fluctuations and frequencies."""

from functools import cache

import numpy as np
import xarray as xr

import jaxsurr as js

YAW = [2.5, 5, 10]
DT, FREQUENCY = 0.25, 0.2
X, Y = np.linspace(0, 4, 20), np.linspace(-1, 1, 12)
KINDS = {
    "pod": {"latents": 2},
    "vae": {"model": "vae", "epochs": 150},
    "paper": {"model": "vae", "preset": "paper", "epochs": 8, "batch_size": 16},
}


def mean(yaw, x=X, y=Y):
    x, y = np.ix_(x, y)
    return -2 + 0.05 * yaw * np.sin(x) * y + 0.004 * yaw**2 * np.cos(3 * y) * np.exp(-x)


def snapshots(yaw, times=None, x=X, y=Y):
    """A travelling wave and its second harmonic, about the mean."""
    times = DT * np.arange(80) if times is None else times
    t, along, across = np.ix_(times, x, y)
    phase = 2 * along - 2 * np.pi * FREQUENCY * t + yaw
    wave = np.sin(phase) * np.cos(across) + 0.5 * np.cos(2 * phase) * np.sin(2 * across)
    return mean(yaw, x, y) + (0.5 + yaw / 20) * wave


def labelled(yaw, times=None, x=X, y=Y):
    times = DT * np.arange(80) if times is None else times
    coords = {"time": times, "x": x, "y": y}
    return xr.DataArray(snapshots(yaw, times, x, y), coords, name="cp", attrs={"units": "1"})


def fit(cases=None, **options):
    return js.fit_field(
        [labelled(y) for y in YAW] if cases is None else cases, {"yaw": YAW}, **options
    )


@cache
def fitted(kind):
    return fit(**KINDS[kind])


def relative(predicted, true):
    return np.linalg.norm(predicted - true) / np.linalg.norm(true)
