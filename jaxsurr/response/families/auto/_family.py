"""The default model's name and options."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from jaxsurr.response import fitting
from jaxsurr.response.families import auto, kriging
from jaxsurr.response.families._family import option
from jaxsurr.response.families.kriging._family import AnyKriging

if TYPE_CHECKING:
    from jaxsurr._types import Progress
    from jaxsurr.response import ResponseModel
    from jaxsurr.response.fitting import Problem, Sample, Tuned


@dataclass(frozen=True)
class Auto(AnyKriging):
    names = ("auto",)
    title = "auto"

    keep_outliers: bool = option(
        "fit every row, as the other models do. By default gross outliers are left out and named.",
        False,
    )

    def learner(self) -> "kriging.Kriging":
        """The structure that stands in for the choice while a log is thinned."""
        return kriging.Kriging(kriging.Structure("matern52"))

    def tune_exact(self, sample: "Sample", refit: bool, progress: "Progress") -> "Tuned":
        return auto.choose(sample, progress)

    def fit(self, problem: "Problem", refit: bool, progress: "Progress") -> "ResponseModel":
        fit_rows = partial(self.fit_rows, refit=refit, progress=progress)
        with fitting.blas_threads(len(problem.sample)):
            return auto.as_measured(problem, fit_rows, self.keep_outliers, progress)
