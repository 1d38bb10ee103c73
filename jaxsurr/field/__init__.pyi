from ._fit import fit_field as fit_field
from .loads._loads import Loads as Loads
from .modal._dmd import Modes as Modes
from .modal._dmd import dmd as dmd
from .modal._spectra import Spectra as Spectra
from .modal._spectra import spectra as spectra
from .model._model import FieldModel as FieldModel
