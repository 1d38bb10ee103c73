from ._design import design as design
from ._evaluate import evaluate as evaluate
from ._identity import check_seed as check_seed
from ._ledger import evaluation as evaluation
from ._limits import regions as regions
from ._quality import Quality as Quality
from ._quality import design_quality as design_quality
from ._region import Constraint as Constraint
