"""An FMU's archive: its description, its sources, and a binary for each platform."""

import io
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from jaxsurr._display import Facts, listing, printable
from jaxsurr._types import Floats
from jaxsurr.data import bracketed_unit, stated_unit
from jaxsurr.data.units._conversion import is_difference
from jaxsurr.data.units._si import in_si
from jaxsurr.deploy.exports import _c
from jaxsurr.deploy.exports._compiler import (
    HOST,
    OLD_GLIBC,
    ZIG,
    Platform,
    built,
    compiler_for,
    own_compiler,
)
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports.fmu._importer import simulated

DEFAULT_STEP = 0.01  # in seconds, which an importer is offered for a model without memory


@dataclass(frozen=True, kw_only=True)
class Interface:
    """What an importer sees of a model."""

    names: list[str]  # of the inputs, then the outputs
    units: Mapping[str, str]
    descriptions: list[str]
    start: list[float]  # of each input
    sample_time: float | None = None  # of a model with memory
    has_levels: bool = False

    @property
    def step(self) -> float:
        return self.sample_time or DEFAULT_STEP


@dataclass(frozen=True)
class Unit:
    """The FMU around a model's C, whose names start with the prefix and `_model`."""

    prefix: str
    interface: Interface
    model_sources: dict[str, str]
    options: Options
    scratch: Path
    remarks: tuple[str, ...]

    def archive(self) -> bytes:
        files = {f"sources/{name}": text for name, text in self._sources.items()}
        context = self._context | self._variables()
        context["files"] = [name for name in self._sources if name.endswith(".c")]
        files["modelDescription.xml"] = _c.rendered(f"fmu/description{self._fmi}.xml", **context)
        if self._fmi == 3:
            files["sources/buildDescription.xml"] = _c.rendered("fmu/build.xml", **context)
        with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, text in sorted(files.items()):
                archive.writestr(name, text)
            for target, library in self._binaries.items():
                folder = self._folder(target)
                archive.write(library, f"binaries/{folder}/{self.prefix}{target.suffix}")
        return packed.getvalue()

    def outputs(self, x: Floats) -> Floats:
        """With a row of `x` in each step: by this machine's binary, or else by the sources."""
        library = self._binaries.get(HOST) or self._built(HOST, own_compiler())
        count = len(self.interface.names) - x.shape[1]
        return simulated(library, self._fmi, self._token, x, count, self.interface.step)

    def notes(self) -> Facts:
        lines = [f"{self._folder(each)}{_needs(each)}" for each in self._binaries]
        return [("FMI", f"{self._fmi}.0"), *listing("Binaries", lines or ["none"])]

    @property
    def _fmi(self) -> int:
        return self.options.fmi

    def _folder(self, target: Platform) -> str | None:
        return target.name if self._fmi == 3 else target.fmi2_name

    @cached_property
    def _token(self) -> str:
        """FMI 2.0's GUID. It ties the description to the code, whatever the platform."""
        return f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(self.model_sources.values()))}}}"

    @property
    def _context(self) -> dict[str, Any]:
        own = {"prefix": self.prefix, "token": self._token, "fmi": self._fmi}
        own["remarks"] = printable(" ".join(map(str.strip, self.remarks)))
        return vars(self.interface) | own | {"step": self.interface.step}

    @cached_property
    def _sources(self) -> dict[str, str]:
        template = "fmu/dynamic.c" if self.interface.sample_time else f"fmu/fmi{self._fmi}.c"
        return self.model_sources | {f"{self.prefix}_fmi.c": _c.rendered(template, **self._context)}

    @cached_property
    def _binaries(self) -> dict[Platform, Path]:
        return {each: self._built(each, compiler_for(each)) for each in self.options.platforms}

    def _built(self, target: Platform, compiler: list[str]) -> Path:
        command = [*compiler, f"-DFMI{self._fmi}_OVERRIDE_FUNCTION_PREFIX"]
        return built(self._sources, self.scratch / target.name, command, target)

    def _variables(self) -> dict[str, Any]:
        given = self.interface
        *names, inside, time = _c.distinct([*map(printable, given.names), "inside", "time"])
        units = [
            printable(stated_unit(name, given.units.get(name)) or bracketed_unit(name))
            for name in given.names
        ]
        bases = {unit: in_si(unit) for unit in units if unit}
        variables = []
        for name, unit, about, start in zip_longest(names, units, given.descriptions, given.start):
            is_temperature = (base := bases.get(unit)) and base.exponents == {"K": 1}
            is_relative = "true" if is_temperature and is_difference(name) else None
            if is_temperature and is_difference(name) is None:  # an importer might convert wrongly
                unit, about = "", f"{about}, in {unit}"
            attributes = {"unit": unit or None, "relativeQuantity": is_relative, "start": start}
            role = {"causality": "output" if start is None else "input"}
            variables.append({"name": name, "about": about, "attributes": attributes} | role)
        return {"variables": variables, "bases": bases, "inside": inside, "time": time}


def _needs(target: Platform) -> str:
    """What a binary asks of the machine that loads it, and whether it could be tried here."""
    text = ""
    if target.suffix == ".so":
        is_old = compiler_for(target)[: len(ZIG)] == ZIG
        text = f", for glibc {OLD_GLIBC} or later" if is_old else ", for this machine's C library"
    return text if target == HOST else f"{text}; not run here, but its sources were"
