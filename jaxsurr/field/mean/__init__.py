"""One field for each case, regressed over the conditions."""

from jaxsurr.field.mean._blend import Blend
from jaxsurr.field.mean._fit import fit_blend
from jaxsurr.field.mean._interpolators import Linear, Nearest
from jaxsurr.field.mean._weighing import LeftOut

__all__ = ["Blend", "LeftOut", "Linear", "Nearest", "fit_blend"]
