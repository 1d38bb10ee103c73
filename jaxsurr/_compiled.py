"""`jax.jit` for this package's programs, whatever the caller's JAX settings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax

# What XLA may hand to its YNNPACK library on a CPU. Convolutions then go to Eigen, and a training
# step of the convolutional VAE takes a tenth less time.
ALL_BUT_CONVOLUTIONS = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"


def with_numpy_rules(function: Callable[..., Any]) -> Callable[..., Any]:
    """Formulas shared with NumPy broadcast as NumPy does, even if the caller has forbidden it."""

    @wraps(function)
    def relaxed(*args: Any, **kwargs: Any) -> Any:
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return function(*args, **kwargs)

    return relaxed


def jit(
    function: Callable[..., Any],
    *,
    convolves: bool = False,
    is_narrow: bool = False,
    **options: Any,
) -> Callable[..., Any]:
    """For top-level calls only: a nested `jit` cannot have compiler options."""
    # XLA stops at 256-bit vectors unless asked; a processor without wider ones ignores the request.
    flags: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if convolves:
        flags["xla_cpu_experimental_ynn_fusion_type"] = ALL_BUT_CONVOLUTIONS
    if is_narrow:  # on matrices of a few dozen columns, YNNPACK's threads cost a third of the time
        flags["xla_cpu_experimental_ynn_fusion_type"] = ""
    # A GPU would otherwise pick its kernels by timing them, and round differently in each process.
    flags["xla_gpu_deterministic_ops"] = True
    return jax.jit(with_numpy_rules(function), compiler_options=flags, **options)
