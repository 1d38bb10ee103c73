"""Records of systems with memory: measured engines, and simulators that stand for other plants.

The simulators are plausible rather than calibrated. Those in UNSEEN played no part in the design.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import butter, cheby1, lfilter

type Random = np.random.Generator
type Floats = np.ndarray

PETROL_INPUTS = ["speed", "load", "lambda", "ignition_angle", "fuel_cutoff"]
DUAL_FUEL_INPUTS = ["doi_main", "doi_h2", "soi_main", "pilot_to_main"]


@dataclass(frozen=True)
class System:
    train: list[pd.DataFrame]
    test: list[pd.DataFrame]
    inputs: list[str]
    responses: list[str]


def petrol(*responses: str) -> System:
    path = Path(os.environ["JAXSURR_DATA"], "bosch-engine-transient")
    train = [pd.read_parquet(path / f"gengine1_train_{n}.parquet") for n in (10, 11, 30, 31)]
    test = [pd.read_parquet(path / f"gengine1_test_{n}.parquet") for n in (53, 54)]
    return System(train, test, PETROL_INPUTS, list(responses))


def dual_fuel(*responses: str) -> System:
    path = Path(os.environ["JAXSURR_DATA"], "alberta-dual-fuel")
    train, test = (pd.read_parquet(path / f"{name}.parquet") for name in ("train_502", "test_507"))
    return System([train], [test], DUAL_FUEL_INPUTS, list(responses))


def simulated(
    simulate: Callable[[Random, int], tuple[dict[str, Floats], dict[str, Floats]]],
    dt: float,
    train: list[int],
    test: list[int],
    noise: float,
) -> System:
    """Records of these lengths. `noise` is a share of each response's standard deviation."""
    random = np.random.default_rng(1)
    records = []
    for count in train + test:
        inputs, outputs = simulate(random, count)
        noisy = {k: y + noise * y.std() * random.normal(size=count) for k, y in outputs.items()}
        records.append(pd.DataFrame({"time_s": dt * np.arange(count), **inputs, **noisy}))
    return System(records[: len(train)], records[len(train) :], list(inputs), list(outputs))


def steps(random: Random, count: int, low: float, high: float, *holds: int) -> Floats:
    """Random levels, each held for between `holds` samples."""
    lengths = random.integers(*holds, size=count // holds[0] + 1)
    return np.repeat(random.uniform(low, high, len(lengths)), lengths)[:count]


def lag(signal: Floats, samples: float, start: float | None = None) -> Floats:
    """A first-order lag, from rest unless `start` says otherwise."""
    kept = np.exp(-1 / samples)
    start = signal[0] if start is None else start
    return lfilter([1 - kept], [1, -kept], signal - start) + start


def delayed(signal: Floats, samples: int) -> Floats:
    return np.r_[np.full(samples, signal[0]), signal[: len(signal) - samples]]


def coloured(random: Random, count: int, band: float) -> Floats:
    """Gaussian noise of unit variance below a share of the Nyquist frequency."""
    signal = lfilter(*butter(4, band), random.normal(size=count + 500))[500:]
    return signal / signal.std()


def turbo_diesel(random: Random, count: int) -> tuple[dict, dict]:
    """At 10 Hz: boost lags the fuel, the walls lag further, and soot spikes when air is short."""
    speed = lag(steps(random, count, 900, 3500, 30, 250), 12)
    fuel = lag(steps(random, count, 4, 60, 8, 150), 2)
    valve = steps(random, count, 0, 1, 20, 200)
    boost = lag(1 + fuel / 45 * np.tanh(speed / 2000) * (1 - 0.3 * valve), 14)
    egr = lag(0.4 * valve / boost, 5)
    wall = lag(fuel * speed / 1e5, 500)
    richness = fuel / (55 * boost * (1 - egr))
    nox = 900 * richness * np.exp(-5 * egr + 0.5 * wall - speed / 6000)
    soot = 0.1 + np.exp(7 * (richness - 0.6))
    outputs = {"nox": lag(delayed(nox, 17), 8), "soot": lag(delayed(soot, 4), 2)}
    return {"speed": speed, "fuel": fuel, "valve": valve}, outputs


def short_cycle(random: Random, count: int) -> tuple[dict, dict]:
    """At 1 Hz: a lorry's NOx rate, seen by an analyser 6 s later."""
    speed = lag(steps(random, count, 600, 1900, 4, 40), 3)
    torque = np.maximum(lag(steps(random, count, -500, 2000, 2, 20), 1), 0)
    boost = lag(torque / 2000, 3)
    warmth = lag(speed * torque / 2e6, 60)
    nox = speed / 1e3 * (torque / 1e3) ** 1.3 * (1 + 1.5 * np.maximum(torque / 2000 - boost, 0))
    outputs = {"nox": lag(delayed(0.05 + nox * (0.7 + 0.4 * warmth), 6), 1.5)}
    return {"speed": speed, "torque": torque}, outputs


def battery(random: Random, count: int) -> tuple[dict, dict]:
    """At 1 Hz: a cell of 5 Ah from 90% charge, with two RC pairs and a resistance that warms."""
    current = steps(random, count, -8, 12.5, 2, 40)
    current[:10] = 0
    charge = 0.9 - np.cumsum(current) / (5 * 3600)
    temperature = 25 + lag(0.4 * current**2, 400, start=0)
    resistance = 0.02 * np.exp(-(temperature - 25) / 40) * (1 + 0.5 * np.exp(-6 * charge))
    open_circuit = 3.3 + 0.8 * charge - 0.35 * np.exp(-9 * charge) + 0.05 * np.sin(6 * charge)
    polarisation = 0.04 * lag(np.arcsinh(current / 3), 12) + 0.012 * lag(current, 150)
    voltage = open_circuit - resistance * current - polarisation
    return {"current": current}, {"voltage": voltage, "temperature": temperature}


def tanks(random: Random, count: int) -> tuple[dict, dict]:
    """Two tanks in a cascade, which overflow and start part full."""
    pump = np.clip(2.9 + 1.1 * coloured(random, count, 0.03), 0, None)
    upper, lower = 6.0, 5.2
    level = np.empty(count)
    for k in range(count):
        outflow = 0.18 * np.sqrt(upper)
        upper = np.clip(upper + 0.155 * pump[k] - outflow, 0, 10)
        level[k] = lower = np.clip(lower + 1.1 * outflow - 0.19 * np.sqrt(lower), 0, 10)
    return {"pump": pump}, {"level": level}


def spring(random: Random, count: int) -> tuple[dict, dict]:
    """A lightly damped mass on a stiffening spring: Duffing's oscillator."""
    force = coloured(random, count, 0.25)
    position = velocity = 0.0
    positions = np.empty(count)
    for k in range(count):
        for _ in range(8):
            velocity += 0.04 * (force[k] - 0.2 * velocity - position - 0.02 * position**3)
            position += 0.04 * velocity
        positions[k] = position
    return {"force": force}, {"position": positions}


def three_way_catalyst(random: Random, count: int) -> tuple[dict, dict]:
    """At 10 Hz: stored oxygen hides a rich or lean mixture until it runs out."""
    flow = lag(steps(random, count, 0.2, 1.5, 20, 200), 6)
    mixture = lag(steps(random, count, -0.06, 0.06, 5, 60), 2)
    stored = np.full(count, 0.5)
    for k in range(1, count):
        room = 1 - stored[k - 1] if mixture[k] > 0 else stored[k - 1]
        stored[k] = stored[k - 1] + 1.2 * flow[k] * mixture[k] * room
    brick = lag(400 + 350 * flow, 900)
    slip = 0.02 + np.maximum(-mixture, 0) * 15 * (1 - stored) ** 2
    outputs = {
        "co": lag(delayed(flow * slip * np.exp(-(brick - 700) / 300), 25), 6),
        "brick": brick,
    }
    return {"flow": flow, "mixture": mixture}, outputs


def bus_cycle(random: Random, count: int) -> tuple[dict, dict]:
    """At 1 Hz: a gas engine's NOx concentration, with a knee at high load, seen 6 s later."""
    pedal = np.clip(0.35 + 0.35 * coloured(random, count, 0.2), 0, 1)
    speed = 700 + 1300 * lag(pedal, 8) + 150 * coloured(random, count, 0.08)
    advance = steps(random, count, -4, 4, 10, 80)
    knee = 1 / (1 + np.exp(-12 * (pedal - 0.55)))
    nox = (150 + 500 * pedal + 600 * knee * (1 - lag(knee, 5) / 2)) * np.exp(0.05 * advance)
    outputs = {"nox": lag(delayed(nox * (1500 / speed) ** 0.4, 6), 2.5)}
    return {"pedal": pedal, "speed": speed, "advance": advance}, outputs


def iron_phosphate_cell(random: Random, count: int) -> tuple[dict, dict]:
    """At 1 Hz: a flat open-circuit voltage with hysteresis, in a chamber whose heat changes."""
    current = 3 * coloured(random, count, 0.1) + 2 * np.sign(np.sin(np.arange(count) / 350))
    chamber = steps(random, count, 5, 40, 400, 1200)
    charge = 0.85 - np.cumsum(current) / 3600
    hysteresis = np.zeros(count)
    for k in range(1, count):
        toward = -np.sign(current[k]) - hysteresis[k - 1]
        hysteresis[k] = hysteresis[k - 1] + 0.01 * abs(current[k]) * toward
    resistance = 0.015 * np.exp(-(lag(chamber, 200) - 25) / 30)
    voltage = 3.25 + 0.1 * np.tanh(3 * (charge - 0.5)) + 0.025 * hysteresis
    voltage -= resistance * (current + 0.8 * lag(current, 30))
    return {"current": current, "chamber": chamber}, {"voltage": voltage}


def furnace(random: Random, count: int) -> tuple[dict, dict]:
    """A load that radiates heat away, behind a valve that saturates. It starts cold."""
    valve = steps(random, count, 0.1, 1, 20, 110)
    door = steps(random, count, 0, 1, 30, 150)
    wall = load = 0.6
    loads = np.empty(count)
    for k in range(count):
        wall += (1.6 * np.tanh(2 * valve[k]) - wall**4 * (1 + 0.5 * door[k])) / 120
        loads[k] = load = load + (wall**4 - load**4) / 90
    return {"valve": valve, "door": door}, {"load": 1000 * loads}


def amplifier(random: Random, count: int) -> tuple[dict, dict]:
    """A filter, a diode's curve and another filter: a Wiener-Hammerstein system."""
    drive = coloured(random, count, 0.3)
    inner = lfilter(*cheby1(3, 0.5, 0.17), drive)
    output = lfilter(*butter(3, 0.2), inner - 0.7 * np.logaddexp(0, 5 * (inner - 0.3)) / 5)
    return {"drive": drive}, {"output": output}


REFERENCE = {
    "petrol": partial(petrol, "NOx", "CO2", "HC", "T_exhaust_manifold"),
    "dual-fuel": partial(dual_fuel, "nox", "imep"),
}
DEVELOPMENT = {
    "turbo diesel": partial(simulated, turbo_diesel, 0.1, [9000, 9000], [9000], 0.03),
    "short cycle": partial(simulated, short_cycle, 1.0, [1200], [1800], 0.04),
    "battery": partial(simulated, battery, 1.0, [5000] * 3, [4500] * 2, 0.01),
    "tanks": partial(simulated, tanks, 4.0, [1000], [1000] * 2, 0.02),
    "spring": partial(simulated, spring, 0.01, [6000], [4000], 0.02),
}
UNSEEN = {
    "catalyst": partial(simulated, three_way_catalyst, 0.1, [12000] * 2, [12000], 0.03),
    "bus cycle": partial(simulated, bus_cycle, 1.0, [1200], [1800], 0.05),
    "iron phosphate": partial(simulated, iron_phosphate_cell, 1.0, [4400] * 2, [4400] * 2, 0.02),
    "furnace": partial(simulated, furnace, 10.0, [1000], [1000] * 2, 0.02),
    "amplifier": partial(simulated, amplifier, 1e-4, [8000], [4000], 0.01),
    "petrol, others": partial(petrol, "CO", "O2", "particle_number", "T_catalyst"),
    "dual-fuel, other": partial(dual_fuel, "soot"),
}
