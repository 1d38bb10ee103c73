"""Radial functions of a distance r and its square, and the warp of an input, in any namespace.

The Matérn kernels are those of Rasmussen and Williams (2006), equation 4.17.
"""

import math
from typing import Any

from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace

type Distances = Float[AnyArray, "..."]

# Keeps the derivative of a root or a logarithm finite at a centre, and changes no value.
TINY = 1e-18


def matern32(r: Distances, squared: Distances, xp: Namespace) -> Distances:
    return (1.0 + r) * xp.exp(-r)


def matern52(r: Distances, squared: Distances, xp: Namespace) -> Distances:
    return (1.0 + r + squared * (1 / 3)) * xp.exp(-r)


def gaussian(r: Distances, squared: Distances, xp: Namespace) -> Distances:
    return xp.exp(-squared)


def multiquadric(r: Distances, squared: Distances, xp: Namespace) -> Distances:
    return -xp.sqrt(1.0 + squared)


def thinplate(r: Distances, squared: Distances, xp: Namespace) -> Distances:
    return squared * xp.log(r)


KERNELS = {f.__name__: f for f in (matern32, matern52, gaussian, multiquadric, thinplate)}

# The textbook kernel of length scale ℓ is the function above at distance × factor / ℓ.
DISTANCE_FACTORS = {"matern32": math.sqrt(3), "matern52": math.sqrt(5), "gaussian": math.sqrt(0.5)}


def warp(t: Float[AnyArray, "..."], bend: Any, xp: Namespace) -> Any:
    """A logarithmic map of [-1, 1] onto itself, continued by its tangents outside.

    Its slope at -1 is exp(bend) times its slope at 1. `bend` must not be exactly zero.
    """
    within = xp.minimum(xp.maximum(t, -1.0), 1.0)
    rate = 0.5 * xp.expm1(bend)
    growth = rate * (within + 1.0)
    return (xp.log1p(growth) + (t - within) * rate / (1.0 + growth)) * (2.0 / bend) - 1.0
