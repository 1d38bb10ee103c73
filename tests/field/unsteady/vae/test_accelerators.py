"""What training would ask of a GPU, as far as that can be seen without one."""

import re
from contextlib import ExitStack
from functools import cache, partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxsurr.field.unsteady import vae
from jaxsurr.field.unsteady.vae import _devices, _feed, _inference, _resume, _steps
from tests.flows import fit

SHORT = {"model": "vae", "epochs": 12}
NETWORKS = [
    vae.ModalVae(2, (6,)),
    pytest.param(vae.KeypointVae(2, (12, 8, 2)), marks=pytest.mark.slow),
    pytest.param(vae.ConvolutionalVae(2, (32, 32, 1), "bfloat16"), marks=pytest.mark.slow),
]


def for_cuda(program, *arguments):
    return program.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()


@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: type(network).__name__)
def test_every_program_lowers_for_cuda_and_never_calls_the_host(network):
    key, eight = jax.random.key(0), np.int32(8)
    state = _steps.initial_state(network, 1, key)
    loss = _steps.Loss(np.ones(network.shape, np.float32), np.float32(1e-3))
    x, conditions = np.zeros((2, 4, *network.shape), np.float32), np.zeros((2, 4, 1), np.float32)
    stored = _feed.Batches(x[0], conditions[0], np.zeros((2, 4), np.int32), eight)
    streamed = _feed.Batches(x, conditions, None, eight)
    variables = state.variables
    texts = [
        for_cuda(_steps.copied, variables),
        for_cuda(_feed._written, x[0], x[0, :2], eight),
        for_cuda(_inference._encode, network, variables, x[0], conditions[0]),
        for_cuda(_inference._decode, network, variables, np.zeros((4, 2), "f4"), conditions[0]),
    ]
    for batches in (stored, streamed):
        step = for_cuda(_steps.train_steps, network, loss, np.float32(1), state, batches, key)
        texts += [step, for_cuda(_steps.validation_sums, network, loss, variables, batches)]
        # A transposed convolution is XLA's own, which the rewriting for a CPU never makes.
        assert ("lhs_dilate = [2, 2]" in step) != isinstance(network, vae.ModalVae)
    for text in texts:
        assert not re.search("callback|lapack|infeed|outfeed|f64", text)


def test_an_epoch_sends_only_its_order_and_rate_and_waits_once(monkeypatch, capfd):
    waits, kept = [], []
    array = type(jax.device_put(0))

    def counted(owner, name):
        def call(*arguments, original=getattr(owner, name)):  # noqa: B008
            waits.append(name)
            return original(*arguments)

        monkeypatch.setattr(owner, name, call)

    def watch(stage):
        if stage.startswith("epoch 2 "):
            guards.enter_context(jax.transfer_guard("log_explicit"))
            # A CPU shares the host's memory, so the guard sees nothing come back.
            counted(jax, "device_get")
            counted(array, "block_until_ready")
            counted(array, "__float__")
            monkeypatch.setattr(_resume.Journal, "record", lambda _, run, **__: kept.append(run))
            capfd.readouterr()
        if stage.startswith("epoch 12 "):
            guards.close()
            monkeypatch.undo()

    with ExitStack() as guards:
        fit(**SHORT, progress=watch)
    sent = re.findall(r"host-to-device transfer: aval=\w+\((\w+\[.*?\])", capfd.readouterr().err)
    assert sent == ["float32[]", "int32[]", "int32[6,32]"] * 10
    assert waits == ["device_get"] * 10
    assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(kept[-1][:2]))


@cache
def stored_whole():
    return fit(**SHORT).history


@pytest.mark.parametrize("room", [0, 2**30], ids=["streamed", "stored in parts"])
def test_chunks_change_nothing(room, monkeypatch):
    expected = stored_whole()
    monkeypatch.setattr(_devices, "HOST_ROOM", room)
    monkeypatch.setattr(_devices, "DEVICE_SHARE", room / 2**31)
    monkeypatch.setattr(_feed, "CHUNK_VALUES", 4 * 150)  # 150 of the 240 examples, of 4 modes
    np.testing.assert_allclose(fit(**SHORT).history, expected, rtol=1e-5)


def test_one_chunk_is_read_while_another_is_worked_on():
    events = []

    def chunks():
        for number in range(3):
            events.append(f"read {number}")
            yield number

    def program(number):
        events.append(f"start {number}")
        return SimpleNamespace(block_until_ready=partial(events.append, f"wait {number}"))

    _feed.prefetched(program, chunks())
    assert ", ".join(events) == "read 0, start 0, read 1, wait 0, start 1, read 2, wait 1, start 2"


def test_examples_may_take_half_of_an_accelerators_free_memory(monkeypatch):
    devices = _devices.Devices(8, seed=0)
    memory = {"bytes_limit": 60 * 2**30, "bytes_in_use": 4 * 2**30}
    gpu = SimpleNamespace(memory_stats=lambda: memory)
    monkeypatch.setattr(jax, "local_devices", lambda: [gpu])
    assert devices.room() == 28 * 2**30
