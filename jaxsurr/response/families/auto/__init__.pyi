from ._choice import choose as choose
from ._measured import as_measured as as_measured
