"""Models as C, an FMU or ONNX, each derived from the code that predicts in Python."""

from jaxsurr.deploy.exports._export import export
from jaxsurr.deploy.exports._options import OPTION_SUFFIXES
from jaxsurr.deploy.exports._result import Export
from jaxsurr.deploy.exports._statements import JAVASCRIPT, routine

__all__ = ["JAVASCRIPT", "OPTION_SUFFIXES", "Export", "export", "routine"]
