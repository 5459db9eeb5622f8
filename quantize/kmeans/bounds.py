"""The nearest centres of wide rows, again and again, without redoing what cannot have changed.

After Elkan: a row keeps a lower bound on its distance to each centre, which shrinks as the centre
travels. Only the centres that the bounds let near are measured, and a row with many of those goes
to the matrix product. Bounds only save time: the answer is always that of `WideRows.nearest`.
"""

import numpy as np

from quantize.kmeans.products import Product, WideRows
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel

# With more than one rival in so many centres, the product is quicker, and renews all the bounds.
CENTERS_PER_RIVAL = 16
# The bounds take no more memory than the table would in double precision, or else 64 MB.
BOUNDS_PER_VALUE, BOUNDS_ALWAYS_ALLOWED = 2, 1 << 24
LEAST_EXTENT = 1e-100  # Distances whose squares vanish are then too short to matter.
UNKNOWN = -1


class BoundedSearch:
    """`extent` is about the size of the rows' range, and the unit of all bounds."""

    def __init__(self, rows: WideRows, extent: float) -> None:
        order = np.argsort(rows.positions)  # Memory is read much faster from front to back.
        self._rows, self._places = rows.only(order), np.argsort(order)
        self._extent = max(extent, LEAST_EXTENT)
        self._labels, self._distances = np.empty(len(order), np.int32), np.empty(len(order))
        self._forget(np.empty((0, rows.table.shape[1])))

    def _forget(self, centers: Array) -> None:
        count, (slots, dims) = len(self._labels), centers.shape
        allowed = max(BOUNDS_PER_VALUE * count * dims, BOUNDS_ALWAYS_ALLOWED)
        # The distances between the centres count too. Rows that find no room are always redone.
        bounded = max(0, min(count, allowed // max(1, slots) - slots))
        # Each includes the way that its centre had travelled by then, so none needs updating.
        self._bounds = np.zeros((bounded, slots), np.float32)
        self._centers, self._travelled = centers.copy(), np.zeros(slots)
        self._labels[:] = UNKNOWN

    def nearest(self, centers: Array) -> tuple[Array, Array]:
        """Each row's nearest centre (the first of equals), and the squared distance to it."""
        if len(centers) > len(self._centers) or not len(self._bounds):
            self._forget(centers)
        else:
            self._follow(centers)
        self._redo(np.flatnonzero(self._labels == UNKNOWN), centers)
        return self._labels[self._places], self._distances[self._places]

    def _follow(self, centers: Array) -> None:
        """Settle the rows that few of the moved centres can have come near."""
        k, bounded = len(centers), self._rows.only(slice(len(self._bounds)))
        farthest = bounded.kernels.FARTHEST  # Longer ways count as endless.
        ways = np.minimum(np.abs(centers - self._centers[:k]) / self._extent, farthest)
        has_moved = (centers != self._centers[:k]).any(axis=1).view(np.uint8)
        self._centers[:k] = centers
        self._travelled[:k] = np.minimum(
            self._travelled[:k] + np.linalg.norm(ways, axis=1), farthest
        )
        moves = centers, has_moved, self._travelled.astype(np.float32), self._separations(centers)

        def prune(span: slice) -> None:
            known = self._bounds[span], self._labels[span], self._distances[span]
            limits = 1 / self._extent, k // CENTERS_PER_RIVAL
            bounded.kernels.prune(
                *bounded.only(span), *moves, *limits, np.empty(k, np.uint8), *known
            )

        in_parallel(prune, bounded.parts(k))
        self._labels[len(self._bounds) :] = UNKNOWN

    def _separations(self, centers: Array) -> Array:
        """Lower bounds on the distances between the centres."""
        k = len(centers)
        separations, places, unmoved = np.empty((k, k), np.float32), np.arange(k), np.zeros(k)
        WideRows.of_all(centers).multiply(
            centers, lambda span, product: self._bound(product, unmoved, places[span], separations)
        )
        return separations

    def _redo(self, places: Array, centers: Array) -> None:
        rows = self._rows.only(places)

        def search(span: slice, product: Product) -> None:
            chosen = places[span]
            self._labels[chosen], self._distances[chosen] = rows.only(span).settle(centers, product)
            self._bound(product, self._travelled, chosen[chosen < len(self._bounds)], self._bounds)

        rows.multiply(centers, search)

    def _bound(self, product: Product, travelled: Array, places: Array, bounds: Array) -> None:
        to_extents = min(1 / product.scale / self._extent, self._rows.kernels.FARTHEST)
        estimate = product.singles, product.products, product.lower, product.rounding
        self._rows.kernels.bound_below(
            *estimate, to_extents, travelled.astype(np.float32), places, bounds
        )
