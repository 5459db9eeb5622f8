"""The nearest centres of wide rows, where bounding boxes rule nothing out.

A matrix product in single precision shortlists the centres, and the shortlist is measured exactly.
So the result does not depend on how the BLAS rounds.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from quantize.support import compiled
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel, spans

# With fewer columns or values, the search by boxes is as quick.
FEWEST_WIDE_DIMENSIONS, FEWEST_WIDE_VALUES = 24, 1 << 18
VALUES_PER_PRODUCT = 1 << 20  # The rows of one product, and its result, stay in the shared cache.
ROUNDING = 2.0**-23  # Twice the most that each step of a sum in single precision can add.
EXTRA_STEPS = 8  # For narrowing the factors, and for the sums after the product.
UNDERFLOW = 1e-30

_blas_turn = threading.Lock()


def is_wide(count: int, dims: int) -> bool:
    return dims >= FEWEST_WIDE_DIMENSIONS and count * dims >= FEWEST_WIDE_VALUES


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def _blas_on_one_thread() -> Iterator[None]:
    """Its threads would spin beside ours. The limit is process-wide, so callers take turns."""
    with _blas_turn, _thread_pools().limit(limits=1, user_api="blas"):
        yield


class Product(NamedTuple):
    """Some rows times the centres, both narrowed to single precision."""

    singles: Array  # The rows.
    products: Array  # (rows, centres)
    lower: Array  # Bounds on half of each centre's squared length.
    upper: Array
    rounding: float  # The same for a product, as a share of its row's squared length.
    scale: float  # By which all lengths were multiplied.


class WideRows(NamedTuple):
    """Some rows of a table, which is not copied, as seen from an origin."""

    table: Array  # float32 or float64.
    positions: Array
    origin: Array

    @classmethod
    def of_all(cls, table: Array) -> "WideRows":
        return cls(np.ascontiguousarray(table), np.arange(len(table)), np.zeros(table.shape[1]))

    def only(self, chosen: "Array | slice") -> "WideRows":
        return self._replace(positions=self.positions[chosen])

    @property
    def kernels(self) -> Any:
        return compiled.load("kmeans/product_kernels.py", double=self.table.dtype == np.float64)

    def parts(self, centers: int) -> list[slice]:
        return spans(len(self.positions), VALUES_PER_PRODUCT // (self.table.shape[1] + centers))

    def multiply(self, centers: Array, use: Callable[[slice, Product], None]) -> None:
        """Calls `use` with each span of the rows and its product, on several threads."""
        kernels, dims = self.kernels, self.table.shape[1]
        middle = centers.mean(axis=0)
        offsets = centers - middle
        scale = 1 / max(float(np.abs(offsets).max()), 1e-200)
        narrowed = (offsets * scale).astype(np.float32)
        halves = np.einsum("ij,ij->i", narrowed, narrowed) / 2
        rounding = (dims + EXTRA_STEPS) * ROUNDING
        lower, upper = halves * (1 - 2 * rounding), halves * (1 + 2 * rounding) + UNDERFLOW

        def multiply_part(span: slice) -> None:
            singles = np.empty((span.stop - span.start, dims), np.float32)
            kernels.narrow(*self.only(span), middle, scale, singles)
            use(span, Product(singles, singles @ narrowed.T, lower, upper, rounding, scale))

        with _blas_on_one_thread():
            in_parallel(multiply_part, self.parts(len(centers)))

    def settle(
        self, centers: Array, product: Product, measures: bool = True
    ) -> tuple[Array, Array]:
        """`nearest`, given the product of these rows and centres."""
        found = np.empty(len(self.positions), np.int32), np.empty(len(self.positions))
        shortlist = product.singles, product.products, product.lower, product.upper
        self.kernels.settle(*self, centers, *shortlist, product.rounding, measures, *found)
        return found

    def nearest(self, centers: Array, measures: bool = True) -> tuple[Array, Array]:
        """Each row's nearest centre (the first of equals); if it `measures`, the squared gap."""
        labels, distances = np.empty(len(self.positions), np.int32), np.empty(len(self.positions))

        def search(span: slice, product: Product) -> None:
            labels[span], distances[span] = self.only(span).settle(centers, product, measures)

        self.multiply(centers, search)
        return labels, distances

    def squared_distances(self, centers: Array) -> Array:
        """(rows, centres)."""
        table = np.empty((len(self.positions), len(centers)))
        in_parallel(
            lambda span: self.kernels.measure_all(*self.only(span), centers, table[span]),
            self.parts(len(centers)),
        )
        return table
