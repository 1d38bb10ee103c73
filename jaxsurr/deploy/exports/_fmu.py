"""A Functional Mock-up Unit: FMI 2.0 for co-simulation, with its sources and a binary."""

import io
import sys
import uuid
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from jaxsurr._display import printable
from jaxsurr._types import Floats
from jaxsurr.data import bracketed_unit
from jaxsurr.deploy.exports import _c, _compiler
from jaxsurr.response import ResponseModels

PLATFORM = {"win32": "win"}.get(sys.platform, sys.platform) + (
    "64" if sys.maxsize > 2**32 else "32"
)


def fmu(models: ResponseModels, stem: str, x: Floats, scratch: Path) -> tuple[bytes, Floats]:
    """The archive, and what its binary predicts at `x`."""
    prefix, columns = _c.identifier(stem), [*models.inputs, *models.responses]
    sources = _c.sources(models, f"{prefix}_model", several=True)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(sources.values()))}}}"
    context = {
        "prefix": prefix,
        "guid": guid,
        "start": next(iter(models.values())).typical.tolist(),
    }
    sources[f"{prefix}_fmi.c"] = _c.rendered("fmu.c", **context)
    library = _compiler.built(sources, scratch)

    descriptions = [f"The data span {low:.6g} to {high:.6g}" for low, high in models.box.T]
    descriptions += [f"Held-out RMSE {m.metrics.held_out_rmse:.4g}" for m in models.values()]
    description = _c.rendered(
        "modelDescription.xml",
        names=_c.distinct([*map(printable, columns), "inside"]),
        units=[printable(models.units.get(name) or bracketed_unit(name)) for name in columns],
        descriptions=descriptions,
        files=[name for name in sources if name.endswith(".c")],
        **context,
    )
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", description)
        archive.write(library, f"binaries/{PLATFORM}/{prefix}{library.suffix}")
        for name, text in sources.items():
            archive.writestr(f"sources/{name}", text)
    return packed.getvalue(), _compiler.predictions(library, f"{prefix}_model", x, len(models))
