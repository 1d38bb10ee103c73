"""A Functional Mock-up Unit: FMI 2.0 for co-simulation, with its sources and a binary."""

import ctypes
import io
import sys
import uuid
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from jaxsurr._display import printable
from jaxsurr._types import Floats
from jaxsurr.data import bracketed_unit
from jaxsurr.deploy.exports import _c, _compiler
from jaxsurr.response import ResponseModels

PLATFORM = {"win32": "win"}.get(sys.platform, sys.platform) + (
    "64" if sys.maxsize > 2**32 else "32"
)
CO_SIMULATION = 1  # as fmi2Type numbers it
DEFAULT_STEP = 0.01  # in seconds, which an importer is offered for a model without memory


def fmu(models: ResponseModels, stem: str, x: Floats, scratch: Path) -> tuple[bytes, Floats]:
    """The archive of response models, and what its binary predicts at `x`."""
    prefix = _c.identifier(stem)
    sources = _c.sources(models, f"{prefix}_model", several=True, is_internal=True)
    extents = zip(_c.input_extents(models), models.schema.levels, strict=True)
    descriptions = [printable(f"One of {e}" if own else f"The data span {e}") for e, own in extents]
    descriptions += [f"Held-out RMSE {m.metrics.held_out_rmse:.4g}" for m in models.values()]
    context = {
        "start": models.schema.on_levels(next(iter(models.values())).typical).tolist(),
        "has_levels": bool(models.schema.discrete),
        "descriptions": descriptions,
        "step": DEFAULT_STEP,
    }
    return packed(models, prefix, sources, "fmu.c", context, x, scratch)


def packed(
    models: Any,
    prefix: str,
    sources: dict[str, str],
    template: str,
    context: dict[str, Any],
    x: Floats,
    scratch: Path,
) -> tuple[bytes, Floats]:
    """The archive of a model's C `sources`, and its outputs with a row of `x` in each step."""
    columns = [*models.inputs, *models.responses]
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(sources.values()))}}}"
    context = context | {"prefix": prefix, "guid": guid}
    sources = sources | {f"{prefix}_fmi.c": _c.rendered(template, **context)}
    library = _compiler.built(sources, scratch, "FMI2_OVERRIDE_FUNCTION_PREFIX")
    description = _c.rendered(
        "modelDescription.xml",
        names=_c.distinct([*map(printable, columns), "inside"]),
        units=[printable(models.units.get(name) or bracketed_unit(name)) for name in columns],
        files=[name for name in sources if name.endswith(".c")],
        **context,
    )
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", description)
        archive.write(library, f"binaries/{PLATFORM}/{prefix}{library.suffix}")
        for name, text in sources.items():
            archive.writestr(f"sources/{name}", text)
    return packed.getvalue(), _predictions(library, guid, x, len(models.responses), context["step"])


def _predictions(library: Path, guid: str, x: Floats, responses: int, step: float) -> Floats:
    """(points, responses), asked for as an importer would: the binary shows nothing else."""
    fmi = ctypes.CDLL(str(library))
    blocks = []

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    def allocate(count: int, size: int) -> int:
        blocks.append(ctypes.create_string_buffer(count * size))
        return ctypes.addressof(blocks[-1])

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def free(address: int) -> None:
        """The blocks go when this check ends."""

    host = (ctypes.c_void_p * 5)(None, *(ctypes.cast(f, ctypes.c_void_p) for f in (allocate, free)))
    fmi.fmi2Instantiate.restype = ctypes.c_void_p
    address = fmi.fmi2Instantiate(b"check", CO_SIMULATION, guid.encode(), None, host, 0, 0)
    instance = ctypes.c_void_p(address)
    inputs = x.shape[1]
    references = np.arange(inputs + responses, dtype=np.uintc)
    y = np.full((len(x), responses), np.nan)
    for k, (point, row) in enumerate(zip(np.ascontiguousarray(x), y, strict=True)):
        fmi.fmi2SetReal(instance, references.ctypes, ctypes.c_size_t(inputs), point.ctypes)
        fmi.fmi2GetReal(
            instance, references[inputs:].ctypes, ctypes.c_size_t(responses), row.ctypes
        )
        fmi.fmi2DoStep(instance, ctypes.c_double(k * step), ctypes.c_double(step), 1)
    return y
