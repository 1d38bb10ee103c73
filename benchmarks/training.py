"""A training step of the paper preset's network beside PyTorch's, on a GPU if there is one.

Both keep the images on the device, and gather shuffled batches there. An epoch also validates.
`python -m benchmarks.training` needs only JAX, Flax, optax and PyTorch.
"""

import os
import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

# JAX would otherwise take most of a GPU's memory and leave none for PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np

from benchmarks.report import heading, verdict
from jaxsurr.field.unsteady.vae import ConvolutionalVae
from jaxsurr.field.unsteady.vae._devices import Devices
from jaxsurr.field.unsteady.vae._feed import Batches, Examples
from jaxsurr.field.unsteady.vae._history import Plan
from jaxsurr.field.unsteady.vae._networks import FILTERS
from jaxsurr.field.unsteady.vae._steps import Loss, initial_state, train_steps
from jaxsurr.field.unsteady.vae._training import Epochs

HEIGHT, WIDTH, BATCH = 352, 256, 32
# On a GPU, a third of an epoch on 1,980 snapshots. A CPU may take many seconds a step in bfloat16.
STEPS = {"gpu": 17, "cpu": 3}
ROUNDS = 3
TARGETS = {"float32": 1.5, "bfloat16": 1.0}
RATE, KL_WEIGHT = 5e-4, 1e-3


def noise(count: int, height: int = HEIGHT, width: int = WIDTH) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, height, width, 1), np.float32)


def our_steps(images: np.ndarray, dtype: str) -> Callable[[], float]:
    """A step on each batch of the images, which returns the sum of their losses."""
    network, key = ConvolutionalVae(2, images.shape[1:], dtype), jax.random.key(0)
    loss = Loss(np.full(network.shape, 1 / images[0].size, np.float32), np.float32(KL_WEIGHT))
    state, loss = jax.device_put((initial_state(network, 1, key), loss))
    stored = jax.device_put((images, np.zeros((len(images), 1), np.float32)))

    def run() -> float:
        nonlocal state
        rows = np.random.default_rng(0).permutation(len(images)).reshape(-1, BATCH)
        batches = Batches(*stored, np.int32(rows), np.int32(rows.size))
        state, total = train_steps(network, loss, np.float32(RATE), state, batches, key)
        return float(total)

    return run


def our_epoch(images: np.ndarray, dtype: str, held: int) -> Callable[[], None]:
    """As `fit_field` runs it. The first `held` images validate."""
    network, devices = ConvolutionalVae(2, images.shape[1:], dtype), Devices(BATCH, seed=0)
    validation, trained = np.split(np.arange(len(images)), [held])
    weights = np.full(network.shape, 1 / images[0].size)
    conditions = np.zeros((len(images), 1))
    examples = Examples(images.__getitem__, conditions, trained, validation, weights, "")
    epochs = Epochs(network, examples, Plan((RATE,), BATCH, 1, KL_WEIGHT, 0, None), devices)
    state = devices.replicated(initial_state(network, 1, jax.random.key(0)))

    def run() -> None:
        nonlocal state
        state = epochs.train(state, 1)[0]

    return run


def _pytorch(images: np.ndarray, dtype: str, layout: str, held: int) -> Callable[[], None]:
    import torch
    from torch import nn

    device, memory = "cuda" if torch.cuda.is_available() else "cpu", getattr(torch, layout)
    torch.backends.cudnn.benchmark = True
    pairs = list(pairwise((1, *FILTERS)))
    coarsest = FILTERS[-1], images.shape[1] // 32, images.shape[2] // 32
    flat = int(np.prod(coarsest))

    def dense(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, outputs, False), nn.BatchNorm1d(outputs), nn.Tanh())

    def strided(kind: type[nn.Module], inputs: int, outputs: int) -> nn.Module:
        layer = kind(inputs, outputs, 4, 2, 1, bias=False)
        return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.Tanh())

    halving = [strided(nn.Conv2d, *pair) for pair in pairs]
    doubling = [strided(nn.ConvTranspose2d, coarse, fine) for fine, coarse in pairs[:0:-1]]
    model = nn.Sequential(
        nn.Sequential(*halving, nn.Flatten(), dense(flat, 128), nn.Linear(128, 4)),
        nn.Sequential(dense(2, 128), dense(128, flat), nn.Unflatten(1, coarsest)),
        nn.Sequential(*doubling, nn.ConvTranspose2d(FILTERS[0], 1, 4, 2, 1)),
    ).to(device, memory_format=memory)
    optimiser = torch.optim.Adam(model.parameters(), RATE, fused=True)
    stored = torch.from_numpy(images).to(device)

    def loss(rows: Any) -> Any:
        x = stored[rows].permute(0, 3, 1, 2).contiguous(memory_format=memory)
        with torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
            mean, log_variance = model[0](x).float().chunk(2, dim=1)
            z = mean + (log_variance / 2).exp() * torch.randn_like(mean) if model.training else mean
            again = model[2](model[1](z).contiguous(memory_format=memory))
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        return nn.functional.mse_loss(again.float(), x) + KL_WEIGHT * divergence

    def run() -> None:
        for rows in (held + torch.randperm(len(stored) - held, device=device)).view(-1, BATCH):
            optimiser.zero_grad()
            last = loss(rows)
            last.backward()
            optimiser.step()
        if held:
            model.eval()
            with torch.no_grad():
                last = sum(map(loss, torch.arange(held, device=device).view(-1, BATCH)))
            model.train()
        last.item()

    return run


def milliseconds(
    images: np.ndarray, dtype: str, held: int = 0, rounds: int = ROUNDS
) -> list[float]:
    """Ours and then each peer's, which are printed: of a step, or if any are `held` of an epoch."""
    ours = our_epoch(images, dtype, held) if held else our_steps(images, dtype)
    runs: dict[str, Callable[[], Any]] = {"jaxsurr": ours}
    for layout in ("contiguous_format", "channels_last") if find_spec("torch") else ():
        runs[f"PyTorch, {layout}"] = _pytorch(images, dtype, layout, held)
    count = 1 if held else len(images) // BATCH
    times: dict[str, list[float]] = {name: [] for name in runs}
    # In turn, so that a noisy machine slows all alike. The first round warms up.
    for _ in range(1 + rounds):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            times[name].append(1e3 * (time.perf_counter() - start) / count)
    medians = [statistics.median(each[1:]) for each in times.values()]
    for name, median in zip(times, medians, strict=True):
        print(f"{dtype}, {name}: {median:.4g} ms")
    return medians


def training() -> None:
    heading(f"A training step, {BATCH} × {HEIGHT} × {WIDTH}, on {jax.devices()[0].device_kind}")
    images = noise(STEPS[jax.default_backend()] * BATCH)
    for dtype in TARGETS:
        ours, *theirs = milliseconds(images, dtype)
        verdict(f"{dtype}, times faster", min(theirs, default=np.nan) / ours, least=TARGETS[dtype])


if __name__ == "__main__":
    training()
