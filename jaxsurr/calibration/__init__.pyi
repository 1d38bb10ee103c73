from ._calibrate import calibrate as calibrate
from ._front import Front as Front
from ._result import Calibration as Calibration
from ._trade_off import trade_off as trade_off
from .formats._files import Maps as Maps
from .formats._files import read_maps as read_maps
