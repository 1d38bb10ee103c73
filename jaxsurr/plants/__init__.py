"""Reference simulators, which make data that needs no download. They know nothing of surrogates."""

from jaxsurr.plants._wake import cylinder, square_back, wake

__all__ = ["cylinder", "square_back", "wake"]
