"""The two halves of a breath: splitting clusters, and merging them."""

import cython

real = cython.typedef(cython.float)
index = cython.typedef(cython.Py_ssize_t)

LANES = 16  # Scratch space comes in whole vectors.


@cython.final
@cython.cclass
class Breath:
    """Works in a clustering's own buffers. Holding them makes a step cheap to call."""

    blocks: real[:, :, ::1]
    weights: real[::1]
    centers: cython.double[:, ::1]  # With spare rows.
    labels: cython.int[::1]
    distances: real[::1]
    totals: cython.double[:, :, ::1]
    pinned: index
    # Scratch space, with a place for each row of the centres.
    targets: cython.double[::1]
    partners: index[::1]
    homes: index[::1]
    by_axis: real[:, ::1]
    inverse_weights: real[::1]
    costs: real[::1]
    trials: real[::1]

    def __init__(
        self,
        blocks: real[:, :, ::1],
        weights: real[::1],
        centers: cython.double[:, ::1],
        labels: cython.int[::1],
        distances: real[::1],
        totals: cython.double[:, :, ::1],
        pinned: index,
        targets: cython.double[::1],
        numbers: index[:, ::1],  # (2, rows of the centres)
        scratch: real[:, ::1],  # (3 + dimensions, rows of the centres)
    ) -> None:
        self.blocks, self.weights, self.centers = blocks, weights, centers
        self.labels, self.distances, self.totals = labels, distances, totals
        self.pinned, self.targets = pinned, targets
        self.partners, self.homes = numbers[0], numbers[1]
        self.inverse_weights, self.costs, self.trials = scratch[0], scratch[1], scratch[2]
        self.by_axis = scratch[3:]

    def split(
        self,
        wanted: index,
        draws: cython.const[cython.double][::1],  # Uniform, two for each cluster.
        rank_noise: cython.double,
        spread: cython.double,
    ) -> int:
        """Split the clusters with most error, each towards a member that is drawn by its error.

        New centres follow the old; returns the count.
        """
        count: index = draws.shape[0] // 2
        targets: cython.p_double = cython.address(self.targets[0])
        scores: cython.pointer[real] = cython.address(self.costs[0])
        with cython.nogil:
            for cluster in range(count):
                targets[cluster] = 0
            for point in range(self.labels.shape[0]):
                targets[self.labels[point]] += self.weights[point] * self.distances[point]
            for cluster in range(count):
                scores[cluster] = targets[cluster] * (1 - rank_noise * draws[cluster])
            for cluster in range(count):
                rank: cython.int = 0
                for other in range(cluster):
                    rank += scores[other] >= scores[cluster]
                for other in range(cluster, count):
                    rank += scores[other] > scores[cluster]
                targets[cluster] = (
                    targets[cluster] * draws[count + cluster] if rank < wanted else -1
                )
            for point in range(self.labels.shape[0]):
                own: index = self.labels[point]
                if targets[own] < 0:
                    continue
                targets[own] -= self.weights[point] * self.distances[point]
                if targets[own] < 0:
                    for axis in range(self.blocks.shape[1]):
                        member: cython.double = self.blocks[point >> 6, axis, point & 63]
                        step: cython.double = spread * (member - self.centers[own, axis])
                        self.centers[count, axis] = self.centers[own, axis] + step
                        if own >= self.pinned:
                            self.centers[own, axis] -= step
                    count += 1
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find_partner(self, cluster: cython.int, count: cython.int) -> cython.void:
        """The cheapest cluster to merge with, by Ward's measure, and that cost."""
        trials: cython.pointer[real] = cython.address(self.trials[0])
        row: cython.pointer[real]
        other: cython.int
        # Places are counted in whole vectors; those past the last cluster are passed over.
        places: cython.int = (count + LANES - 1) & -LANES
        for other in range(places):
            trials[other] = 0
        for axis in range(self.by_axis.shape[0]):
            row = cython.address(self.by_axis[axis, 0])
            position: real = row[cluster]
            for other in range(places):
                trials[other] += (row[other] - position) * (row[other] - position)
        row = cython.address(self.inverse_weights[0])
        own: real = row[cluster]
        least: real = 3e38 if cython.sizeof(real) == 4 else 1e308
        for other in range(places):
            cost: real = trials[other] / (own + row[other])
            trials[other] = cost if (other < count) & (other != cluster) else least
        for other in range(places):
            least = trials[other] if trials[other] < least else least
        partner: cython.int = 0
        for other in range(places):
            partner = max(partner, other & -cython.cast(cython.int, trials[other] == least))
        self.partners[cluster], self.costs[cluster] = partner, least

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def hand_over(self, giver: index, taker: index, clusters: index) -> cython.void:
        """The members of one cluster join another, in the totals and in `homes`."""
        if giver == taker:
            return
        for part in range(self.totals.shape[0]):
            for column in range(self.totals.shape[2]):
                self.totals[part, taker, column] += self.totals[part, giver, column]
                self.totals[part, giver, column] = 0
        homes: cython.pointer[index] = cython.address(self.homes[0])
        for cluster in range(clusters):
            homes[cluster] = taker if homes[cluster] == giver else homes[cluster]

    def merge(self, count: index, wanted: index) -> None:
        """Merge the cheapest pair until the first `wanted` centres are all that is left."""
        dims: index = self.centers.shape[1]
        clusters: index = count
        inverses: cython.pointer[real] = cython.address(self.inverse_weights[0])
        lightest: cython.double = 1e-20 if cython.sizeof(real) == 4 else 1e-100
        with cython.nogil:
            for cluster in range(count):
                self.homes[cluster] = cluster
                weight: cython.double = 0
                for part in range(self.totals.shape[0]):
                    weight += self.totals[part, cluster, dims]
                # A pinned centre takes in its partner and does not move.
                inverses[cluster] = 1 / max(weight, lightest) if cluster >= self.pinned else 0
                for axis in range(dims):
                    self.by_axis[axis, cluster] = self.centers[cluster, axis]
            for cluster in range(self.pinned, count):
                self.find_partner(cluster, count)
            while count > wanted:
                gone: index = self.pinned
                least: real = self.costs[gone]
                for cluster in range(self.pinned, count):
                    if self.costs[cluster] < least:
                        gone, least = cluster, self.costs[cluster]
                kept: index = self.partners[gone]
                pull: real = inverses[kept] / (inverses[kept] + inverses[gone])
                inverses[kept] = pull * inverses[gone]
                count -= 1
                self.hand_over(gone, kept, clusters)
                self.hand_over(count, gone, clusters)
                for axis in range(dims):
                    row: cython.pointer[real] = cython.address(self.by_axis[axis, 0])
                    row[kept] += pull * (row[gone] - row[kept])
                    row[gone] = row[count]
                inverses[gone] = inverses[count]
                self.partners[gone], self.costs[gone] = self.partners[count], self.costs[count]
                merged: index = gone if kept == count else kept
                for cluster in range(self.pinned, count):
                    partner: index = self.partners[cluster]
                    if partner == gone or partner == kept or cluster == merged:
                        self.find_partner(cluster, count)
                    elif partner == count:
                        self.partners[cluster] = gone
            for cluster in range(self.pinned, count):
                for axis in range(dims):
                    self.centers[cluster, axis] = self.by_axis[axis, cluster]
            for point in range(self.labels.shape[0]):
                self.labels[point] = self.homes[self.labels[point]]
