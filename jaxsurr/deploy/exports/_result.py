"""What an export writes, and writing it only once it has been checked."""

import re
import tempfile
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from jaxsurr import data
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import DataWarning, InputError, ToolMissing
from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _c

# The files' contents, and a function that gives what they predict.
type Made = tuple[dict[Path, bytes], Callable[[], Floats]]


@dataclass(frozen=True, repr=False)
class Export(Described):
    """The result of `export`.

    Attributes:
        error: the largest difference from Python, over the response's range. None if no compiler
            or runtime was there to try it.
    """

    files: tuple[Path, ...]
    error: float | None

    def facts(self) -> Facts:
        agreement = f"agrees with Python to {self.error or 0:.1e} of the response's range"
        checked = ("Checked", "no" if self.error is None else agreement)
        return [*listing("Wrote", list(map(str, self.files))), checked]

    __repr__ = Described.__str__


def checked_and_written(
    path: Path, make: Callable[[Path], Made], disagreement: Callable[[Floats], float]
) -> Export:
    """`make` takes a scratch folder. `disagreement` raises if the predictions are too far off."""
    data.check_suffix(path, "model")
    error = None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        contents, predict = make(Path(scratch))
        try:
            error = disagreement(predict())
        except ToolMissing as missing:
            warnings.warn(f"{path.name} was not checked. {missing}", DataWarning, stacklevel=4)
    with ExitStack() as all_or_none:
        for file, content in contents.items():
            all_or_none.enter_context(data.replacing(file)).write_bytes(content)
    return Export(tuple(contents), error)


def c_files(path: Path) -> list[Path]:
    """The source and its header, unless either cannot or must not be written."""
    files = [path, path.with_suffix(".h")]
    for file in files:
        if re.search(r"""["'\\\x00-\x1f]|\?\?""", file.stem):
            raise InputError(f"C cannot include a header named {file.stem!r}. Choose another.")
        if file.is_file() and (head := file.read_bytes()[:80]) and _c.MARK.encode() not in head:
            raise InputError(f"Not replacing {file}, which jaxsurr did not write.")
    return files
