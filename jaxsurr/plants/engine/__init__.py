"""A reference diesel engine: a mean-value air path that feeds a stochastic reactor."""

from jaxsurr.plants.engine._air_path import AirPath
from jaxsurr.plants.engine._calibration import operating_points
from jaxsurr.plants.engine._reactor import Reactor

__all__ = ["AirPath", "Reactor", "operating_points"]
