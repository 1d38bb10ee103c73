"""Any kind of model as C files or as an FMU, each checked against Python before it is written."""

import re
import tempfile
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsurr._display import Facts
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._c import MARK, Style, identifier
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports._result import Export, check_replaceable, tried, written
from jaxsurr.deploy.exports._statements import C_FLOAT, C
from jaxsurr.deploy.exports.fmu import Interface, Unit

# An approximation may be off by this share of the model's own error, which then grows by under 2%.
SMALL_BESIDE_ERROR = 0.2
# An all but exact model may be off by this share of its range,
SMALL_BESIDE_RANGE = 1e-5
# and by a few of float32's steps at its largest value.
SMALL_BESIDE_VALUE = 4 * float(np.finfo(np.float32).eps)
# What is stated is this many times the largest difference that was found at the trial points.
MARGIN = 2.0


class Trial(NamedTuple):
    """Points within the data, at which the error of an approximation is measured."""

    x: Floats
    expected: Floats  # (points, outputs), as Python predicts
    own_errors: dict[str, float]  # by output, the model's error on held-out data
    allowed: Floats  # by output, the most that an approximation may be off by
    ranges: Floats

    @classmethod
    def of(cls, x: Floats, expected: Floats, own_errors: dict[str, float]) -> "Trial":
        rounding = SMALL_BESIDE_VALUE * np.abs(expected).max(axis=0)
        rounding += SMALL_BESIDE_RANGE * np.ptp(expected, axis=0)
        allowed = np.maximum(SMALL_BESIDE_ERROR * np.array([*own_errors.values()]), rounding)
        ranges = np.maximum(np.ptp(expected, axis=0), rounding)
        return cls(x, expected, own_errors, allowed, np.where(ranges > 0, ranges, 1.0))


class Subject(ABC):
    """A kind of model, as C and an FMU need it."""

    x: Floats  # where an exact export is checked
    is_exact = True  # whether its C in float64 is Python's formula
    is_array = True  # whether its C returns even one response in an array
    remedy = "Export it in float64."  # for a model that cannot be approximated

    @abstractmethod
    def sources(self, style: Style) -> dict[str, str]:
        """By file name: the source, then its header."""

    @abstractmethod
    def run(self, sources: dict[str, str], style: Style, x: Floats, scratch: Path) -> Floats:
        """What the sources give (points, outputs), at points of their own type."""

    @abstractmethod
    def disagreement(self, found: Floats) -> float:
        """Of outputs at `x`, over their range. It raises if they are too far from Python's."""

    @abstractmethod
    def trial(self) -> Trial: ...

    @abstractmethod
    def interface(self) -> Interface: ...

    def judged(self, differences: Floats) -> Floats:
        """By output, the measure of an approximation's error that `Trial.allowed` limits."""
        return np.asarray(np.abs(differences).max(axis=0))

    def notes(self) -> Facts:
        return []


class Approximation(NamedTuple):
    error: float  # the largest difference that was found, over the range
    differences: dict[str, float]  # as they are stated
    remarks: tuple[str, ...]


def export_native(subject: Subject, path: Path, options: Options) -> Export:
    export = _export_fmu if path.suffix.lower() == ".fmu" else _export_c
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return export(subject, path, options, Path(scratch))


def _export_c(subject: Subject, path: Path, options: Options, scratch: Path) -> Export:
    files = _c_files(path)
    style = Style(path.stem, options.language, is_array=subject.is_array)
    error: float | None
    if style.language == C and subject.is_exact:
        sources = subject.sources(style)
        differences: dict[str, float] = {}
        error = tried(
            path, lambda: subject.disagreement(subject.run(sources, style, subject.x, scratch))
        )
    else:
        error, differences, remarks = _approximation(subject, style, scratch)
        sources = subject.sources(replace(style, remarks=remarks))
    contents = dict(zip(files, map(str.encode, sources.values()), strict=True))
    return Export(written(contents), error, differences, subject.notes())


def _export_fmu(subject: Subject, path: Path, options: Options, scratch: Path) -> Export:
    prefix = identifier(path.stem)
    style = Style(f"{prefix}_model", is_array=True)
    differences: dict[str, float] = {}
    remarks: tuple[str, ...] = ()
    if not subject.is_exact:
        _, differences, remarks = _approximation(subject, style, scratch)
    sources = subject.sources(replace(style, is_internal=True, remarks=remarks))
    unit = Unit(prefix, subject.interface(), sources, options, scratch, remarks)
    archive = unit.archive()
    error = tried(path, lambda: subject.disagreement(unit.outputs(subject.x)))
    return Export(written({path: archive}), error, differences, [*subject.notes(), *unit.notes()])


def _approximation(subject: Subject, style: Style, scratch: Path) -> Approximation:
    """Measured by running the C, and refused unless it is small beside the model's own error."""
    x, expected, own_errors, allowed, ranges = subject.trial()
    found = subject.run(subject.sources(style), style, x.astype(style.language.dtype), scratch)
    largest = np.abs(found - expected).max(axis=0)
    how = "In float32" if style.language == C_FLOAT else "As C"
    judged = subject.judged(found - expected)
    for (name, own), difference, most in zip(own_errors.items(), judged, allowed, strict=True):
        if not difference <= most:
            raise InputError(
                f"{how}, {name!r} is off by {difference:.2g}, which is not small beside the "
                f"model's own error of {own:.2g}. Nothing was written. {subject.remedy}"
            )
    differences = dict(zip(own_errors, (MARGIN * largest).tolist(), strict=True))
    remarks = (
        f"{how} it is not exact. Within the data, expect it to differ from Python by up to",
        *(f"    {difference:.2g} in {name}" for name, difference in differences.items()),
        f"which is {MARGIN:g} times the most that it did at {len(x)} points, without -ffast-math.",
    )
    return Approximation(float(np.max(largest / ranges)), differences, remarks)


def _c_files(path: Path) -> list[Path]:
    """The source and its header, unless either cannot or must not be written."""
    if re.search(r"""["'\\\x00-\x1f]|\?\?""", path.stem):
        raise InputError(f"C cannot include a header named {path.stem!r}. Choose another.")
    files = [path, path.with_suffix(".h")]
    for file in files:
        check_replaceable(file, MARK)
    return files
