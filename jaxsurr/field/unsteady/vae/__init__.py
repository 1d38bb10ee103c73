"""Variational autoencoders (Kingma and Welling, 2014) in flax.linen, and their training."""

import lazy_loader

# The names are listed in __init__.pyi. Flax is imported only when one of them is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
