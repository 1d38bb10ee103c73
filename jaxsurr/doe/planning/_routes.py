"""Moving from one set point to the next, sample by sample, within the rates and the constraint.

A move is the samples after one set point, up to and including the next. Levels switch on arrival.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.doe.planning._filling import filled
from jaxsurr.doe.planning._region import Region, Runs

WAYPOINTS = 256  # through which a move may go round what is not allowed


@dataclass(frozen=True, eq=False)
class Router:
    """Finds moves. `strides` is the most that each scaled input may change in a sample."""

    region: Region
    strides: Floats

    def samples(self, changes: Floats) -> Indices:
        """The fewest samples in which each of the changes (..., inputs) can be made."""
        return np.ceil(np.max(np.abs(changes) / self.strides, axis=-1, initial=1)).astype(np.intp)

    def quickest(self, start: Runs, end: Runs) -> Runs:
        """Each input at its own greatest rate; or else in a straight line; or else by a detour.

        Raises:
            InputError: every way leaves what the constraint allows.
        """
        change = end.u - start.u
        straight = self.ramp(start, end, int(self.samples(change)[0]))
        reach = np.arange(1, len(straight.u) + 1)[:, None] * self.strides
        u = np.where(reach >= np.abs(change), end.u, start.u + np.clip(change, -reach, reach))
        for move in (Runs(u, straight.codes), straight):
            if self.region.allows(*move).all():
                return move
        return self._detour(start, end)

    def ramp(self, start: Runs, end: Runs, samples: int) -> Runs:
        """A straight line at a steady rate, which the constraint may or may not allow."""
        return _lines(start, end, np.array([samples]))

    @cached_property
    def _waypoints(self) -> Runs:
        random = np.random.default_rng(0)
        return filled(self.region, [WAYPOINTS], self.region.no_runs, "sobol", random)

    def _detour(self, start: Runs, end: Runs) -> Runs:
        """Straight lines between waypoints, found by A* search."""
        nodes = Runs.joined([start, end, self._waypoints])
        to_end = self.samples(end.u - nodes.u)
        to_end[1] = 0
        elapsed = np.full(len(to_end), np.inf)
        elapsed[0] = 0
        previous = np.zeros(len(to_end), dtype=np.intp)
        is_open = np.ones(len(to_end), dtype=bool)
        while (node := int(np.where(is_open, elapsed + to_end, np.inf).argmin())) != 1:
            if not is_open[node]:
                raise InputError(
                    "No way between two set points keeps to both the constraint and max_rate. Plan "
                    "each separate part of the region by itself, and give an equality a tolerance."
                )
            is_open[node] = False
            samples = self.samples(nodes.u - nodes.u[node])
            is_sooner = is_open & (elapsed[node] + samples < elapsed)
            if is_sooner.any():
                is_sooner[is_sooner] = self._is_clear(nodes.take([node]), nodes.take(is_sooner))
            elapsed[is_sooner] = elapsed[node] + samples[is_sooner]
            previous[is_sooner] = node
        route = [1]
        while route[-1]:
            route.append(int(previous[route[-1]]))
        legs = pairwise(nodes.take([node]) for node in reversed(route))
        return Runs.joined([_lines(a, b, self.samples(b.u - a.u)) for a, b in legs])

    def _is_clear(self, start: Runs, ends: Runs) -> Mask:
        """To which of the ends every sample of the straight line is allowed."""
        samples = self.samples(ends.u - start.u)
        is_allowed = self.region.allows(*_lines(start, ends, samples))
        return np.asarray(np.logical_and.reduceat(is_allowed, np.cumsum(samples) - samples))


def _lines(start: Runs, ends: Runs, samples: Indices) -> Runs:
    """The straight moves from one point to each of several, one after another."""
    line = np.repeat(np.arange(len(samples)), samples)
    left = (np.cumsum(samples)[line] - 1 - np.arange(len(line)))[:, None]
    u = ends.u[line] + (start.u - ends.u[line]) * left / samples[line, None]
    return Runs(u, np.where(left == 0, ends.codes[line], start.codes))
