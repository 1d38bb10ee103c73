"""Exact RBF interpolation: a centre at every distinct row."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, lapack

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._network import KERNEL_NAMES
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import KernelSmoother
from jaxsurr.response.model._form import Form, Variance
from jaxsurr.response.model._kernels import KERNELS, TINY
from jaxsurr.response.model._monomials import terms_up_to

# A width is safe if the equations are no worse than this, and their solution meets the rows.
WORST_CONDITION, LARGEST_MISS = 1e16, 1e-9


@dataclass(frozen=True)
class Interpolation:
    kernel: str
    degree: int
    width: float | None = None  # as a share of each input's range
    search_rows: int = 5000

    def search(self, sample: Sample, start: float | None = None) -> float:
        """The width with the least leave-one-out error (Rippa's formula) that is safe to solve."""
        if self.width is not None or self.kernel == "thinplate":
            return self.width or 1.0
        spacing = len(sample) ** (-1 / sample.u.shape[1])
        widths = spacing * 2.0 ** np.arange(-14, 5, 0.5)
        best, least = widths[0], np.inf
        # The widest first: the search ends well past the best so far.
        for width in widths[::-1]:
            _, matrix, sides = self._equations(sample, width)
            factors, pivots, _ = lapack.dgetrf(matrix)
            if lapack.dgecon(factors, np.abs(matrix).sum(axis=0).max())[0] * WORST_CONDITION < 1:
                continue
            solved = lapack.dgetrs(factors, pivots, sides)[0]
            if np.abs(matrix @ solved - sides).max() > LARGEST_MISS:
                continue
            rows = len(sample.distinct())
            inverse = lapack.dgetri(factors, pivots, lwork=64 * len(matrix))[0]
            error = np.sum((solved / np.maximum(inverse.diagonal(), 1e-14))[:rows] ** 2)
            if error < least:
                best, least = width, error
            elif width < best / 1.9:
                break
        return float(best)

    def solve(self, sample: Sample, settings: float) -> Solution:
        form, matrix, sides = self._equations(sample, settings)
        _, first, site = np.unique(sample.site, return_index=True, return_inverse=True)
        m = len(first)
        sizes, axes = eigh(matrix, overwrite_a=True, driver="evd")
        # Directions lost in rounding, as when the user's width is far too great, get no weight.
        sizes[np.abs(sizes) < 1e-16 * np.abs(sizes).max()] = np.inf
        factor, signs = (axes / np.sqrt(np.abs(sizes))).T, -np.sign(sizes)
        weights, coefficients = np.split(axes @ (sides @ axes / sizes), [m])
        smoother = KernelSmoother(weights, factor, signs)
        level = max(weights @ sides[:m] / max(2 * m - len(sides), 1), 1e-24)
        scatter = sample.y - sides[site]
        noise = scatter @ scatter / max(len(sample) - m, 1)

        def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels[first], site[rows])
            return errors + scatter[rows], level * variances + noise

        at_centre = float(KERNELS[self.kernel](np.sqrt(TINY), TINY, np))
        return Solution(
            form=replace(form, weights=weights, coefficients=coefficients),
            variance=Variance(factor, signs, prior=at_centre, noise=noise / level, level=level),
            target=sample.y,
            residuals=scatter,
            parameters=m,
            left_out=left_out,
            description=(
                f"RBF interpolation, {KERNEL_NAMES[self.kernel]} kernel, width {settings:.4g}, "
                f"polynomial of degree {self.degree}"
            ),
        )

    def _equations(self, sample: Sample, width: float) -> tuple[Form, Floats, Floats]:
        """[[K, P], [Pᵀ, 0]] and its right-hand side. Replicates are met at their mean."""
        _, first, site, count = np.unique(sample.site, True, True, True)
        centres, m = sample.u[first], len(first)
        scale = np.full(centres.shape[1], 1 / (width * np.ptp(centres, axis=0).max()))
        form = Form.unfitted(self.kernel, scale, centres, terms_up_to(self.degree, centres))
        matrix = np.zeros((m + len(form.terms),) * 2)
        for start in range(0, m, 256):
            rows = slice(start, min(start + 256, m))
            matrix[rows] = form.basis(centres[rows], np)
        matrix[m:, :m] = matrix[:m, m:].T
        return form, matrix, np.pad(np.bincount(site, sample.y) / count, (0, len(form.terms)))
