"""The suffixes that promise a format, and so must not be given to anything else."""

from pathlib import Path

from jaxsurr._errors import InputError

TABLES = ".csv .tsv .xlsx .xlsm .xlsb .xls .ods .parquet .pq .mat .mf4 .mdf .dcm"
FIELDS = ".nc .nc4 .cdf .h5 .hdf5 .npy .npz .vtk .vtu .vtp .vti .vtr .vts"
HANDED_OVER = ".c .h .fmu .onnx .html .htm"
FORMATS = frozenset(f"{TABLES} {FIELDS} {HANDED_OVER}".split())
MAPS = (".dcm", ".xlsx", ".csv", ".tsv")  # that lookup tables are written as


def check_own_format(path: Path, what: str, suffix: str) -> None:
    """For what jaxsurr writes in a format of its own, under any name that does not mislead."""
    if path.suffix.lower() in FORMATS:
        raise InputError(
            f"{path}: {what} is not a {path.suffix} file. Name it {path.stem}{suffix}, for example."
        )
