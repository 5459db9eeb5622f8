"""Starting centres."""

from random import Random

import numpy as np

from quantize.kmeans.points import Points, block_kernels, blocks_to_rows
from quantize.support.arrays import Array

RANDOM_WORD = np.dtype("<u4")


def uniform(rng: Random, count: int) -> Array:
    """Draws from (0, 1). Python's generator loads 10 ms sooner than NumPy's."""
    draws = np.frombuffer(rng.randbytes(4 * count), RANDOM_WORD).astype(np.float64)
    return (draws + 0.5) / 2.0**32


def kmeans_plus_plus(points: Points, k: int, rng: Random, given: Array, trials: int = 1) -> Array:
    """Extend `given` to k centres, each drawn by weight times squared distance to those before.

    Each is the best of `trials` draws. Fewer than k come back if the distinct points run out.
    """
    points = points.in_blocks
    if not len(given):
        running = np.cumsum(points.weights, dtype=np.float64)
        given = points.rows(np.searchsorted(running, uniform(rng, 1) * running[-1]))
    centers = np.empty((k, points.dims), points.dtype)
    centers[: len(given)] = given
    beyond = np.finfo(points.dtype).max
    count = block_kernels(points.dtype).seed(
        points.blocks,
        points.boxes,
        points.weights,
        uniform(rng, k * trials).reshape(k, trials),
        centers,
        len(given),
        np.full_like(points.weights, beyond),
        np.empty(len(points.blocks)),
        np.full(len(points.blocks), beyond),
        np.empty((trials, points.dims), points.dtype),
        np.empty(trials),
    )
    return np.concatenate([given, centers[len(given) : count]])


def random_points(points: Points, k: int, rng: Random, given: Array) -> Array:
    """Extend `given` to k centres with different points, drawn by weight."""
    arrivals = -np.log(uniform(rng, points.count)) / points.weights[: points.count]
    return np.concatenate([given, points.rows(np.argsort(arrivals)[: k - len(given)])])


def random_in_range(points: Points, k: int, rng: Random, given: Array) -> Array:
    """Extend `given` to k centres, uniformly in the points' bounding box."""
    rows = blocks_to_rows(points.in_blocks.blocks, points.count)
    draws = uniform(rng, (k - len(given)) * points.dims).reshape(-1, points.dims)
    return np.concatenate([given, rows.min(axis=0) + draws * np.ptp(rows, axis=0)])
