"""RBF and hybrid RBF regression networks: tens of centres, chosen from the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._candidates import CANDIDATE_TERMS, Candidates
from jaxsurr.response.families.rbf._evidence import Evidence, penalty_matrix
from jaxsurr.response.families.rbf._relevance import likely_terms, main_effects, softened
from jaxsurr.response.families.rbf._roughness import Centres, conditions
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._least_squares import Penalty, least_squares
from jaxsurr.response.fitting._quasi_newton import ROWS_PER_HYPERPARAMETER, Optimum
from jaxsurr.response.model._form import Form

KERNEL_NAMES = {"gaussian": "Gaussian", "multiquadric": "multiquadric", "thinplate": "thin-plate"}
TUNED_ROWS, TUNED_TERMS = 1500, 25
# What a centre or a term must take off the penalised misfit, in noise variances.
PRICE = 0.25


@dataclass(frozen=True)
class Tuning:
    optimum: Optimum
    terms: Indices


@dataclass(frozen=True)
class Layout:
    form: Form
    penalty: Penalty
    tuning: Tuning


@dataclass(frozen=True)
class Network:
    kernel: str
    hybrid: bool
    centres: int = 100  # at most, polynomial terms included
    width: float | None = None
    search_rows: int = 4000

    def search(self, sample: Sample, start: Layout | None = None) -> Layout:
        """Tune on centres taken as they come, then select. A long fold repeats only the latter."""
        enough = ROWS_PER_HYPERPARAMETER * (sample.u.shape[1] + 1)
        if start and len(np.unique(sample.group)) >= enough:
            return self._selected(sample, start.tuning)
        tuned = sample[: max(TUNED_ROWS, 4 * self.centres)]
        return self._selected(sample, self._tuning(tuned, start.tuning.optimum if start else None))

    def solve(self, sample: Sample, settings: Layout) -> Solution:
        form = settings.form
        description = f"{KERNEL_NAMES[self.kernel]} kernel, {len(form.centres)} centres"
        if self.hybrid:
            description = f"Hybrid RBF network, {description}, {len(form.terms)} polynomial terms"
        else:
            description = f"RBF network, {description}"
        return least_squares(form, sample, description, settings.penalty)

    def _tuning(self, sample: Sample, start: Optimum | None) -> Tuning:
        effects = main_effects(sample)
        terms = self._terms(softened(effects), min(TUNED_TERMS, self.centres // 4))
        points = sample.u[sample.distinct()[: max(1, self.centres - len(terms))]]
        centres = Centres(self.kernel, points, self.centres)
        scale = self.width and 1 / (self.width * np.ptp(sample.u[:, 0]))
        evidence = Evidence(self.kernel, centres, terms, sample, scale)
        return Tuning(evidence.descend(start) if start else evidence.search(effects), terms)

    def _terms(self, relevance: Floats, hybrid_count: int) -> Indices:
        """A thin plate's roughness leaves out the linear terms, so even a plain one has them."""
        inputs = len(relevance)
        linear = conditions(self.kernel, inputs) if self.kernel == "thinplate" else 1
        linear = min(linear, CANDIDATE_TERMS // 2, max(1, self.centres // 3))
        return likely_terms(relevance, linear, hybrid_count if self.hybrid else 0)

    def _selected(self, sample: Sample, tuning: Tuning) -> Layout:
        inputs, vector = sample.u.shape[1], tuning.optimum.vector
        # To 1%, so that the search's rounding, which a change of units alters, ends here.
        scale, ridges = np.split(np.exp(vector.round(2)), [inputs])
        scale = scale if self.width is None else np.exp(vector[:inputs])
        room = 128 if len(sample) <= 128 else max(256, 2 * self.centres)
        centres = Centres(self.kernel, sample.u[sample.distinct()[:room]], self.centres)
        # An input whose effect the tuned terms carry has a small scale, so those terms stay.
        both = np.vstack([tuning.terms, self._terms(scale / scale.max(), CANDIDATE_TERMS)])
        first = np.unique(np.sort(both), axis=0, return_index=True)[1]
        terms = both[np.sort(first)[:CANDIDATE_TERMS]]
        form = Form.unfitted(self.kernel, scale, centres.points, terms)
        among = form.kernels(centres.points, np)
        candidates = Candidates(form, centres, among, sample, room)

        free, degrees = centres.ties.shape[1], (terms < inputs).sum(axis=1)
        penalty = penalty_matrix(candidates.gram, centres.roughness(among), degrees, ridges)
        penalty[free, free] = 0.0  # the constant
        chosen, misfit = candidates.best(penalty, PRICE / len(sample), self.centres)

        picked, polynomial = chosen[chosen < free], chosen[chosen >= free] - free
        kept = np.r_[: centres.anchors, centres.anchors + picked]
        mixing = block_diag(centres.untied(np.eye(free)[:, picked])[kept], np.eye(len(polynomial)))
        form = Form.unfitted(self.kernel, scale, centres.points[kept], terms[polynomial])
        noise = misfit / (len(sample) - 1)
        return Layout(form, Penalty(mixing, penalty[np.ix_(chosen, chosen)], noise), tuning)
