"""A sample of a picture's small squares, on which a dither can be tried."""

from typing import NamedTuple

import numpy as np

from quantize.color.alpha import with_alpha
from quantize.stages.histogram import color_keys, key_order
from quantize.support.arrays import Array, Uint8Array

SIDE = 8  # Larger tiles see fewer of the colours, and did worse in the same time.
MOST_CANDIDATES = 1 << 14
# A tile is drawn by how rare its colours are, to this power, in cells of this many levels.
RARITY_POWER, CELL_LEVELS = 0.6, 16
PROBE_ROWS, PROBE_COLUMNS = range(SIDE), (1, 4, 7, 2, 5, 0, 3, 6)  # One in each row and column.
GOLDEN = 0.6180339887498949


class Tiles(NamedTuple):
    pixels: Uint8Array  # (tiles, SIDE, SIDE, 3 or 4), like colours together.
    weights: Array  # How many of the picture's tiles each stands for.
    most: int


def _drawn(probes: Uint8Array, weights: Array, most: int) -> tuple[Array, Array]:
    """The positions and new weights of up to `most` tiles, from (pixels, tiles, 3 or 4) probes.

    An entry that serves few pixels must still be seen at work, so rare colours are drawn more
    often, and then weigh less.
    """
    cells = (
        color_keys((probes // CELL_LEVELS | np.uint8(0xF0)).reshape(-1, probes.shape[2])) & 0xFFFF
    )
    totals = np.bincount(cells, np.tile(weights, len(probes)))
    rarity = np.zeros(len(totals))
    rarity[totals > 0] = totals[totals > 0] ** -RARITY_POWER
    chances = weights * rarity.take(cells).reshape(len(probes), -1).sum(axis=0)
    means = (probes.sum(axis=0, dtype=np.uint16) // len(probes)).astype(np.uint8)
    order = key_order(color_keys(means))
    order = order[weights[order] > 0]
    if len(order) <= most:
        return order, weights[order]
    for _ in range(8):  # None can be drawn more than once, and the others share what that leaves.
        chances = np.minimum(chances * most / chances.sum(), 1)
    running = np.cumsum(chances[order])
    chosen = order[np.searchsorted(running, (np.arange(most) + 0.5) * running[-1] / most)]
    return chosen, weights[chosen] / chances[chosen]


def _probes(tiles: Uint8Array) -> Uint8Array:
    return tiles[:, PROBE_ROWS, PROBE_COLUMNS].swapaxes(0, 1).copy()


def sample_tiles(frames: Uint8Array, weights: "Uint8Array | None", most: int) -> Tiles:
    """`weights` has one for each pixel."""
    rows = frames.reshape(-1, *frames.shape[2:])

    def grid(plane: Uint8Array) -> Array:
        short = [(0, max(0, SIDE - length)) for length in plane.shape[:2]]
        plane = np.pad(plane, [*short, (0, 0)], "edge") if np.any(short) else plane
        down, across = (length // SIDE for length in plane.shape[:2])
        whole = plane[: down * SIDE, : across * SIDE]
        return whole.reshape(down, SIDE, across, SIDE, -1).transpose(0, 2, 1, 3, 4)

    tiles = grid(rows)
    total = tiles.shape[0] * tiles.shape[1]
    count = min(total, max(MOST_CANDIDATES, 2 * most))
    numbers = np.arange(count)
    places = np.divmod(
        ((numbers + numbers * GOLDEN % 1) * (total / count)).astype(np.intp), tiles.shape[1]
    )
    candidates, stands_for = tiles[places], np.full(count, total / count)
    if weights is not None:
        stands_for *= grid(weights.reshape(*rows.shape[:2], 1))[places].mean(axis=(1, 2, 3)) / 255
    if rows.shape[2] == 4:
        stands_for *= candidates[..., 3].any(axis=(1, 2))
    chosen, drawn_weights = _drawn(_probes(candidates), stands_for, most)
    return Tiles(candidates[chosen], drawn_weights, most)


def merged_tiles(parts: list[Tiles]) -> Tiles:
    has_alpha = any(part.pixels.shape[3] == 4 for part in parts)
    pixels = np.concatenate(
        [with_alpha(part.pixels) if has_alpha else part.pixels for part in parts]
    )
    if not len(pixels):
        return parts[0]
    weights = np.concatenate([part.weights for part in parts])
    chosen, weights = _drawn(_probes(pixels), weights, parts[0].most)
    return Tiles(pixels[chosen], weights, parts[0].most)
