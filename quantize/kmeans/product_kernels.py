"""The steps before and after the matrix product that finds the nearest centres of wide rows."""

import cython
from cython.cimports.libc.math import sqrt, sqrtf
from cython.cimports.libc.string import memchr

real = cython.typedef(cython.float)
index = cython.typedef(cython.Py_ssize_t)

LANES = 16  # Sums are kept per lane and added in a fixed tree, whatever the vector width.
FARTHEST = 1e15  # Squares stay finite. So far out, the slack makes every centre a rival.
# Bounds are kept in single precision. These margins cover the few roundings in each.
ROUNDED_DOWN, ROUNDED_UP, UNDERFLOW = 0.999999, 1.000001, 1e-20


def narrow(
    rows: cython.const[real][:, ::1],
    positions: cython.const[index][::1],
    origin: cython.const[cython.double][::1],
    middle: cython.const[cython.double][::1],  # Measured from the origin.
    scale: cython.double,
    singles: cython.float[:, ::1],  # OUT (positions, dims)
) -> None:
    """The chosen rows in single precision, measured from `middle` and scaled."""
    dims: index = rows.shape[1]
    with cython.nogil:
        for point in range(positions.shape[0]):
            row: cython.pointer[cython.const[real]] = cython.address(rows[positions[point], 0])
            single: cython.p_float = cython.address(singles[point, 0])
            for axis in range(dims):
                value: cython.double = (row[axis] - origin[axis] - middle[axis]) * scale
                value = value if value < FARTHEST else FARTHEST
                single[axis] = value if value > -FARTHEST else -FARTHEST


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_length(single: cython.p_float, dims: index) -> cython.float:
    sums = cython.declare(cython.float[LANES])
    total: cython.float = 0
    for lane in range(LANES):
        sums[lane] = 0
    for group in range(dims // LANES):
        for lane in range(LANES):
            sums[lane] += single[group * LANES + lane] * single[group * LANES + lane]
    for axis in range(dims - dims % LANES, dims):
        total += single[axis] * single[axis]
    for lane in range(4):
        sums[lane] = (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12])
    return total + (sums[0] + sums[1]) + (sums[2] + sums[3])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_distance(
    row: cython.pointer[cython.const[real]],
    origin: cython.pointer[cython.const[cython.double]],
    center: cython.pointer[cython.const[cython.double]],
    dims: index,
) -> cython.double:
    sums = cython.declare(cython.double[LANES])
    total: cython.double = 0
    gap: cython.double
    for lane in range(LANES):
        sums[lane] = 0
    for group in range(dims // LANES):
        for lane in range(LANES):
            at: index = group * LANES + lane
            gap = row[at] - origin[at] - center[at]
            sums[lane] += gap * gap
    for axis in range(dims - dims % LANES, dims):
        gap = row[axis] - origin[axis] - center[axis]
        total += gap * gap
    for lane in range(4):
        sums[lane] = (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12])
    return total + (sums[0] + sums[1]) + (sums[2] + sums[3])


def settle(
    rows: cython.const[real][:, ::1],
    positions: cython.const[index][::1],
    origin: cython.const[cython.double][::1],
    centers: cython.const[cython.double][:, ::1],  # Measured from the origin.
    singles: cython.float[:, ::1],
    products: cython.float[:, ::1],  # (positions, centres)
    lower: cython.float[::1],  # Bounds on half of each narrowed centre's squared length.
    upper: cython.float[::1],
    rounding: cython.float,  # The same for a product, as a share of its row's squared length.
    measures: cython.bint,  # Whether the distances are wanted, where only one centre is left.
    labels: cython.int[::1],  # OUT
    distances: cython.double[::1],  # OUT
) -> None:
    """Measure exactly each centre that rounding could have made the nearest. Mostly that is one."""
    dims: index = rows.shape[1]
    count: cython.int = centers.shape[0]
    center: cython.int
    with cython.nogil:
        for point in range(positions.shape[0]):
            product: cython.p_float = cython.address(products[point, 0])
            reach: cython.float = upper[0] - product[0]
            for center in range(count):
                score: cython.float = upper[center] - product[center]
                reach = score if score < reach else reach
            reach += rounding * _squared_length(cython.address(singles[point, 0]), dims)
            first: cython.int = count
            last: cython.int = 0
            for center in range(count):
                rival: cython.int = -cython.cast(
                    cython.int, lower[center] - product[center] <= reach
                )
                first = min(first, center | (count & ~rival))
                last = max(last, center & rival)
            if first == last and not measures:
                labels[point] = first
                continue
            for center in range(first, last + 1):
                if lower[center] - product[center] <= reach:
                    distance: cython.double = _squared_distance(
                        cython.address(rows[positions[point], 0]),
                        cython.address(origin[0]),
                        cython.address(centers[center, 0]),
                        dims,
                    )
                    if center == first or distance < distances[point]:
                        labels[point] = center
                        distances[point] = distance


def bound_below(
    singles: cython.float[:, ::1],
    products: cython.float[:, ::1],
    lower: cython.float[::1],
    rounding: cython.float,
    to_extents: cython.float,  # From narrowed lengths.
    travelled: cython.float[::1],
    places: cython.const[index][::1],  # In `bounds`, of the first so many rows of the product.
    bounds: cython.float[:, ::1],  # OUT
) -> None:
    """The least that each centre can be from each row, plus the way that it has travelled."""
    count: index = products.shape[1]
    shrink: cython.float = ROUNDED_DOWN
    farthest: cython.float = FARTHEST
    with cython.nogil:
        for point in range(places.shape[0]):
            product: cython.p_float = cython.address(products[point, 0])
            bound: cython.p_float = cython.address(bounds[places[point], 0])
            length: cython.float = _squared_length(
                cython.address(singles[point, 0]), singles.shape[1]
            )
            length -= 2 * rounding * length + UNDERFLOW
            for center in range(count):
                half: cython.float = lower[center] - product[center]
                square: cython.float = length + half + half
                least: cython.float = sqrtf(square if square > 0 else 0) * to_extents
                least = (least + travelled[center]) * shrink
                bound[center] = least if least < farthest else farthest


def prune(
    rows: cython.const[real][:, ::1],
    positions: cython.const[index][::1],
    origin: cython.const[cython.double][::1],
    centers: cython.const[cython.double][:, ::1],
    has_moved: cython.uchar[::1],  # Each centre, since `distances` were measured.
    travelled: cython.float[::1],  # In extents, as are `separations` and `bounds`.
    separations: cython.float[:, ::1],
    to_extents: cython.double,
    most_rivals: cython.int,
    scratch: cython.uchar[::1],  # (centres,)
    bounds: cython.float[:, ::1],  # IN and OUT, as are the next two.
    labels: cython.int[::1],
    distances: cython.double[::1],
) -> None:
    """Measure the centres that may be nearer than a row's own. With too many, its label is -1."""
    dims: index = rows.shape[1]
    count: cython.int = centers.shape[0]
    is_rival: cython.p_uchar = cython.address(scratch[0])
    way: cython.p_float = cython.address(travelled[0])
    zero: cython.pointer[cython.const[cython.double]] = cython.address(origin[0])
    center: cython.int
    with cython.nogil:
        for point in range(positions.shape[0]):
            own: cython.int = labels[point]
            labels[point] = -1
            if own >= count:
                continue
            row: cython.pointer[cython.const[real]] = cython.address(rows[positions[point], 0])
            least: cython.double = distances[point]
            if has_moved[own]:
                least = _squared_distance(row, zero, cython.address(centers[own, 0]), dims)
            radius: cython.float = min(sqrt(least) * to_extents * ROUNDED_UP + UNDERFLOW, FARTHEST)
            bound: cython.p_float = cython.address(bounds[point, 0])
            separation: cython.p_float = cython.address(separations[own, 0])
            rivals: cython.int = 0
            for center in range(count):
                may_win: cython.int = (bound[center] <= radius + way[center]) & (
                    separation[center] <= radius + radius
                )
                is_rival[center] = may_win
                rivals += may_win
            rivals -= is_rival[own]
            is_rival[own] = 0
            if rivals > most_rivals:
                continue
            center = -1
            for _ in range(rivals):
                found: cython.p_void = memchr(is_rival + center + 1, 1, count - center - 1)
                center = cython.cast(cython.p_uchar, found) - is_rival
                square: cython.double = _squared_distance(
                    row, zero, cython.address(centers[center, 0]), dims
                )
                bound[center] = min(
                    (sqrt(square) * to_extents + way[center]) * ROUNDED_DOWN, FARTHEST
                )
                if square < least or (square == least and center < own):
                    own, least = center, square
            labels[point], distances[point] = own, least


def measure_all(
    rows: cython.const[real][:, ::1],
    positions: cython.const[index][::1],
    origin: cython.const[cython.double][::1],
    centers: cython.const[cython.double][:, ::1],
    squares: cython.double[:, ::1],  # OUT (positions, centres)
) -> None:
    with cython.nogil:
        for point in range(positions.shape[0]):
            for center in range(centers.shape[0]):
                squares[point, center] = _squared_distance(
                    cython.address(rows[positions[point], 0]),
                    cython.address(origin[0]),
                    cython.address(centers[center, 0]),
                    rows.shape[1],
                )
