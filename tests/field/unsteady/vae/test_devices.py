import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import json, sys, jax, numpy as np
if len(sys.argv) > 2:
    address, host = sys.argv[2:]
    jax.distributed.initialize(address, 2, int(host), coordinator_bind_address=address)
import jaxsurr as js
from jaxsurr.field.unsteady.vae import _devices
options = json.loads(sys.argv[1])
_devices.HOST_ROOM = options.pop("room", _devices.HOST_ROOM)
t, x, y = np.ogrid[:40, :6:0.2, :3:0.2]
cases = [a * y + np.sin(x - t / 2) for a in (1, 2)]
options = dict(model="vae", epochs=4, batch_size=8) | options
model = js.fit_field(cases, {"a": [1, 2]}, **options)
assert model.decode(model.encode(cases[0], 1), 1).shape == cases[0].shape
print(json.dumps(model.history[1:].to_numpy()[:, :2].tolist()))
"""


def started(options, *place, script=SCRIPT, **environment):
    command = [sys.executable, "-c", script, json.dumps(options), *place]
    environment = os.environ | environment | {"JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def losses(processes):
    try:
        return [json.loads(p.communicate(timeout=240)[0].splitlines()[-1]) for p in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="dense"),
        pytest.param({"room": 0}, id="streamed", marks=pytest.mark.slow),
        pytest.param({"model": "convolutional"}, id="convolutional", marks=pytest.mark.slow),
        pytest.param({"preset": "paper"}, id="paper", marks=pytest.mark.slow),
    ],
)
def test_two_processes_and_four_devices_match_one(options, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    hosts = [started(options | {"checkpoint": str(tmp_path / "run")}, address, n) for n in "01"]
    first, second = losses(hosts)
    one, four = losses([started(options), started(options, JAX_NUM_CPU_DEVICES="4")])
    assert first == second
    # Adam makes a full step of a gradient that is only rounding, so deep networks drift apart.
    epochs, tolerance = (2, 1e-3) if options.keys() - {"room"} else (4, 1e-4)
    np.testing.assert_allclose([first[:epochs], four[:epochs]], [one[:epochs]] * 2, tolerance)


GRADIENT = """
import json, jax, numpy as np, optax
from jaxsurr.field.unsteady.vae import ConvolutionalVae
from jaxsurr.field.unsteady.vae._devices import Devices
from jaxsurr.field.unsteady.vae._feed import Batches
from jaxsurr.field.unsteady.vae._steps import Loss, initial_state, train_steps
network, devices = ConvolutionalVae(2, (32, 32, 1), "float32"), Devices(8, seed=0)
x = np.random.default_rng(0).standard_normal((8, 32, 32, 1), np.float32)
stored = devices.replicated((x, np.zeros((8, 1), np.float32)))
batches = Batches(*stored, devices.split(np.arange(8)[None], np.int32), np.int32(8))
loss = devices.replicated(Loss(np.full((32, 32, 1), 1e-3, np.float32), np.float32(1e-3)))
state = devices.replicated(initial_state(network, 1, jax.random.key(0)))
arguments = loss, np.float32(0), state, batches, devices.key
program = train_steps.lower(network, *arguments).compile()
assert f"f32[{8 // jax.device_count()},16,16,16]" in program.as_text()  # each device's share
gradient = optax.tree.get(program(*arguments)[0].optimiser, "mu")
print(json.dumps([np.ravel(leaf)[:2000].tolist() for leaf in jax.tree.leaves(gradient)]))
"""


@pytest.mark.slow
def test_the_convolutional_gradient_is_the_same_on_four_devices():
    one, four = losses([started({}, script=GRADIENT, JAX_NUM_CPU_DEVICES=n) for n in "14"])
    for ours, expected in zip(four, one, strict=True):
        np.testing.assert_allclose(ours, expected, 0, 1e-4 * np.abs(expected).max() + 1e-9)
