"""Adding, dropping and flattening the alpha channel."""

import numpy as np
from PIL import Image

from quantize.support.arrays import Uint8Array
from quantize.support.threads import in_parallel, spans

PIXELS_PER_PART = 1 << 18  # Keeps the temporary copies small.


def _copy_rgb(colors: Uint8Array, target: Uint8Array) -> Uint8Array:
    for channel in range(3):  # Several times faster than one copy with a short innermost axis.
        target[..., channel] = colors[..., channel]
    return target


def with_alpha(colors: Uint8Array) -> Uint8Array:
    if colors.shape[-1] == 4:
        return colors
    return _copy_rgb(colors, np.full((*colors.shape[:-1], 4), 255, np.uint8))


def without_alpha(colors: Uint8Array) -> Uint8Array:
    if colors.shape[-1] == 3:
        return colors
    return _copy_rgb(colors, np.empty((*colors.shape[:-1], 3), np.uint8))


def has_unused_alpha(colors: Uint8Array) -> bool:
    return colors.shape[-1] == 4 and bool(colors[..., 3].min(initial=255) == 255)


def without_unused_alpha(colors: Uint8Array) -> Uint8Array:
    return without_alpha(colors) if has_unused_alpha(colors) else colors


def composite(colors: Uint8Array, background: tuple[int, ...]) -> Uint8Array:
    """The opaque colours that a viewer shows over `background`."""
    if colors.shape[-1] == 3:
        return colors
    rows = np.ascontiguousarray(colors).reshape(1, -1, 4)
    flat = np.empty((rows.shape[1], 3), np.uint8)

    def blend(span: slice) -> None:
        layer = Image.fromarray(rows[:, span])
        canvas = Image.new("RGB", layer.size, background[:3])
        canvas.paste(layer, mask=layer)
        flat[span] = np.asarray(canvas)[0]

    in_parallel(blend, spans(len(flat), PIXELS_PER_PART))
    return flat.reshape(*colors.shape[:-1], 3)


def has_soft_alpha(colors: Uint8Array) -> bool:
    return bool(((colors[..., 3:] > 0) & (colors[..., 3:] < 255)).any())


def hardened(colors: Uint8Array, background: tuple[int, ...]) -> Uint8Array:
    """What is at least half opaque is laid on `background`, and the rest becomes clear."""
    if not has_soft_alpha(colors):
        return colors
    hard: Uint8Array = with_alpha(composite(colors, background)) * (colors[..., 3:] >= 128)
    return hard
