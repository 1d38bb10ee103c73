"""Exact RBF interpolation: a centre at every distinct row."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, lapack

from jaxsurr._types import Floats, Indices
from jaxsurr.response._form import Form, Variance
from jaxsurr.response._kernels import KERNELS, TINY
from jaxsurr.response._learner import Sample, Solution
from jaxsurr.response._left_out import KernelSmoother
from jaxsurr.response._polynomials import terms_up_to
from jaxsurr.response.rbf._network import KERNEL_NAMES

WORST_CONDITION = 1e12


@dataclass(frozen=True)
class Interpolation:
    kernel: str
    degree: int
    width: float | None = None  # as a share of each input's range
    search_rows: int = 4000

    def search(self, sample: Sample, start: float | None = None) -> float:
        """The width with the least leave-one-out error (Rippa's formula) that is safe to solve."""
        if self.width is not None or self.kernel == "thinplate":
            return self.width or 1.0
        spacing = len(sample) ** (-1 / sample.u.shape[1])
        widths = spacing * 2.0 ** np.arange(-12, 7) if start is None else start * 2.0 ** np.r_[-1:2]
        best, least = widths[0], np.inf
        # The widest first: two misses in a row after a solvable width end the search.
        for width in widths[::-1]:
            _, matrix, sides = self._equations(sample, width)
            factors, pivots, _ = lapack.dgetrf(matrix)
            if lapack.dgecon(factors, np.abs(matrix).sum(axis=0).max())[0] * WORST_CONDITION < 1:
                continue
            rows = len(sample.distinct())
            inverse = lapack.dgetri(factors, pivots, lwork=64 * len(matrix))[0][:rows]
            error = np.sum((inverse @ sides / np.maximum(inverse.diagonal(), 1e-14)) ** 2)
            if error < least:
                best, least = width, error
            elif width < best / 3:
                break
        return float(best)

    def solve(self, sample: Sample, settings: float) -> Solution:
        form, matrix, sides = self._equations(sample, settings)
        _, first, site = np.unique(sample.site, return_index=True, return_inverse=True)
        m = len(first)
        sizes, axes = eigh(matrix, overwrite_a=True, driver="evd")
        # Directions lost in rounding, as when the user's width is far too great, get no weight.
        sizes[np.abs(sizes) < 1e-15 * np.abs(sizes).max()] = np.inf
        factor, signs = (axes / np.sqrt(np.abs(sizes))).T, -np.sign(sizes)
        weights, coefficients = np.split(axes @ (sides @ axes / sizes), [m])
        smoother = KernelSmoother(weights, factor, signs)
        level = max(weights @ sides[:m] / max(2 * m - len(sides), 1), 1e-24)
        scatter = sample.y - sides[site]
        noise = scatter @ scatter / max(len(sample) - m, 1)

        def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels[first], site[rows])
            return errors + scatter[rows], level * variances + noise

        at_centre = float(KERNELS[self.kernel](TINY, np))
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
