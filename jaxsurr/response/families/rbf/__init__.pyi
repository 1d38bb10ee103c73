from ._interpolation import Interpolation as Interpolation
from ._network import Network as Network
from ._selection import forward_selection as forward_selection
