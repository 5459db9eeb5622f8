"""Lloyd's algorithm: give each point to its nearest centre, move each centre to its mean."""

from typing import NamedTuple

import numpy as np

from quantize.kmeans.points import VALUES_PER_PART, Points, block_kernels
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel, spans

# Points times axes times centres that take longer to search than a thread takes to wake.
WORK_PER_PART = 1 << 23
# Each part keeps its own totals, which every step must add up. Wide points are searched apart.
MOST_PARTS, MOST_WIDE_PARTS = 16, 2
FEWEST_SHARED_MOVES = 512  # Fewer changes of cluster are done before another thread wakes.


class Step(NamedTuple):
    """The centres at one iteration, and the summed squared error of the points around them."""

    centers: Array
    error: float


History = list[Step]


class Clustering:
    """Centres and the points' membership. The first `pinned` centres never move.

    There is room for `spare` more centres.
    """

    def __init__(self, points: Points, centers: Array, pinned: int = 0, spare: int = 0) -> None:
        self.points = points
        self.room: Array = np.zeros((len(centers) + spare, points.dims))
        self.room[: len(centers)] = centers
        self.pinned = pinned
        self.labels = np.full(len(points.weights), -1, np.int32)
        self.distances = np.zeros(len(points.weights), points.dtype)
        self.error = np.inf
        self.iterations = 0  # In the longest run of `lloyd` on it.
        work = points.size * len(centers) // WORK_PER_PART
        power_of_two = 1 << (max(1, work).bit_length() - 1)  # Divides evenly among the cores.
        self._parts = range(min(MOST_WIDE_PARTS if points.wide else MOST_PARTS, power_of_two))
        self.totals = np.zeros((len(self._parts), len(self.room), points.dims + 2))
        self._steps = block_kernels(points.dtype).Clusters(
            points.blocks,
            points.boxes,
            points.weights,
            self.room,
            self.labels,
            self.distances,
            self.totals,
        )
        self.resize(len(centers))

    def resize(self, count: int) -> None:
        """Take so many rows of the room as the centres."""
        self.centers: Array = self.room[:count]
        self._steps.count = count

    def copy_from(self, other: "Clustering") -> None:
        """The other must have the same points, and as many centres."""
        k = len(self.centers)
        self.centers[:], self.totals[:, :k] = other.centers, other.totals[:, :k]
        self.labels[:], self.distances[:], self.error = other.labels, other.distances, other.error

    @property
    def weights(self) -> Array:
        weights: Array = self.totals[:, : len(self.centers), -2].sum(axis=0)
        return weights

    @property
    def empty(self) -> Array:
        """The free centres that have no points."""
        members = self.totals[:, self.pinned : len(self.centers), -1].sum(axis=0)
        return np.flatnonzero(members == 0) + self.pinned

    def assign(self) -> None:
        if self.points.wide:
            self.adopt(*self.points.wide.nearest(self.centers))
        elif len(self._parts) == 1:
            self.error = self._steps.assign(0)
        else:
            self.error = sum(in_parallel(self._steps.assign, self._parts))

    def adopt(self, labels: Array, squares: Array) -> None:
        """Take an assignment that was made elsewhere, with its squared distances."""
        self.distances[: len(squares)] = squares
        self.error = float(np.sum(self.points.weights[: len(squares)] * squares))
        moved = np.flatnonzero(labels != self.labels[: len(labels)])
        self.relabel(moved, labels[moved])

    def relabel(self, positions: Array, clusters: Array) -> None:
        shares = spans(
            len(positions), max(FEWEST_SHARED_MOVES, -(-len(positions) // len(self._parts)))
        )

        def transfer(part: int) -> None:
            movers, homes = positions[shares[part]], clusters[shares[part]].astype(np.intp)
            for span in spans(len(movers), VALUES_PER_PART // self.points.dims):
                rows = np.ascontiguousarray(self.points.rows(movers[span]), self.points.dtype)
                self._steps.relabel(part, movers[span], rows, homes[span])

        in_parallel(transfer, range(len(shares)))

    def refill(self) -> bool:
        """Hand the worst-served points to the empty clusters; says whether there were any."""
        if not self._steps.has_empty(self.pinned):
            return False
        empty = self.empty
        distances = self.distances[: self.points.count]
        far = (distances >= np.sort(distances)[-len(empty) :][0]).nonzero()[0]
        farthest = far[np.argsort(-distances[far], kind="stable")[: len(empty)]]
        farthest = farthest[distances[farthest] > 0]
        empty = empty[: len(farthest)]
        self.error -= float(self.points.weights[farthest] @ distances[farthest])
        self.relabel(farthest, empty)
        self.centers[empty] = self.points.rows(farthest)
        return len(empty) > 0

    def move(self, relaxation: float = 1.0) -> float:
        """Move the centres; returns the squared way to the means. `error` is that of the means."""
        shift, saving = self._steps.move(self.pinned, relaxation)
        self.error -= saving
        return float(shift)

    def step(self) -> Step:
        return Step(self.centers.copy(), self.error)

    def finish(self) -> None:
        """Make the labels those of the final centres, with no cluster empty."""
        self.assign()
        while self.refill():
            self.assign()


def lloyd(
    clustering: Clustering,
    max_iter: int,
    *,
    relaxation: float = 1.0,
    least_gain: float = -np.inf,
    least_shift: float = 0.0,
    history: History | None = None,
) -> Clustering:
    """Iterate until the error falls by under `least_gain` of itself, or the centres stand still.

    A relaxation between 1 and 2 overshoots the means, which still lowers the error and takes
    fewer iterations. The centres end on the means either way.
    """
    previous, iterations = np.inf, 0
    while iterations < max_iter:
        iterations += 1
        clustering.assign()
        if history is not None:
            history.append(clustering.step())
        refilled = clustering.refill()
        shift = clustering.move(relaxation)
        stalled = previous - clustering.error <= least_gain * abs(clustering.error or 1)
        if not refilled and (stalled or shift <= least_shift):
            break
        previous = clustering.error
    clustering.iterations = max(clustering.iterations, iterations)
    if relaxation != 1:
        error = clustering.error
        clustering.move()
        clustering.error = error
    return clustering
