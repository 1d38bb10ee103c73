from .planning._design import design as design
from .planning._limits import check_seed as check_seed
from .planning._limits import regions as regions
from .planning._quality import Quality as Quality
from .planning._quality import design_quality as design_quality
from .planning._region import Constraint as Constraint
from .running._evaluate import evaluate as evaluate
from .running._ledger import evaluation as evaluation
