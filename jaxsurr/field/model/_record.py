"""A field model's fitted parts, and the same as JSON and named arrays.

The names of those arrays and keys are the checkpoint format.
"""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr._float64 import on_device
from jaxsurr._surrogate import Record, SavedParts, Surrogate
from jaxsurr.data import Grid, Mesh, Schema
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._errors import Uncertainty
from jaxsurr.field._shape import points_grid
from jaxsurr.field.mean import Blend
from jaxsurr.field.model._pure import PureField
from jaxsurr.field.unsteady._coders import ImageCoder
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._line import LatentLine
from jaxsurr.field.unsteady._pod import Tail
from jaxsurr.field.unsteady._saved import add_coder, saved_coder

type Tree = dict[str, Any]
# Between the keys of a nested array, in its saved name.
JOIN = "--"
BLENDS = ("mean", "rms", "shape")
BLEND_ARRAYS = ("u", "values", "settings", "shares")
MESH_ARRAYS = ("points", "corners", "offsets", "types", "polyhedra")


@dataclass(frozen=True, eq=False, repr=False)
class FieldParts(Surrogate):
    """What a `FieldModel` holds, and how that is saved and passed through JAX."""

    name: str  # "pod", "vae" or "convolutional"
    grid: Grid
    cases: Conditions
    sqrt_weights: Float[np.ndarray, " cells"]  # of each cell in a norm
    blend: Blend
    line: LatentLine | None  # gives the mean in place of the blend, in the paper preset
    uncertainty: Uncertainty
    left_out: Float[np.ndarray, "sites columns"]  # the values of `errors`
    fluctuation: Fluctuation | None
    discard: tuple[int, ...] = ()  # the distinct counts that the fit was told to drop
    shape: Blend | None = None  # of the mesh's points, if they move with the conditions
    mapping: Float[np.ndarray, "cases errors"] | None = None  # the values of `mapping_errors`

    def to_record(self) -> Record:
        """The model as it is saved. Users' names go in the metadata, and never name a file."""
        grid = self.grid
        metadata: Tree = {
            "name": self.name,
            "conditions": self.cases.schema.names,
            "units": self.cases.schema.units,
            "discard": self.discard,
            "grid": _picked(grid, "name", "units", "dims", "channels", "stated", "transient"),
            "coords": [[name, dims] for name, (dims, _) in grid.coords.items()],
        }
        arrays = _picked(grid, "areas", "valid") | {
            "coords": {str(i): values for i, (_, values) in enumerate(grid.coords.values())},
            "conditions": self.cases.values,
            "root": self.sqrt_weights,
            "mean": _picked(self.blend, *BLEND_ARRAYS),
            "encoded_means": self.line and self.line.encoded,
            "uncertainty": vars(self.uncertainty),
            "left_out": self.left_out,
            "shape": self.shape and _picked(self.shape, *BLEND_ARRAYS),
            "mapping": self.mapping,
        }
        if grid.mesh is not None:
            metadata["place"] = grid.mesh.place
            arrays["mesh"] = _picked(grid.mesh, *MESH_ARRAYS)
        if unsteady := self.fluctuation:
            metadata |= _picked(unsteady, "explained", "time_unit")
            arrays |= _picked(unsteady, "latents", "case", "times", "history")
            arrays["rms"] = _picked(unsteady.rms, *BLEND_ARRAYS)
            arrays["tail"] = unsteady.tail and unsteady.tail._asdict()
            add_coder(unsteady.coder, metadata, arrays)
        leaves = jax.tree.leaves_with_path(arrays)
        flat = {JOIN.join(key.key for key in path): np.asarray(leaf) for path, leaf in leaves}
        return Record(metadata, {"field": flat})

    @classmethod
    def from_record(cls, metadata: Tree, parts: SavedParts) -> Self:
        """The model that `to_record` described, in this or an earlier format."""
        return cls._from_arrays(metadata, parts.read("field"))

    @classmethod
    def _from_arrays(cls, metadata: Tree, flat: Tree) -> Self:
        """Computes nothing, since JAX may pass tracers or placeholders for the arrays."""
        arrays = _nested(flat)
        grid = _grid(metadata, arrays)
        blends = {k: {"settings": {}, **arrays[k]} for k in BLENDS if k in arrays}
        fluctuation = line = None
        if "rms" in arrays:
            coder = saved_coder(metadata, arrays, grid)
            fitted = arrays["latents"], metadata["explained"], arrays.get("history")
            clock = arrays["case"], arrays.get("times"), metadata.get("time_unit", "")
            tail = Tail(**arrays["tail"]) if "tail" in arrays else None
            fluctuation = Fluctuation(Blend(grid, **blends["rms"]), *clock, coder, *fitted, tail)
            if isinstance(coder, ImageCoder):
                line = LatentLine(coder, arrays["mean"]["u"], arrays["encoded_means"])
        shape = None
        if grid.mesh is not None and "shape" in blends:
            shape = Blend(points_grid(grid.mesh), **blends["shape"])
        schema = Schema.of(metadata["conditions"], metadata.get("units", ()))
        return cls(
            name=metadata["name"],
            grid=grid,
            cases=Conditions(schema, arrays["conditions"]),
            sqrt_weights=arrays["root"],
            blend=Blend(grid, **blends["mean"]),
            line=line,
            uncertainty=Uncertainty(**arrays["uncertainty"]),
            left_out=arrays["left_out"],
            fluctuation=fluctuation,
            discard=tuple(metadata.get("discard", ())),
            shape=shape,
            mapping=arrays.get("mapping"),
        )

    def tree_flatten(self) -> tuple[tuple[Tree, PureField], str]:
        return self._on_device, self._tree[1]

    @classmethod
    def tree_unflatten(cls, metadata: str, children: tuple[Tree, PureField]) -> Self:
        arrays = {name: _on_host_if_known(leaf) for name, leaf in children[0].items()}
        model = cls._from_arrays(json.loads(metadata), arrays)
        vars(model)["_tree"] = children, metadata
        return model

    @cached_property
    def _tree(self) -> tuple[tuple[Tree, PureField], str]:
        """The saved arrays; and those derived from them, which a trace could not derive again."""
        metadata, parts = self.to_record()
        coder = self.fluctuation.coder if self.fluctuation else None
        pure = PureField(self.cases, self.line or self.blend, coder, self.grid.valid)
        return (parts["field"], pure), json.dumps(metadata)

    @cached_property
    def _on_device(self) -> tuple[Tree, PureField]:
        return on_device(self._tree[0])

    def __getstate__(self) -> Tree:
        # For process pools, without JAX's float64 arrays, which would arrive as float32.
        return _picked(self, *(field.name for field in fields(self)))


def _picked(part: object, *names: str) -> Tree:
    return {name: getattr(part, name) for name in names}


def _on_host_if_known(leaf: Any) -> Any:
    is_known = isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer)
    return np.asarray(leaf) if is_known else leaf


def _nested(flat: Tree) -> Tree:
    arrays: Tree = {}
    for path, values in flat.items():
        *parents, name = path.split(JOIN)
        branch = arrays
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = values
    return arrays


def _grid(metadata: Tree, arrays: Tree) -> Grid:
    described = metadata["grid"] | {
        key: tuple(metadata["grid"][key]) for key in ("dims", "channels")
    }
    numbered = enumerate(metadata["coords"])
    coords = {name: (tuple(dims), arrays["coords"][str(i)]) for i, (name, dims) in numbered}
    if "mesh" in arrays:
        mesh = Mesh(**arrays["mesh"], place=metadata["place"])
        described |= {"mesh": mesh, "changes_shape": "shape" in arrays}
    return Grid(**described, coords=coords, areas=arrays.get("areas"), valid=arrays["valid"])
