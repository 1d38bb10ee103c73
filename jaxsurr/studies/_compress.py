"""`compress`: a model with fewer centres that follows the original, and what that costs."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Progress, silent
from jaxsurr.response import (
    MOST_CENTRES,
    ResponseModels,
    ResponseSurrogate,
    mean_in_parts,
    root_mean_square,
)
from jaxsurr.studies._compressor import Compressor, between_rows

# The numbers of centres that are tried in turn for an `error`.
LADDER = (8, 16, 24, 40, 64, 96, 144, 216, 320, 480)
JUDGING_POINTS = 4000


@dataclass(frozen=True)
class Loss:
    """The differences are from the original, at fresh points among its rows.

    Attributes:
        growth: of the error to expect: √(held-out RMSE² + rms²) / held-out RMSE - 1.
    """

    centres_before: int
    centres: int
    rms: float
    largest: float
    growth: float


@dataclass(frozen=True, eq=False, repr=False)
class Compression(Described):
    """The result of `compress`: a `model` of the kind given, and what was `lost` by response."""

    model: Any
    lost: dict[str, Loss]

    def facts(self) -> Facts:
        return listing(
            "Compressed",
            [
                f"{name}: {loss.centres_before} to {loss.centres} centres; off by {loss.rms:.3g} "
                f"RMS and {loss.largest:.3g} at most, so expect {loss.growth:.1%} more error"
                for name, loss in self.lost.items()
            ],
        )

    __repr__ = Described.__str__


def compress(
    model: ResponseSurrogate | ResponseModels,
    *,
    centres: int | None = None,
    error: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Compression:
    """Refit a model's own predictions with fewer centres, placed freely. Its time falls with them.

    Args:
        centres: the most to keep.
        error: the share by which the error to expect may grow, such as 0.1. The smallest model
            that keeps to it is found.

    Returns:
        The smaller `model`, and what each response has `lost`.

    Raises:
        InputError: if neither `centres` nor `error` is given, or one is out of range.

    Example:
        >>> import jaxsurr as js
        >>> table = js.design({"a": (0, 1), "b": (0, 1)}, 100).eval("y = sin(3 * a) * b")
        >>> model = js.fit(table, response="y", inputs="all", model="matern52")
        >>> small = js.compress(model, centres=16)
        >>> small.lost["y"].centres, small.lost["y"].rms < 0.001
        (16, True)
    """
    data.check_range("centres", centres, Integral, 1, MOST_CENTRES)
    data.check_range("error", error, Real, 0, 1e9)
    if centres is None and error is None:
        raise InputError("Give a budget: centres=100, error=0.1 for 10% more error, or both.")
    models = []
    lost = {}
    for name, each in ResponseModels.of(model).items():
        smaller, lost[name] = _compressed(each, centres, error, seed, progress or silent)
        models.append(smaller)
        if error is not None and lost[name].growth > error:
            message = (
                f"With {centres} centres the error of {name!r} grows by {lost[name].growth:.1%}."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
    return Compression(ResponseModels(models) if isinstance(model, Mapping) else models[0], lost)


def _compressed(
    model: ResponseSurrogate, most: int | None, error: float | None, seed: int, progress: Progress
) -> tuple[ResponseSurrogate, Loss]:
    before = model.formula.centre_count
    sizes = [] if error is None else [size for size in LADDER if size < min(before, most or before)]
    if most is not None and most < before:
        sizes.append(most)
    if sizes:
        random = np.random.default_rng(seed)
        compressor = Compressor(model, random)
        x = between_rows(model, JUDGING_POINTS, random)
        expected = model.predict(x)
    held_out = model.metrics.held_out_rmse
    for size in sizes:
        progress(f"{model.response}: placing {size} centres")
        smaller = compressor.with_centres(size)
        differences = mean_in_parts(smaller, x) - expected
        rms = root_mean_square(differences)
        growth = float(np.hypot(1, rms / held_out) - 1) if held_out else 0.0
        if size == most or growth <= (error or 0):
            loss = Loss(before, size, rms, float(np.abs(differences).max()), growth)
            return model.with_formula(smaller, rms), loss
    return model, Loss(before, before, 0.0, 0.0, 0.0)
