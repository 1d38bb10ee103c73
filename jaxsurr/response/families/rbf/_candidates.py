"""The centres and terms that a network is chosen from, padded so that samples share a program."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr._compiled import jit
from jaxsurr._types import Array, Floats, Indices
from jaxsurr.response.families.rbf._roughness import Centres
from jaxsurr.response.families.rbf._selection import forward_selection
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._monomials import monomials

CANDIDATE_TERMS = 64


class Candidates:
    """A column for each free weight, then for each term, the constant being the first."""

    def __init__(
        self, form: Form, centres: Centres, among: Floats, sample: Sample, room: int
    ) -> None:
        """`among` holds the kernel between the centres, of which there is `room` for so many."""
        (count, inputs), anchors = form.centres.shape, centres.anchors
        self._room, self._anchors = room, anchors
        self._real = np.r_[anchors:count, room : room + len(form.terms)]
        ties, level = np.zeros((min(inputs + 1, room), room)), np.zeros(room)
        ties[:anchors, anchors:count], level[:count] = centres.ties, among.mean(axis=0)
        points, terms = np.resize(form.centres, (room, inputs)), form.terms
        padded = Form.unfitted(
            form.kernel, form.scale, points, np.resize(terms, (CANDIDATE_TERMS, 3))
        )

        chunk = 64 if len(sample) <= 128 else 192
        rows = np.c_[sample.u, sample.y, np.ones(len(sample))]
        rows = np.pad(rows, ((0, -len(rows) % chunk), (0, 0)))
        with jax.enable_x64(True):
            fixed = jax.device_put((padded, ties, level))
            parts = [_gram(*fixed, part) for part in np.split(rows, len(rows) // chunk)]
        self._padded_gram = np.array(parts[0])
        for part in parts[1:]:
            self._padded_gram += np.asarray(part)

    @property
    def gram(self) -> Floats:
        return self._padded_gram[np.ix_(self._real, self._real)]

    def best(self, penalty: Floats, price: float, most: int) -> tuple[Indices, float]:
        """The columns worth their `price`; with the anchors, at `most` so many. And the misfit."""
        gram = self._padded_gram.copy()
        gram[np.ix_(self._real, self._real)] += penalty
        allowed = np.isin(np.arange(len(gram) - 1), self._real)
        with jax.enable_x64(True):
            path = forward_selection(gram, allowed, self._room, price, most - self._anchors, most)
        order, count, misfit = jax.device_get(path)
        return np.searchsorted(self._real, np.sort(order[:count])), float(misfit)


@jit
def _gram(candidates: Form, ties: Array, level: Array, rows: Array) -> Array:
    """[Φ y]ᵀ[Φ y], for rows (u, y, 1) padded with zeros. Less its `level`, Φ keeps more digits."""
    u, y, present = rows[:, :-2], rows[:, -2], rows[:, -1:]
    kernels = candidates.kernels(u, jnp) - level
    tied = kernels + kernels[:, : len(ties)] @ ties
    columns = jnp.column_stack([tied, monomials(u, candidates.terms, jnp), y]) * present
    return columns.T @ columns
