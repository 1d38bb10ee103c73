from ._bistable import bistable_base as bistable_base
from ._wake import cylinder as cylinder
from ._wake import square_back as square_back
from ._wake import wake as wake
from .engine import AirPath as AirPath
from .engine import Reactor as Reactor
from .engine import operating_points as operating_points
