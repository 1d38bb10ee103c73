"""A JAX function as an ONNX graph, translated from its jaxpr with a free batch axis."""

from jaxsurr.deploy.exports.jaxpr._translation import BATCH, translated

__all__ = ["BATCH", "translated"]
