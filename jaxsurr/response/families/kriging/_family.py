"""Kriging's names and options, and its move to inducing points on a long table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jaxsurr._errors import InputError
from jaxsurr.response import fitting
from jaxsurr.response.families import kriging
from jaxsurr.response.families._family import Family, option

if TYPE_CHECKING:
    from jaxsurr._types import Progress
    from jaxsurr.response import ResponseModel
    from jaxsurr.response.fitting import Problem, Sample, Tuned

TREND_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}
# Exact Kriging takes memory with the square of the rows, and time with their cube.
EXACT_ROWS = 4_000
MOST_EXACT_ROWS = 15_000
INDUCING_POINTS = 2_000
MOST_INDUCING_POINTS = 4_000
# Up to this many rows, a step of the search is mostly Python's calls, which responses can share.
LOCKSTEP_ROWS = 160


@dataclass(frozen=True)
class AnyKriging(Family):
    """What plain Kriging and `auto` share."""

    noise: Any = option(
        "the response's known standard deviation, as a number or a column. "
        "0 interpolates. By default it is estimated."
    )
    centres: int | None = option(
        f"the most inducing points. By default a table of over {EXACT_ROWS:,} rows gets "
        f"{INDUCING_POINTS:,}.",
        limits=(1, MOST_EXACT_ROWS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.noise is not None and self.centres is not None:
            raise InputError("centres does not apply with a known noise, which uses every row.")

    @property
    def known_noise(self) -> Any:
        return self.noise

    @property
    def thins_logs(self) -> bool:
        return self.noise is None

    def check_size(self, problem: "Problem") -> None:
        rows = len(problem.sample)
        if self.noise is not None:
            problem.limit_rows(MOST_EXACT_ROWS, "Kriging with known noise")
        if (self._inducing_points(rows) or 0) > MOST_INDUCING_POINTS:
            raise InputError(
                f"centres is at most {MOST_INDUCING_POINTS:,}, or all {rows:,} rows for "
                "exact Kriging."
            )
        super().check_size(problem)

    def tune_exact(self, sample: "Sample", refit: bool, progress: "Progress") -> "Tuned":
        return super().tune(sample, refit, progress)

    def tune(self, sample: "Sample", refit: bool, progress: "Progress") -> "Tuned":
        """Sparse Kriging starts from the exact model's settings on a subset."""
        inducing = self._inducing_points(len(sample))
        exact = self.tune_exact(sample, refit and not inducing, progress)
        if not inducing:
            return exact
        progress("refining the length scales on neighbouring rows")
        sparse = kriging.SparseKriging(exact.learner.structure, inducing)
        settings = sparse.search(sample.for_search(sparse.search_rows), exact.settings)
        return fitting.Tuned(sparse, settings, None)

    def _inducing_points(self, rows: int) -> int | None:
        """None for exact Kriging."""
        centres = self.centres or (rows if rows <= EXACT_ROWS else INDUCING_POINTS)
        return int(centres) if centres < rows and self.noise is None else None


@dataclass(frozen=True)
class KrigingFamily(AnyKriging):
    names = ("matern32", "matern52")
    title = "Kriging"

    trend: str = option("constant (the default), linear or quadratic.", "constant")
    shared_scale: bool = option("one length scale for all inputs, each scaled to its range.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trend not in TREND_DEGREES:
            raise InputError(f"trend is {', '.join(TREND_DEGREES)}; not {self.trend!r}.")

    @property
    def least_degree(self) -> int:
        return TREND_DEGREES[self.trend]

    def learner(self) -> "kriging.Kriging":
        structure = kriging.Structure(
            self.name, shared_scale=self.shared_scale, trend_degree=self.least_degree
        )
        return kriging.Kriging(structure)

    def fit_together(
        self, problems: Sequence["Problem"], progress: "Progress"
    ) -> dict["Problem", "ResponseModel"]:
        """Short tables of one shape advance in lockstep."""
        alike = defaultdict(list)
        for problem in problems:
            sample = problem.sample
            is_plain = not (problem.is_constant or problem.is_log)
            if is_plain and len(sample) <= LOCKSTEP_ROWS and not self._inducing_points(len(sample)):
                alike[sample.u.shape, sample.categories].append(problem)
        models = {}
        for group in (group for group in alike.values() if len(group) > 1):
            with fitting.blas_threads(LOCKSTEP_ROWS):
                for problem, tuned in zip(group, self._tune_each(group, progress), strict=True):
                    fitted = tuned.solved(problem.sample, progress)
                    models[problem] = problem.model(self.name, fitted)
        return models

    def _tune_each(self, problems: Sequence["Problem"], progress: "Progress") -> list["Tuned"]:
        from jaxsurr.response.fitting._validation import each_refitted  # slow to import

        learner = self.learner()
        progress(f"fitting {self.name} to {len(problems)} responses together")
        searched = [problem.sample.for_search(learner.search_rows) for problem in problems]
        settings = dict(zip(problems, learner.search_each(searched), strict=True))
        few = list(filter(self.needs_refitting, problems))
        errors = each_refitted(learner, [each.sample for each in few], [settings[k] for k in few])
        held_out = dict(zip(few, errors, strict=True))
        return [fitting.Tuned(learner, settings[each], held_out.get(each)) for each in problems]
