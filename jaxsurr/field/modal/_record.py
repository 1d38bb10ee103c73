"""One record of real or complex snapshots, checked and on its grid."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Complex, Inexact

from jaxsurr import data
from jaxsurr._types import Floats, Indices
from jaxsurr.field._products import Snapshots
from jaxsurr.field.modal._time_steps import in_seconds, required_times, stated_time_unit

WHOLE = slice(None)


@dataclass(frozen=True, eq=False)
class Record:
    grid: data.Grid
    times: Floats
    parts: list[Snapshots]  # the real part of the unmasked cells, then any imaginary part
    seconds: float | None = None  # in a unit of the times, if they state one

    @property
    def is_complex(self) -> bool:
        return len(self.parts) > 1

    def columns(
        self, cells: slice | Indices, rows: slice | Indices = WHOLE
    ) -> Inexact[np.ndarray, "time cells"]:
        """Some of the values, which may be a view of the user's own. One index must be a slice."""
        real, *imaginary = (part[rows, cells] for part in self.parts)
        return real + 1j * imaginary[0] if imaginary else real

    def fields(self, cells: Complex[np.ndarray, "... cells"]) -> Complex[np.ndarray, "..."]:
        """Complex values on the grid, with both parts NaN in its masked cells."""
        masked: Any = complex(np.nan, np.nan)
        return self.grid.fields(cells, masked)


def read_record(snapshots: Any, **options: Any) -> Record:
    """The options are those of `data.on_one_grid`, to which complex data go as two cases."""
    parts = _parts(opened(snapshots))
    grid, cases = data.on_one_grid(parts, ["The record"] * len(parts), **options)
    seconds = in_seconds(stated_time_unit(cases[0], options.get("times")))
    cells = [grid.cells(case.values) for case in cases]
    return Record(grid, required_times(cases[0].times), cells, seconds)


def opened(snapshots: Any, *variables: Any, **options: Any) -> Any:
    """A path stands for its field, as `read_field` finds it, or for an npy file's complex array."""
    if not isinstance(snapshots, str | os.PathLike):
        return snapshots
    if Path(snapshots).suffix.lower() == ".npy" and not any([*variables, *options.values()]):
        with suppress(OSError, ValueError, EOFError):  # read_field says what is wrong
            if np.iscomplexobj(mapped := np.load(snapshots, "r")):
                return mapped
    return data.read_field(snapshots, *variables, **options)


def _parts(snapshots: Any) -> list[Any]:
    """Real snapshots as they are; complex ones as their real and imaginary parts."""
    if hasattr(snapshots, "data_vars"):
        ranks = [each.ndim for each in snapshots.values() if np.iscomplexobj(each)]
        if not ranks:
            return [snapshots]
        fields = {name: each for name, each in snapshots.items() if each.ndim == max(ranks)}
        return [
            snapshots.assign({name: _split(each)[part] for name, each in fields.items()})
            for part in (0, 1)
        ]
    if isinstance(snapshots, list | tuple):
        is_complex = any(map(np.iscomplexobj, snapshots))
        is_array = is_complex and len({np.shape(each) for each in snapshots}) == 1
        return _split(np.asarray(snapshots)) if is_array else [snapshots]
    return _split(snapshots) if np.iscomplexobj(snapshots) else [snapshots]


def _split(values: Any) -> list[Any]:
    real, imaginary = np.real(values), np.imag(values)
    # NaN + 0j masks a cell in both parts.
    if np.isnan(np.asarray(real).sum()):
        imaginary = imaginary + 0 * real
    return [real, imaginary]
