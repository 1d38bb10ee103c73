from ._fit import fit_field as fit_field
from ._model import FieldModel as FieldModel
from ._record import from_record as from_record
from ._record import to_record as to_record
from .modal._dmd import Modes as Modes
from .modal._dmd import dmd as dmd
from .modal._spectra import Spectra as Spectra
from .modal._spectra import spectra as spectra
