"""A blend of interpolators, weighted in each cell by how well each predicts cases left out.

No one method suits a whole field: a smooth kernel is best where the flow changes gently, and rings
where a shock passes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.data import Grid
from jaxsurr.field._products import combined
from jaxsurr.field._traced import Traced
from jaxsurr.field.mean._curves import Monotone, Spline
from jaxsurr.field.mean._interpolators import Interpolator, Linear, Nearest, Point, Weighted
from jaxsurr.field.mean._kriging import Kriging, ThinPlate
from jaxsurr.field.mean._variance import TrendingKriging, unfitted_hyperparameters
from jaxsurr.field.mean._weighing import Banded, Weighing, interior_cases
from jaxsurr.field.mean.motion._following import IN_SPACE, IN_TIME, Following
from jaxsurr.field.mean.motion._on_grids import Moving

KERNELS = ("matern32", "matern52", "gaussian")
CURVES = {"spline": Spline, "monotone": Monotone}
# A method with less than this share is not worth a mention.
LEAST_DESCRIBED = 0.005


@dataclass(frozen=True, eq=False)
class Blend(Traced):
    """The methods are rebuilt from these fields on first use."""

    grid: Grid
    u: Float[np.ndarray, "cases d"]
    values: Float[np.ndarray, "cases cells"]
    settings: dict[str, Any]  # what each method fitted, and the "knots" of thinned curves
    shares: dict[str, Floats]  # by method, for each cell

    traced = ("shares", "methods")

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        # The weighted sums share one pass over the cases, which is most of a large field's time.
        sums = {name: m for name, m in self.methods.items() if isinstance(m, Weighted)}
        fields = {name: m.at(point, xp) for name, m in self.methods.items() if name not in sums}
        if sums:
            weights = xp.stack([method.weights(point, xp) for method in sums.values()])
            fields.update(
                zip(sums, combined(weights, next(iter(sums.values())).values, xp), strict=True)
            )
        first, *rest = (self.shares[name] * fields[name] for name in self.methods)
        return sum(rest, first)

    def baselines(self, point: Floats) -> dict[str, AnyArray]:
        names = ("spline", "linear", "nearest") if len(self.u) > 1 else ("nearest",)
        return {name: self.method(name).at(point) for name in names}

    def left_out(self, sqrt_weights: Floats) -> Float[np.ndarray, "cases cells"]:
        """Each case as the others predict it. The fit does not keep these."""
        if len(self.u) == 1:
            return self.values[:0]
        if KERNELS[0] not in self.settings:
            return next(iter(self.methods.values())).left_out()
        methods = list(map(self.method, self.candidates()))
        weighing = Weighing(methods, self.values, sqrt_weights, interior_cases(self.u))
        return np.asarray(Banded(weighing.left_out, self.values.shape))

    @property
    def description(self) -> str:
        means = {name: share.mean() for name, share in self.shares.items()}
        ranked = sorted(means, key=means.__getitem__, reverse=True)
        return ", ".join(f"{means[n]:.0%} {n}" for n in ranked if means[n] > LEAST_DESCRIBED)

    @cached_property
    def kriging(self) -> Kriging:
        """Its variance says how the error grows between cases. A Gaussian kernel's is too small."""
        d = self.u.shape[1]
        trend = self.settings.get("variance trend", np.zeros(d))
        if "matern52" in self.settings:
            fitted = self.settings["matern52"]
            return TrendingKriging(self.u, self.values, "matern52", fitted, trend)
        unfitted = unfitted_hyperparameters(d, float(self.settings.get("variance bend", 0)))
        return TrendingKriging(self.u, self.values, "matern32", unfitted, trend)

    def candidates(self) -> list[str]:
        """The methods that the settings allow. With few cases, the first is the default."""
        names = "moving spline", *KERNELS, IN_TIME, IN_SPACE
        fitted = [name for name in names if name in self.settings]
        if self.u.shape[1] > 1:
            return ["linear", "spline", *fitted]
        curves = [f"thinned {name}" if "knots" in self.settings else name for name in CURVES]
        return [*(curves if KERNELS[0] in self.settings else curves[:1]), *fitted]

    def method(self, name: str) -> Interpolator:
        cases = self.u, self.values
        if name in KERNELS:
            return Kriging(*cases, name, self.settings[name])
        if name == "moving spline":
            return Moving(*cases, self.grid, self.settings[name], self.settings.get("knots"))
        if name in (IN_TIME, IN_SPACE):
            knots = self.settings.get("knots")
            in_place = ThinPlate(*cases) if self.u.shape[1] > 1 else Spline(*cases, knots)
            return Following(name, in_place, self.grid, self.settings[name])
        if name.startswith("thinned "):
            return CURVES[name.removeprefix("thinned ")](*cases, self.settings["knots"])
        if name == "spline" and self.u.shape[1] > 1:
            return ThinPlate(*cases)
        return {"nearest": Nearest, "linear": Linear, **CURVES}[name](*cases)

    @cached_property
    def methods(self) -> dict[str, Interpolator]:
        """Those with a share. In one order, so that a loaded model sums them to the same bit."""
        return {name: self.method(name) for name in sorted(self.shares)}
