"""Response surrogates: Kriging, RBF networks and polynomials, and the choice between them."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.response._boundary import Boundary
    from jaxsurr.response._compare import CANDIDATES, Comparison, compare
    from jaxsurr.response._compress import Compression, compress
    from jaxsurr.response._details import SUSPECT
    from jaxsurr.response._fit import fit
    from jaxsurr.response._form import Form
    from jaxsurr.response._kernels import bent
    from jaxsurr.response._model import ResponseModel
    from jaxsurr.response._optimize import optimize
    from jaxsurr.response._outline import outline, varying
    from jaxsurr.response._record import from_record, to_record
    from jaxsurr.response._sensitivity import sensitivity
    from jaxsurr.response._sequential import Refinement, next_runs, refine
    from jaxsurr.response._several import ResponseModels
    from jaxsurr.response._shortlist import shortlist
    from jaxsurr.response._trends import sweeps

__all__ = [
    "CANDIDATES",
    "SUSPECT",
    "Boundary",
    "Comparison",
    "Compression",
    "Form",
    "Refinement",
    "ResponseModel",
    "ResponseModels",
    "bent",
    "compare",
    "compress",
    "fit",
    "from_record",
    "next_runs",
    "optimize",
    "outline",
    "refine",
    "sensitivity",
    "shortlist",
    "sweeps",
    "to_record",
    "varying",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._boundary": ["Boundary"],
        "._compare": ["CANDIDATES", "Comparison", "compare"],
        "._compress": ["Compression", "compress"],
        "._details": ["SUSPECT"],
        "._fit": ["fit"],
        "._form": ["Form"],
        "._kernels": ["bent"],
        "._model": ["ResponseModel"],
        "._optimize": ["optimize"],
        "._outline": ["outline", "varying"],
        "._record": ["from_record", "to_record"],
        "._sensitivity": ["sensitivity"],
        "._sequential": ["Refinement", "next_runs", "refine"],
        "._several": ["ResponseModels"],
        "._shortlist": ["shortlist"],
        "._trends": ["sweeps"],
    },
)
