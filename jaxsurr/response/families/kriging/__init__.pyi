from ._kriging import Kriging as Kriging
from ._parameters import Structure as Structure
from ._sparse import SparseKriging as SparseKriging
