"""The hot loops of k-means, over points stored as (blocks, dimensions, 64).

The innermost loops run over the 64 points of a block, which is what lets them vectorize. Sums are
kept per lane and added up in a fixed order, so the vector width never changes a result.
"""

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memcpy

real = cython.typedef(cython.float)
index = cython.typedef(cython.Py_ssize_t)

GUESS_MARGIN = 2  # Over the last block's distances. A second pass costs as much as a few rivals.
# The share by which each step of a sum can put a mean off. A centre does not make so small a move:
# far out, as at a fill value of 1e30, that gap would outweigh the error of all other points.
ROUNDING = 2.3e-16
PAST_STEPS = 100_000  # Members that came and went have left their rounding in the totals too.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bound_block(
    block: cython.pointer[real], dims: index, box: cython.pointer[real]
) -> cython.void:
    """Write the low corner of the block's bounding box, then the high one."""
    for axis in range(dims):
        low: real = block[axis * 64]
        high: real = low
        for lane in range(64):
            value: real = block[axis * 64 + lane]
            low = value if value < low else low
            high = value if value > high else high
        box[axis] = low
        box[dims + axis] = high


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_gap(value: real, low: real, high: real) -> real:
    """To a range. Even after rounding, it is no more than that to any number in the range."""
    nearest: real = value if value > low else low
    nearest = nearest if nearest < high else high
    return (nearest - value) * (nearest - value)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _largest(distances: cython.pointer[real]) -> real:
    largest: real = 0
    for lane in range(64):
        largest = distances[lane] if distances[lane] > largest else largest
    return largest


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_distances(
    block: cython.pointer[real],
    dims: index,
    center: cython.pointer[real],
    stride: index,
    out: cython.pointer[real],
) -> cython.void:
    gap: real
    if dims == 3 or dims == 4:  # Colours: one pass that stays in registers is twice as fast.
        x: real = center[0]
        y: real = center[stride]
        z: real = center[2 * stride]
        alpha: real = center[(dims - 1) * stride]
        for lane in range(64):
            gap = block[lane] - x
            second: real = block[64 + lane] - y
            third: real = block[128 + lane] - z
            square: real = gap * gap + second * second + third * third
            if dims == 4:
                gap = block[192 + lane] - alpha
                square += gap * gap
            out[lane] = square
        return
    total = cython.declare(real[64])
    for lane in range(64):
        total[lane] = 0
    for axis in range(dims):
        position: real = center[axis * stride]
        for lane in range(64):
            gap = block[axis * 64 + lane] - position
            total[lane] += gap * gap
    for lane in range(64):
        out[lane] = total[lane]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lowest_bit(mask: cython.uint) -> cython.int:
    """Its position, read from the exponent of a float."""
    power: cython.float = mask & (0 - mask)
    bits: cython.int = 0
    memcpy(cython.address(bits), cython.address(power), 4)
    return (bits >> 23) - 127


@cython.final
@cython.cclass
class _Centers:
    """Centres stored as (groups, dimensions, 32), with one thread's scratch space."""

    count: cython.int
    groups: index
    dims: index
    grouped: cython.pointer[real]
    gaps: cython.pointer[real]  # Each centre's squared distance to the box that is being searched.
    rivals: cython.p_int
    lane_bits: cython.uint[32]
    comparisons: index  # Of a centre with a block, so far.

    @cython.cfunc
    def load(
        self, centers: cython.pointer[cython.const[cython.double]], count: index, dims: index
    ) -> cython.int:
        self.count, self.groups, self.dims = count, (count + 31) // 32, dims
        size: index = (dims + 2) * self.groups * 32 * cython.sizeof(real)
        self.grouped = cython.cast(cython.pointer[real], malloc(size))
        if not self.grouped:
            raise MemoryError
        self.gaps = self.grouped + dims * self.groups * 32
        self.rivals = cython.cast(cython.p_int, self.gaps + self.groups * 32)
        for lane in range(32):
            self.lane_bits[lane] = cython.cast(cython.uint, 1) << lane
        for center in range(self.groups * 32):
            for axis in range(dims):
                self.position(center)[axis * 32] = centers[min(center, count - 1) * dims + axis]
        return 0

    def __dealloc__(self) -> None:
        free(self.grouped)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def position(self, center: index) -> cython.pointer[real]:
        return self.grouped + (center >> 5) * self.dims * 32 + (center & 31)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def measure_gaps(self, box: cython.pointer[real], dims: index) -> real:
        """Returns the least."""
        sums = cython.declare(real[32])
        lowest = cython.declare(real[32])
        lane: cython.int
        for lane in range(32):
            lowest[lane] = 3e38 if cython.sizeof(real) == 4 else 1e308
        for group in range(self.groups):
            row: cython.pointer[real] = self.grouped + group * dims * 32
            for lane in range(32):
                sums[lane] = 0
            for axis in range(dims):
                low: real = box[axis]
                high: real = box[dims + axis]
                for lane in range(32):
                    sums[lane] += _squared_gap(row[axis * 32 + lane], low, high)
            row = self.gaps + group * 32
            for lane in range(32):
                row[lane] = sums[lane]
                lowest[lane] = sums[lane] if sums[lane] < lowest[lane] else lowest[lane]
        least: real = lowest[0]
        for lane in range(32):
            least = lowest[lane] if lowest[lane] < least else least
        return least

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def find_rivals(self, beyond: real, reach: real) -> cython.int:
        """List, in order, the centres whose gap is over `beyond` and at most `reach`."""
        found: cython.int = 0
        lane: cython.int
        for group in range(self.groups):
            gaps: cython.pointer[real] = self.gaps + group * 32
            mask: cython.uint = 0
            for lane in range(32):
                is_rival: cython.uint = (gaps[lane] > beyond) & (gaps[lane] <= reach)
                mask |= self.lane_bits[lane] & -is_rival
            if group == self.groups - 1 and self.count & 31:
                mask &= self.lane_bits[self.count & 31] - 1
            while mask:
                self.rivals[found] = group * 32 + _lowest_bit(mask)
                found += 1
                mask &= mask - 1
        self.comparisons += found
        return found

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def compare(
        self,
        block: cython.pointer[real],
        dims: index,
        found: cython.int,
        labels: cython.p_int,
        distances: cython.pointer[real],
    ) -> cython.void:
        trial = cython.declare(real[64])
        best = cython.declare(real[64])
        winner = cython.declare(real[64])  # As wide as a distance, so that both share a mask.
        _squared_distances(block, dims, self.position(self.rivals[0]), 32, best)
        label: real = self.rivals[0]
        for lane in range(64):
            winner[lane] = label
        for rival in range(1, found):
            label = self.rivals[rival]
            _squared_distances(block, dims, self.position(self.rivals[rival]), 32, trial)
            for lane in range(64):
                # Rivals come in rising order, so the largest label that ever won is the last.
                claim: real = label if trial[lane] < best[lane] else 0
                winner[lane] = claim if claim > winner[lane] else winner[lane]
                best[lane] = trial[lane] if trial[lane] < best[lane] else best[lane]
        for lane in range(64):
            labels[lane] = cython.cast(cython.int, winner[lane])
        for lane in range(64):
            distances[lane] = best[lane]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def search_in(
        self,
        block: cython.pointer[real],
        dims: index,
        box: cython.pointer[real],
        guess: real,
        labels: cython.p_int,
        distances: cython.pointer[real],
    ) -> cython.void:
        late_labels = cython.declare(cython.int[64])
        late = cython.declare(real[64])
        reach: real = max(guess, self.measure_gaps(box, dims))
        self.compare(block, dims, self.find_rivals(-1, reach), labels, distances)
        # A centre that is further from the box than every point is from its own cannot win.
        farthest: real = _largest(distances)
        found: cython.int = self.find_rivals(reach, farthest) if farthest > reach else 0
        if found:
            self.compare(block, dims, found, late_labels, late)
            for lane in range(64):
                wins: cython.int = (late[lane] < distances[lane]) | (
                    (late[lane] == distances[lane]) & (late_labels[lane] < labels[lane])
                )
                labels[lane] ^= (labels[lane] ^ late_labels[lane]) & -wins
            for lane in range(64):
                distances[lane] = late[lane] if late[lane] < distances[lane] else distances[lane]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def search(
        self,
        block: cython.pointer[real],
        box: cython.pointer[real],
        guess: real,
        labels: cython.p_int,
        distances: cython.pointer[real],
    ) -> cython.void:
        """The nearest centre of each point of a block; the first wins a tie.

        A `guess` at the largest of the squared distances changes only the time that it takes.
        """
        if self.dims == 3:  # A constant lets the compiler keep a block of colours in registers.
            self.search_in(block, 3, box, guess, labels, distances)
        elif self.dims == 4 and cython.sizeof(real) == 4:
            self.search_in(block, 4, box, guess, labels, distances)
        else:
            self.search_in(block, self.dims, box, guess, labels, distances)


def bound(blocks: real[:, :, ::1], boxes: real[:, :, ::1]) -> None:
    with cython.nogil:
        for block in range(blocks.shape[0]):
            _bound_block(
                cython.address(blocks[block, 0, 0]),
                blocks.shape[1],
                cython.address(boxes[block, 0, 0]),
            )


def nearest(
    blocks: real[:, :, ::1],
    centers: cython.const[cython.double][:, ::1],
    box: real[::1],
    labels: cython.int[::1],
    distances: real[::1],
) -> int:
    """Returns how often a block was compared with a centre."""
    table: _Centers = _Centers()
    table.load(cython.address(centers[0, 0]), centers.shape[0], centers.shape[1])
    guess: real = 0
    with cython.nogil:
        for block in range(blocks.shape[0]):
            first: cython.pointer[real] = cython.address(blocks[block, 0, 0])
            found: cython.pointer[real] = cython.address(distances[block * 64])
            _bound_block(first, table.dims, cython.address(box[0]))
            table.search(
                first, cython.address(box[0]), guess, cython.address(labels[block * 64]), found
            )
            guess = GUESS_MARGIN * _largest(found)
    return table.comparisons


@cython.final
@cython.cclass
class Clusters:
    """The two steps of Lloyd's algorithm. Holding the buffers makes a step cheap to call.

    `totals[part, cluster]` is the weighted sum on each axis, the weight and the number of members.
    """

    blocks: real[:, :, ::1]
    boxes: real[:, :, ::1]
    weights: real[::1]
    centers: cython.double[:, ::1]
    labels: cython.int[::1]
    distances: real[::1]
    totals: cython.double[:, :, ::1]
    count = cython.declare(index, visibility="public")  # Of the centres. More rows are spare.

    def __init__(
        self,
        blocks: real[:, :, ::1],
        boxes: real[:, :, ::1],
        weights: real[::1],
        centers: cython.double[:, ::1],
        labels: cython.int[::1],
        distances: real[::1],
        totals: cython.double[:, :, ::1],
    ) -> None:
        self.blocks = blocks
        self.boxes = boxes
        self.weights = weights
        self.centers = centers
        self.labels = labels
        self.distances = distances
        self.totals = totals

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add(
        self,
        total: cython.p_double,
        values: cython.pointer[real],
        stride: index,
        weight: cython.double,
    ) -> cython.void:
        dims: index = self.blocks.shape[1]
        if dims == 3:
            total[0] += weight * values[0]
            total[1] += weight * values[stride]
            total[2] += weight * values[2 * stride]
        else:
            for axis in range(dims):
                total[axis] += weight * values[axis * stride]
        total[dims] += weight
        total[dims + 1] += (weight > 0) - (weight < 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def transfer(
        self,
        part: index,
        point: index,
        values: cython.pointer[real],
        stride: index,
        cluster: cython.int,
    ) -> cython.void:
        former: cython.int = self.labels[point]
        weight: cython.double = self.weights[point]
        if former >= 0:
            self.add(cython.address(self.totals[part, former, 0]), values, stride, -weight)
        self.add(cython.address(self.totals[part, cluster, 0]), values, stride, weight)
        self.labels[point] = cluster

    def relabel(
        self,
        part: index,
        points: cython.const[index][::1],
        rows: real[:, ::1],  # Of those points. In the blocks, each value is a cache line apart.
        clusters: cython.const[index][::1],
    ) -> None:
        with cython.nogil:
            for at in range(points.shape[0]):
                self.transfer(part, points[at], cython.address(rows[at, 0]), 1, clusters[at])

    def assign(self, part: index) -> float:
        """Give one part's points their nearest centres; returns their weighted squared error."""
        table: _Centers = _Centers()
        table.load(cython.address(self.centers[0, 0]), self.count, self.centers.shape[1])
        fresh = cython.declare(cython.int[64])
        movers = cython.declare(cython.int[65])
        errors = cython.declare(cython.double[64])
        parts: index = self.totals.shape[0]
        count: index = self.blocks.shape[0]
        error: cython.double = 0
        values: cython.pointer[real]
        with cython.nogil:
            for lane in range(64):
                errors[lane] = 0
            for block in range(count * part // parts, count * (part + 1) // parts):
                labels: cython.p_int = cython.address(self.labels[block * 64])
                distances: cython.pointer[real] = cython.address(self.distances[block * 64])
                weights: cython.pointer[real] = cython.address(self.weights[block * 64])
                table.search(
                    cython.address(self.blocks[block, 0, 0]),
                    cython.address(self.boxes[block, 0, 0]),
                    _largest(distances),
                    fresh,
                    distances,
                )
                changed: cython.int = 0
                for lane in range(64):
                    errors[lane] += weights[lane] * distances[lane]
                    changed |= fresh[lane] ^ labels[lane]
                # Few points change cluster, so updating the totals beats summing them anew.
                if changed:
                    moving: cython.int = 0
                    for lane in range(64):
                        movers[moving] = lane
                        moving += fresh[lane] != labels[lane]
                    for mover in range(moving):
                        at: index = movers[mover]
                        values = cython.address(self.blocks[block, 0, at])
                        self.transfer(part, block * 64 + at, values, 64, fresh[at])
            for lane in range(64):
                error += errors[lane]
        return error

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def total(self, cluster: index, column: index) -> cython.double:
        value: cython.double = 0
        for part in range(self.totals.shape[0]):
            value += self.totals[part, cluster, column]
        return value

    def has_empty(self, pinned: index) -> bool:
        cluster: index = pinned
        while cluster < self.count and self.total(cluster, self.centers.shape[1] + 1):
            cluster += 1
        return cluster < self.count

    def move(self, pinned: index, relaxation: cython.double) -> tuple[float, float]:
        """Move each free centre `relaxation` times the way to its mean.

        Returns the squared distance to the means, summed plainly and by weight. The second is
        the error that standing on the means saves.
        """
        dims: index = self.centers.shape[1]
        shift: cython.double = 0
        saving: cython.double = 0
        for cluster in range(pinned, self.count):
            weight: cython.double = self.total(cluster, dims)
            members: cython.double = self.total(cluster, dims + 1)
            if members == 0 or weight <= 0:
                continue
            for axis in range(dims):
                mean: cython.double = self.total(cluster, axis) / weight
                way: cython.double = mean - self.centers[cluster, axis]
                if abs(way) <= (members + PAST_STEPS) * ROUNDING * abs(mean):
                    continue
                self.centers[cluster, axis] = mean + (relaxation - 1) * way
                shift += way * way
                saving += weight * way * way
        return shift, saving


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_center(
    block: cython.pointer[real],
    dims: index,
    center: cython.pointer[real],
    weights: cython.pointer[real],
    distances: cython.pointer[real],
    nearer: cython.pointer[real],
) -> cython.double:
    """The block's distances, and its weighted error, if `center` joined the centres."""
    terms = cython.declare(real[64])
    _squared_distances(block, dims, center, 1, nearer)
    for lane in range(64):
        nearer[lane] = nearer[lane] if nearer[lane] < distances[lane] else distances[lane]
        terms[lane] = nearer[lane] * weights[lane]
    for lane in range(16):
        terms[lane] += terms[lane + 16] + terms[lane + 32] + terms[lane + 48]
    for lane in range(4):
        terms[lane] += terms[lane + 4] + terms[lane + 8] + terms[lane + 12]
    return terms[0] + terms[1] + terms[2] + terms[3]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance_to_box(box: cython.pointer[real], dims: index, center: cython.pointer[real]) -> real:
    total: real = 0
    for axis in range(dims):
        total += _squared_gap(center[axis], box[axis], box[dims + axis])
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _draw_point(
    weights: real[::1], distances: real[::1], errors: cython.double[::1], target: cython.double
) -> index:
    """The point at which the running weighted error passes `target`; never one with no error."""
    chosen: index = -1
    for block in range(errors.shape[0]):
        if errors[block] > 0:
            chosen = block
            if target < errors[block]:
                break
            target -= errors[block]
    point: index = -1
    for candidate in range(chosen * 64, chosen * 64 + 64):
        term: real = weights[candidate] * distances[candidate]
        if term > 0:
            point = candidate
            target -= term
            if target < 0:
                break
    return point


def seed(
    blocks: real[:, :, ::1],
    boxes: real[:, :, ::1],
    weights: real[::1],
    draws: cython.double[:, ::1],
    centers: real[:, ::1],
    given: index,
    distances: real[::1],
    errors: cython.double[::1],
    farthest: real[::1],
    trials: real[:, ::1],
    savings: cython.double[::1],
) -> int:
    """k-means++ after the first `given` centres; each is the best of its row of uniform `draws`.

    `distances` and `farthest` come in above any real distance. Returns the number of centres,
    which falls short when every point is one already.
    """
    dims: index = blocks.shape[1]
    nearer = cython.declare(real[64])
    center: cython.pointer[real]
    total: cython.double = 0
    count: index = 0
    with cython.nogil:
        while count < centers.shape[0] and (count < given or total > 0):
            if count >= given:
                for trial in range(draws.shape[1]):
                    point: index = _draw_point(
                        weights, distances, errors, draws[count, trial] * total
                    )
                    savings[trial] = 0
                    for axis in range(dims):
                        trials[trial, axis] = blocks[point >> 6, axis, point & 63]
                for block in range(blocks.shape[0] if draws.shape[1] > 1 else 0):
                    for trial in range(draws.shape[1]):
                        center = cython.address(trials[trial, 0])
                        if (
                            _distance_to_box(cython.address(boxes[block, 0, 0]), dims, center)
                            < farthest[block]
                        ):
                            savings[trial] += errors[block] - _try_center(
                                cython.address(blocks[block, 0, 0]),
                                dims,
                                center,
                                cython.address(weights[block * 64]),
                                cython.address(distances[block * 64]),
                                nearer,
                            )
                best: index = 0
                for trial in range(draws.shape[1]):
                    best = trial if savings[trial] > savings[best] else best
                for axis in range(dims):
                    centers[count, axis] = trials[best, axis]
            center = cython.address(centers[count, 0])
            total = 0
            for block in range(blocks.shape[0]):
                if (
                    _distance_to_box(cython.address(boxes[block, 0, 0]), dims, center)
                    < farthest[block]
                ):
                    errors[block] = _try_center(
                        cython.address(blocks[block, 0, 0]),
                        dims,
                        center,
                        cython.address(weights[block * 64]),
                        cython.address(distances[block * 64]),
                        nearer,
                    )
                    for lane in range(64):
                        distances[block * 64 + lane] = nearer[lane]
                    farthest[block] = _largest(nearer)
                total += errors[block]
            count += 1
    return count
