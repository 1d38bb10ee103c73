"""Uniform points within a constraint that random points almost never meet.

Ten shares that sum to at most one fill 3e-7 of their box, and those that sum to exactly one fill
none of it. All that a constraint tells is yes or no. So some allowed points are found by probing
where such constraints hold, and they then walk at random until they have forgotten their start.

The walk is that of ter Braak (2006), "A Markov chain Monte Carlo version of the genetic algorithm
Differential Evolution". A step is a multiple of the difference between two other walkers, so it
suits a region of any size and slant, and stays on the plane of an equality. Between those come
steps in one or two inputs, which can be longer where there are many walls.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask

WALKERS = 1024
PROBES, PROBE_ROUNDS = 2**14, 24  # at a time, and how often before giving up
# An equality holds at round numbers. These are the steps, in units of the range's leading digit.
ROUND_STEPS = (0.25, 0.1, 0.05, 0.01, 0.001)
SPREADING_STEPS = 40
LEAST_STEP = 1e-3  # of the range, while spreading: beyond the tolerance of an equality
FLAT = 1e-9  # walkers that are spread less than this in some direction lie on a plane
THIN, TRIMMINGS = 1e-4, 4  # a spread that may be only a tolerance, and how often to halve it
# A round is one difference and so many transfers, of lengths in standard deviations.
TRANSFERS, SHORTEST, LONGEST = 2, 0.3, 6.0
ROUNDS_AN_INPUT, LEAST_ROUNDS, MOST_ROUNDS = 3, 15, 200  # of a stage
MOST_STAGES = 8
STUCK, PARTED = 0.01, 0.8  # how far walkers are from their start, where 1 is independent of it


def probes(low: Floats, high: Floats, count: int, random: np.random.Generator) -> Floats:
    """Points in the unit cube that are crowded, ordered or round, as tight constraints need."""
    shape = (count, len(low))
    u = random.random(shape)
    # Sums are small near the low corner, and large near the high one.
    nearness = (2.0 * max(len(low), 1)) ** -random.random((count, 1))
    corner = random.choice([0.0, 0.0, 1.0], (count, 1))
    is_crowded = random.random((count, 1)) < 0.7
    # A tenth of the inputs are left anywhere, since not all need be part of a sum.
    u = np.where(is_crowded & (random.random(shape) > 0.1), corner + (u - corner) * nearness, u)

    x = low + u * (high - low)
    rising, falling = slice(0, count // 8), slice(count // 8, count // 4)
    x[rising] = np.sort(x[rising], axis=1)
    x[falling] = -np.sort(-x[falling], axis=1)
    step = random.choice(ROUND_STEPS, (count, 1)) * 10 ** np.round(np.log10(high - low))
    return np.asarray((np.clip(np.round(x / step) * step, low, high) - low) / (high - low))


@dataclass(frozen=True)
class Walk:
    """A random walk in the unit cube, among the points that `allows` accepts."""

    allows: Callable[[Floats], Mask]
    low: Floats
    high: Floats
    random: np.random.Generator

    def starts(self) -> Floats:
        """Some allowed points, or none if none can be found."""
        found = np.empty((0, len(self.low)))
        for _ in range(PROBE_ROUNDS):
            u = probes(self.low, self.high, PROBES, self.random)
            found = np.unique(np.concatenate([found, u[self.allows(u)]]), axis=0)
            if len(found) >= WALKERS // 4:
                break
        return found

    def batches(self, starts: Floats) -> Iterator[Floats]:
        """One batch of uniform points after another.

        Raises:
            InputError: the allowed points are isolated, or lie on a curved surface.
        """
        walkers = starts[self.random.integers(len(starts), size=WALKERS)]
        # The starts may all lie on one face of the region, which their differences never leave.
        for _ in range(SPREADING_STEPS):
            lengths = LEAST_STEP ** self.random.random((WALKERS, 1))
            walkers = self._moved(walkers, self._transfers(lengths * np.ones(len(self.low))))

        walkers, along = self._on_their_plane(walkers)
        onto_plane = along.T @ along
        rounds = int(np.clip(ROUNDS_AN_INPUT * len(along), LEAST_ROUNDS, MOST_ROUNDS))
        # The starts are far from uniform, so they are forgotten twice over.
        for _ in range(2):
            walkers = self._decorrelated(walkers, onto_plane, rounds)
        while True:
            yield walkers
            walkers = self._walked(walkers, onto_plane, rounds)

    def _on_their_plane(self, walkers: Floats) -> tuple[Floats, Floats]:
        """The walkers, and the directions in which they are spread.

        An equality's tolerance lets a few lie just off its plane. They make way for the others, so
        that shares meant to sum to one do so to the last digits.
        """
        for attempts_left in reversed(range(TRIMMINGS)):
            centred = walkers - walkers.mean(axis=0)
            _, spreads, directions = np.linalg.svd(centred / np.sqrt(WALKERS), full_matrices=False)
            thin = directions[(spreads >= FLAT) & (spreads < THIN)]
            if not (len(thin) and attempts_left):
                break
            offsets = centred @ thin.T
            off_plane = np.linalg.norm(offsets - np.median(offsets, axis=0), axis=1)
            walkers = np.tile(walkers[np.argsort(off_plane)[: WALKERS // 2]], (2, 1))
        return walkers, directions[spreads >= FLAT]

    def _walked(self, walkers: Floats, onto_plane: Floats, rounds: int) -> Floats:
        for _ in range(rounds):
            walkers = self._moved(walkers, self._differences(walkers) @ onto_plane)
            spreads = walkers.std(axis=0)
            for _ in range(TRANSFERS):
                lengths = (
                    spreads * SHORTEST * (LONGEST / SHORTEST) ** self.random.random((WALKERS, 1))
                )
                walkers = self._moved(walkers, self._transfers(lengths) @ onto_plane)
        return walkers

    def _decorrelated(self, start: Floats, onto_plane: Floats, rounds: int) -> Floats:
        """Walk until no input is correlated with where it started."""
        walkers = start
        for _ in range(MOST_STAGES):
            walkers = self._walked(walkers, onto_plane, rounds)
            spreads = walkers.std(axis=0)
            is_free = spreads > FLAT
            # This is one less the correlation, once the walkers' distribution has settled.
            parted = np.var(walkers - start, axis=0)[is_free] / (2 * spreads[is_free] ** 2)
            if parted.max(initial=0) < STUCK:
                raise InputError(
                    "The constraint allows only isolated points, or a curved surface. An equality "
                    "must be linear in the inputs: otherwise leave one input out, and compute it "
                    "from the others. For whole numbers, give the input levels: {1, 2, 3}."
                )
            if parted.min() > PARTED:
                break
        return walkers

    def _differences(self, walkers: Floats) -> Floats:
        first, second = self.random.integers(WALKERS, size=(2, WALKERS))
        # Between walls, the step that is allowed shrinks in proportion to the inputs.
        lengths = self.random.random((WALKERS, 1)) * min(1.0, 4 / walkers.shape[1])
        return np.asarray(lengths * (walkers[first] - walkers[second]))

    def _transfers(self, lengths: Floats) -> Floats:
        """Steps in one input. Half of them take the same amount from another, as a sum needs."""
        rows = np.arange(WALKERS)
        ranges = self.high - self.low
        taker, giver = self.random.integers(len(ranges), size=(2, WALKERS))
        amount = self.random.choice([-1, 1], WALKERS) * lengths[rows, taker]
        is_taken = (taker != giver) & (self.random.random(WALKERS) < 0.5)
        steps = np.zeros((WALKERS, len(ranges)))
        steps[rows, taker] = amount
        steps[rows, giver] -= is_taken * amount * ranges[taker] / ranges[giver]
        return steps

    def _moved(self, walkers: Floats, steps: Floats) -> Floats:
        """Each walker after its step, or where it was if that is not allowed."""
        proposed = walkers + steps
        # A constraint need not be defined beyond the limits, so it is never asked there.
        is_within = np.all((proposed >= 0) & (proposed <= 1), axis=1, keepdims=True)
        proposed = np.where(is_within, proposed, walkers)
        return np.where(self.allows(proposed)[:, None], proposed, walkers)
