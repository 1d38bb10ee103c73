"""Run features with two host devices, and print what each of the package's jitted programs did.

The second device stands in for a GPU: it is JAX's default, and `on_cpu` picks the first.
"""

import importlib
import json
import re
import sys
import traceback
from collections import defaultdict
from functools import wraps
from pathlib import Path

import jax

PACKAGE = Path(__file__).parents[2] / "jaxsurr"
HOST_CALLS = re.compile("callback|lapack|infeed|outfeed")
seen = defaultdict(set)  # by the file and line of each `jit`
stock_jit = jax.jit


def watched_jit(function, **options):
    program = stock_jit(function, **options)
    callers = reversed(traceback.extract_stack(limit=3)[:-1])
    caller = next(each for each in callers if Path(each.filename) != PACKAGE / "_compiled.py")
    if not Path(caller.filename).is_relative_to(PACKAGE):
        return program
    place = f"{Path(caller.filename).relative_to(PACKAGE).as_posix()}:{caller.lineno}"
    lowered = set()

    @wraps(function)
    def call(*arguments):
        leaves, structure = jax.tree.flatten(arguments)
        if (variant := (str(structure), *map(id, filter(callable, leaves)))) not in lowered:
            lowered.add(variant)
            text = program.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
            seen[place] |= {"lowered", *HOST_CALLS.findall(text)}
        given = devices(leaves)
        results = program(*arguments)
        seen[place] |= (used := devices(results))
        if used and given - used:
            seen[place].add("copied")
        return results

    call.trace = program.trace
    return call


def devices(tree):
    arrays = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]
    known = [each for each in arrays if not isinstance(each, jax.core.Tracer)]
    return {("cpu", "gpu")[device.id] for each in known for device in each.devices()}


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_default_device", jax.devices()[1])
    jax.config.update("jax_disable_most_optimizations", True)
    jax.jit = watched_jit  # before the package's modules are imported
    importlib.import_module("jaxsurr._placement").accelerator = lambda: jax.devices()[1]
    features = importlib.import_module("tests.programs.features")
    for name in sys.argv[1:]:
        getattr(features, name)()
    print(json.dumps({place: sorted(events) for place, events in seen.items()}))
