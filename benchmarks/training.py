"""A training step of the paper preset's network beside PyTorch's, on a GPU if there is one.

Both keep the images on the device, and gather shuffled batches there.
`python -m benchmarks.training` needs only JAX, Flax, optax and PyTorch.
"""

import os
import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise

# JAX would otherwise take most of a GPU's memory and leave none for PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np

from benchmarks.report import heading, verdict
from jaxsurr.field.unsteady.vae import ConvolutionalVae
from jaxsurr.field.unsteady.vae._feed import Batches
from jaxsurr.field.unsteady.vae._networks import FILTERS
from jaxsurr.field.unsteady.vae._steps import Loss, initial_state, train_steps

HEIGHT, WIDTH, BATCH = 352, 256, 32
STEPS = 17  # a third of an epoch on 1,980 snapshots
ROUNDS = 3


def _ours(images: np.ndarray, dtype: str) -> Callable[[], None]:
    network, key = ConvolutionalVae(2, (HEIGHT, WIDTH, 1), dtype), jax.random.key(0)
    loss = Loss(np.full(network.shape, 1 / (HEIGHT * WIDTH), np.float32), np.float32(1e-3))
    state, loss = jax.device_put((initial_state(network, 1, key), loss))
    stored = jax.device_put((images, np.zeros((len(images), 1), np.float32)))

    def run() -> None:
        nonlocal state
        rows = np.random.default_rng(0).permutation(len(images)).reshape(STEPS, BATCH)
        batches = Batches(*stored, np.int32(rows), np.int32(rows.size))
        state, total = train_steps(network, loss, np.float32(5e-4), state, batches, key)
        float(total)

    return run


def _pytorch(images: np.ndarray, dtype: str, layout: str) -> Callable[[], None]:
    import torch
    from torch import nn

    device, memory = "cuda" if torch.cuda.is_available() else "cpu", getattr(torch, layout)
    torch.backends.cudnn.benchmark = True
    pairs, coarsest = list(pairwise((1, *FILTERS))), (FILTERS[-1], HEIGHT // 32, WIDTH // 32)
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
    optimiser = torch.optim.Adam(model.parameters(), 5e-4, fused=True)
    stored = torch.from_numpy(images).to(device)

    def run() -> None:
        for rows in torch.randperm(len(stored), device=device).view(STEPS, BATCH):
            x = stored[rows].permute(0, 3, 1, 2).contiguous(memory_format=memory)
            optimiser.zero_grad()
            with torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
                mean, log_variance = model[0](x).float().chunk(2, dim=1)
                z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
                again = model[2](model[1](z).contiguous(memory_format=memory))
            divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
            loss = nn.functional.mse_loss(again.float(), x) + 1e-3 * divergence
            loss.backward()
            optimiser.step()
        loss.item()

    return run


def training() -> None:
    heading(f"A training step, {BATCH} × {HEIGHT} × {WIDTH}, on {jax.devices()[0].device_kind}")
    images = np.random.default_rng(0).standard_normal((STEPS * BATCH, HEIGHT, WIDTH, 1), np.float32)
    for dtype in ("float32", "bfloat16"):
        runs = {"jaxsurr": _ours(images, dtype)}
        for layout in ("contiguous_format", "channels_last") if find_spec("torch") else ():
            runs[f"PyTorch, {layout}"] = _pytorch(images, dtype, layout)
        times: dict[str, list[float]] = {name: [] for name in runs}
        # In turn, so that a noisy machine slows all alike. The first round warms up.
        for _ in range(1 + ROUNDS):
            for name, run in runs.items():
                start = time.perf_counter()
                run()
                times[name].append(1e3 * (time.perf_counter() - start) / STEPS)
        ours, *theirs = medians = [statistics.median(each[1:]) for each in times.values()]
        for name, median in zip(times, medians, strict=True):
            print(f"{dtype}, {name}: {median:.4g} ms")
        verdict(f"{dtype}, times faster", min(theirs, default=np.nan) / ours, least=1.25)


if __name__ == "__main__":
    training()
