"""Variational autoencoders in flax.linen, and their training."""

from jaxsurr.field.unsteady.vae._networks import ConvolutionalVae, ModalVae, Network
from jaxsurr.field.unsteady.vae._steps import decoded, encoded
from jaxsurr.field.unsteady.vae._training import Examples, Plan, Trained, train

__all__ = [
    "ConvolutionalVae",
    "Examples",
    "ModalVae",
    "Network",
    "Plan",
    "Trained",
    "decoded",
    "encoded",
    "train",
]
