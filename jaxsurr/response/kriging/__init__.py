"""Kriging on GPJax's kernels, with a likelihood gradient derived by hand."""

from jaxsurr.response.kriging._auto import choose
from jaxsurr.response.kriging._kriging import Kriging
from jaxsurr.response.kriging._parameters import Structure
from jaxsurr.response.kriging._sparse import SparseKriging

__all__ = ["Kriging", "SparseKriging", "Structure", "choose"]
