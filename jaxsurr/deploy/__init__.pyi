from ._checkpoints import check_destination as check_destination
from ._checkpoints import load as load
from ._checkpoints import save as save
from ._latency import Latency as Latency
from ._latency import latency as latency
from .exports import Export as Export
from .exports import export as export
