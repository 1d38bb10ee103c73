"""Getting a surrogate to where it runs."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.deploy._checkpoints import check_destination, load, save
    from jaxsurr.deploy._latency import Latency, latency
    from jaxsurr.deploy.exports import Export, export

__all__ = ["Export", "Latency", "check_destination", "export", "latency", "load", "save"]

__getattr__ = on_first_use(
    __name__,
    {
        "._checkpoints": ["check_destination", "load", "save"],
        "._latency": ["Latency", "latency"],
        ".exports": ["Export", "export"],
    },
)
