"""Radial basis function networks, plain and hybrid, and exact interpolation."""

from jaxsurr.response.rbf._interpolation import Interpolation
from jaxsurr.response.rbf._network import Network

__all__ = ["Interpolation", "Network"]
