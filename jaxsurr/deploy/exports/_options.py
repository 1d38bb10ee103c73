"""The options of `export`, and which format each is for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from jaxsurr._errors import InputError
from jaxsurr.deploy.exports._compiler import HOST, PLATFORMS, Platform
from jaxsurr.deploy.exports._statements import C_FLOAT, C, Language

# By option, the suffix of the files that it changes.
OPTION_SUFFIXES = {"platform": ".fmu", "fmi": ".fmu", "precision": ".c"}
FMI_VERSIONS = {"2": 2, "2.0": 2, "3": 3, "3.0": 3}
PRECISIONS = {"float64": C, "float32": C_FLOAT}
SOURCE_ONLY = "source"


@dataclass(frozen=True)
class Options:
    platforms: tuple[Platform, ...]  # of an FMU's binaries
    fmi: int
    language: Language

    @classmethod
    def checked(cls, path: Path, **given: Any) -> Self:
        """From `export`'s arguments, of which None stands for the default."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given:
            if path.suffix.lower() != OPTION_SUFFIXES[name]:
                raise InputError(f"{name} is for a {OPTION_SUFFIXES[name]} file, not {path.name}.")
        fmi = _chosen("fmi", given.get("fmi", 2), FMI_VERSIONS)
        language = _chosen("precision", given.get("precision", "float64"), PRECISIONS)
        platforms = _platforms(given["platform"], fmi) if "platform" in given else (HOST,)
        return cls(platforms, fmi, language)


def _chosen[T](option: str, value: Any, choices: dict[str, T]) -> T:
    if (name := str(value).strip().lower()) not in choices:
        raise InputError(f"{option} is one of {', '.join(choices)}, not {value!r}.")
    return choices[name]


def _platforms(given: str | Sequence[str], fmi: int) -> tuple[Platform, ...]:
    """Either standard's name serves for either standard."""
    known = [HOST if each.name == HOST.name else each for each in PLATFORMS]
    choices: dict[str, Platform | None] = {p.fmi2_name: p for p in PLATFORMS if p.fmi2_name}
    choices |= {each.name: each for each in known} | {SOURCE_ONLY: None}
    names = given if isinstance(given, list | tuple | set) else str(given).split(",")
    chosen = dict.fromkeys(_chosen("platform", name, choices) for name in names or [given])
    platforms = tuple(filter(None, chosen))
    if fmi == 2 and len({each.fmi2_name for each in platforms} - {None}) < len(platforms):
        raise InputError("FMI 2.0 has no name for a platform with an ARM processor. Set fmi to 3.")
    return platforms
