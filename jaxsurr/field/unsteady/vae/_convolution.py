"""A 4 × 4 convolution of stride 2 and its transpose, by each platform's fastest route.

XLA's own gradients of these are slow on a CPU. There, the transpose is a plain convolution that
yields blocks of 2 × 2 pixels, each of the pair is the other's gradient, and the kernel's is a
matrix product. Images are (batch, height, width, channels), and a kernel is (4, 4, fine channels,
coarse channels) in both directions.
"""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

LAYOUT = ("NHWC", "HWIO", "NHWC")
CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]
# The kernel's gradient takes images in groups of at most this many values, which stay in cache.
GROUP_VALUES = 2**20
# With no more channels than this, pixels make better vectors than channels do.
THIN = 4

type Fine = Float[Array, "batch 2*height 2*width channels"]
type Coarse = Float[Array, "batch height width filters"]
type Kernel = Float[Array, "4 4 channels filters"]


def halve(fine: Fine, kernel: Kernel) -> Coarse:
    return lax.platform_dependent(fine, kernel, cpu=_halve_on_cpu, default=stock_halve)


def double(coarse: Coarse, kernel: Kernel, training: bool = True) -> Fine:
    """Outside training the gradient is JAX's own, which unlike ours has a forward mode too."""
    on_cpu = _double_on_cpu if training else _double_on_cpu.fun
    return lax.platform_dependent(coarse, kernel, cpu=on_cpu, default=stock_double)


def stock_halve(fine: Fine, kernel: Kernel) -> Coarse:
    return lax.conv_general_dilated(fine, kernel, (2, 2), "SAME", dimension_numbers=LAYOUT)


def stock_double(coarse: Coarse, kernel: Kernel) -> Fine:
    return lax.conv_transpose(coarse, kernel, (2, 2), "SAME", None, LAYOUT, transpose_kernel=True)


@jax.custom_vjp
def _halve_on_cpu(fine: Fine, kernel: Kernel) -> Coarse:
    if fine.shape[3] > THIN:
        return stock_halve(fine, kernel)
    blocks = _blocks(fine)
    return lax.conv_general_dilated(
        blocks, _over_blocks(kernel), (1, 1), "VALID", None, None, LAYOUT
    )


@jax.custom_vjp
def _double_on_cpu(coarse: Coarse, kernel: Kernel) -> Fine:
    n, height, width, filters = coarse.shape
    if kernel.shape[2] > THIN:
        flipped = _over_blocks(kernel)[::-1, ::-1].swapaxes(2, 3)
        padding = [(1, 1)] * 2
        blocks = lax.conv_general_dilated(coarse, flipped, (1, 1), padding, None, None, LAYOUT)
    else:
        planes = _over_blocks(kernel).reshape(-1, filters) @ _rows(coarse).T
        corners = zip(planes.reshape(4, -1, n, height, width), CORNERS, strict=True)
        shifted = [jnp.pad(p, ((0, 0), (0, 0), (i, 1 - i), (j, 1 - j))) for p, (i, j) in corners]
        blocks = jnp.moveaxis(reduce(jnp.add, shifted), 0, -1)
    pixels = blocks.reshape(n, height + 1, width + 1, 2, -1).swapaxes(2, 3)
    return pixels.reshape(n, 2 * height + 2, 2 * width + 2, -1)[:, 1:-1, 1:-1]


def _kernel_gradient(fine: Fine, coarse: Coarse) -> Kernel:
    shape = (4, 4, fine.shape[3], coarse.shape[3])
    most = max(1, GROUP_VALUES // max(fine[0].size, coarse[0].size))
    size = max(size for size in range(1, most + 1) if len(fine) % size == 0)
    product = _thick_product if fine.shape[3] > THIN else _thin_product

    def add(group: Array, total: Array) -> Array:
        images = (lax.dynamic_slice_in_dim(x, group * size, size) for x in (fine, coarse))
        return total + product(*images)

    # By the block's row and column, then the pixel's within it.
    zero = jnp.zeros((2, 2, 2, 2, *shape[2:]), jnp.float32)
    total = lax.fori_loop(0, len(fine) // size, add, zero)
    return total.swapaxes(1, 2).reshape(shape).astype(fine.dtype)


def _thick_product(fine: Fine, coarse: Coarse) -> Array:
    """Each pixel of the blocks, against the coarse image shifted four ways."""
    shifted = [jnp.pad(coarse, ((0, 0), (i, 1 - i), (j, 1 - j), (0, 0))) for i, j in CORNERS]
    patches = _rows(jnp.concatenate(shifted, axis=-1))
    products = []
    for i, j in CORNERS:
        every_other = lax.slice(fine, (0, 1 - i, 1 - j, 0), fine.shape, (1, 2, 2, 1))
        pixels = jnp.pad(every_other, ((0, 0), (1 - i, i), (1 - j, j), (0, 0)))
        products.append(jnp.dot(_rows(pixels).T, patches, preferred_element_type=jnp.float32))
    return jnp.stack(products).reshape(2, 2, -1, 2, 2, coarse.shape[3]).transpose(3, 4, 0, 1, 2, 5)


def _thin_product(fine: Fine, coarse: Coarse) -> Array:
    """The blocks shifted four ways, against the coarse image."""
    _, height, width, filters = coarse.shape
    planes = jnp.moveaxis(_blocks(fine), -1, 0)
    patches = jnp.concatenate([planes[..., i : i + height, j : j + width] for i, j in CORNERS])
    flat = patches.reshape(len(patches), -1)
    product = jnp.dot(flat, _rows(coarse), preferred_element_type=jnp.float32)
    return product.reshape(2, 2, 2, 2, -1, filters)


def _halve_backward(inputs: tuple[Fine, Kernel], cotangent: Coarse) -> tuple[Fine, Kernel]:
    return _double_on_cpu(cotangent, inputs[1]), _kernel_gradient(inputs[0], cotangent)


def _double_backward(inputs: tuple[Coarse, Kernel], cotangent: Fine) -> tuple[Coarse, Kernel]:
    return _halve_on_cpu(cotangent, inputs[1]), _kernel_gradient(cotangent, inputs[0])


_halve_on_cpu.defvjp(lambda *inputs: (_halve_on_cpu(*inputs), inputs), _halve_backward)
_double_on_cpu.defvjp(lambda *inputs: (_double_on_cpu(*inputs), inputs), _double_backward)


def _blocks(fine: Fine) -> Array:
    """Padded by a pixel, with each block of 2 × 2 pixels as channels."""
    n, height, width, channels = fine.shape
    padded = jnp.pad(fine, ((0, 0), (1, 1), (1, 1), (0, 0)))
    lines = padded.reshape(n, height // 2 + 1, 2, width // 2 + 1, 2 * channels)
    return lines.swapaxes(2, 3).reshape(n, height // 2 + 1, width // 2 + 1, 4 * channels)


def _over_blocks(kernel: Kernel) -> Array:
    """The kernel as one of 2 × 2 over blocks."""
    channels, filters = kernel.shape[2:]
    split = kernel.reshape(2, 2, 2, 2, channels, filters)
    return split.swapaxes(1, 2).reshape(2, 2, 4 * channels, filters)


def _rows(images: Array) -> Array:
    # Given more axes to contract, XLA would first copy its operands into another order.
    return images.reshape(-1, images.shape[-1])
