"""RBF and hybrid RBF regression networks: tens of centres, chosen from the rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._basis import Basis, Design, tiled
from jaxsurr.response.families.rbf._evidence import RIDGES, Evidence, Posterior
from jaxsurr.response.families.rbf._relevance import likely_terms, starting_relevances
from jaxsurr.response.families.rbf._ridge import Regression, solve_weights
from jaxsurr.response.families.rbf._roughness import (
    CENTRES_PER_ANCHOR,
    penalty_matrix,
    side_conditions,
    take_centres,
)
from jaxsurr.response.families.rbf._selection import forward_selection
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.fitting._quasi_newton import ROWS_PER_HYPERPARAMETER, Optimum
from jaxsurr.response.model._form import Form

KERNEL_NAMES = {"gaussian": "Gaussian", "multiquadric": "multiquadric", "thinplate": "thin-plate"}
# A table takes the first tile that holds it, or else the last. Each size compiles its own programs.
TILE_ROWS = (64, 128, 256)
# Widths and ridges are few, so more rows than this, or than four a centre, hardly move them.
TUNED_ROWS = 1500
TUNED_ROWS_PER_CENTRE = 4
# While tuning, a hybrid's terms take a quarter of the room, up to this many. Selection sees more.
TUNED_TERMS = 25
CENTRES_PER_TUNED_TERM = 4
CANDIDATE_TERMS = 64
# What a centre or a term must take off the penalised misfit, in noise variances.
PRICE = 0.25
# Logarithms are kept to 1%, so that the search's rounding, which units alter, changes no choice.
TUNED_DECIMALS = 2


class Tuning(NamedTuple):
    """The widths and ridges, with the terms that they were found for."""

    optimum: Optimum
    terms: Indices


class Layout(NamedTuple):
    """A network's settings."""

    regression: Regression
    tuning: Tuning
    tile_rows: int


@dataclass(frozen=True)
class Network:
    """A learner that tunes the widths and ridges, selects centres, and solves for their weights."""

    kernel: str
    hybrid: bool
    centres: int = 100  # at most, polynomial terms included
    width: float | None = None
    search_rows: int = 4000

    def search(self, sample: Sample, start: Layout | None = None) -> Layout:
        """Tune on centres taken as they come, then select. A long fold repeats only the latter."""
        enough = ROWS_PER_HYPERPARAMETER * (sample.u.shape[1] + 1)
        if start and len(np.unique(sample.group)) >= enough:
            tuning = start.tuning
        else:
            rows = max(TUNED_ROWS, TUNED_ROWS_PER_CENTRE * self.centres)
            tuning = self._tuned(sample[:rows], start.tuning.optimum if start else None)
        # A fold keeps the whole table's tiles, and with them its compiled programs.
        large_enough = (rows for rows in TILE_ROWS if rows >= len(sample))
        tile_rows = start.tile_rows if start else next(large_enough, TILE_ROWS[-1])
        return Layout(self._selected(sample, tuning, tile_rows), tuning, tile_rows)

    def solve(self, sample: Sample, settings: Layout) -> Solution:
        form = settings.regression.form
        about = f"RBF network, {KERNEL_NAMES[self.kernel]} kernel, {len(form.centres)} centres"
        if self.hybrid:
            about = f"Hybrid {about}, {len(form.terms)} polynomial terms"
        return solve_weights(settings.regression, sample, settings.tile_rows, about)

    def _tuned(self, sample: Sample, start: Optimum | None) -> Tuning:
        relevances = starting_relevances(sample)
        terms = self._terms(relevances[0], min(TUNED_TERMS, self.centres // CENTRES_PER_TUNED_TERM))
        count = max(1, self.centres - len(terms))
        centres, sample = take_centres(self.kernel, sample, count, self.centres)
        scale = self.width and 1 / (self.width * np.ptp(sample.u[:, 0]))
        posterior = Posterior(Evidence(self.kernel, centres, terms, sample), scale)
        optima = map(posterior.descend, [start] if start else map(posterior.start, relevances))
        return Tuning(min(optima, key=lambda optimum: optimum.cost), terms)

    def _terms(self, relevance: Floats, count: int) -> Indices:
        """A hybrid's `count` terms. A thin plate's roughness omits linear ones, so it has them."""
        linear = min(side_conditions(self.kernel, len(relevance)), CANDIDATE_TERMS // 2)
        linear = max(1, min(linear, self.centres // CENTRES_PER_ANCHOR))
        return likely_terms(relevance, linear, count if self.hybrid else 0)

    def _selected(self, sample: Sample, tuning: Tuning, tile_rows: int) -> Regression:
        """The centres and terms that are worth their price, at the tuned widths and ridges."""
        vector = tuning.optimum.vector
        scale, ridges = np.split(np.exp(vector.round(TUNED_DECIMALS)), [-RIDGES])
        scale = scale if self.width is None else np.exp(vector[:-RIDGES])
        room = tile_rows if tile_rows < TILE_ROWS[-1] else max(tile_rows, 2 * self.centres)
        centres, sample = take_centres(self.kernel, sample, room, self.centres)
        # An input whose effect the tuned terms carry has a small scale, so those terms stay.
        both = np.vstack([tuning.terms, self._terms(scale / scale.max(), CANDIDATE_TERMS)])
        first = np.unique(np.sort(both), axis=0, return_index=True)[1]
        terms = both[np.sort(first)[:CANDIDATE_TERMS]]

        m = len(centres.points)  # also the column of the first term, the constant
        anchors = len(centres.ties)
        width = room + CANDIDATE_TERMS + 1
        basis = Basis.of(self.kernel, centres, scale, terms, width)
        design = Design(basis, tiled(sample, tile_rows))
        roughness = centres.roughness((design.first_rows(m) + basis.level)[:, :m], np)
        on_terms = ridges[(terms < len(scale)).sum(axis=1)]
        penalty = np.asarray(penalty_matrix(design.gram, ridges[0] * roughness, on_terms, np))
        penalty[m, m] = 0.0
        allowed = np.isin(np.arange(width - 1), np.arange(anchors, len(penalty)))
        gram = design.gram + padded(penalty, width, width)
        order, count, misfit = forward_selection(
            gram, allowed, m, PRICE / len(sample), self.centres - anchors, self.centres
        )

        kept = np.r_[:anchors, np.sort(order[:count])]
        mixing = np.asarray(centres.untied(np.eye(width)[:, kept], np))
        mixing[m] -= basis.level @ mixing  # the constant makes up for the levels
        points = centres.points[kept[kept < m]]
        return Regression(
            form=Form.unfitted(self.kernel, scale, points, terms[kept[kept >= m] - m]),
            basis=basis.picked(kept, min(self.centres + 1, width)),
            mixing=mixing[kept],
            penalty=penalty[np.ix_(kept, kept)],
            noise=misfit / (len(sample) - 1),
        )
