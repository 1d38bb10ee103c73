"""On a short table, the average of all the structures, held as one Kriging model.

A few dozen rows cannot tell which structure is best, and their average predicts better than the
one that wins. But a sum of models is as many times slower to evaluate. So the structure nearest to
the average is kept, and its responses are shifted, within their noise, to bring it nearer still.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._kriging import Kriging
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._left_out import LEAST_VARIANCE
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import Fitted, closed_form

# A structure's share falls as this power of its held-out RMSE. Those that are about as good then
# count alike, and one with twice the error an eighth as much.
SHARPNESS = 3
# The models are compared at the rows, and at so many places about each. These lie towards another
# row, from a little way back to halfway there.
PROBES_PER_ROW = 4
PROBE_REACH = (-0.15, 0.5)
# A product kernel costs an exponential per input in every prediction, so it must be this much
# nearer to the average than a radial one.
PRODUCT_HANDICAP = 1.1
# The cost of a shift as large as the noise, beside that of the whole gap to the average.
SHIFT_COST = 0.03


@dataclass(frozen=True, eq=False)
class Central(Kriging):
    """The structure nearest to the average, with that average at some probes."""

    probes: Float[np.ndarray, "probes d"] = field(kw_only=True)
    average: Float[np.ndarray, " probes"] = field(kw_only=True)


def central(optima: dict[Structure, Optimum], sample: Sample) -> Central:
    probes = _probes(sample)
    errors, means = np.empty(len(optima)), np.empty((len(optima), len(probes)))
    for place, (structure, optimum) in enumerate(optima.items()):
        solution = Kriging(structure).solve(sample, optimum)
        errors[place] = closed_form(solution, sample, sample.group).rmse
        means[place] = solution.form.mean(probes, np)
    average = softmax(-SHARPNESS * np.log(errors + np.finfo(float).tiny)) @ means
    handicaps = [PRODUCT_HANDICAP**structure.product for structure in optima]
    nearest = np.argmin(np.linalg.norm(means - average, axis=1) * handicaps)
    return Central(list(optima)[nearest], probes=probes, average=average)


def toward_average(fitted: Fitted) -> Fitted:
    """The fit to shifted responses. Its held-out errors stay those of the unshifted one.

    A fit that has since weighted its rows by their noise knows more than the average does.
    """
    learner, solution, sample = fitted.learner, fitted.solution, fitted.sample
    is_exact = sample.noise is not None and not sample.noise.any()
    if not isinstance(learner, Central) or is_exact or sample.relative_noise is not None:
        return fitted
    form, variance = solution.form, solution.variance
    rows = len(sample)
    # How the weights and the trend follow from the responses, then how the probes do.
    solver = -(variance.factor.T * variance.signs) @ variance.factor[:, :rows]
    smoother = form.basis(learner.probes, np) @ solver
    own = form.mean(learner.probes, np)
    effects = smoother * (np.sign(form.gain) * np.reshape(form.slope(own), (-1, 1)))
    gaps = learner.average - own
    noise = max(variance.level * variance.noise, LEAST_VARIANCE)
    ridge = SHIFT_COST * (gaps @ gaps) / (rows * noise)
    shifts = np.linalg.lstsq(effects.T @ effects + ridge * np.eye(rows), effects.T @ gaps)[0]

    weights, coefficients = np.split(solver @ shifts, [rows])
    shifted = replace(
        solution,
        form=replace(
            form, weights=form.weights + weights, coefficients=form.coefficients + coefficients
        ),
        residuals=solution.residuals - smoother[:rows] @ shifts,
    )
    return replace(fitted, solution=shifted)


def _probes(sample: Sample) -> Floats:
    """The rows come first. A probe keeps its row's categories."""
    random = np.random.default_rng(0)
    starts = np.tile(sample.u, (PROBES_PER_ROW, 1))
    steps = random.uniform(*PROBE_REACH, (len(starts), 1)) * (random.permutation(starts) - starts)
    steps[:, starts.shape[1] - sum(sample.categories) :] = 0
    return np.vstack([sample.u, starts + steps])
