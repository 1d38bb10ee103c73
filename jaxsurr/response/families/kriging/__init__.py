"""Kriging on GPJax's kernels, with a likelihood gradient derived by hand."""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so the equations can be had without GPJax.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
