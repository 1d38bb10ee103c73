"""Response surrogates: Kriging, RBF networks and polynomials, and the choice between them."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.response._compare import Comparison, compare
    from jaxsurr.response._fit import fit
    from jaxsurr.response._model import ResponseModel
    from jaxsurr.response._record import from_record, to_record
    from jaxsurr.response._shortlist import shortlist

__all__ = ["Comparison", "ResponseModel", "compare", "fit", "from_record", "shortlist", "to_record"]

__getattr__ = on_first_use(
    __name__,
    {
        "._compare": ["Comparison", "compare"],
        "._fit": ["fit"],
        "._model": ["ResponseModel"],
        "._record": ["from_record", "to_record"],
        "._shortlist": ["shortlist"],
    },
)
