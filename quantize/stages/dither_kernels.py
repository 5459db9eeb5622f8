"""Loops that choose an index pixel by pixel.

Error diffusion works down the picture in bands of rows. Within a band, each row (a lane) stays two
pixels behind the row above, so the pixels of a front do not depend on one another and are chosen
together, as one vector. A number here is the age of the front that the pixel was in:

    lane 0    . . . . . . 4 3 2 1 0      The pixel at 0 in lane 2 takes error from
    lane 1    . . . . 4 3 2 1 0            1 and 2 in its own lane,
    lane 2    . . 4 3 2 1 0                1, 2 and 3 in the lane above,
    lane 3    4 3 2 1 0                    and 4 in the lane above that.
"""

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memcpy, memset

byte = cython.typedef(cython.uchar)
index = cython.typedef(cython.Py_ssize_t)
single = cython.typedef(cython.float)

BLOCK = 64  # Pixels in a block of coordinates.
AXES = 4
ALPHA = 3
MOST_ENTRIES = 256

BAND_ROWS = 32
LAG = 2  # Pixels that a lane stays behind the one above.
BAND_SLANT = LAG * (BAND_ROWS - 1)  # Fronts from the first lane's start to the last lane's.
OLDEST_AGE = 4  # Of a front whose error is still passed on.
# An axis of a front's errors has room before lane 0 for the two last rows of the band above; 16
# keeps the lanes aligned.
LANES_BEFORE = 16
AXIS_STRIDE = LANES_BEFORE + BAND_ROWS
FRONT_STRIDE = AXES * AXIS_STRIDE
FRONTS_KEPT = 8  # A ring: the power of two above OLDEST_AGE.
LAST_ROWS_MARGIN = BAND_SLANT + 2 * OLDEST_AGE  # Columns beyond the width that fronts read.

# The diffusion weights, by where the error goes.
AHEAD, TWO_AHEAD, BELOW_BEHIND, BELOW, BELOW_AHEAD, TWO_BELOW, WEIGHTS = range(7)
# An entry's terms: -8 times each coordinate, then these.
NORM, PENALTY, TERMS = range(AXES, AXES + 3)
# An `Entries`' matrices: from own coordinates to mixed ones; and, to see stored values roughly as
# the eye does, from their squares to cone responses, and from the roots of those to the axes.
MATRIX = 3 * 4
MIXING, TO_CONES, TO_AXES = range(0, 3 * MATRIX, MATRIX)
GROUP = 16  # Entries whose range of lightness is tested at once.
# The search's keys must fit in 32 bits: it sees no longer errors, and bars entries by no more.
LONGEST_ERROR, RULED_OUT = 400, 4_000_000
DARKEST_ROOT = 0.15  # Just under black's.
MOST_DRAWS = 64


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _transform(matrix: cython.p_float, values: cython.p_float, out: cython.p_float) -> cython.void:
    """(3, BAND_ROWS) values times a (3, 4) matrix, whose last column is added."""
    for axis in range(3):
        row: cython.p_float = matrix + 4 * axis
        x, y, z, offset = row[0], row[1], row[2], row[3]
        for lane in range(BAND_ROWS):
            out[BAND_ROWS * axis + lane] = (x * values[lane] + y * values[BAND_ROWS + lane]) + (
                z * values[2 * BAND_ROWS + lane] + offset
            )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _within(value: single, limit: single) -> single:
    value = value if value < limit else limit
    return value if value > -limit else -limit


@cython.final
@cython.cclass
class Entries:
    """A palette, set out to find the nearest entry to each of BAND_ROWS targets at once.

    A colour has coordinates in which it is seen, to find what is nearest, and others in which it is
    mixed. Both come from a pixel's own by `matrices`, which bring them near to each other.
    """

    count: cython.int
    has_alpha: cython.bint
    opaque: single
    alpha_scale: single
    sees_cones: cython.bint
    matrices: single[3 * MATRIX]
    numbers: byte[MOST_ENTRIES]
    mixed: single[AXES * MOST_ENTRIES]
    reach: single[MOST_ENTRIES]
    has_reach: cython.bint
    terms: single[MOST_ENTRIES * TERMS]
    ranges: single[2 * MOST_ENTRIES // GROUP]  # The least and the most lightness of each group.
    light: single[3]

    def __init__(
        self,
        centers: single[
            :, ::1
        ],  # IN (entries, 3 or 4), as seen; quickest if they rise in lightness
        mixed: single[:, ::1],  # IN (entries, 3 or 4)
        numbers: cython.const[byte][::1],  # IN (entries,): their indices in the palette
        matrices: single[:, :, ::1],  # IN (3, 3, 4); or MIXING alone, if colours are seen as mixed
        reach: single[::1],  # IN (entries,): longer errors are cut to this; empty if they fade
        light: single[::1],  # IN (3,): the direction of lightness, of at most unit length
        alpha_scale: single,
    ) -> None:
        self.count = centers.shape[0]
        self.has_alpha = centers.shape[1] == AXES
        self.alpha_scale = alpha_scale
        self.opaque = 254.5 * alpha_scale
        self.sees_cones = matrices.shape[0] > 1
        self.has_reach = reach.shape[0] > 0
        memcpy(self.matrices, cython.address(matrices[0, 0, 0]), 4 * MATRIX * matrices.shape[0])
        memcpy(self.light, cython.address(light[0]), cython.sizeof(self.light))
        for entry in range(self.count):
            self.numbers[entry] = numbers[entry]
            self.reach[entry] = reach[entry] if self.has_reach else 0
            lightness: single = 0
            for axis in range(centers.shape[1]):
                self.mixed[MOST_ENTRIES * axis + entry] = mixed[entry, axis]
                self.terms[TERMS * entry + axis] = -8 * centers[entry, axis]
                self.terms[TERMS * entry + NORM] += 4 * centers[entry, axis] * centers[entry, axis]
                lightness += light[axis] * centers[entry, axis] if axis < ALPHA else 0
            self.terms[TERMS * entry + PENALTY] = (
                self.mixed[MOST_ENTRIES * ALPHA + entry] < self.opaque
            )
            group: index = 2 * (entry // GROUP)
            self.ranges[group] = min(self.ranges[group], lightness) if entry % GROUP else lightness
            self.ranges[group + 1] = (
                max(self.ranges[group + 1], lightness) if entry % GROUP else lightness
            )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def search(
        self,
        targets: cython.p_float,
        barred: cython.p_float,
        has_alpha: cython.bint,
        keys: cython.p_int,
    ) -> cython.void:
        """Distances, less the target's own norm, go to quarter units and carry the entry in their
        low byte, so that one minimum finds it. The groups that are level with the targets in
        lightness go first, and then only those near enough to do better.
        """
        norms = cython.declare(single[BAND_ROWS])
        seconds: cython.p_float = targets + BAND_ROWS
        thirds: cython.p_float = targets + 2 * BAND_ROWS
        entry: cython.int
        low: single = 1e9
        high: single = -1e9
        for lane in range(BAND_ROWS):
            keys[lane] = 0x7FFFFFFF
            lightness: single = (
                self.light[0] * targets[lane]
                + self.light[1] * seconds[lane]
                + self.light[2] * thirds[lane]
            )
            low = lightness if lightness < low else low
            high = lightness if lightness > high else high
            norms[lane] = 1
        for axis in range(AXES):
            for lane in range(BAND_ROWS):
                norms[lane] += targets[BAND_ROWS * axis + lane] * targets[BAND_ROWS * axis + lane]
        radius: single = 0 if self.count > GROUP else 1e9
        for phase in range(2 if self.count > GROUP else 1):
            for lane in range(BAND_ROWS if phase else 0):
                worst: single = (keys[lane] >> 10) + norms[lane]
                radius = worst if worst > radius else radius
            radius = sqrtf(radius) + phase
            for group in range((self.count + GROUP - 1) // GROUP):
                gap: single = max(self.ranges[2 * group] - high, low - self.ranges[2 * group + 1])
                if gap > radius or (phase and gap <= 0):
                    continue
                for entry in range(GROUP * group, min(self.count, GROUP * group + GROUP)):
                    x: single = self.terms[TERMS * entry]
                    y: single = self.terms[TERMS * entry + 1]
                    z: single = self.terms[TERMS * entry + 2]
                    w: single = self.terms[TERMS * entry + ALPHA]
                    norm: single = self.terms[TERMS * entry + NORM]
                    penalty: single = self.terms[TERMS * entry + PENALTY]
                    for lane in range(BAND_ROWS):
                        score: single = (x * targets[lane] + norm) + (
                            y * seconds[lane] + z * thirds[lane]
                        )
                        if has_alpha:
                            score += w * targets[ALPHA * BAND_ROWS + lane] + penalty * barred[lane]
                        key: cython.int = cython.cast(cython.int, score) * 256 + entry
                        keys[lane] = min(keys[lane], key)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def nearest(
        self,
        pixels: cython.p_float,  # IN (AXES, BAND_ROWS): opaque ones take only opaque entries
        errors: cython.p_float,  # IN (AXES, BAND_ROWS): what is added to them
        winners: cython.p_int,  # OUT (BAND_ROWS,)
        shown: cython.p_float,  # OUT (AXES, BAND_ROWS): the winners, as mixed
    ) -> cython.void:
        targets = cython.declare(single[AXES * BAND_ROWS])
        barred = cython.declare(single[BAND_ROWS])
        keys = cython.declare(cython.int[BAND_ROWS])
        for at in range(AXES * BAND_ROWS):
            targets[at] = pixels[at] + _within(errors[at], LONGEST_ERROR)
        if self.has_alpha:
            for lane in range(BAND_ROWS):
                barred[lane] = RULED_OUT if pixels[ALPHA * BAND_ROWS + lane] >= self.opaque else 0
            self.search(targets, barred, True, keys)
        else:
            self.search(targets, barred, False, keys)
        for lane in range(BAND_ROWS):
            winners[lane] = keys[lane] & 255
        for axis in range(3 + self.has_alpha):
            for lane in range(BAND_ROWS):
                shown[BAND_ROWS * axis + lane] = self.mixed[MOST_ENTRIES * axis + winners[lane]]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def cut(self, errors: cython.p_float, winners: cython.p_int) -> cython.void:
        """Shorten (AXES, BAND_ROWS) errors to their reach. Their direction keeps the hue."""
        factors = cython.declare(single[BAND_ROWS])
        one: single = 1
        for lane in range(BAND_ROWS):
            factors[lane] = 1e-9
        for axis in range(AXES):
            for lane in range(BAND_ROWS):
                factors[lane] += errors[BAND_ROWS * axis + lane] * errors[BAND_ROWS * axis + lane]
        for lane in range(BAND_ROWS):
            factor: single = self.reach[winners[lane]] / sqrtf(factors[lane])
            factors[lane] = factor if factor < one else one
        for axis in range(AXES):
            for lane in range(BAND_ROWS):
                errors[BAND_ROWS * axis + lane] *= factors[lane]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def read(
        self,
        pixels: cython.const[byte][:, ::1],
        blocks: single[:, :, ::1],
        origin: index,  # The place of lane 0's pixel,
        stride: index,  # and the way to the next lane's.
        first: index,  # The lanes to read; the others get some colour.
        last: index,
        mixed: cython.p_float,  # OUT (AXES, BAND_ROWS)
        seen: cython.p_float,  # OUT (AXES, BAND_ROWS)
    ) -> cython.void:
        own = cython.declare(single[AXES * BAND_ROWS])
        cones = cython.declare(single[3 * BAND_ROWS])
        words = cython.declare(cython.int[BAND_ROWS])
        grey: single = 127.5
        per_level: single = 1.0 / 255
        if blocks.shape[0]:
            memset(own, 0, cython.sizeof(own))
            for lane in range(first, last):
                at: index = origin + lane * stride
                point: cython.p_float = cython.address(blocks[at >> 6, 0, at & 63])
                for axis in range(3):
                    own[BAND_ROWS * axis + lane] = point[BLOCK * axis]
                own[ALPHA * BAND_ROWS + lane] = point[BLOCK * ALPHA] if self.has_alpha else 0
        else:  # The coordinates of `RGB`, which are quicker to make than to fetch.
            memset(words, 0, cython.sizeof(words))
            for lane in range(first, last):
                pixel: cython.pointer[cython.const[byte]] = cython.address(
                    pixels[origin + lane * stride, 0]
                )
                words[lane] = pixel[0] | pixel[1] << 8 | pixel[2] << 16
                if self.has_alpha:
                    words[lane] |= cython.cast(cython.uint, pixel[ALPHA]) << 24
            for axis in range(AXES):
                for lane in range(BAND_ROWS):
                    own[BAND_ROWS * axis + lane] = words[lane] >> 8 * axis & 255
            if self.has_alpha:
                for axis in range(3):
                    for lane in range(BAND_ROWS):
                        cover: single = own[ALPHA * BAND_ROWS + lane] * per_level
                        own[BAND_ROWS * axis + lane] = (
                            own[BAND_ROWS * axis + lane] - grey
                        ) * cover + grey
                for lane in range(BAND_ROWS):
                    own[ALPHA * BAND_ROWS + lane] *= self.alpha_scale
        _transform(self.matrices + MIXING, own, mixed)
        for lane in range(ALPHA * BAND_ROWS, AXES * BAND_ROWS):
            mixed[lane] = seen[lane] = own[lane]
        if self.sees_cones:
            for lane in range(3 * BAND_ROWS):
                own[lane] *= own[lane]
            _transform(self.matrices + TO_CONES, own, cones)
            for lane in range(3 * BAND_ROWS):
                cones[lane] = sqrtf(cones[lane])
            _transform(self.matrices + TO_AXES, cones, seen)
        else:
            for lane in range(3 * BAND_ROWS):
                seen[lane] = mixed[lane]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _excess_light(
    pixels: cython.p_float,  # IN (3, BAND_ROWS)
    shown: cython.p_float,  # IN (3, BAND_ROWS)
    cones: cython.p_float,  # IN (2, 3, 3): from the axes to roots of cone responses, and back
    excess: cython.p_float,  # OUT (3, BAND_ROWS)
) -> cython.void:
    """How much more light an entry gives than its coordinates say, in those near the pixel.

    For roots r and s, that is (s**3 - r**3) / (3 * r**2) less (s - r).
    """
    roots = cython.declare(single[3 * BAND_ROWS])
    three: single = 3
    darkest: single = DARKEST_ROOT
    for cone in range(3):
        x, y, z = cones[3 * cone], cones[3 * cone + 1], cones[3 * cone + 2]
        for lane in range(BAND_ROWS):
            r: single = (
                x * pixels[lane] + y * pixels[BAND_ROWS + lane] + z * pixels[2 * BAND_ROWS + lane]
            )
            s: single = (
                x * shown[lane] + y * shown[BAND_ROWS + lane] + z * shown[2 * BAND_ROWS + lane]
            )
            r = r if r > darkest else darkest
            roots[BAND_ROWS * cone + lane] = (s - r) * (s - r) * (s + r + r) / (three * r * r)
    for axis in range(3):
        x, y, z = cones[9 + 3 * axis], cones[10 + 3 * axis], cones[11 + 3 * axis]
        for lane in range(BAND_ROWS):
            excess[BAND_ROWS * axis + lane] = (
                x * roots[lane] + y * roots[BAND_ROWS + lane] + z * roots[2 * BAND_ROWS + lane]
            )


def diffuse(
    pixels: cython.const[byte][:, ::1],  # IN (height * width, 3 or 4)
    blocks: single[:, :, ::1],  # IN (blocks, 3 or 4, BLOCK): their coordinates; empty for RGB
    held: cython.const[byte][::1],  # IN (height * width,): keeps its index, and absorbs error
    entries: Entries,
    weights: single[:, ::1],  # IN (AXES, WEIGHTS)
    cones: single[::1],  # IN (18,) to mix light, as for `_excess_light`; empty to mix coordinates
    last_rows: single[:, :, ::1],  # SCRATCH, zeroed (2, width + LAST_ROWS_MARGIN, AXES)
    indices: byte[:, ::1],  # IN where held, else OUT (height, width)
) -> None:
    """Error diffusion. `last_rows` carries the errors that one band leaves the next."""
    height: index = indices.shape[0]
    width: index = indices.shape[1]
    dims: index = pixels.shape[1]
    past = cython.declare(single[FRONTS_KEPT * FRONT_STRIDE])
    aged = cython.declare(cython.p_float[OLDEST_AGE + 1])  # Lane 0 of the front of each age.
    mixed = cython.declare(single[AXES * BAND_ROWS])
    seen = cython.declare(single[AXES * BAND_ROWS])
    carried = cython.declare(single[AXES * BAND_ROWS])
    shown = cython.declare(single[AXES * BAND_ROWS])
    excess = cython.declare(single[AXES * BAND_ROWS])
    passes = cython.declare(single[BAND_ROWS])  # 1 in the lanes that pass their error on.
    winners = cython.declare(cython.int[BAND_ROWS])
    to = cython.declare(single[WEIGHTS])
    with cython.nogil:
        for at in range(AXES * BAND_ROWS):
            shown[at] = carried[at] = excess[at] = 0
        for top in range(0, height, BAND_ROWS):
            memset(past, 0, cython.sizeof(past))
            for front in range(-OLDEST_AGE, width + BAND_SLANT):
                for age in range(OLDEST_AGE + 1):
                    slot: index = (front - age) & (FRONTS_KEPT - 1)
                    aged[age] = past + slot * FRONT_STRIDE + LANES_BEFORE
                # The lanes whose pixel lies inside the picture.
                first: index = max(0, (front - width + LAG) >> 1)
                last: index = min(BAND_ROWS, height - top, (front + LAG) >> 1)
                origin: index = top * width + front
                entries.read(pixels, blocks, origin, width - LAG, first, last, mixed, seen)
                for axis in range(dims):
                    memcpy(to, cython.address(weights[axis, 0]), cython.sizeof(to))
                    for lane in range(BAND_ROWS):
                        at = AXIS_STRIDE * axis + lane
                        carried[BAND_ROWS * axis + lane] = (
                            (to[AHEAD] * aged[1][at] + to[TWO_AHEAD] * aged[2][at])
                            + (to[BELOW_BEHIND] * aged[1][at - 1] + to[BELOW] * aged[2][at - 1])
                        ) + (to[BELOW_AHEAD] * aged[3][at - 1] + to[TWO_BELOW] * aged[4][at - 2])
                entries.nearest(seen, carried, winners, shown)
                memset(passes, 0, cython.sizeof(passes))
                for lane in range(first, last):
                    if not held[origin + lane * (width - LAG)]:
                        indices[top + lane, front - LAG * lane] = entries.numbers[winners[lane]]
                        passes[lane] = 1
                if cones.shape[0]:
                    _excess_light(seen, shown, cython.address(cones[0]), excess)
                for at in range(AXES * BAND_ROWS):
                    carried[at] += mixed[at] - shown[at] - excess[at]
                if entries.has_reach:
                    entries.cut(carried, winners)
                for axis in range(dims):
                    errors: cython.p_float = aged[0] + AXIS_STRIDE * axis
                    for lane in range(BAND_ROWS):
                        errors[lane] = passes[lane] * carried[BAND_ROWS * axis + lane]
                    # Lanes -2 and -1 are the band above's last rows, and ours replace them.
                    inherited: cython.p_float = errors - 2
                    inherited[0] = last_rows[0, front + 2 * LAG, axis]
                    inherited[1] = last_rows[1, front + LAG, axis] if front >= -LAG else 0
                    if front >= BAND_SLANT - LAG:
                        last_rows[0, front - BAND_SLANT + LAG, axis] = errors[BAND_ROWS - 2]
                    if front >= BAND_SLANT:
                        last_rows[1, front - BAND_SLANT, axis] = errors[BAND_ROWS - 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _insert(drawn: cython.pointer[byte], count: index, winners: cython.p_int) -> cython.void:
    """Add a row to (count, BAND_ROWS) entries, so that each lane's still rise."""
    fresh = cython.declare(byte[BAND_ROWS])
    for lane in range(BAND_ROWS):
        fresh[lane] = winners[lane]
    memset(drawn + BAND_ROWS * count, MOST_ENTRIES - 1, BAND_ROWS)
    for rank in range(count, 0, -1):
        row: cython.pointer[byte] = drawn + BAND_ROWS * rank
        for lane in range(BAND_ROWS):
            row[lane] = max(row[lane - BAND_ROWS], min(row[lane], fresh[lane]))
    for lane in range(BAND_ROWS):
        drawn[lane] = min(drawn[lane], fresh[lane])


def order(
    colors: cython.const[byte][:, ::1],  # IN (colours, 3 or 4)
    no_blocks: single[:, :, ::1],
    places: cython.const[index][::1],  # IN: of the pixels to choose for, colour by colour
    starts: cython.const[index][::1],  # IN (colours + 1,): of each colour's in `places`
    entries: Entries,  # Rising in lightness, and with a reach.
    ranks: cython.const[byte][::1],  # IN (height * width,): the draw to take, from the darkest
    draws: cython.int,  # At most MOST_DRAWS.
    indices: byte[::1],  # OUT (height * width,), at the places
) -> None:
    """Ordered dithering after Thomas Knoll: entries are drawn so that their mean is the colour."""
    mixed = cython.declare(single[AXES * BAND_ROWS])
    seen = cython.declare(single[AXES * BAND_ROWS])
    errors = cython.declare(single[AXES * BAND_ROWS])
    shown = cython.declare(single[AXES * BAND_ROWS])
    winners = cython.declare(cython.int[BAND_ROWS])
    drawn = cython.declare(byte[MOST_DRAWS * BAND_ROWS])
    with cython.nogil:
        for at in range(AXES * BAND_ROWS):
            shown[at] = 0
        for first in range(0, colors.shape[0], BAND_ROWS):
            count: index = min(BAND_ROWS, colors.shape[0] - first)
            memset(errors, 0, cython.sizeof(errors))
            entries.read(colors, no_blocks, first, 1, 0, count, mixed, seen)
            for draw in range(draws):
                entries.nearest(seen, errors, winners, shown)
                for at in range(AXES * BAND_ROWS):
                    errors[at] += mixed[at] - shown[at]
                entries.cut(errors, winners)
                _insert(drawn, draw, winners)
            for lane in range(count):
                for pixel in range(starts[first + lane], starts[first + lane + 1]):
                    place: index = places[pixel]
                    indices[place] = entries.numbers[drawn[BAND_ROWS * ranks[place] + lane]]
