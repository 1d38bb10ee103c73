"""A new family: a polynomial in each input, with no interactions."""

from dataclasses import dataclass

import numpy as np

from jaxsurr.response import Family, Form, option, register_family
from jaxsurr.response.fitting import closed_form, least_squares


@dataclass(frozen=True)
class Additive:
    """The learner. Its settings are one number, the highest power that it uses."""

    highest_power: int
    search_rows: int = 1000

    def search(self, sample, start=None):
        def error(power):
            return closed_form(self.solve(sample, power), sample, sample.group).rmse

        return min(range(1, self.highest_power + 1), key=error)

    def solve(self, sample, settings):
        d = sample.u.shape[1]
        # A term lists its factors' positions, in which d stands for the number 1.
        powers = range(1, settings + 1)
        terms = [[d] * settings] + [
            [j] * p + [d] * (settings - p) for j in range(d) for p in powers
        ]
        form = Form.unfitted("gaussian", np.ones(d), np.empty((0, d)), np.array(terms))
        return least_squares(form, sample, f"Powers up to {settings} of each input")


@register_family
@dataclass(frozen=True)
class AdditiveFamily(Family):
    names = ("additive",)
    title = "additive"

    highest_power: int | None = option("of any input; 4 by default.", limits=(1, 10))

    def learner(self):
        return Additive(self.highest_power or 4)
