"""The plain polynomial, with its degree chosen by cross-validation."""

from dataclasses import dataclass

import numpy as np

from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._least_squares import least_squares
from jaxsurr.response.fitting._validation import closed_form
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._monomials import term_count, terms_up_to

HIGHEST_DEGREE = 6
MOST_TERMS = 300
MOST_CANDIDATE_TERMS = 1000  # before those of a category that repeat others are dropped
TERMS_PER_ROW = 0.75  # at most, so that leaving a row out means something
# A higher degree must lower the error by this factor, and by more than rounding.
LEAST_GAIN = 0.99
ROUNDING = 1e-10


@dataclass(frozen=True)
class Polynomial:
    degree: int | None = None
    search_rows: int = 4000

    def search(self, sample: Sample, start: int | None = None) -> int:
        if self.degree is not None:
            return self.degree
        room = min(MOST_TERMS, TERMS_PER_ROW * len(sample.distinct()))
        best, least = 1, np.inf
        for degree in range(1, HIGHEST_DEGREE + 1):
            if sample.term_count(degree) > room or degree > best + 2:
                break
            if term_count(sample.u.shape[1], degree) > MOST_CANDIDATE_TERMS:
                break
            error = closed_form(self.solve(sample, degree), sample, sample.group).rmse
            if error < LEAST_GAIN * least - ROUNDING:
                best, least = degree, error
        return best

    def solve(self, sample: Sample, settings: int) -> Solution:
        terms = terms_up_to(settings, sample.u)
        inputs = sample.u.shape[1]
        form = Form.unfitted("gaussian", np.ones(inputs), np.empty((0, inputs)), terms)
        description = f"Polynomial of degree {settings}, {len(terms)} terms"
        return least_squares(form, sample, description)
