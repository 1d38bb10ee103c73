"""Small runs of each feature, which between them call every jitted program."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np

import jaxsurr as js
from jaxsurr import _placement
from tests import flows, lagging
from tests.calibration import engine
from tests.tables import fit, fitted, points, table


def as_if_large():
    return patch.object(_placement, "LEAST_OPERATIONS", 0)


@dataclass(frozen=True)
class Lag:
    longest_step: float = 0.5

    def start(self, demand):
        return jnp.zeros(())

    def step(self, state, demand, dt):
        return state + dt * (demand["x0"] - state), {"x1": state}


def studies():
    model = fitted("matern52")
    # A user's own program runs where the user puts it, before the package's and after them.
    for device in jax.devices()[::-1]:
        assert jax.jit(model)(jax.device_put(np.float32([0.5, 0.5]), device)).device == device
    js.optimize(model, minimize="y")
    js.compress(model, centres=4)
    engine.calibrated()
    js.replay(model, {"time_s": [0, 1, 2], "x0": [0.5] * 3}, plant=Lag())
    assert jax.jit(model)(np.float32([0.5, 0.5])).device == jax.devices()[1]


def designs():
    plan = js.design({"a": (0, 1), "b": (0, 1)}, 170)
    js.evaluate(lambda row: {"y": row["a"] * row["b"]}, plan, vectorize=True)


def pod():
    with as_if_large():
        flows.fit(latents=2)
        with patch("jaxsurr.field.unsteady._pod.MOST_SNAPSHOTS", 100):
            flows.fit(latents=2)


def responses():
    for name in ("auto", "matern52", "rbf-gaussian", "hrbf-thinplate", "polynomial"):
        model = fitted(name)
        model.predict(points(300))
        model.std(points(300))
    fit(table(noise=0), "rbf-gaussian", interpolate=True)
    fit(table(400), "matern52")
    with as_if_large():
        fit(table(), "matern52").predict(points(300))
    with jax.enable_x64(True):
        fitted("matern52").to_gpjax()
        fit(table(300), "matern52", centres=30).to_gpjax()


def dynamics():
    record = lagging.record(0, 400)
    with patch("jaxsurr.dynamic.fitting._structures.LEAST_STEPS", 25):
        model = js.fit_dynamic(record, response="nox_g_s", inputs=lagging.INPUTS)
    model.predict(record)
    for settled in (False, True):
        model.start([2000.0, 100.0], settled=settled)


def fields():
    from tests.bodies import box, holding

    with patch("jaxsurr.field.unsteady.vae._feed.CHUNK_VALUES", 600):
        model = flows.fit(model="vae", epochs=20)
    model.decode(np.zeros((1, 2)), 5.0)
    model.decode(jnp.zeros((1, 2)), 5.0)
    model(jnp.array([5.0]))
    lengths = [1.0, 2.0, 4.0]
    cases = [holding(box((0, a, 0, 1, 0, 1)), p=lambda r, a=a: a * r[:, 2]) for a in lengths]
    model = js.fit_field(cases, {"length": lengths}, steady=True)
    loads = model.loads()
    loads(jnp.array([3.0]))
    loads.gradient({"length": 3})
    with tempfile.TemporaryDirectory() as folder:
        js.export(model, Path(folder, "field.onnx"))
        js.export(loads, Path(folder, "loads.onnx"))


def plants():
    from jaxsurr.plants import wake

    wake([0], cells=6, reynolds=30, settling=1, snapshots=2)
