"""A coder as JSON and nested arrays, whose names are part of the checkpoint format."""

from typing import Any

from jaxsurr.data import Grid
from jaxsurr.field.unsteady._canvas import Canvas
from jaxsurr.field.unsteady._coders import Coder, ConvolutionalCoder, ImageCoder, ModalCoder, Vae
from jaxsurr.field.unsteady._pod import Pod

type Tree = dict[str, Any]


def add_coder(coder: Coder, metadata: Tree, arrays: Tree) -> None:
    if isinstance(coder, Pod):
        arrays["modes"] = coder.modes
        return
    vae = coder.vae
    metadata["network"] = {"kind": vae.kind, "shape": vae.shape, "latents": int(vae.latents)}
    arrays["variables"] = vae.variables
    if isinstance(coder, ModalCoder):
        arrays |= {"modes": coder.pod.modes, "size": coder.size}
    elif isinstance(coder, ConvolutionalCoder):
        metadata["network"]["patch"] = coder.canvas.patch
        arrays["canvas"] = {"spread": coder.canvas.spread}
    else:
        arrays["canvas"] = {"middle": coder.canvas.middle, "spread": coder.canvas.spread}


def saved_coder(metadata: Tree, arrays: Tree, grid: Grid) -> Coder:
    if not (network := metadata.get("network")):
        return Pod(arrays["modes"], arrays["root"])
    vae = Vae(network["kind"], network["latents"], tuple(network["shape"]), arrays["variables"])
    if vae.kind == "modal":
        return ModalCoder(Pod(arrays["modes"], arrays["root"]), arrays["size"], vae)
    if vae.kind == "keypoint":
        canvas = Canvas.of_fluctuation(grid, arrays["canvas"]["spread"], tuple(network["patch"]))
        return ConvolutionalCoder(canvas, vae)
    return ImageCoder(Canvas(grid, **arrays["canvas"]), vae)
