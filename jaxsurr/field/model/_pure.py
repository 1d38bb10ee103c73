"""A field model's mean and decoder as pure JAX functions.

They run the formulas that `predict` and `decode` run in NumPy, on the same arrays.
"""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._float64 import mean_in_float64
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.field._conditions import Conditions
from jaxsurr.field.mean import Blend
from jaxsurr.field.unsteady._coders import Coder, ImageCoder
from jaxsurr.field.unsteady._line import LatentLine


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class PureField:
    cases: Conditions
    regression: Blend | LatentLine
    coder: Coder | None
    valid: Bool[AnyArray, "*space"]

    def mean(self, c: Float[Array, "*n c"], xp: Namespace) -> Float[Array, "*n cells"]:
        """For `mean_in_float64` to call, since Kriging's weights cancel beyond float32's digits."""
        at = jnp.vectorize(lambda point: self.regression.at(point, xp), signature="(d)->(cells)")
        return at(self.cases.scaled(c))

    @jax.jit
    @with_numpy_rules
    def predict(self, c: Float[Array, "*n c"]) -> Float[Array, "*n_space"]:
        return self._fields(mean_in_float64(self, c))

    @jax.jit
    @with_numpy_rules
    def decode(self, z: Float[Array, "*n latents"], c: Float[Array, " c"]) -> Array:
        import chex  # which loading and predicting in NumPy do without

        chex.assert_rank(c, 1)
        # Nothing cancels in a decoder, so it runs in the caller's precision.
        cases, coder = jax.tree.map(_in_default_type, (self.cases, self.coder))
        mean = None if isinstance(coder, ImageCoder) else mean_in_float64(self, c)
        with jax.default_matmul_precision("highest"):  # a GPU would keep 10 bits
            cells = coder.decode(z.reshape(-1, z.shape[-1]), mean, cases.scaled(c))
        return self._fields(cells.reshape(*z.shape[:-1], -1).astype(z.dtype))

    def _fields(self, cells: Array) -> Array:
        """NaN is selected, never computed, so no gradient passes through a masked cell."""
        if cells.shape[-1] == self.valid.size:
            return cells.reshape(*cells.shape[:-1], *self.valid.shape)
        places = jnp.cumsum(self.valid).reshape(self.valid.shape) - 1
        return jnp.where(self.valid, cells[..., places], jnp.nan)


def _in_default_type(leaf: Array) -> Array:
    return leaf.astype(jax.dtypes.canonicalize_dtype(leaf.dtype))
