"""Response surrogates: Kriging, RBF networks and polynomials, and the choice between them."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.response._boundary import Boundary
    from jaxsurr.response._compare import Comparison, compare
    from jaxsurr.response._fit import fit
    from jaxsurr.response._form import Form
    from jaxsurr.response._kernels import bent
    from jaxsurr.response._model import ResponseModel
    from jaxsurr.response._outline import outline, varying
    from jaxsurr.response._record import from_record, to_record
    from jaxsurr.response._sequential import Refinement, next_runs, refine
    from jaxsurr.response._shortlist import shortlist

__all__ = [
    "Boundary",
    "Comparison",
    "Form",
    "Refinement",
    "ResponseModel",
    "bent",
    "compare",
    "fit",
    "from_record",
    "next_runs",
    "outline",
    "refine",
    "shortlist",
    "to_record",
    "varying",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._boundary": ["Boundary"],
        "._form": ["Form"],
        "._kernels": ["bent"],
        "._outline": ["outline", "varying"],
        "._compare": ["Comparison", "compare"],
        "._fit": ["fit"],
        "._model": ["ResponseModel"],
        "._record": ["from_record", "to_record"],
        "._sequential": ["Refinement", "next_runs", "refine"],
        "._shortlist": ["shortlist"],
    },
)
