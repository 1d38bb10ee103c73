"""Radial basis function networks, plain and hybrid, and exact interpolation."""

from jaxsurr.response.families.rbf._interpolation import Interpolation
from jaxsurr.response.families.rbf._network import Network
from jaxsurr.response.families.rbf._selection import forward_selection

__all__ = ["Interpolation", "Network", "forward_selection"]
