"""What a family of response models is: its names, its options, and a learner.

The command line builds its options from these classes, so this module, and each family's own
`_family`, import nothing heavy until they fit.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr.response import fitting

if TYPE_CHECKING:
    from jaxsurr._types import Progress
    from jaxsurr.response import ResponseModel
    from jaxsurr.response.fitting import Fitted, Learner, Problem, Sample, Tuned

MOST_TERMS = 1_000
DEGREES = (0, 20)


def option(meaning: str, default: Any = None, limits: tuple[float, float] | None = None) -> Any:
    """A field of a family that is an option of `fit` and of `jaxsurr fit`."""
    return field(default=default, metadata={"meaning": meaning, "limits": limits})


@dataclass(frozen=True)
class Family(ABC):
    """One way to find the fitted form. A subclass's further fields are its options."""

    name: str  # the one of `names` that was asked for

    names: ClassVar[tuple[str, ...]]
    title: ClassVar[str]  # for all of the names, in help and in messages

    def __post_init__(self) -> None:
        for each in fields(self):
            if limits := each.metadata.get("limits"):
                kind = Integral if each.type == int | None else Real
                data.check_range(each.name, getattr(self, each.name), kind, *limits)

    @abstractmethod
    def learner(self) -> "Learner[Any]":
        """What searches for the settings, and then solves for the weights."""

    @property
    def known_noise(self) -> Any:
        """The response's standard deviation, if the user has stated it."""
        return None

    @property
    def least_degree(self) -> int:
        """Of the polynomial that the model must have in full."""
        return 0

    @property
    def thins_logs(self) -> bool:
        """Whether the search could mistake a log's drift for detail, and should try fewer rows."""
        return True

    @property
    def searches_large_matrices(self) -> bool:
        """Whether the search gains from BLAS's threads."""
        return False

    def needs_refitting(self, problem: "Problem") -> bool:
        """Whether the settings could flatter the held-out error, unless refitted on each fold."""
        return problem.has_few_rows

    def check_size(self, problem: "Problem") -> None:
        """Refuse a table that is too large or too small, before any long fit."""
        degree, inputs = self.least_degree, problem.sample.u.shape[1]
        if (terms := math.comb(inputs + degree, degree)) > MOST_TERMS:
            raise InputError(
                f"A polynomial of degree {degree} in {inputs} inputs has {terms:,} terms; "
                f"the limit is {MOST_TERMS:,}."
            )
        needed = problem.sample.term_count(degree) + 1
        problem.require_rows(needed, f"a polynomial of degree {degree} in {inputs} input(s)")

    def tune(self, sample: "Sample", refit: bool, progress: "Progress") -> "Tuned":
        """Find the settings, and with `refit` their errors on refitted folds."""
        learner = self.learner()
        progress(f"fitting {self.name}")
        settings = learner.search(sample.for_search(learner.search_rows))
        if not refit:
            return fitting.Tuned(learner, settings, None)
        progress(f"cross-validating {self.name}")
        return fitting.Tuned(learner, settings, fitting.refitted(learner, sample, settings))

    def fit_rows(self, problem: "Problem", refit: bool, progress: "Progress") -> "Fitted":
        """Tune, then solve on all the rows."""
        sample = problem.sample
        with fitting.blas_threads(len(sample) if self.searches_large_matrices else 0):
            if problem.is_log and self.thins_logs:
                progress("finding how closely the rows of the log repeat each other")
                sample = fitting.thinned(self.learner(), sample)
            tuned = self.tune(sample, refit, progress)
        return tuned.solved(sample, progress)

    def fit_together(
        self, problems: Sequence["Problem"], progress: "Progress"
    ) -> dict["Problem", "ResponseModel"]:
        """The models that `fit` would give, for any of these that are quicker to find together."""
        return {}

    def fit(self, problem: "Problem", refit: bool, progress: "Progress") -> "ResponseModel":
        return problem.model(self.name, self.fit_rows(problem, refit, progress))
