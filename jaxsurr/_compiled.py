"""`jax.jit` for this package's programs, whatever the caller's JAX settings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax


def with_numpy_rules(function: Callable[..., Any]) -> Callable[..., Any]:
    """Formulas shared with NumPy broadcast as NumPy does, even if the caller has forbidden it."""

    @wraps(function)
    def relaxed(*args: Any, **kwargs: Any) -> Any:
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return function(*args, **kwargs)

    return relaxed


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """For top-level calls only: a nested `jit` cannot have compiler options."""
    # XLA stops at 256-bit vectors unless asked; a processor without wider ones ignores the request.
    flags: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    # A GPU would otherwise pick its kernels by timing them, and round differently in each process.
    flags["xla_gpu_deterministic_ops"] = True
    return jax.jit(with_numpy_rules(function), compiler_options=flags, **options)
