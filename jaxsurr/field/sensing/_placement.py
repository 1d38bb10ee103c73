"""Placing taps one after another, each where it most lowers the error of the whole field.

Each is then lifted and placed again, given the others. This is A-optimal design by exchange.
Pivoted QR keeps the readings independent; this also weighs the sensors' noise, and how much of the
field each reading speaks for.
"""

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.field.ensemble._ensemble import Ensemble, cell_variance

# More places than this are so close together that a random few serve as well,
MOST_PLACES = 10_000
# beside this share of them where the flow varies most, which may be a small region.
LIVELIEST_SHARE = 0.2
# Taps are placed again until none moves, up to so many times each and so many in all.
MOST_SWEEPS = 8
MOST_EXCHANGES = 200


def placed(ensemble: Ensemble, allowed: Indices, noise: Floats, count: int) -> Indices:
    """So many of the `allowed` cells. `noise` is each cell's variance."""
    places = _thinned(ensemble, allowed, max(MOST_PLACES, count))
    # In units in which every coefficient starts with a variance of 1.
    signals = ensemble.modes[:, places] * np.sqrt(ensemble.variances)[:, None]
    blur = (noise + ensemble.leftover)[places] * ensemble.sqrt_weights[places] ** 2
    covariances = signals.copy()  # of each coefficient with each place, given the taps so far
    chosen: list[int] = []

    def change(place: int, sign: int) -> None:
        """Add a tap, or with a sign of -1 remove it."""
        own = covariances[:, place]
        variance = signals[:, place] @ own + sign * blur[place]
        covariances[:] -= np.outer(own / variance, signals[:, place] @ covariances)

    def add_best() -> None:
        variances = np.einsum("kp,kp->p", signals, covariances) + blur
        gains = ensemble.variances @ covariances**2 / variances
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        change(chosen[-1], 1)

    for _ in range(count):
        add_best()
    for _ in range(min(MOST_SWEEPS, MOST_EXCHANGES // count)):
        before = chosen.copy()
        for _ in range(count):
            change(chosen.pop(0), -1)
            add_best()
        if chosen == before:
            break
    return places[np.sort(chosen)]


def _thinned(ensemble: Ensemble, allowed: Indices, most: int) -> Indices:
    if len(allowed) <= most:
        return allowed
    variances = cell_variance(ensemble.modes, ensemble.variances) / ensemble.sqrt_weights**2
    count = int(LIVELIEST_SHARE * most)
    liveliest = allowed[np.argpartition(-variances[allowed], count)[:count]]
    return np.union1d(liveliest, np.random.default_rng(0).choice(allowed, most, replace=False))
