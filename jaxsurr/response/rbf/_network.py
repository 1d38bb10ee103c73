"""RBF and hybrid RBF regression networks: tens of centres, chosen from the rows."""

from dataclasses import dataclass, replace
from functools import reduce

import jax
import numpy as np
from scipy.linalg import eigh

from jaxsurr._types import Floats, Indices
from jaxsurr.response._form import Form
from jaxsurr.response._learner import Sample, Solution
from jaxsurr.response._least_squares import least_squares
from jaxsurr.response.rbf._relevance import likely_terms, main_effects, steepness
from jaxsurr.response.rbf._selection import SELECTION_COST, forward_selection, gcv, gram_matrix

KERNEL_NAMES = {"gaussian": "Gaussian", "multiquadric": "multiquadric", "thinplate": "thin-plate"}
CANDIDATE_TERMS = 64
RIDGES = 10.0 ** np.arange(-12, 0.1, 0.5)  # over the mean square length of a centre's column
FIRST_RIDGE = 1e-7
# The prior spread of a polynomial coefficient: it reins in a term that few rows determine.
TERM_SIZE = 3.0
RELEVANCE_ROUNDS = 4
# Counting each effective parameter as more than one keeps cross-validation from undersmoothing.
RIDGE_COST = 1.3


@dataclass(frozen=True)
class Layout:
    """A network on trial."""

    form: Form
    relevance: Floats
    width: float
    ridges: Floats  # for each centre and term
    relative_ridge: float
    score: float  # generalised cross-validation


@dataclass(frozen=True)
class Network:
    kernel: str
    hybrid: bool
    centres: int = 100  # at most, polynomial terms included
    width: float | None = None
    search_rows: int = 4000

    def search(self, sample: Sample, start: Layout | None = None) -> Layout:
        """Tune each input's relevance, then the width. Every fold starts afresh."""
        trial = _Trials(self, sample)
        equal = np.ones(sample.u.shape[1])
        if self.width is not None:
            width = self.width * np.ptp(sample.u[:, 0]) / np.sqrt(len(equal))
            return trial(equal, width, trial(equal, width))

        best = latest = min(trial(equal, 1.0), trial(main_effects(sample), 1.0), key=_score)
        for _ in range(RELEVANCE_ROUNDS if len(equal) > 1 else 0):
            latest = trial(steepness(latest.form, sample), latest.width, latest)
            best, before = min(best, latest, key=_score), best
            if best.score > 0.97 * before.score:
                break
        # A thin-plate spline has no width: a change of scale only adds a quadratic.
        for step in () if self.kernel == "thinplate" else (0.5, 2.0):
            for _ in range(6):
                other = trial(best.relevance, best.width * step, best)
                if other.score >= best.score:
                    break
                best = other
            if best.width != 1.0:
                break
        return best

    def solve(self, sample: Sample, settings: Layout) -> Solution:
        form = settings.form
        description = f"{KERNEL_NAMES[self.kernel]} kernel, {len(form.centres)} centres"
        if self.hybrid:
            description = f"Hybrid RBF network, {description}, {len(form.terms)} polynomial terms"
        else:
            description = f"RBF network, {description}"
        return least_squares(form, sample, settings.ridges, description)


def _score(layout: Layout) -> float:
    return layout.score


class _Trials:
    """Fits a network to one sample at any width. Padding lets all samples share a compilation."""

    def __init__(self, network: Network, sample: Sample) -> None:
        self._network, self._rows = network, len(sample)
        chunk = 64 if len(sample) <= 128 else 192
        self._candidates = 128 if len(sample) <= 128 else max(256, 2 * network.centres)
        centres = sample.u[sample.distinct()[: self._candidates]]
        self._real_centres = len(centres)
        self._centres = np.resize(centres, (self._candidates, centres.shape[1]))
        padding = -len(sample) % chunk
        padded = np.pad(np.c_[sample.u, sample.y, np.ones(len(sample))], ((0, padding), (0, 0)))
        with jax.enable_x64(True):
            parts = np.split(padded, len(padded) // chunk)
            self._chunks = jax.device_put([(p[:, :-2], p[:, -2], p[:, -1]) for p in parts])

    def __call__(self, relevance: Floats, width: float, before: Layout | None = None) -> Layout:
        """Centres are selected under the ridge and the noise that the trial before found."""
        relative_ridge, noise = (
            (before.relative_ridge, before.score) if before else (FIRST_RIDGE, 0.01)
        )
        network, m = self._network, self._candidates
        terms = likely_terms(relevance, CANDIDATE_TERMS if network.hybrid else 1)
        scale = relevance / np.linalg.norm(relevance) / width
        padded_terms = np.resize(terms, (CANDIDATE_TERMS, terms.shape[1]))
        candidates = Form.unfitted(network.kernel, scale, self._centres, padded_terms)
        allowed = np.r_[np.arange(m) < self._real_centres, np.arange(CANDIDATE_TERMS) < len(terms)]
        with jax.enable_x64(True):
            on_device = jax.device_put(candidates)
            parts = [gram_matrix(on_device, *chunk) for chunk in self._chunks]
            gram = reduce(np.add, map(np.asarray, parts[1:]), np.array(parts[0]))
            unit = gram.diagonal()[:m].mean() + 1e-300
            penalty = np.where(
                np.arange(len(allowed)) < m, relative_ridge * unit, noise / TERM_SIZE**2
            )
            penalty[m] = 0.0  # the constant
            order, count = jax.device_get(
                forward_selection(gram, penalty, allowed, m, self._rows, most=network.centres)
            )
        gram[m:-1, m:-1] += np.diag(penalty[m:])
        selected = np.sort(order[:count])
        trials = [(selected, SELECTION_COST * (len(selected) - 1), 1.0)]
        if not network.hybrid and network.centres > 1:
            # Selection has many ways to fit noise. Centres taken as they come have none.
            trials.append(
                (np.r_[: min(self._real_centres, network.centres - 1), m], 0.0, RIDGE_COST)
            )
        (ridge, score, solved), chosen = min(
            (
                (_best_ridge(gram, c[c < m], c[c >= m], RIDGES * unit, self._rows, *cost), c)
                for c, *cost in trials
            ),
            key=lambda trial: trial[0][1],
        )
        centres, polynomial = chosen[chosen < m], chosen[chosen >= m]
        form = replace(
            candidates,
            centres=self._centres[centres],
            terms=terms[polynomial - m],
            weights=solved[: len(centres)],
            coefficients=solved[len(centres) :],
        )
        ridges = np.where(chosen < m, ridge, score / TERM_SIZE**2 * (chosen != m))
        return Layout(form, relevance, width, ridges, ridge / unit, score)


def _best_ridge(
    gram: Floats,
    centres: Indices,
    terms: Indices,
    ridges: Floats,
    rows: int,
    fixed_cost: float,
    rate: float,
) -> tuple[float, float, Floats]:
    """The ridge with the least generalised cross-validation score, that score, and the weights."""
    others = np.r_[centres, len(gram) - 1]
    on_terms = np.linalg.solve(gram[np.ix_(terms, terms)], gram[np.ix_(terms, others)])
    remainder = gram[np.ix_(others, others)] - gram[np.ix_(others, terms)] @ on_terms
    sizes, axes = eigh(remainder[:-1, :-1], driver="evd")
    sizes, overlaps = np.maximum(sizes, 0.0), remainder[-1, :-1] @ axes
    weights = overlaps / (sizes + ridges[:, None])
    misfit = remainder[-1, -1] - np.sum(weights * (2 * overlaps - sizes * weights), axis=1)
    used = len(terms) + np.sum(sizes / (sizes + ridges[:, None]), axis=1)
    scores = gcv(misfit, rate * used + fixed_cost, rows, np)
    best = np.argmin(scores)
    solved = axes @ weights[best]
    return ridges[best], scores[best], np.r_[solved, on_terms @ np.r_[-solved, 1.0]]
