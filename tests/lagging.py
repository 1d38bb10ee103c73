"""A system with a known delay, lag and steady state, and one model of it that the tests share."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import jaxsurr as js

DT, DELAY, LAG = 0.5, 6, 4.0  # the last two in samples
INPUTS, RESPONSES = ["speed_rpm", "torque_Nm"], ["nox_g_s", "wall_K"]


def settled_nox(speed, torque):
    return 0.2 + (speed / 3000) * (torque / 100) ** 2


def lagged(signal, samples):
    kept = np.exp(-1 / samples)
    return signal[0] + lfilter([1 - kept], [1, -kept], signal - signal[0])


def record(seed, samples=1000, noise=0.02):
    random = np.random.default_rng(seed)

    def steps(low, high):
        holds = random.integers(3, 25, samples)
        return np.repeat(random.uniform(low, high, samples), holds)[:samples]

    speed, torque = steps(1000, 3000), steps(0, 200)
    nox = np.pad(lagged(settled_nox(speed, torque), LAG), (DELAY, 0), "edge")[:samples]
    wall = 400 + lagged(torque, 15)
    columns = {"time_s": DT * np.arange(samples), "speed_rpm": speed, "torque_Nm": torque}
    measured = {
        name: y + noise * y.std() * random.normal(size=samples)
        for name, y in zip(RESPONSES, (nox, wall), strict=True)
    }
    return pd.DataFrame(columns | measured)


@cache
def fitted():
    """Of two records, the second of which has an analyser ten times slower than its logger."""
    sparse = record(1)
    sparse.loc[sparse.index % 10 > 0, "nox_g_s"] = np.nan
    return js.fit_dynamic([record(0), sparse], response=RESPONSES, inputs=INPUTS)
