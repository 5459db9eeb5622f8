"""How far a result lies from its original."""

import math

import numpy as np

from quantize.color.alpha import PIXELS_PER_PART, composite
from quantize.color.spaces import pixel_kernels
from quantize.support.arrays import Uint8Array
from quantize.support.threads import in_parallel, spans

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def squared_error(pixels: Uint8Array, indices: Uint8Array, palette: Uint8Array) -> float:
    """On the 0-255 scale, summed over pixels and R, G and B; with alpha, on black and on white."""
    rows, flat = pixels.reshape(-1, pixels.shape[-1]), indices.ravel()
    backdrops = [WHITE] if rows.shape[1] == palette.shape[1] == 3 else [BLACK, WHITE]

    def measure(span: slice) -> int:
        return sum(
            pixel_kernels().squared_error(
                composite(rows[span], backdrop),
                flat[span],
                np.ascontiguousarray(composite(palette, backdrop)),
            )
            for backdrop in backdrops
        )

    return sum(in_parallel(measure, spans(len(flat), PIXELS_PER_PART))) / len(backdrops)


def squared_error_between(one: Uint8Array, other: Uint8Array) -> float:
    """The same, of RGBA pixels whose alpha is the same."""
    gaps = (one.astype(np.int32) - other).ravel()
    return float(np.einsum("i,i", gaps, gaps, dtype=np.int64))


def psnr(mse: float) -> float:
    return 10 * math.log10(3 * 255**2 / mse) if mse else math.inf
