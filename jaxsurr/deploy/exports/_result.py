"""What an export wrote."""

from dataclasses import dataclass
from pathlib import Path

from jaxsurr._display import Described, Facts, listing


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
