"""Designs of experiments, their quality, and running a simulator over them."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.doe._design import design
    from jaxsurr.doe._evaluate import evaluate
    from jaxsurr.doe._identity import check_seed
    from jaxsurr.doe._ledger import evaluation
    from jaxsurr.doe._limits import regions
    from jaxsurr.doe._quality import Quality, design_quality
    from jaxsurr.doe._region import Constraint

__all__ = [
    "Constraint",
    "Quality",
    "check_seed",
    "design",
    "design_quality",
    "evaluate",
    "evaluation",
    "regions",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._design": ["design"],
        "._evaluate": ["evaluate"],
        "._identity": ["check_seed"],
        "._ledger": ["evaluation"],
        "._limits": ["regions"],
        "._quality": ["Quality", "design_quality"],
        "._region": ["Constraint"],
    },
)
