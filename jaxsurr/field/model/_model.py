"""A fitted field surrogate, as users hold it."""

import jax
import numpy as np

from jaxsurr._display import Facts, span
from jaxsurr._surrogate import TrialCalls
from jaxsurr.field._errors import HIDDEN
from jaxsurr.field.model._forecasts import ForecastMethods
from jaxsurr.field.model._sensors import SensorMethods
from jaxsurr.field.model._surfaces import SurfaceMethods


@jax.tree_util.register_pytree_node_class
class FieldModel(ForecastMethods, SensorMethods, SurfaceMethods, kind="field"):
    """An immutable pytree, from `fit_field` or `load`.

    A condition is a mapping such as {"yaw": 7.5}, or an array in the order of `conditions`. One
    that states another unit than the model's is converted, or refused. Fields are NumPy arrays with
    NaN in the masked cells. Calling the model, and `decode`, also work under JAX's transforms.
    """

    @property
    def description(self) -> str:
        """Which part supplies what, in words."""
        mean = f"mean by {(self.line or self.blend).description}"
        if self.grid.transient:
            return f"history by {self.blend.description}; transient"
        if not self.fluctuation:
            return f"{mean}; steady"
        kept = f"{self.latents} latent(s) keep {self.explained:.1%} of its variance"
        name = "convolutional VAE" if self.name == "convolutional" else self.name.upper()
        return f"{mean}; fluctuation by {name}, whose {kept}"

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        """The arguments of `count` calls of each method that `latency` times, between the cases."""
        one, other = random.choice(self.cases.values, (2, count))
        between = one + random.random((count, 1)) * (other - one)
        conditions = [dict(zip(self.conditions, at, strict=True)) for at in between.tolist()]
        calls: TrialCalls = {call: [(at,) for at in conditions] for call in ("predict", "std")}
        if self.fluctuation:
            calls["decode"] = [(random.choice(self.fluctuation.latents), at) for at in conditions]
        return calls

    def facts(self) -> Facts:
        """The lines that printing the model shows."""
        grid = self.grid
        axes = ", ".join(f"{size} {dim}" for dim, size in zip(grid.dims, grid.space, strict=True))
        if grid.mesh is not None:
            axes = axes.replace(
                f"{len(grid.mesh)} point", f"a mesh's {len(grid.mesh):,} {grid.mesh.place}s"
            )
        spans = "; ".join(f"{name} {span(low, high)}" for name, low, high in self.cases.ranges)
        facts = [
            ("Field", f"{', '.join(grid.channels) or grid.name} on {axes}"),
            ("Cases", f"{len(self.cases.values)}: {spans}"),
            ("Model", self.description),
        ]
        if self.shape:
            facts.append(("Shape", f"changes; its points by {self.shape.description}"))
        if (mapped := self.mapping_errors) is not None:
            worst = mapped.abs().max()
            lost = ", ".join(f"{name} {100 * share:.2g}%" for name, share in worst.items())
            facts.append(("Mapped", f"onto the finest mesh, with errors of at most: {lost}"))
        if self.line:
            facts.append(("R² of the line", ", ".join(f"{r:.4f}" for r in self.r_squared)))
        if len(errors := self.errors):
            meaning = "relative L2 error of a case's mean, as the others predict it"
            facts.append(("Left out", meaning))
        varied = self.errors_of_variation["model"]
        for interior, label in ((True, "  interior"), (False, "  extrapolated")):
            if len(folds := errors[errors["interior"] == interior].drop(columns="interior")):
                means = ", ".join(f"{name} {100 * e:.3g}%" for name, e in folds.mean().items())
                share = varied[errors["interior"] == interior].mean()
                if share > HIDDEN * folds["model"].mean():
                    means += f"; but the model's is {100 * share:.3g}% of the field's variation"
                facts.append((label, f"{len(folds)} case(s): {means}"))
        return facts

    def __repr__(self) -> str:
        names = ", ".join(self.conditions)
        return f"<{self.grid.name} {self.grid.shape} by {names}: {self.description}>"
