"""What runs where: a large job on an accelerator if there is one, and all else on the CPU.

A large job puts its arrays on the `accelerator_for` it, once, and fetches only its results. Small
programs run inside `on_cpu`, since JAX would otherwise send each of them to the accelerator too.
"""

import math
from contextlib import AbstractContextManager
from typing import Any

import jax

# A CPU takes some 30 ms over this many operations, beside which a launch and a transfer are small.
LEAST_OPERATIONS = 1e9


def accelerator_for(operations: float) -> Any:
    """The device for a job of so many floating-point operations, or None to stay on the CPU."""
    return accelerator() if operations >= LEAST_OPERATIONS else None


def accelerator() -> Any:
    """This process's first GPU, or None. `JAX_PLATFORMS=cpu` hides them."""
    device = jax.local_devices()[0]
    return device if device.platform == "gpu" else None


def free_bytes(device: Any) -> float:
    """Unlimited on a device that keeps no count, as a CPU does not."""
    memory = device.memory_stats() or {}
    return float(memory.get("bytes_limit", math.inf) - memory.get("bytes_in_use", 0))


def on_cpu() -> AbstractContextManager[Any]:
    """JAX's programs run on the CPU, unless their arrays were put elsewhere."""
    is_allowed = "cpu" in (jax.config.jax_platforms or "cpu")
    return jax.default_device(jax.local_devices(backend="cpu" if is_allowed else None)[0])
