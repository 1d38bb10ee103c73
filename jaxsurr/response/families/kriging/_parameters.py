"""Kriging's hyperparameters as one vector: its layout, which entries are free, and their prior."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.fitting._learner import Sample


@dataclass(frozen=True)
class Structure:
    """The choices that are made before any hyperparameter is fitted."""

    kernel: str
    product: bool = False
    warped: bool = False
    transformed: bool = False
    shared_scale: bool = False
    trend_degree: int = 0

    def __post_init__(self) -> None:
        if self.warped and self.trend_degree:  # the likelihood's gradient takes the trend as fixed
            raise ValueError("Warped inputs take only a constant trend.")


class Parameters(NamedTuple):
    """The first three have a value for each input."""

    log_scale: Any  # -log of the length scale
    bend: Any  # of the input's warp: the logarithm of its slope at -1 over that at 1
    share_logit: Any  # of the input's share in a product kernel
    log_noise: float  # over the signal variance; with known noise, -log of the signal variance
    response_bend: float  # of the response's transform, which is the same kind of warp
    latent: Any = ()  # the entries of `Columns.matrix`; exactly 0 in an unused coordinate

    @classmethod
    def of(cls, vector: Floats, sample: Sample | None = None) -> "Parameters":
        """The sample is needed if it has categories."""
        end = len(vector) - (0 if sample is None else Columns.of(sample).entries)
        log_scale, bend, share_logit = vector[: end - 2].reshape(3, -1)
        return cls(log_scale, bend, share_logit, vector[end - 2], vector[end - 1], vector[end:])

    def vector(self) -> Floats:
        return np.hstack(self, dtype=float)


# A bench's noise is about 8% of the signal's standard deviation, but a simulator has none.
TYPICAL_LOG_NOISE = -5.0
# With known noise: a signal variance of 1/e, as of a response that spans [-1, 1].
TYPICAL_LOG_PRECISION = 1.0
# The priors' standard deviations. The noise's spans everything from a simulator to a poor bench.
PRIOR_SPREADS = Parameters(log_scale=1.75, bend=1.2, share_logit=1.5, log_noise=8, response_bend=2)
# Past these an input is idle or a spike, or the noise is below the nugget or all there is.
LOWEST = Parameters(log_scale=-10, bend=-10, share_logit=-10, log_noise=-26, response_bend=-np.inf)
HIGHEST = Parameters(log_scale=6, bend=10, share_logit=10, log_noise=8, response_bend=np.inf)
# Levels are a length scale or less apart, or else they have nothing to tell each other.
LATENT_SPREAD = 0.5
# What each entry of a latent coordinate must add to the log posterior: its Occam factor.
PRICE_OF_LATENT = 1.0
TIED = 1e-12  # responses this close differ only by rounding
POLE_CLEARANCE = 0.25  # below the lowest value, as a share of the gap to the next few


def free_directions(
    structure: Structure, columns: Columns, latent: Any = ()
) -> Float[np.ndarray, "parameters free"]:
    """Orthonormal columns along which the vector may move, from these `latent` entries."""
    is_numeric = np.arange(columns.inputs) < columns.numeric
    is_tied = is_numeric & structure.shared_scale
    has_share = np.full(columns.inputs, structure.product)
    is_warped = is_numeric & structure.warped
    free = np.r_[
        ~is_tied, is_warped, has_share, True, structure.transformed, np.not_equal(latent, 0)
    ]
    directions = np.eye(len(free))[:, free]
    if is_tied.any():
        together = (np.arange(len(free)) < columns.numeric) / np.sqrt(columns.numeric)
        directions = np.column_stack([together, directions])
    return directions


class Prior:
    """Independent normal priors, weak beside any real table, inside soft limits."""

    def __init__(self, sample: Sample) -> None:
        columns = Columns.of(sample)
        inputs = columns.inputs
        self._first_latent = 3 * inputs + 2

        def vector(values: Parameters, latent: float) -> Floats:
            counts = [inputs, inputs, inputs, 1, 1, columns.entries]
            return np.repeat(np.array(values._replace(latent=latent), float), counts)

        # A length scale as long as the diagonal of the data, no warp, and even shares.
        log_noise = TYPICAL_LOG_NOISE if sample.noise is None else TYPICAL_LOG_PRECISION
        self.mean = vector(Parameters(-np.log(2 * np.sqrt(inputs)), 0, 0, log_noise, 0), 0)
        self.spread = vector(PRIOR_SPREADS, LATENT_SPREAD)
        self.low = vector(LOWEST._replace(response_bend=-_largest_bend(-sample.y)), -np.inf)
        self.high = vector(HIGHEST._replace(response_bend=_largest_bend(sample.y)), np.inf)
        self._stiffness = len(sample)  # the likelihood's slope grows with the rows too

    def penalty(self, vector: Floats) -> tuple[float, Floats]:
        """Minus the log prior, plus a quadratic cost beyond the limits; and its gradient."""
        score = (vector - self.mean) / self.spread
        beyond = vector - np.clip(vector, self.low, self.high)
        value = score @ score / 2 + self._stiffness * (beyond @ beyond)
        value += PRICE_OF_LATENT * np.count_nonzero(vector[self._first_latent :])
        return float(value), score / self.spread + 2 * self._stiffness * beyond


def _largest_bend(y: Float[np.ndarray, " n"]) -> float:
    """Keeps the logarithm's pole away from the lowest values, where the likelihood is unbounded.

    The more rows share the lowest value, as zeros of soot do, the further away it stays.
    """
    ordered = np.sort(y)
    ties = int(np.sum(ordered < ordered[0] + TIED))
    gap = ordered[min(2 * ties, len(y) - 1)] - ordered[0]
    return float(np.log1p(2 / (POLE_CLEARANCE * max(gap, TIED))))
