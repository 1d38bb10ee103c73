"""Getting a surrogate to where it runs."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.deploy._checkpoints import check_destination, load, save
    from jaxsurr.deploy._latency import Latency, latency

__all__ = ["Latency", "check_destination", "latency", "load", "save"]

__getattr__ = on_first_use(
    __name__,
    {"._checkpoints": ["check_destination", "load", "save"], "._latency": ["Latency", "latency"]},
)
