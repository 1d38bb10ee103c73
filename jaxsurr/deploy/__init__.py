"""Getting a surrogate to where it runs."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.deploy._checkpoints import check_destination, load, save

__all__ = ["check_destination", "load", "save"]

__getattr__ = on_first_use(__name__, {"._checkpoints": __all__})
