"""k-means on the rows of a table: ordering and merging them, fitting, and naming the clusters."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.errors import QuantizeError
from quantize.kmeans.fit import RELAXATION, Overrides, fit
from quantize.kmeans.lloyd import Clustering, History, Step, lloyd
from quantize.kmeans.parameters import KMeansParameters
from quantize.kmeans.points import MOST_CELL_DIMENSIONS, Points, morton_keys, nearest
from quantize.kmeans.products import WideRows, is_wide
from quantize.kmeans.wide_points import WidePoints, blocks_of
from quantize.support.arrays import Array
from quantize.support.threads import spans

Distance = Callable[[Array, Array], Array]

PERSISTENCE = 4  # A table's clusters are either found or missed, so the search may go on longer.
VALUES_AT_ONCE = 1 << 20  # Bounds temporary arrays.
# A far outlier squeezes all other rows into a few keys, whose cells would then hide the clusters.
MOST_SHARED_KEYS = 0.1
ROWS_FOR_MEDIAN = 1001
# Squares of larger or smaller numbers overflow or vanish.
LARGEST_VALUE, SMALLEST_SPREAD = 1e100, 1e-100
# With overshooting, the last iterations stop at this gain per unit of `tol`.
GAIN_PER_TOLERANCE = 0.1


class Fitted(NamedTuple):
    centers: Array
    labels: Array
    inertia: float
    history: History
    iterations: int
    seeds: Array  # In the order that they were drawn.


def _distinct_in_order(rows: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The position, total weight and key of each distinct row, in an order set by values alone."""
    keys = morton_keys(rows)
    order = np.argsort(keys)
    keys = keys[order]
    tied = np.flatnonzero(keys[1:] == keys[:-1])
    if not len(tied):
        return order, weights[order], keys
    shared = np.union1d(tied, tied + 1)
    order[shared] = order[shared][np.lexsort((*rows[order[shared]].T[::-1], keys[shared]))]
    is_first = np.ones(len(order), np.bool_)
    is_first[tied + 1] = (rows[order[tied]] != rows[order[tied + 1]]).any(axis=1)
    firsts = np.flatnonzero(is_first)
    return order[firsts], np.add.reduceat(weights[order], firsts), keys[firsts]


def table_points(rows: Array, weights: Array) -> tuple[Points, Array]:
    """The distinct rows as points, and the origin that they are measured from."""
    if not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    order, weights, keys = _distinct_in_order(rows, weights)
    dims = rows.shape[1]
    # Far from the origin, sums would lose the digits that tell clusters apart.
    some = rows[order[:: max(1, len(order) // ROWS_FOR_MEDIAN)]]
    origin = np.median(some.astype(np.float64), axis=0)
    if is_wide(len(order), dims):
        points: Points = WidePoints(WideRows(np.ascontiguousarray(rows), order, origin), weights)
    else:
        few_share_keys = np.sum(keys[1:] == keys[:-1]) <= MOST_SHARED_KEYS * len(keys)
        has_cells = dims <= MOST_CELL_DIMENSIONS and few_share_keys
        points = Points(blocks_of(rows, order, origin), weights, keys if has_cells else None, dims)
    if points.count > 1 and points.extent < SMALLEST_SPREAD:
        raise QuantizeError(f"the values differ by less than {SMALLEST_SPREAD}; rescale them")
    return points, origin


def mean_variance(points: Points) -> float:
    around_mean = lloyd(Clustering(points, points.rows(np.arange(1))), 1)
    return max(0.0, around_mean.error / float(points.weights.sum()) / points.dims)


def assign(
    rows: Array, centers: Array, distance: Distance | None, measures: bool = True
) -> tuple[Array, Array]:
    """Each row's nearest centre, by `distance` if given, and its squared Euclidean distance.

    Unless it `measures`, the distances may be left unset.
    """
    if distance is None:
        return nearest(rows, centers, measures)
    labels, squares = np.empty(len(rows), np.int32), np.empty(len(rows))
    for span in spans(len(rows), VALUES_AT_ONCE // centers.size):
        labels[span] = measured(rows[span], centers, distance).argmin(axis=1)
        squares[span] = ((rows[span] - centers[labels[span]]) ** 2).sum(axis=1)
    return labels, squares


def measured(rows: Array, centers: Array, distance: Distance) -> Array:
    table = np.asarray(distance(rows, centers), np.float64)
    if table.shape != (len(rows), len(centers)) or np.isnan(table).any():
        raise QuantizeError(
            "distance(rows, centers) must give a number for each row and centre, as cdist does"
        )
    return table


class _CustomClustering(Clustering):
    """Assigns by the user's distance, which sees the table's own coordinates."""

    def __init__(
        self, distance: Distance, origin: Array, points: Points, centers: Array, pinned: int
    ) -> None:
        super().__init__(points, centers, pinned)
        self.distance, self.origin = distance, origin
        self.rows = points.rows(np.arange(points.count)) + origin

    def assign(self) -> None:
        self.adopt(*assign(self.rows, self.centers + self.origin, self.distance))

    def finish(self) -> None:
        """Under another distance a refilled cluster may empty again, so this cannot insist."""


def cluster_rows(
    rows: Array,
    weights: Array,
    k: int,
    parameters: KMeansParameters,
    tol: float,
    start: "Callable[[], Array] | None" = None,
    distance: Distance | None = None,
    sort: bool = True,
) -> Fitted:
    """Up to k clusters of finite rows. `start` gives centres in place of `init`."""
    points, origin = table_points(rows, weights)
    k = min(k, points.count)
    least_shift = tol * mean_variance(points)
    overrides = Overrides(
        seeder=(lambda *_: start()[:k] - origin) if start else None,
        start=partial(_CustomClustering, distance, origin) if distance else Clustering,
        least_shift=least_shift,
        persistence=PERSISTENCE,
        is_careful=True,
        keeps_order=not sort,
    )
    clustering, history = fit(points, k, parameters, overrides=overrides)
    if parameters.effort:
        if clustering.points is not points:
            clustering = Clustering(points, clustering.centers)
        gain = GAIN_PER_TOLERANCE * tol
        converge = partial(lloyd, clustering, parameters.max_iter, least_gain=gain, history=history)
        converge(relaxation=RELAXATION)
        converge(least_shift=least_shift * tol)
    clustering.finish()
    centers = clustering.centers + origin
    order = np.lexsort(centers.T[::-1]) if sort else np.arange(len(centers))
    labels, squares = assign(rows, centers[order], distance)
    steps = [Step(step.centers[order] + origin, step.error) for step in history]
    inertia, seeds = float(np.sum(weights * squares)), history[0].centers + origin
    return Fitted(centers[order], labels, inertia, steps, clustering.iterations, seeds)
