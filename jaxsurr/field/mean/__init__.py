"""One field a case, regressed over the conditions."""

from jaxsurr.field.mean._blend import Blend, LeftOut, Recipe, fit_blend
from jaxsurr.field.mean._interpolators import Linear, Nearest

__all__ = ["Blend", "LeftOut", "Linear", "Nearest", "Recipe", "fit_blend"]
