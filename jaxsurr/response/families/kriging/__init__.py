"""Kriging on GPJax's kernels, with a likelihood gradient derived by hand."""

from jaxsurr.response.families.kriging._auto import choose
from jaxsurr.response.families.kriging._kriging import Kriging
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.families.kriging._sparse import SparseKriging

__all__ = ["Kriging", "SparseKriging", "Structure", "choose"]
