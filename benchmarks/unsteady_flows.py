"""Synthetic flows on a line, each as a function of a condition c near 1, the times and a seed."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.functions import Floats

X = np.linspace(0, 1, 200)
# In cycles a step, at c = 1.
FREQUENCY = 0.0437


def _wave(c: float, phase: Floats) -> Floats:
    """With two harmonics. Its wavelength changes with c."""
    angle = 2 * np.pi * (1.5 + 0.3 * c) * X - phase[:, None]
    harmonics = np.sin(angle) + 0.4 * np.cos(2 * angle + 1) + 0.15 * np.sin(3 * angle)
    return (0.5 + 0.5 * c) * (0.3 + np.sin(np.pi * X)) * harmonics


def _phase(c: float, count: int, random: np.random.Generator) -> Floats:
    pace = FREQUENCY * (0.6 + 0.35 * c + 0.05 * c**2)
    return 2 * np.pi * (pace * np.arange(count) + random.random())


def _red(memory: Floats, count: int, random: np.random.Generator) -> Floats:
    """First-order autoregressive series (count, memories) of unit variance."""
    noise = random.standard_normal((len(memory), 2 * count + 500))
    series = [lfilter([np.sqrt(1 - m**2)], [1, -m], n) for m, n in zip(memory, noise, strict=True)]
    return np.array(series).T[-count:]


def _mean(c: float) -> Floats:
    return c**2 * np.cos(3 * X)


def periodic(c: float, count: int, random: np.random.Generator) -> Floats:
    return _mean(c) + _wave(c, _phase(c, count, random))


def noisy(c: float, count: int, random: np.random.Generator) -> Floats:
    return periodic(c, count, random) + 0.15 * random.standard_normal((count, len(X)))


def quasi_periodic(c: float, count: int, random: np.random.Generator) -> Floats:
    second = np.cos(9 * X + np.sqrt(0.4) * _phase(c, count, random)[:, None])
    return periodic(c, count, random) + 0.6 * second


def decaying(c: float, count: int, random: np.random.Generator) -> Floats:
    return _mean(c) + np.exp(-np.arange(count) / 400)[:, None] * _wave(c, _phase(c, count, random))


def drifting(c: float, count: int, random: np.random.Generator) -> Floats:
    """Its phase takes a random walk."""
    walk = np.cumsum(0.08 * random.standard_normal(count))
    return _mean(c) + _wave(c, _phase(c, count, random) + walk)


def broadband(c: float, count: int, random: np.random.Generator, slope: float = 5 / 3) -> Floats:
    """Standing modes whose variance falls as a power of their number. Large ones live longer."""
    k = np.arange(1, 151)
    shapes = np.cos(np.pi * np.outer(k, X) + k[:, None] ** 2) * k[:, None] ** (-slope / 2)
    return _mean(c) + (0.5 + 0.5 * c) * _red(np.exp(-(k ** (2 / 3)) / 20), count, random) @ shapes


def flat_spectrum(c: float, count: int, random: np.random.Generator) -> Floats:
    return broadband(c, count, random, slope=0.8)


def convected(c: float, count: int, random: np.random.Generator) -> Floats:
    """Eddies of all sizes that are carried along while they change."""
    k = np.arange(1, 91)
    real, imaginary = (_red(np.exp(-(k ** (2 / 3)) / 60), count, random) for _ in range(2))
    moved = (real + 1j * imaginary) * np.exp(-0.06j * (0.7 + 0.3 * c) * np.outer(range(count), k))
    return _mean(c) + (moved @ (np.exp(1j * np.pi * np.outer(k, X)) * k[:, None] ** -0.7)).real


def bistable(c: float, count: int, random: np.random.Generator) -> Floats:
    """It changes sides every 80 steps on average, amid broadband motion."""
    side = np.cumprod(np.where(random.random(count) < 1 / 80, -1, 1)) * random.choice([-1, 1])
    return 0.25 * broadband(c, count, random) + np.outer(side, np.tanh(8 * X - 4))


def tone_in_turbulence(c: float, count: int, random: np.random.Generator) -> Floats:
    return periodic(c, count, random) + 0.3 * broadband(c, count, random)


FLOWS = (
    *(periodic, noisy, quasi_periodic, decaying, drifting),
    *(tone_in_turbulence, bistable, broadband, flat_spectrum, convected),
)
