"""Every jitted program lowers for CUDA, and runs on the CPU unless there is a reason.

The programs are found in the source. A new one fails here until a run in `features` calls it.
"""

import ast
import json
import subprocess
import sys
from functools import cache

import pytest

from tests.programs.watching import PACKAGE

# Features that share a process, and the paths whose every program they must call.
QUICK = {"studies": ("studies", "calibration", "cycle", "_float64"), "designs": ("doe",)}
SLOW = {
    "responses": ("response",),
    "pod": ("field/unsteady/_",),
    "fields": ("field/model", "field/unsteady/vae", "deploy"),
    "dynamics": ("dynamic",),
    "plants": ("plants",),
}
# Programs that do not belong to the CPU, by the start of their names.
LARGE = (
    "field/unsteady/_device_matrix.py",
    "field/unsteady/vae/",
    "plants/_wake.py",
    "response/families/kriging/_evaluator.py:_answered",
    "response/families/kriging/equations/_accelerated.py",
    "response/model/_batches.py:_mean_at_once",
)
PLACED_BY_THE_USER = (
    "_float64.py",  # models as pure functions
    "dynamic/model/_model.py",
    "field/model/_pure.py",
    "response/model/_gpjax.py",
    "doe/running/_vectorized.py",  # the user's simulator
)


@cache
def programs():
    """The name of each use of `jit`, by its file and line."""
    found = {}
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "_compiled.py"}:
        if "jit" not in (source := path.read_text("utf-8")):
            continue
        file = path.relative_to(PACKAGE).as_posix()
        for statement in ast.parse(source).body:
            for node in ast.walk(statement):
                if "jit" in (getattr(node, "id", None), getattr(node, "attr", None)):
                    found[f"{file}:{node.lineno}"] = f"{file}:{getattr(statement, 'name', '')}"
    return found


def test_every_program_belongs_to_a_feature():
    paths = tuple(path for each in (QUICK | SLOW).values() for path in each)
    assert [place for place in programs() if not place.startswith(paths)] == []
    for start in paths + LARGE + PLACED_BY_THE_USER:
        assert any(name.startswith(start) for name in programs().values()), start


@pytest.mark.parametrize(
    "features",
    [QUICK, *(pytest.param({name: SLOW[name]}, marks=pytest.mark.slow) for name in SLOW)],
    ids=" and ".join,
)
def test_programs_lower_for_cuda_and_small_ones_stay_on_the_cpu(features):
    command = [sys.executable, "-m", "tests.programs.watching", *features]
    run = subprocess.run(command, stdout=subprocess.PIPE, cwd=PACKAGE.parent, check=True)
    seen = json.loads(run.stdout.splitlines()[-1])
    paths = tuple(path for each in features.values() for path in each)
    assert [place for place in programs() if place.startswith(paths) and place not in seen] == []

    def expected(place):
        """A program that is only traced into another has no device of its own."""
        if programs()[place].startswith(PLACED_BY_THE_USER):
            return {"lowered", "cpu", "gpu", "copied"}
        if programs()[place].startswith("field/unsteady/vae/"):  # which uses every device
            return {"lowered", "cpu", "gpu"}
        return {"lowered", "gpu" if programs()[place].startswith(LARGE) else "cpu"}

    assert {place: did for place, did in seen.items() if set(did) - expected(place)} == {}
