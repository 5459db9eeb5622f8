"""The points of a wide table. No cells are compact there, so a coarse copy is a sample."""

from functools import cached_property

import numpy as np

from quantize.kmeans.bounds import BoundedSearch
from quantize.kmeans.points import BLOCK, VALUES_PER_PART, Points, empty_blocks, rows_to_blocks
from quantize.kmeans.products import WideRows
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel, spans


def blocks_of(table: Array, positions: Array, origin: Array) -> Array:
    """The chosen rows of a table, measured from the origin."""
    blocks = empty_blocks(len(positions), table.shape[1], np.float64)

    def fill(span: slice) -> None:
        part = table.take(positions[span.start * BLOCK : span.stop * BLOCK], axis=0)
        np.subtract(rows_to_blocks(part), origin[:, None], out=blocks[span])

    in_parallel(fill, spans(len(blocks), VALUES_PER_PART // BLOCK // table.shape[1]))
    return blocks


class WidePoints(Points):
    """They stay in the table. `blocks` is empty, since it would take up to twice its memory."""

    def __init__(self, rows: WideRows, weights: Array) -> None:
        super().__init__(empty_blocks(0, rows.table.shape[1], np.float64), weights)
        self._rows = rows

    @cached_property
    def wide(self) -> BoundedSearch:
        return BoundedSearch(self._rows, self.extent)

    @cached_property
    def in_blocks(self) -> Points:
        return Points(blocks_of(*self._rows), self.weights[: self.count])

    @cached_property
    def extent(self) -> float:
        table, positions, origin = self._rows

        def of_part(span: slice) -> float:
            part = table.take(positions[span], axis=0)
            return float(np.abs([part.min(axis=0) - origin, part.max(axis=0) - origin]).max())

        return max(in_parallel(of_part, spans(self.count, VALUES_PER_PART // self.dims)))

    def rows(self, positions: Array) -> Array:
        """From the table, where a row lies in one piece."""
        table, chosen, origin = self._rows.only(positions)
        rows: Array = table.take(chosen, axis=0).astype(np.float64, copy=False)
        rows -= origin
        return rows

    @cached_property
    def _importance(self) -> Array:
        """Half by weight and half by error, as in Bachem's lightweight coresets."""
        weights = self.weights[: self.count]
        errors = weights * self._rows.nearest(np.zeros((1, self.dims)))[1]
        shares: Array = (weights / weights.sum() + errors / errors.sum()) / 2
        return shares

    def coarsened(self, count: int) -> Points:
        """Up to `count` points, evenly spaced in their order, weighted to stand for the rest."""
        if 2 * count > self.count:
            return self
        expected = count * self._importance
        draws = np.diff(np.floor(np.cumsum(expected) + 0.5), prepend=0)
        chosen = np.flatnonzero(draws)
        # A few heavy points can take nearly all the draws.
        if 2 * len(chosen) < count:
            return self
        weights = self.weights[chosen] / np.minimum(expected[chosen], 1)
        return WidePoints(self._rows.only(chosen), weights)
