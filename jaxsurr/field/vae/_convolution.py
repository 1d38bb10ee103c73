"""A 4 × 4 convolution of stride 2 and its transpose, by each platform's fastest route.

XLA's own gradients of these are slow on a CPU. There, the transpose is a plain convolution that
yields blocks of 2 × 2 pixels, each of the pair is the other's gradient, and the kernel's is a
matrix product. Images are (batch, height, width, channels), and a kernel is (4, 4, fine channels,
coarse channels) in both directions.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

LAYOUT = ("NHWC", "HWIO", "NHWC")
CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]
# The kernel's gradient takes images in groups of at most this many values, which stay in cache.
GROUP_VALUES = 2**20


def halve(fine: Array, kernel: Array) -> Array:
    return lax.platform_dependent(fine, kernel, cpu=_halve_on_cpu, default=stock_halve)


def double(coarse: Array, kernel: Array) -> Array:
    return lax.platform_dependent(coarse, kernel, cpu=_double_on_cpu, default=stock_double)


def stock_halve(fine: Array, kernel: Array) -> Array:
    return lax.conv_general_dilated(fine, kernel, (2, 2), "SAME", dimension_numbers=LAYOUT)


def stock_double(coarse: Array, kernel: Array) -> Array:
    return lax.conv_transpose(coarse, kernel, (2, 2), "SAME", None, LAYOUT, transpose_kernel=True)


@jax.custom_vjp
def _halve_on_cpu(fine: Array, kernel: Array) -> Array:
    if fine.shape[3] >= 8:
        return stock_halve(fine, kernel)
    return lax.conv_general_dilated(
        _blocks(fine), _over_blocks(kernel), (1, 1), "VALID", dimension_numbers=LAYOUT
    )


@jax.custom_vjp
def _double_on_cpu(coarse: Array, kernel: Array) -> Array:
    n, height, width, _ = coarse.shape
    flipped = _over_blocks(kernel)[::-1, ::-1].swapaxes(2, 3)
    blocks = lax.conv_general_dilated(
        coarse, flipped, (1, 1), [(1, 1)] * 2, dimension_numbers=LAYOUT
    )
    pixels = blocks.reshape(n, height + 1, width + 1, 2, -1).swapaxes(2, 3)
    return pixels.reshape(n, 2 * height + 2, 2 * width + 2, -1)[:, 1:-1, 1:-1]


def _kernel_gradient(fine: Array, coarse: Array) -> Array:
    channels, filters = fine.shape[3], coarse.shape[3]

    def of_group(fine: Array, coarse: Array) -> Array:
        shifted = [jnp.pad(coarse, ((0, 0), (i, 1 - i), (j, 1 - j), (0, 0))) for i, j in CORNERS]
        patches = _rows(jnp.concatenate(shifted, axis=-1))
        return jnp.dot(_rows(_blocks(fine)).T, patches, preferred_element_type=jnp.float32)

    most = max(1, GROUP_VALUES // max(fine[0].size, 2 * coarse[0].size))
    size = max(size for size in range(1, most + 1) if len(fine) % size == 0)
    groups = [images.reshape(-1, size, *images.shape[1:]) for images in (fine, coarse)]
    zero = jnp.zeros((4 * channels, 4 * filters), jnp.float32)
    total = lax.scan(lambda total, group: (total + of_group(*group), None), zero, groups)[0]
    by_pixel = total.reshape(2, 2, channels, 2, 2, filters).transpose(3, 0, 4, 1, 2, 5)
    return by_pixel.reshape(4, 4, channels, filters).astype(fine.dtype)


_halve_on_cpu.defvjp(
    lambda fine, kernel: (_halve_on_cpu(fine, kernel), (fine, kernel)),
    lambda saved, pull: (_double_on_cpu(pull, saved[1]), _kernel_gradient(saved[0], pull)),
)
_double_on_cpu.defvjp(
    lambda coarse, kernel: (_double_on_cpu(coarse, kernel), (coarse, kernel)),
    lambda saved, pull: (_halve_on_cpu(pull, saved[1]), _kernel_gradient(pull, saved[0])),
)


def _blocks(fine: Array) -> Array:
    """Padded by a pixel, with each block of 2 × 2 pixels as channels."""
    n, height, width, channels = fine.shape
    padded = jnp.pad(fine, ((0, 0), (1, 1), (1, 1), (0, 0)))
    lines = padded.reshape(n, height // 2 + 1, 2, width // 2 + 1, 2 * channels)
    return lines.swapaxes(2, 3).reshape(n, height // 2 + 1, width // 2 + 1, 4 * channels)


def _over_blocks(kernel: Array) -> Array:
    """The kernel as one of 2 × 2 over blocks."""
    channels, filters = kernel.shape[2:]
    split = kernel.reshape(2, 2, 2, 2, channels, filters)
    return split.swapaxes(1, 2).reshape(2, 2, 4 * channels, filters)


def _rows(images: Array) -> Array:
    # Given more axes to contract, XLA would first copy its operands into another order.
    return images.reshape(-1, images.shape[-1])
