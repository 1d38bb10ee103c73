"""Reference simulators, which make data that needs no download. They know nothing of surrogates."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.plants._wake import cylinder, square_back, wake
    from jaxsurr.plants.engine import AirPath, Reactor, operating_points

__all__ = ["AirPath", "Reactor", "cylinder", "operating_points", "square_back", "wake"]

__getattr__ = on_first_use(
    __name__,
    {
        "._wake": ["cylinder", "square_back", "wake"],
        ".engine": ["AirPath", "Reactor", "operating_points"],
    },
)
