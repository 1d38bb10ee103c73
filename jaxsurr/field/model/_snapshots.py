"""What a field model says of single snapshots, through its latents."""

import warnings
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._namespace import AnyArray, holds_jax, jax_floats
from jaxsurr._types import Floats
from jaxsurr.field._conditions import only_point
from jaxsurr.field._options import check_whole
from jaxsurr.field.mean import Linear
from jaxsurr.field.model._means import MeanMethods
from jaxsurr.field.unsteady._fluctuation import Fluctuation

if TYPE_CHECKING:
    import pandas as pd

# A VAE's snapshots span more modes than it has latents.
SPARE_EXAMPLES = 16
# Latents this many times beyond all the fitted ones are of another flow, or in another unit.
STRANGE = 20.0


class SnapshotMethods(MeanMethods):
    @property
    def latents(self) -> int:
        """How many numbers describe a snapshot's fluctuation; 0 for steady cases."""
        return self.fluctuation.latents.shape[1] if self.fluctuation else 0

    @property
    def explained(self) -> float | None:
        """The share of the fluctuation's variance that the latents keep, on held-out time."""
        return self.fluctuation.explained if self.fluctuation else None

    @property
    def history(self) -> "pd.DataFrame":
        """A VAE's losses after each epoch. Any other model raises an `InputError`."""
        losses = self.fluctuation.history if self.fluctuation else None
        if losses is None:
            raise InputError("Only a VAE of unsteady cases has a history of training.")
        names = ["training", "validation", "squared_error", "kl"]
        return data.as_table(dict(zip(names, losses.T, strict=True))).rename_axis("epoch")

    def encode(self, snapshots: Any, condition: Any) -> Floats:
        """The latents of snapshots. A VAE gives its encoder's mean.

        Args:
            snapshots: (time, *space), or one snapshot.
            condition: the one that they belong to.

        Returns:
            An array (time, latents), or (latents,) for one snapshot.

        Raises:
            InputError: if the cases were steady, or the snapshots are on another grid.
        """
        coder = self._unsteady.coder
        point = self.cases.one(condition)
        examples = partial(self._examples, condition)
        fields, is_lone = data.as_fields(snapshots, self.grid, "The record", examples)
        z = coder.encode(self.grid.cells(fields), self._centre(point), point)
        if (beyond := np.median(np.abs(z).max(axis=1)) / self._largest_latent) > STRANGE:
            warnings.warn(
                f"These latents are {beyond:.3g} times as large as any that the model was fitted "
                "to. Check the condition, the unit, and the order of the channels and axes.",
                DataWarning,
                stacklevel=2,
            )
        return z[0] if is_lone else z

    @cached_property
    def _largest_latent(self) -> float:
        return float(np.abs(self._unsteady.latents).max()) or np.inf

    def _examples(self, condition: Any) -> Floats:
        """Enough decoded snapshots to span the modes at a condition, for filling dropouts."""
        z = np.random.default_rng(0).permutation(self._unsteady.latents)
        return np.asarray(self.decode(z[: 2 * self.latents + SPARE_EXAMPLES], condition))

    def decode(self, z: Any, condition: Any) -> Float[AnyArray, "..."]:
        """Snapshots from latents. Given a JAX array, this is a pure JAX function of both arguments.

        Args:
            z: latents (..., latents).
            condition: one. Use `jax.vmap` for several.

        Returns:
            An array (..., *space): JAX's if either argument holds one or the model is being
            traced, and otherwise NumPy's.

        Raises:
            InputError: if the cases were steady, z has another last axis, or, in NumPy, z is not
                finite.
        """
        coder = self._unsteady.coder
        is_jax = holds_jax((z, condition, self.sqrt_weights))
        z = jax_floats(z) if is_jax else np.asarray(z)
        if z.shape[-1:] != (self.latents,) or not z.size:
            raise InputError(f"z has shape {z.shape}, not (time, {self.latents}).")
        if is_jax:
            return self._on_device[1].decode(z, only_point(self.cases.jax_points(condition)))
        if z.dtype.kind not in "fiu" or not np.isfinite(z).all():
            raise InputError("z holds something other than finite numbers.")
        point = self.cases.one(condition)
        cells = coder.decode(z.reshape(-1, self.latents).astype(float), self._centre(point), point)
        return self.grid.fields(np.asarray(cells).reshape(*z.shape[:-1], -1))

    def sample(self, condition: Any, count: int = 1, *, seed: int = 0) -> Floats:
        """Plausible snapshots, independent of each other.

        Each is a fluctuation of a neighbouring case, rescaled to the RMS and set on the mean that
        are predicted here. A draw from the prior would miss the ring that shedding traces.

        Args:
            condition: one.
            count: how many snapshots to draw.
            seed: decides the draws.

        Returns:
            An array (count, *space).

        Raises:
            InputError: if the cases were steady, or `count` or `seed` is not a whole number.
        """
        unsteady = self._unsteady
        point = self.cases.one(condition)
        check_whole("count", count, 1)
        check_whole("seed", seed, 0)
        random = np.random.default_rng(seed)
        nearness = np.maximum(Linear(self.cases.u, self.blend.values).weights(point), 0)
        drawn = random.choice(len(nearness), count, p=nearness / nearness.sum())
        rms = self._rms(point)
        cells = np.empty((count, len(rms)))
        for site in np.unique(drawn).tolist():
            rows = np.flatnonzero(drawn == site)
            cells[rows] = unsteady.draw(site, self.cases.sites[1] == site, rms, len(rows), random)
        return self.grid.fields(cells + self._mean(point))

    def _centre(self, point: Floats) -> Any:
        """What the coder's fluctuation is about. The paper preset codes whole snapshots."""
        return None if self.line else self.blend.at(point)

    @property
    def _unsteady(self) -> Fluctuation:
        if self.grid.transient:
            raise InputError(
                "A model fitted with transient=True has no latents, snapshots or forecasts. "
                "predict(condition, times=...) gives its history."
            )
        if self.fluctuation is None:
            raise InputError("The cases were steady, so there are no latents or snapshots.")
        return self.fluctuation
