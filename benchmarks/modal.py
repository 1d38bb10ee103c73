"""SPOD beside PySPOD, and how often the spectra's peaks and bands are wrong.

Both are given the same segments, window, weights and precision, and form three modes at every
frequency. PySPOD can only hand over its modes as files, so it writes them to memory (/dev/shm)
where there is one, and they are not read back in the time taken.
"""

import io
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import report, timing
from benchmarks.jobs.snapshots import snapshots
from jaxsurr.field import spod as spod_of
from jaxsurr.field.modal._default_segment import default_segment
from jaxsurr.field.modal._peaks import FALSE_ALARMS, significant_peaks
from jaxsurr.field.modal._spectra_result import PADDING
from jaxsurr.field.modal._welch import segments_of

DT, MODES = 0.1, 3
# The record's shape and its segment: small, the wake's, long, and large.
RECORDS = [
    ((256, 44, 32), 64),
    ((660, 88, 64), 128),
    ((5000, 88, 64), 256),
    ((660, 352, 256), 128),
]
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


def _pyspod(record: np.ndarray, areas: np.ndarray, segment: int, folder: str) -> Any:
    from pyspod.spod.standard import Standard

    options = {"n_dft": segment, "overlap": 50, "time_step": DT, "n_modes_save": MODES}
    options |= {"n_space_dims": 2, "n_variables": 1, "savedir": folder}
    options["dtype"] = "double" if record.dtype == np.float64 else "single"
    with redirect_stdout(io.StringIO()):
        return Standard(options, {"weights": areas, "weights_name": "areas"}).fit(
            [record[..., None]]
        )


def _timed(call: timing.Call) -> tuple[float, float, float, Any]:
    """Seconds of the first call, then the median seconds and processor seconds of three more."""
    first, result = timing.timed(call)
    later = []
    for _ in range(3):
        start = time.process_time()
        later.append((timing.timed(call)[0], time.process_time() - start))
    return first, *np.median(later, axis=0), result


def _side_by_side(shape: tuple[int, int, int], segment: int, dtype: str) -> dict[str, Any]:
    """Imports are not timed, ours or PySPOD's."""
    import pyspod.spod.standard  # noqa: F401

    import jaxsurr.data.fields._cases  # noqa: F401

    warnings.simplefilter("ignore")
    record = snapshots(shape).astype(dtype)
    areas = np.outer(np.linspace(1, 2, shape[1]), np.linspace(1, 3, shape[2]))
    window = np.hamming(segment)  # PySPOD has no other
    call = partial(
        spod_of, record, dt=DT, weights=areas, segment=segment, window=window, modes=MODES
    )
    first, steady, processor, ours = _timed(call)
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        *its_times, theirs = _timed(partial(_pyspod, record, areas, segment, folder))
        files = sorted(Path(theirs.modes_dir).glob("*.npy"))
        leading = np.array([np.load(file)[:, :, 0, 0] for file in files])
    # PySPOD scales its energies as a tone's power, and ours are a density.
    energy = ours.energy * ours.bin_width * segment * np.sum(window**2) / window.sum() ** 2
    overlap = np.abs(np.sum(areas * leading.conj() * ours.shapes[:, 0], axis=(1, 2)))
    return {
        "record": f"{shape} {dtype}",
        "first, s": first,
        "s": steady,
        "its s": its_times[1],
        "first ratio": its_times[0] / first,
        "ratio": its_times[1] / steady,
        "processor ratio": its_times[2] / processor,
        "energies differ": np.max(np.abs(energy - theirs.eigs) / energy[:, :1]),
        "modes differ": np.abs(1 - overlap).max(),
    }


def spod() -> None:
    report.heading("SPOD beside PySPOD")
    rows = [
        timing.in_fresh_process(_side_by_side, shape, segment, dtype)
        for shape, segment in RECORDS
        for dtype in ("float32", "float64")
    ]
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.3g}".format))
    report.verdict("The least ratio", table["ratio"].min(), least=5)
    report.verdict("The least ratio of first calls", table["first ratio"].min(), least=5)


def _has_peak(signal: np.ndarray) -> bool:
    """As `spectra` treats a signal by default, without the cost of its POD and DMD."""
    segments = segments_of(len(signal), default_segment(signal[:, None]))
    density = segments.density(signal[:, None], PADDING)[:, 0]
    return bool(significant_peaks(density, segments, PADDING))


def false_peaks(draws: int = 1000) -> None:
    report.heading("Signals of first-order autoregressive noise that show a peak, %")
    random = np.random.default_rng(1)
    shares = pd.DataFrame(index=pd.Index([0, 0.5, 0.9, 0.99, -0.7], name="memory"))
    for count in (64, 200, 660, 5000):
        for memory in shares.index:
            noise = lfilter([1], [1, -memory], random.standard_normal((draws, 500 + count)))
            shares.loc[memory, count] = 100 * np.mean([_has_peak(each[500:]) for each in noise])
    print(shares.to_string())
    report.verdict("The largest share, %", shares.max(axis=None), most=100 * FALSE_ALARMS)


if __name__ == "__main__":
    spod()
    false_peaks()
