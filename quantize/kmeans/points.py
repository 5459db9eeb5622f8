"""Weighted points, laid out for the kernels, and coarse copies of them to search on."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quantize.kmeans.bounds import BoundedSearch
from quantize.kmeans.products import WideRows, is_wide
from quantize.support import compiled
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel, spans

BLOCK = 64  # Points per block; the kernels' inner loops are written for it.
KEY_BITS = 48  # Few enough for a float to hold a key exactly.
# Past this, a Morton key has too few bits per axis for its cells to be compact.
MOST_CELL_DIMENSIONS = 4
# Coordinates that one thread converts and searches at a time: they stay in its cache.
VALUES_PER_PART = 3 << 15
MOST_UNALIGNED = 1024  # For so few points, finding the address costs more than it saves.


def block_kernels(dtype: np.dtype[Any]) -> Any:
    return compiled.load("kmeans/block_kernels.py", double=dtype == np.float64)


def cell_kernels(dtype: np.dtype[Any]) -> Any:
    return compiled.load("kmeans/cell_kernels.py", double=dtype == np.float64)


def empty_blocks(count: int, dims: int, dtype: Any) -> Array:
    """Room for `count` points, aligned so that no vector load straddles two cache lines."""
    shape = (-(-count // BLOCK), dims, BLOCK)
    if count <= MOST_UNALIGNED:
        return np.empty(shape, dtype)
    memory = np.empty(shape[0] * dims * BLOCK * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.__array_interface__["data"][0] % 64)


def rows_to_blocks(rows: Array) -> Array:
    count, dims = rows.shape
    blocks = empty_blocks(count, dims, rows.dtype)
    by_point = blocks.transpose(0, 2, 1)
    whole, rest = divmod(count, BLOCK)
    by_point[:whole] = rows[: whole * BLOCK].reshape(whole, BLOCK, dims)
    if rest:
        by_point[whole, :rest] = rows[-rest:]
        by_point[whole, rest:] = rows[-1]
    return blocks


def blocks_to_rows(blocks: Array, count: int) -> Array:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:count]


class Nearest(NamedTuple):
    """For each point, padding included."""

    labels: Array
    distances: Array  # Squared.
    rivals: float  # How many centres a block was compared with, on average.


def nearest_in_blocks(blocks: Array, centers: Array) -> Nearest:
    labels = np.empty(len(blocks) * BLOCK, np.int32)
    distances = np.empty(len(labels), blocks.dtype)
    box = np.empty(2 * blocks.shape[1], blocks.dtype)
    comparisons = block_kernels(blocks.dtype).nearest(blocks, centers, box, labels, distances)
    return Nearest(labels, distances, comparisons / max(1, len(blocks)))


def nearest(rows: Array, centers: Array, measures: bool = True) -> tuple[Array, Array]:
    """Each row's nearest centre (the first of equals); if it `measures`, the squared gap."""
    centers = np.ascontiguousarray(centers, np.float64)
    if is_wide(*rows.shape):
        return WideRows.of_all(rows).nearest(centers, measures)
    labels = np.empty(len(rows), np.int32)
    distances = np.empty(len(rows), rows.dtype)

    def search(span: slice) -> None:
        found, gaps, _ = nearest_in_blocks(rows_to_blocks(rows[span]), centers)
        count = span.stop - span.start
        labels[span], distances[span] = found[:count], gaps[:count]

    in_parallel(search, spans(len(rows), max(16 * BLOCK, VALUES_PER_PART // rows.shape[1])))
    return labels, distances


def matching(centers: Array, later: Array) -> Array:
    """For each of `later`, the position of a different one of `centers`, nearest pairs first."""
    order, left, wanting = (np.arange(len(later)) for _ in range(3))
    while len(left):
        partners, gaps = nearest(centers[left], later[wanting])
        by_gap = np.argsort(gaps, kind="stable")
        taken, firsts = np.unique(partners[by_gap], return_index=True)
        order[wanting[taken]] = left[by_gap[firsts]]
        left, wanting = np.delete(left, by_gap[firsts]), np.delete(wanting, taken)
    return order


def morton_keys(rows: Array) -> Array:
    """Keys whose order keeps near rows together, from the axes that spread widest."""
    if is_wide(*rows.shape):
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0)
    else:  # NumPy is slow along a short innermost axis.
        low, high = np.array([(column.min(), column.max()) for column in rows.T], np.float64).T
    widths = high - low
    axes = np.sort(np.argsort(-widths, kind="stable")[: KEY_BITS // 4])
    bits = KEY_BITS // len(axes)
    byte_values = np.arange(256)
    spread = sum((byte_values >> bit & 1) << bit * len(axes) for bit in range(min(8, bits)))
    keys = np.zeros(len(rows), np.int64)
    for place, axis in enumerate(axes):
        cells = ((rows[:, axis] - low[axis]) / (widths.max() or 1) * (2**bits - 1)).astype(np.int64)
        for shift in range(0, bits, 8):
            keys |= np.take(spread, cells >> shift & 255) << shift * len(axes) + place
    return keys


class Points:
    """Points with positive weights. Search is fastest when neighbours in order are near in space.

    With Morton `keys` in rising order, interleaved from `key_axes` axes, they can be coarsened.
    """

    def __init__(
        self, blocks: Array, weights: Array, keys: "Array | None" = None, key_axes: int = 0
    ) -> None:
        self.blocks = blocks
        self.count = len(weights)
        self.dims: int = blocks.shape[1]
        self.dtype = blocks.dtype
        self.weights = np.zeros(-(-self.count // BLOCK) * BLOCK, self.dtype)
        self.weights[: self.count] = weights
        self._keys = keys
        self._key_axes = key_axes
        self._coarse_copies: dict[int, Points] = {}

    @property
    def wide(self) -> BoundedSearch | None:
        """What searches the points where boxes would rule nothing out."""
        return None

    @property
    def size(self) -> int:
        """The number of coordinates, padding included."""
        return len(self.weights) * self.dims

    @property
    def in_blocks(self) -> "Points":
        """The same points, for a kernel that reads `blocks`."""
        return self

    @property
    def extent(self) -> float:
        """The largest magnitude of a coordinate."""
        return float(np.abs(self.boxes).max())

    def rows(self, positions: Array) -> Array:
        chosen: Array = self.blocks[positions // BLOCK, :, positions % BLOCK]
        return chosen.astype(np.float64)

    @cached_property
    def boxes(self) -> Array:
        boxes = np.empty((len(self.blocks), 2, self.dims), self.dtype)
        block_kernels(self.dtype).bound(self.blocks, boxes)
        return boxes

    @cached_property
    def _cut_errors(self) -> Array:
        assert self._keys is not None
        keys = self._keys.astype(np.longlong)
        squared_sizes = 4.0 ** (np.arange(65) / self._key_axes)
        errors = np.empty(self.count, np.float32)
        cell_kernels(self.dtype).weigh_cuts(keys, self.weights, squared_sizes, errors)
        errors[-1] = np.inf  # The last cell must end.
        return errors

    def coarsened(self, count: int) -> "Points":
        """The means of about `count` cells, which are smallest where the weight is densest."""
        # A copy with more than half of the points would cost more than it saves.
        if self._keys is None or 2 * count > self.count:
            return self
        if count not in self._coarse_copies:
            errors = self._cut_errors
            ends = (errors >= np.partition(errors, -count)[-count]).nonzero()[0]
            means = np.empty((len(ends), self.dims), self.dtype)
            weights = np.empty(len(ends), self.dtype)
            cell_kernels(self.dtype).average_cells(self.blocks, self.weights, ends, means, weights)
            copy = Points(rows_to_blocks(means), weights, self._keys[ends], self._key_axes)
            copy._cut_errors = errors[ends]  # The cuts that are left part the same cells.
            self._coarse_copies[count] = copy
        return self._coarse_copies[count]
