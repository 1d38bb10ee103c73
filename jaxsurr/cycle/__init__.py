"""Drive cycles, the vehicle that drives them, and replaying a model over a trace."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.cycle._cycles import drive_cycle
    from jaxsurr.cycle._replay import replay
    from jaxsurr.cycle._result import Replay
    from jaxsurr.cycle._vehicle import Vehicle

__all__ = ["Replay", "Vehicle", "drive_cycle", "replay"]

__getattr__ = on_first_use(
    __name__,
    {
        "._cycles": ["drive_cycle"],
        "._replay": ["replay"],
        "._result": ["Replay"],
        "._vehicle": ["Vehicle"],
    },
)
