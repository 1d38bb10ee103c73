"""One field for each case, regressed over the conditions."""

from jaxsurr.field.mean._blend import Blend, LeftOut, fit_blend
from jaxsurr.field.mean._interpolators import Linear, Nearest

__all__ = ["Blend", "LeftOut", "Linear", "Nearest", "fit_blend"]
