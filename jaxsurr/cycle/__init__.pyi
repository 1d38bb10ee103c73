from ._drive_cycles import drive_cycle as drive_cycle
from ._replay import replay as replay
from ._result import Replay as Replay
from ._vehicle import Vehicle as Vehicle
