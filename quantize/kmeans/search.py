"""Local search that carries centres across the valleys that trap Lloyd's algorithm.

After Fritzke's breathing k-means: split the worst clusters, converge, merge the pairs that cost
least, converge, and keep the outcome if it is better.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from quantize.kmeans.lloyd import Clustering, History
from quantize.kmeans.seeding import uniform
from quantize.support import compiled

SPLIT_SPREAD = 0.5  # Of the way to a drawn member: the halves start well inside their cluster.
DEEPEST_BREATH = 0.2  # The share of the centres that the first breath splits.
FEWEST_SPLITS = 12.0  # With few centres, only a deep breath reaches another arrangement.
BREATH_DECAY = 0.7  # A failed breath is followed by a shallower one, which fails less often.
RANK_NOISE = 0.7  # How far chance lowers a cluster's rank, so that retries differ.
LEAST_IMPROVEMENT = 1e-4  # A smaller one is the same optimum converged a little further.
ROUNDING = 1e-6  # Accepting less would let the data's last digits steer the search.

Converge = Callable[[Clustering], Clustering]


class Pace(NamedTuple):
    relaxation: float  # For Lloyd's algorithm between breaths...
    gain: float  # ...which stops below this relative gain.
    breaths: int
    patience: int  # Failures in a row that end the search.
    least_improvement: float  # A breath that gains a smaller share has failed.


class Trial(Clustering):
    """A copy of a clustering, whose clusters can be split and merged."""

    def __init__(self, original: Clustering, most_splits: int) -> None:
        points = original.points
        super().__init__(points, original.centers, original.pinned, most_splits)
        self.copy_from(original)
        kernels = compiled.load("kmeans/breath_kernels.py", double=points.dtype == np.float64)
        places = -(-len(self.room) // kernels.LANES) * kernels.LANES
        self._breath = kernels.Breath(
            points.in_blocks.blocks,
            points.weights,
            self.room,
            self.labels[: points.count],  # The padding may have no cluster.
            self.distances,
            self.totals,
            self.pinned,
            np.empty(places),
            np.empty((2, places), np.intp),
            np.zeros((3 + points.dims, places), points.dtype),
        )

    def split_worst(self, count: int, rng: Random) -> None:
        """Up to `count` clusters with much error become two."""
        draws = uniform(rng, 2 * len(self.centers))
        self.resize(self._breath.split(count, draws, RANK_NOISE, SPLIT_SPREAD))

    def merge_cheapest(self, k: int) -> None:
        """Merge, again and again, the pair that adds the least error, until k are left."""
        self._breath.merge(len(self.centers), k)
        self.resize(k)


def breathe(
    best: Clustering,
    converge: Converge,
    rng: Random,
    pace: Pace,
    persistence: int,
    history: History,
) -> Clustering:
    """Improves `best` for `persistence` times the breaths, or until patience runs out."""
    k = len(best.centers)
    if k <= max(1, best.pinned) or not pace.breaths:
        return best
    deepest = depth = max(min(k, FEWEST_SPLITS), DEEPEST_BREATH * k)
    trial, failures = Trial(best, round(deepest)), 0
    for _ in range(pace.breaths * persistence):
        trial.split_worst(round(depth), rng)
        converge(trial)
        trial.merge_cheapest(k)
        converge(trial)
        if trial.error < best.error * (1 - pace.least_improvement):
            failures = 0
            history.append(trial.step())
        else:
            failures += 1
            depth = depth * BREATH_DECAY if depth > 1 else deepest
        if trial.error < best.error * (1 - ROUNDING):
            best.copy_from(trial)
        else:
            trial.copy_from(best)
        if failures >= pace.patience:
            break
    return best
