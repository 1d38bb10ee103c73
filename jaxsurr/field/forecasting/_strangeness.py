"""Whether a history is of the flow that a model knows."""

import warnings

import numpy as np

from jaxsurr._errors import DataWarning
from jaxsurr.field._products import Snapshots
from jaxsurr.field.ensemble._ensemble import Ensemble
from jaxsurr.field.ensemble._records import Rows

# So many last snapshots are judged, by their median.
JUDGED = 32
# A strange one lies this many times as far from the mean as any fitted snapshot; or has, off all
# their modes, this many times their variance.
FURTHER = 3.0
OFF_MODES = 2.0
# Either way it is beyond so many standard deviations of what the model knows that it lacks.
DEVIATIONS = 3.0


def warn_if_strange(ensemble: Ensemble, cells: Snapshots) -> None:
    """A history can forecast itself perfectly, so its `std` would not show a mistake."""
    z, energies = ensemble.pod.project(cells[-JUDGED:], ensemble.mean)
    fitted = Rows.of(ensemble.records).values
    variance = ensemble.variances.sum()
    lacking = DEVIATIONS**2 * ensemble.leftover_energy
    energy, off_modes = np.median(energies), np.median(energies - np.vecdot(z, z))
    is_far = energy > FURTHER**2 * np.vecdot(fitted, fitted).max() + lacking
    if is_far or off_modes > OFF_MODES * (1 + ensemble.novelty) * variance + lacking:
        distance = np.sqrt(energy / (variance + ensemble.leftover_energy))
        warnings.warn(
            f"The history is unlike the model's flow: it lies {distance:.3g} times the RMS "
            "fluctuation from its mean. Check the condition, the unit, and the order of the "
            "channels and axes. The forecast and its std take the history as it is.",
            DataWarning,
            stacklevel=4,
        )
