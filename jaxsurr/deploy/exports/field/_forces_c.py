"""The C99 sources of a field's collapsed loads."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._namespace import Namespace
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._c import Style
from jaxsurr.deploy.exports._statements import Routine, routine
from jaxsurr.deploy.exports.field._linear import RIDGE, plane_cases
from jaxsurr.deploy.exports.field._remainder import Kriged
from jaxsurr.field import Loads
from jaxsurr.field.loads._collapse import Cubics, Kernels, Part, Simplices
from jaxsurr.field.mean import _delaunay
from jaxsurr.response import Formula
from jaxsurr.response.model._kernels import TINY
from jaxsurr.response.model._monomials import monomials

# The walk's thresholds in float32, where those of float64 would be lost in rounding.
FLOAT32_WALK = {"tolerance": 1e-5, "rounding": 1e-6, "ridge": 1e-6}


@dataclass(frozen=True)
class _Function(Formula):
    """Lets Python's own formulas be written out as statements."""

    function: Callable[[Any, Namespace], Any]

    def mean(self, x: Any, xp: Namespace) -> Any:
        return self.function(x, xp)


def sources(
    loads: Loads,
    constant: Floats,
    parts: list[Part | Kriged],
    style: Style,
    ranges: list[tuple[str, float, float]],
    outputs: list[str],
) -> dict[str, str]:
    """By file name: the source, then its header. `outputs` describes each, for the header."""
    cases = loads.model.cases

    def statements(function: Callable[[Any, Namespace], Any], inputs: int) -> Routine:
        return routine(_Function(function), inputs, style.language, is_array=True)

    conditions = len(loads.schema.names)
    try:
        arrays = SimpleNamespace(asarray=np.array)
        scales = statements(lambda x, _: loads.integrand.scales.at(x[0], arrays), conditions)
    except TypeError as error:
        raise InputError(
            "To be exported, a function for density, area, dynamic_pressure or length may use only "
            "+, -, *, / and **."
        ) from error
    return style.sources(
        "forces",
        loads=loads,
        ranges=ranges,
        outputs=outputs,
        times=loads.model.times,
        boundary=cases.boundary,
        d=cases.u.shape[1],
        scaling=statements(lambda x, _: cases.scaled(x), conditions),
        scales=scales,
        constant=constant,
        walk=_walk(cases.u, style) if any(isinstance(p, Simplices) for p in parts) else None,
        pieces=[_described(part, style) for part in _merged(parts)],
    )


def _merged(parts: list[Part | Kriged]) -> list[Part | Kriged]:
    """With all the piecewise cubics as one, and all the linear interpolants."""
    merged: list[Part | Kriged] = [part for part in parts if isinstance(part, Kernels | Kriged)]
    if cubics := [part for part in parts if isinstance(part, Cubics)]:
        breaks = np.unique(np.concatenate([part.breaks for part in cubics]))
        merged.append(Cubics.through(breaks, lambda u: np.sum([c.at(u) for c in cubics], axis=0)))
    if linear := [part for part in parts if isinstance(part, Simplices)]:
        merged.append(Simplices(linear[0].u, np.sum([part.table for part in linear], axis=0)))
    return merged


def _described(part: Part | Kriged, style: Style) -> dict[str, Any]:
    """What the template needs of a part."""
    if isinstance(part, Kriged):
        return _kernels(part.kernels, style) | {"kinks": part.kinks and part.kinks.table}
    if isinstance(part, Kernels):
        return _kernels(part, style) | {"kinks": None}
    return {"kind": "cubics" if isinstance(part, Cubics) else "simplices", **vars(part)}


def _walk(u: Floats, style: Style) -> dict[str, Any]:
    """What the template needs to find the weights of linear interpolation."""
    cases, d = u.shape
    thresholds = {"tolerance": _delaunay.TOLERANCE, "rounding": _delaunay.ROUNDING, "ridge": RIDGE}
    return {
        **(FLOAT32_WALK if style.language.dtype == np.float32 else thresholds),
        "u": u,
        "oblique": _delaunay.oblique(d),
        "most_steps": _delaunay.STEPS_PER_CONDITION * d,
        "near": plane_cases(cases, d),
    }


def _kernels(part: Kernels, style: Style) -> dict[str, Any]:
    form = part.form

    def coordinates(x: Any, xp: Namespace) -> Any:
        u = form.coordinates(x, xp)
        return xp.concatenate([u * form.scale, monomials(u, form.terms, xp)], axis=-1)

    def radial(squared: Any, xp: Namespace) -> Any:
        return form.radial(xp.maximum(squared, TINY), xp)

    return {
        "kind": "kernels",
        "table": part.table,
        "centres": form.centres * form.scale,
        "terms": len(form.terms),
        "coordinates": routine(_Function(coordinates), len(form.scale), style.language, True),
        "radial": routine(_Function(radial), 1, style.language),
    }
