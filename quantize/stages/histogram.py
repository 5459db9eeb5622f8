"""The exact colours of a picture, or of an even sample of it, with their weights."""

import functools
from collections.abc import Sequence

import numpy as np

from quantize.color.spaces import Space, pixel_kernels
from quantize.kmeans.points import Points
from quantize.support.arrays import Array, Uint8Array
from quantize.support.threads import core_count, in_parallel, spans

PIXELS_PER_PART = 1 << 21  # Bounds the memory that counting a large picture takes.
FEWEST_KEYS_SHARED = 1 << 17  # Fewer are sorted before a second thread would pay.
# A sample with fewer distinct colours than this per entry is of flat artwork. There the rare
# colours decide whether the picture already fits, so every pixel is counted.
FEWEST_COLORS_PER_ENTRY = 8


class Histogram:
    """Distinct colours in Morton order, each with a positive weight in pixels."""

    def __init__(self, keys: Array, weights: Array, channels: int) -> None:
        self.keys = keys
        self.weights = weights
        self.channels = channels
        self._points: dict[Space, Points] = {}

    def __len__(self) -> int:
        return len(self.keys)

    @functools.cached_property
    def colors(self) -> Uint8Array:
        return colors_of(self.keys, self.channels)

    def points(self, space: Space) -> Points:
        if space not in self._points:
            self._points[space] = Points(space.blocks(self.colors), self.weights, self.keys, 4)
        return self._points[space]

    def scaled(self, factor: float) -> "Histogram":
        return Histogram(self.keys, self.weights * factor, self.channels)

    def where(self, chosen: Array) -> "Histogram":
        return Histogram(self.keys[chosen], self.weights[chosen], self.channels)


def color_keys(pixels: Uint8Array) -> Array:
    """One number per colour; opaque colours have the same with and without alpha."""
    keys = np.empty(len(pixels), np.uint32)
    pixel_kernels().encode_keys(np.ascontiguousarray(pixels), keys)
    return keys


def colors_of(keys: Array, channels: int) -> Uint8Array:
    colors = np.empty((len(keys), channels), np.uint8)
    pixel_kernels().decode_keys(keys, colors)
    return colors


def _sort(keys: Array) -> None:
    if len(keys) < FEWEST_KEYS_SHARED or core_count() == 1:
        keys.sort()
        return
    half = len(keys) // 2
    keys.partition(half)
    in_parallel(np.ndarray.sort, [keys[:half], keys[half:]])


def key_order(keys: Array) -> Array:
    """A stable argsort. Sorting numbers that carry their place is several times as quick."""
    tagged = keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    return tagged.astype(np.uint32)


def runs(keys: Array) -> tuple[Array, Array]:
    """Overwrites sorted keys with the distinct ones; also where each starts, then the end."""
    bounds = np.zeros(len(keys) + 1, np.int32)
    count = pixel_kernels().find_runs(keys, bounds[1:]) if len(keys) else 0
    return keys[:count], bounds[: count + 1]


def _tally(keys: Array, weights: "Array | None", channels: int, scale: float = 1.0) -> Histogram:
    if not len(keys):
        return Histogram(keys, np.empty(0), channels)
    if weights is None:
        _sort(keys)
    else:
        order = key_order(keys)
        keys, weights = keys[order], weights[order]
    keys, bounds = runs(keys)
    if weights is None:
        return Histogram(keys, (bounds[1:] - bounds[:-1]) * scale, channels)
    totals = np.add.reduceat(weights, bounds[:-1], dtype=np.float64)
    return Histogram(keys, totals * scale, channels).where(totals > 0)


def tally_colors(colors: Uint8Array, weights: Array) -> Histogram:
    return _tally(color_keys(colors), weights, colors.shape[1])


def merged(histograms: Sequence[Histogram]) -> Histogram:
    filled = [histogram for histogram in histograms if len(histogram)] or histograms[:1]
    if len(filled) == 1:
        return filled[0]
    return _tally(
        np.concatenate([histogram.keys for histogram in filled]),
        np.concatenate([histogram.weights for histogram in filled]),
        max(histogram.channels for histogram in filled),
    )


def even_sample(rows: Uint8Array, step: int) -> Uint8Array:
    """One in every `step` of contiguous rows."""
    if step <= 1:
        return rows
    sample = np.empty((len(rows) // step, rows.shape[1]), np.uint8)
    pixel_kernels().sample_rows(rows, step, sample)
    return sample


def count_colors(
    pixels: Uint8Array, weights: "Uint8Array | None" = None, step: int = 1
) -> Histogram:
    """Count one in `step` of contiguous (n, 3 or 4) pixels. A weight of 255 is one whole pixel."""

    def count(span: slice) -> Histogram:
        keys = color_keys(even_sample(pixels[span], step))
        if weights is None:
            return _tally(keys, None, pixels.shape[1], step)
        own = even_sample(weights[span].reshape(-1, 1), step)[:, 0]
        return _tally(keys, own, pixels.shape[1], step / 255)

    return merged(in_parallel(count, spans(len(pixels), PIXELS_PER_PART * step) or [slice(0)]))


def sample_colors(
    pixels: Uint8Array, weights: "Uint8Array | None", k: int, samples: int | None
) -> Histogram:
    """A histogram of at least `samples` pixels that is whole if the picture has few colours."""
    counted = len(pixels) if weights is None else int(np.count_nonzero(weights))
    step = counted // samples if samples else 1
    if step > 1:
        sample = count_colors(pixels, weights, step)
        if len(sample) > FEWEST_COLORS_PER_ENTRY * k:
            return sample
    return count_colors(pixels, weights)


def count_distinct(pixels: Uint8Array) -> int:
    """How many colours contiguous (n, 3 or 4) pixels have."""
    if pixels.shape[1] == 4 or len(pixels) < PIXELS_PER_PART:
        return len(count_colors(pixels))
    seen = np.zeros(1 << 24, np.uint8)
    in_parallel(
        lambda span: pixel_kernels().mark_colors(pixels[span], seen),
        spans(len(pixels), PIXELS_PER_PART),
    )
    return int(np.count_nonzero(seen))
