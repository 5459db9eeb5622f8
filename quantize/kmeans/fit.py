"""The one k-means: seed, converge, search, polish, with the work set by one effort dial."""

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from quantize.kmeans.lloyd import Clustering, History, lloyd
from quantize.kmeans.parameters import KMeansParameters
from quantize.kmeans.points import Points, matching
from quantize.kmeans.search import LEAST_IMPROVEMENT, Pace, breathe
from quantize.kmeans.seeding import kmeans_plus_plus, random_in_range, random_points
from quantize.support.arrays import Array

RELAXATION = 1.8  # The fewest iterations on photos; at 2 the error would no longer fall.

Seeder = Callable[[Points, int, Random, Array], Array]


class Budget(NamedTuple):
    search_cells: int  # Per centre, in the coarse copy that seeding and local search see.
    breaths: int
    search_gain: float  # Lloyd stops below this relative gain while searching...
    polish_cells: int
    polish_gain: float  # ...and below this one on the fine copy.


BUDGETS = {
    1: Budget(12, 0, 2e-2, 48, 5e-3),
    2: Budget(16, 2, 2e-2, 96, 2e-3),
    3: Budget(24, 4, 2e-2, 128, 1e-3),
    4: Budget(32, 6, 2e-2, 160, 5e-4),
    5: Budget(48, 12, 2e-3, 384, 1e-4),
    6: Budget(64, 30, 1e-3, 512, 5e-5),
    7: Budget(96, 70, 5e-4, 1024, 2e-5),
    8: Budget(128, 160, 3e-4, 2048, 1e-5),
    9: Budget(192, 400, 2e-4, 4096, 1e-6),
}
# Few centres still need the cells of this many to see the shape of the data.
FEWEST_CENTERS_BUDGETED = 16
# The budgets' breaths are for 256 centres or more. With fewer, a breath is cheaper and one
# misplaced centre costs more, so they rise as this power of the shortfall, down to 16 centres.
BREATH_GROWTH = 0.3
BREATHS_FOR_PLAIN_SEEDS = 6  # On a picture's colours, so many make up for what greedy seeds gain.
CAREFUL_GAIN = 3e-3  # A breath that is judged before it has converged may be dropped wrongly.
# Wide points are searched whole, so the budget's breaths are for this many points times axes
# times centres, and a larger table may fail fewer times.
WIDE_WORK_PER_BREATH = 10**8
# Most of their error is noise that no centre explains, so the same progress is a smaller share.
WIDE_GAIN_SHARE = 1 / 3


class Overrides(NamedTuple):
    """What others do differently from the palette of least error."""

    seeder: Seeder | None = None  # In place of `init`.
    start: Callable[[Points, Array, int], Clustering] = Clustering
    least_shift: float = 0.0  # Where effort 0 stops.
    persistence: int = 1  # Multiplies the breaths.
    # Greedy seeds and well converged breaths, where the clusters count and not just their error.
    is_careful: bool = False
    keeps_order: bool = False  # Of the starting centres, which the search would shuffle.


NO_OVERRIDES, CAREFUL = Overrides(), Overrides(is_careful=True)


class Run(NamedTuple):
    clustering: Clustering
    history: History


def _seeder(parameters: KMeansParameters, k: int, overrides: Overrides) -> Seeder:
    if overrides.seeder:
        return overrides.seeder
    is_greedy = parameters.effort > 0 and (
        overrides.is_careful or BUDGETS[parameters.effort].breaths < BREATHS_FOR_PLAIN_SEEDS
    )
    trials = 2 + int(math.log(k)) if is_greedy else 1  # Arthur and Vassilvitskii's advice.
    seeders: dict[str, Seeder] = {
        "k-means++": partial(kmeans_plus_plus, trials=trials),
        "random": random_points,
        "range": random_in_range,
    }
    return seeders[parameters.init]


def _pace(budget: Budget, points: Points, k: int, overrides: Overrides) -> Pace:
    breaths = round(budget.breaths * (256 / min(max(k, 16), 256)) ** BREATH_GROWTH)
    gain = min(budget.search_gain, CAREFUL_GAIN) if overrides.is_careful else budget.search_gain
    if not points.wide:
        return Pace(RELAXATION, gain, breaths, breaths, LEAST_IMPROVEMENT)
    gain *= WIDE_GAIN_SHARE
    affordable = max(1, budget.breaths * WIDE_WORK_PER_BREATH // (points.size * k))
    # Overshooting from noisy seeds starves clusters before they have formed.
    return Pace(1.0, gain, breaths, min(breaths, affordable), gain)


def fine_copy(points: Points, k: int, effort: int) -> Points:
    if effort == 0:
        return points
    return points.coarsened(BUDGETS[effort].polish_cells * max(k, FEWEST_CENTERS_BUDGETED))


def polish(
    clustering: Clustering, parameters: KMeansParameters, history: History | None = None
) -> Clustering:
    """Lloyd's algorithm, overshooting, for as long as an effort of 1 or more pays for."""
    gain = BUDGETS[parameters.effort].polish_gain
    return lloyd(
        clustering, parameters.max_iter, relaxation=RELAXATION, least_gain=gain, history=history
    )


def fit(
    points: Points,
    k: int,
    parameters: KMeansParameters,
    pins: "Array | None" = None,
    overrides: Overrides = NO_OVERRIDES,
) -> Run:
    """The best of the restarts. `pins` are centres that come first and do not move."""
    pins = np.empty((0, points.dims)) if pins is None else pins
    rng, seed_centers = Random(parameters.seed), _seeder(parameters, k, overrides)
    fine = fine_copy(points, k, parameters.effort)

    def textbook(history: History) -> Clustering:
        seeded = overrides.start(points, seed_centers(points, k, rng, pins), len(pins))
        return lloyd(
            seeded, parameters.max_iter, least_shift=overrides.least_shift, history=history
        )

    def search(history: History) -> Clustering:
        budget = BUDGETS[parameters.effort]
        coarse = fine.coarsened(budget.search_cells * max(k, FEWEST_CENTERS_BUDGETED))
        pace = _pace(budget, fine, k, overrides)
        converge = partial(
            lloyd, max_iter=parameters.max_iter, relaxation=pace.relaxation, least_gain=pace.gain
        )
        # A sample of wide points is enough to seed from, but a search would learn its noise.
        searched = fine if fine.wide else coarse
        seeded = Clustering(searched, seed_centers(coarse, k, rng, pins), len(pins))
        first = converge(seeded, history=history).centers.copy()
        best = breathe(seeded, converge, rng, pace, overrides.persistence, history)
        order = matching(best.centers, first) if overrides.keeps_order else slice(None)
        return polish(Clustering(fine, best.centers[order], len(pins)), parameters, history)

    def run() -> Run:
        history: History = []
        return Run((search if parameters.effort else textbook)(history), history)

    return min((run() for _ in range(parameters.restarts)), key=lambda one: one.clustering.error)
