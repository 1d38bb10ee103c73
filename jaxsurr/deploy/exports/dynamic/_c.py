"""C99 sources of a dynamic model, and a run of them along a record."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _compiler
from jaxsurr.deploy.exports._c import Style
from jaxsurr.dynamic import MOST_SLOWNESS, SLOWNESS_SCALE, DynamicModel, Dynamics

AS_FLOAT = "%.8ef"  # the nine digits that tell every float apart

RUNNER = """
#include "{stem}.h"
void run_record(const {real} *x, {real} *y, long samples)
{{
    static {prefix}_state state;
    {prefix}_start(&state, x);
    for (long k = 0; k < samples; ++k)
        {prefix}_step(&state, x + k * {upper}_INPUTS, y + k * {upper}_RESPONSES);
}}
"""


def sources(model: DynamicModel, style: Style) -> dict[str, str]:
    """By file name: the source, then its header."""
    responses = [
        {
            "name": name,
            "channel": channel,
            "dynamics": (dynamics := channel.dynamics),
            "members": [_member(dynamics, m) for m in range(len(dynamics.shares))],
            "sizes": (*dynamics.networks["target"].shape[1:], dynamics.networks["output"].shape[2]),
        }
        for name, channel in zip(model.responses, model.channels, strict=True)
    ]
    constants = {"most_slowness": MOST_SLOWNESS, "as_float": AS_FLOAT}
    return style.sources("dynamic", model=model, responses=responses, **constants)


def _member(dynamics: Dynamics, member: int) -> dict[str, Any]:
    """One network's weights, without the rows of features that it does not read."""
    w = {name: values[member] for name, values in dynamics.networks.items()}
    used = np.flatnonzero(w["input"].any(axis=1) | w["direct"].any(axis=1))
    rows = ("input_bias", "mix_bias", "output_bias", "pull", "usual_start")
    fixed = {
        "target_and_gate": np.hstack([w["target"], w["gate"]]),
        "mix": w["mix"],
        "output": w["output"],
        **{name: w[name][0] for name in rows},
        **{name: SLOWNESS_SCALE * w[name][0] for name in ("slowness", "output_slowness")},
    }
    share = float(dynamics.shares[member])
    return {"share": share, "used": used, "fixed": fixed} | {
        name: w[name][used] for name in ("input", "direct")
    }


def runner(files: dict[str, str], style: Style, scratch: Path) -> Any:
    """The compiled function (x, y, samples) that starts the model and steps it along a record."""
    names = {"stem": style.stem, "prefix": style.prefix, "upper": style.prefix.upper()}
    loop = RUNNER.format(real=style.language.variable, **names)
    library = _compiler.built(files | {f"{style.stem}_run.c": loop}, scratch)
    return ctypes.CDLL(str(library)).run_record


def free_run(
    files: dict[str, str], style: Style, x: Floats, responses: int, scratch: Path
) -> Floats:
    y = np.empty((len(x), responses), x.dtype)
    runner(files, style, scratch)(np.ascontiguousarray(x).ctypes, y.ctypes, ctypes.c_long(len(x)))
    return y
