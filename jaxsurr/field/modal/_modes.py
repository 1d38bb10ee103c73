"""The result of `dmd`, and its predictions."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Complex, Inexact

from jaxsurr import data
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.field.modal._held_out import HELD_OUT, HeldOut

MODES_PRINTED = 6
# Past this share of the fluctuation, a prediction's error shows plainly in a picture of the flow.
UNTRUSTED = 0.3
HOPELESS = 10.0
# A time within this many steps of either end of the record counts as inside it.
MARGIN = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Described):
    """snapshot(t) ≈ Σ amplitude × shape × exp((growth + 2πi frequency) (t - times[0])).

    Modes come by falling energy over the record. In real data an oscillation is a pair, at ± its
    frequency. In complex data it is one mode, whose sign is the sense in which it turns.

    Attributes:
        frequency: (modes,), in hertz if the times state a unit, or else in cycles per unit time.
        growth: (modes,), likewise per second or per unit time.
        amplitude: (modes,), real and not negative, fitted over all the snapshots.
        shapes: (modes, *space), complex, of unit norm. They carry the phase.
        energy: (modes,), the mean square of each mode's term over the record.
        error: the norm of what the modes leave out, over that of the fluctuation about the mean.
        delays: how many consecutive snapshots were stacked.
        times: of the snapshots. Dates count in seconds from the first.
        is_complex: whether the snapshots were.
        grid: their grid. `grid.labelled(fields)` gives fields its coordinates.
        seconds: in a unit of `times`; None if they state no unit of time.
    """

    frequency: Floats
    growth: Floats
    amplitude: Floats
    shapes: Complex[np.ndarray, " modes *space"]
    energy: Floats
    error: float
    delays: int
    times: Floats
    is_complex: bool
    grid: data.Grid
    _held_out: HeldOut
    seconds: float | None = None

    @property
    def held_out_error(self) -> float:
        """As `error`, on the record's last fifth, of modes fitted to the rest. NaN if too short."""
        return self._held_out.error

    def predict(self, times: Any) -> Inexact[np.ndarray, "..."]:
        """The sum of the modes at any times, within the record or beyond it.

        Args:
            times: one or several, on the clock of the record: the first snapshot is at 0 if `dt`
                was given, and otherwise at its own time.

        Returns:
            (times, *space), or (*space) for one time; real if the snapshots were. A `DataWarning`
            says so if `expected_error` is over 30% at any of the times.

        Raises:
            InputError: if the times are not finite numbers.

        Example:
            >>> import numpy as np
            >>> import jaxsurr as js
            >>> t, x = np.ogrid[:10:0.1, :6:0.2]
            >>> modes = js.dmd(np.sin(x - 2 * t), dt=0.1)
            >>> np.allclose(modes.predict(50), np.sin(x - 2 * 50))
            True
        """
        wanted = _checked(times)
        errors = np.ravel(self.expected_error(wanted))
        if (is_doubtful := errors > UNTRUSTED).any():
            message = (
                f"DMD's prediction is not to be trusted at {is_doubtful.sum():,} of the times, "
                f"first at {wanted.ravel()[is_doubtful][0]:g}: the largest error to expect is "
                f"{percent(errors.max())} of the fluctuation. See expected_error."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        rates = (self.growth + 2j * np.pi * self.frequency) * (self.seconds or 1.0)
        shapes = self.shapes.reshape(len(rates), -1)
        with np.errstate(all="ignore"):  # a growing mode may overflow, as the warning has said
            terms = np.exp(np.outer(wanted - self.times[0], rates) + np.log(self.amplitude))
            if not self.is_complex:  # only the real part, in half the memory
                terms = np.hstack([terms.real, -terms.imag])
                shapes = np.vstack([shapes.real, shapes.imag])
            return np.reshape(terms @ shapes, wanted.shape + self.shapes.shape[1:])

    def expected_error(self, times: Any) -> Floats:
        """The error to expect of `predict` at each time, as a share of the RMS fluctuation.

        Within the record it is `error`. Outside, it is at least `held_out_error`, and grows with
        the uncertainty of the modes' frequencies and growth.

        Args:
            times: as for `predict`.

        Returns:
            An array of their shape. It is infinite outside a record that is too short to test.

        Raises:
            InputError: if the times are not finite numbers.
        """
        last = len(self.times) - 1
        steps = np.asarray((_checked(times) - self.times[0]) / np.ptp(self.times) * last)
        errors = np.full(steps.shape, self.error)
        if (is_outside := (steps < -MARGIN) | (steps > last + MARGIN)).any():
            least = np.fmax(self.error, self.held_out_error)
            errors[is_outside] = np.maximum(self._held_out.drift(steps[is_outside]), least)
        return errors

    @property
    def distinct(self) -> Indices:
        """The modes less the conjugates, which in real data only repeat the others."""
        return np.flatnonzero(self.is_complex | (self.frequency >= 0))

    @property
    def table(self) -> pd.DataFrame:
        """The frequency, growth, amplitude and energy of the `distinct` modes."""
        columns = {
            name: getattr(self, name) for name in ("frequency", "growth", "amplitude", "energy")
        }
        return pd.DataFrame(columns).rename_axis("mode").iloc[self.distinct]

    def facts(self) -> Facts:
        """The lines that printing the modes shows."""
        hertz, rate = (" Hz", "/s") if self.seconds else ("", "")
        strongest = [
            f"frequency {self.frequency[j]:.4g}{hertz}, growth {self.growth[j]:.3g}{rate}, "
            f"amplitude {self.amplitude[j]:.4g}"
            for j in self.distinct[:MODES_PRINTED]
        ]
        missed = f"{len(self.frequency)}, which leave {self.error:.1%} of the fluctuation out"
        tested = f"{percent(self.held_out_error)} off on the last {HELD_OUT:.0%}, if held out"
        if np.isnan(self.held_out_error):
            tested = "the record is too short to test it"
        if self.held_out_error > UNTRUSTED:
            tested = f"not to be trusted: {tested}"
        return [("Modes", missed), ("Prediction", tested), *listing("Strongest", strongest)]

    __repr__ = Described.__str__


def percent(error: float) -> str:
    return f"{error:.1%}" if error < HOPELESS else f"over {HOPELESS:.0%}"


def _checked(times: Any) -> Floats:
    wanted = np.asarray(times)
    if wanted.dtype.kind not in "fiu" or not np.isfinite(wanted).all():
        raise InputError(
            "times are finite numbers on the record's clock. For dates, give the seconds since "
            "its first snapshot."
        )
    return wanted.astype(float)
