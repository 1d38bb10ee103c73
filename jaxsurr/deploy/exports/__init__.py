"""A response model as C, an FMU or ONNX, each derived from the one fitted form."""

from jaxsurr.deploy.exports._export import export
from jaxsurr.deploy.exports._result import Export
from jaxsurr.deploy.exports._statements import JAVASCRIPT, routine

__all__ = ["JAVASCRIPT", "Export", "export", "routine"]
