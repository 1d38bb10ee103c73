"""A field model as JSON and named arrays. The names here are the checkpoint format."""

from typing import Any

import jax
import numpy as np

from jaxsurr.data import Grid
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._errors import Uncertainty
from jaxsurr.field.mean import Blend, Recipe
from jaxsurr.field.unsteady._coders import Canvas, Coder, ImageCoder, ModalCoder, Vae
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._line import LatentLine
from jaxsurr.field.unsteady._pod import Pod

Tree = dict[str, Any]
JOIN = "--"


def to_record(model: Any) -> tuple[Tree, Tree]:
    """Metadata and arrays. Users' names go in the metadata, so they never name a file."""
    grid, unsteady = model.grid, model.fluctuation
    metadata: Tree = {
        "name": model.name,
        "conditions": model.cases.names,
        "discard": model.discard,
        "grid": {name: getattr(grid, name) for name in ("name", "units", "dims", "channels")},
        "coords": [[name, dims] for name, (dims, _) in grid.coords.items()],
    }
    arrays = {
        "coords": {str(i): values for i, (_, values) in enumerate(grid.coords.values())},
        "areas": grid.areas,
        "valid": grid.valid,
        "conditions": model.cases.values,
        "root": model.root,
        "mean": vars(model.blend.recipe),
        "encoded_means": model.line and model.line.encoded,
        "uncertainty": vars(model.uncertainty),
        "left_out": model.left_out,
    }
    if unsteady:
        coder = unsteady.coder
        metadata["explained"] = unsteady.explained
        arrays |= {name: getattr(unsteady, name) for name in ("latents", "case", "history")}
        arrays["rms"] = vars(unsteady.rms.recipe)
        if isinstance(coder, Pod):
            arrays["modes"] = coder.modes
        else:
            vae = coder.vae
            metadata["network"] = {
                "kind": vae.kind,
                "latents": int(vae.latents),
                "shape": vae.shape,
            }
            arrays["variables"] = vae.variables
        if isinstance(coder, ModalCoder):
            arrays |= {"modes": coder.pod.modes, "size": coder.size}
        if isinstance(coder, ImageCoder):
            arrays["canvas"] = {"middle": coder.canvas.middle, "spread": coder.canvas.spread}
    leaves = jax.tree.leaves_with_path(arrays)
    return metadata, {JOIN.join(key.key for key in path): np.asarray(leaf) for path, leaf in leaves}


def from_record(metadata: Tree, flat: Tree) -> Tree:
    """The fields of a `FieldModel`."""
    arrays: Tree = {}
    for path, values in flat.items():
        *parents, name = path.split(JOIN)
        branch = arrays
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = values

    described = metadata["grid"]
    grid = Grid(
        name=described["name"],
        units=described["units"],
        dims=tuple(described["dims"]),
        channels=tuple(described["channels"]),
        coords={
            name: (tuple(dims), arrays["coords"][str(i)])
            for i, (name, dims) in enumerate(metadata["coords"])
        },
        areas=arrays.get("areas"),
        valid=arrays["valid"],
    )

    def blend(name: str) -> Blend:
        return Blend(Recipe(**{"settings": {}, **arrays[name]}), grid)

    fluctuation, line = None, None
    if "rms" in arrays:
        coder = _coder(metadata, arrays, grid)
        fluctuation = Fluctuation(
            rms=blend("rms"),
            coder=coder,
            latents=arrays["latents"],
            case=arrays["case"],
            explained=metadata["explained"],
            history=arrays.get("history"),
        )
        if "encoded_means" in arrays:
            line = LatentLine(coder, arrays["mean"]["u"], arrays["encoded_means"])
    return {
        "name": metadata["name"],
        "grid": grid,
        "cases": Conditions(tuple(metadata["conditions"]), arrays["conditions"]),
        "root": arrays["root"],
        "blend": blend("mean"),
        "line": line,
        "uncertainty": Uncertainty(**arrays["uncertainty"]),
        "left_out": arrays["left_out"],
        "fluctuation": fluctuation,
        "discard": tuple(metadata.get("discard", ())),
    }


def _coder(metadata: Tree, arrays: Tree, grid: Grid) -> Coder:
    if not (network := metadata.get("network")):
        return Pod(arrays["modes"], arrays["root"])
    vae = Vae(network["kind"], network["latents"], tuple(network["shape"]), arrays["variables"])
    if vae.kind == "modal":
        return ModalCoder(Pod(arrays["modes"], arrays["root"]), arrays["size"], vae)
    return ImageCoder(Canvas(grid, **arrays["canvas"]), vae)
