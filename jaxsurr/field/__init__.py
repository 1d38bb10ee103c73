"""Field surrogates: a mean regressed over the conditions, POD or a VAE about it; DMD; spectra."""

from typing import TYPE_CHECKING

from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.field._dmd import Modes, dmd
    from jaxsurr.field._fit import fit_field
    from jaxsurr.field._model import FieldModel
    from jaxsurr.field._record import from_record, to_record
    from jaxsurr.field._spectra import Spectra, spectra

__all__ = [
    "FieldModel",
    "Modes",
    "Spectra",
    "dmd",
    "fit_field",
    "from_record",
    "spectra",
    "to_record",
]

__getattr__ = on_first_use(
    __name__,
    {
        "._dmd": ["Modes", "dmd"],
        "._fit": ["fit_field"],
        "._model": ["FieldModel"],
        "._record": ["from_record", "to_record"],
        "._spectra": ["Spectra", "spectra"],
    },
)
