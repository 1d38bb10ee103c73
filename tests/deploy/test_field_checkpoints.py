import json
from pathlib import Path

import numpy as np
import pytest

import jaxsurr as js
from tests.flows import KINDS, fitted
from tests.test_package import run

# Written once by the release that introduced their format, and never again.
KEPT = sorted(Path(__file__).parent.glob("checkpoints/*/*.field"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_fresh_process_predicts_bit_for_bit(tmp_path, kind):
    js.save(fitted(kind), tmp_path / "m")
    results = (
        "[f.predict(7.5), f.std(7.5), f.sample(7.5, 2), f.encode(f.rms(6), 5), f.errors.values]"
    )
    code = f"""
import json, sys, jaxsurr as js
f = js.load("m")
assert "flax" not in sys.modules
print(json.dumps([r.tolist() for r in {results}]))
"""
    expected = [result.tolist() for result in eval(results, {"f": fitted(kind)})]
    assert json.loads(run(code, cwd=tmp_path)) == expected


def test_each_kind_has_a_kept_checkpoint():
    assert {path.stem for path in KEPT} >= {
        "pod",
        "vae",
        "paper",
        "steady",
        "mapped",
        "transient",
        "following",
        "convolutional",
    }


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_kept_checkpoints_open_whole(path):
    field, expected = js.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    at = expected.pop("at")
    assert field.description == expected.pop("description")
    results = {"mean": field.predict(at), "std": field.std(at), "rms": field.rms(at)}
    if field.latents:
        results["z"] = field.encode(results["mean"] + results["rms"], at)
        results["decoded"] = field.decode(np.ones(field.latents), at)
    if field.grid.mesh is not None:
        results |= {"points": field.points(at), "force": field.force(at)}
    assert set(results) == set(expected)
    for name, values in results.items():
        every = values.ravel()[:: 1 + values.size // 20]
        np.testing.assert_allclose(every, np.array(expected[name], float), rtol=1e-3, atol=1e-4)
