"""Mixes palette entries, so that an area's mean matches the original's."""

import functools
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image

from quantize.color import eye
from quantize.color.spaces import ALPHA_SCALE, RGB, Space
from quantize.kmeans.points import nearest_in_blocks, rows_to_blocks
from quantize.stages.fit_palette import LUMA
from quantize.stages.histogram import color_keys, key_order, runs
from quantize.stages.holding import held_pixels
from quantize.stages.strips import in_strips
from quantize.support import compiled
from quantize.support.arrays import Array, Uint8Array

# The weights of the error for one ahead, two ahead, the three below, and two below. Atkinson's own
# passes on three quarters and so loses the darkest and lightest tones; strength 0.75 is that.
FLOYD_STEINBERG = np.array([7, 0, 3, 5, 1, 0]) / 16
DIFFUSIONS = {
    "perceptual": FLOYD_STEINBERG,
    "floyd-steinberg": FLOYD_STEINBERG,
    "atkinson": np.ones(6) / 6,
}
# Mixing two entries leaves errors of up to half their distance, and a little more among several.
REACH = 0.75
# What fading leaves over areas of 4x4 pixels is taken off the colours to match, up to this much.
CORRECTED_SCALE, MOST_CORRECTION = 2, 2
# An ordered mix is of one colour, so its error cannot smear. It is cut only with a fitted palette,
# where drawing a far entry would leave specks.
ORDERED_REACH = 1.5
FEWEST_DRAWS, LEVELS_PER_DRAW = 8, 2  # An ordered mix has steps about this fine.

OPAQUE = 254.5 * ALPHA_SCALE  # From here up, the alpha coordinate is that of 255.
LIGHTNESS, RGB_LIGHTNESS = (1, 0, 0), (0.44, 0.875, 0.17)  # Directions, of at most unit length.
NO_BLOCKS = np.empty((0, 3, 64), np.float32)


def _kernels() -> Any:
    return compiled.load("stages/dither_kernels.py")


@functools.cache
def thresholds(method: str) -> Array:
    """An ordered dither's tile, of values between 0 and 1."""
    if method == "blue-noise":  # From scripts/blue_noise.py.
        with files("quantize.stages").joinpath("blue_noise.png").open("rb") as file:
            mask: Array = (np.asarray(Image.open(file)) + 0.5) / 256
            return mask
    matrix = np.zeros((1, 1))
    while len(matrix) < 8:
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    return (matrix + 0.5) / matrix.size


def error_reach(centers: Array) -> Array:
    """For each entry, the largest error that a mix with its neighbours explains.

    A larger one comes from a colour that the palette cannot reach, and would only smear.
    Two entries are neighbours if no third is clearly nearer to the point between them.
    """
    rows = centers.astype(np.float32)
    one, other = np.triu_indices(len(rows), 1)
    ends = rows.take(one, axis=0), rows.take(other, axis=0)
    lengths = np.einsum("ij,ij->i", ends[0] - ends[1], ends[0] - ends[1])
    nearest = nearest_in_blocks(rows_to_blocks((ends[0] + ends[1]) / 2), centers)[1][: len(one)]
    table = np.zeros((len(rows), len(rows)), np.float32)
    table[one, other] = table[other, one] = lengths * (nearest >= lengths / 4 * 0.99)
    reach: Array = np.float32(REACH) * np.sqrt(table.max(axis=1))
    return reach


def _flattening(centers: Array, axis_weights: Array) -> Array:
    """The (3, 4) mixing that takes out the directions in which a palette has no extent.

    Error along them could only pile up. With alpha nothing is taken out, since the kernels read
    opacity from the last axis.
    """
    middle = centers.mean(axis=0)
    spreads, axes = np.linalg.eigh((centers - middle).T @ (centers - middle))
    spanned = axes[:, spreads >= len(centers) / 4]  # More than rounding gives.
    if centers.shape[1] == 4 or spanned.shape[1] == 3:
        return np.eye(3, 4)
    weighted = spanned.T * axis_weights
    matrix = spanned @ np.linalg.inv(weighted @ spanned) @ weighted
    return np.column_stack([matrix, middle - matrix @ middle])


def _coordinates(palette: Uint8Array, method: str, is_fitted: bool) -> tuple[Space, list[Array]]:
    """The space of the pixels' own coordinates, and the kernel's matrices from there."""
    choosing = eye.eye_space(*eye.mixing_of(method).choosing)
    if method == "perceptual" and is_fitted:
        return choosing, [np.eye(3, 4)]  # The kernel adds the light that mixing gains.
    if method == "perceptual":
        # Given entries can lie too far apart for that, so they are chosen in linear light too.
        mixing = _flattening(eye.LINEAR.coordinates(palette), np.ones(3))
        mixing[0, 3] -= eye.LINEAR.coordinates(np.zeros((1, 3), np.uint8))[0, 0]
        return eye.LINEAR, [mixing]
    if not is_fitted:
        # Weighing the channels as luma does gives a colour its proper grey among greys.
        return RGB, [_flattening(RGB.coordinates(palette), LUMA)]
    # Squares and square roots do as well here as the true curves, in a fraction of the time. Near
    # grey they cancel, which gives the mixing.
    cones, axes = np.array(eye.CONES), np.array(choosing.to_axes) / eye.UNIT
    mixing = (axes[:, :, None] * cones).sum(axis=1)
    return RGB, [np.column_stack([matrix, np.zeros(3)]) for matrix in (mixing, cones, axes)]


def _times(matrix: Array, rows: Array) -> Array:
    """(n, 3 or 4) rows by a (3, 4) matrix, as the kernel does it. Alpha stays."""
    return np.hstack([(rows[:, None, :3] * matrix[:, :3]).sum(axis=2) + matrix[:, 3], rows[:, 3:]])


def _by_color(pixels: Uint8Array, places: Array) -> tuple[Array, Array]:
    """The places sorted by their pixels' colours, and where each colour starts, then the end."""
    keys = color_keys(pixels).take(places)
    order = key_order(keys)
    return places.take(order), runs(keys.take(order))[1].astype(np.intp)


class Ditherer:
    """One palette and one method.

    `perceptual` mixes light, and the others stored values. With a fitted palette, all of them pick
    the entry that the eye finds nearest; `flats` are then the picture's flat colours, and None for
    a palette that was given.
    """

    def __init__(
        self, palette: Uint8Array, method: str, strength: float, flats: "Uint8Array | None"
    ) -> None:
        self.palette, self.method, self.strength, self.flats = palette, method, strength, flats
        self.mixes_light, self.is_fitted = method == "perceptual", flats is not None
        self.space, matrices = _coordinates(palette, method, self.is_fitted)
        own = self.space.coordinates(palette)
        mixed = seen = _times(matrices[0], own)
        if len(matrices) > 1:
            seen = _times(matrices[2], np.sqrt(_times(matrices[1], own**2)))
        light = np.array(LIGHTNESS if self.is_fitted or self.mixes_light else RGB_LIGHTNESS)
        order = np.argsort((seen[:, :3] * light).sum(axis=1), kind="stable")
        self.fades = self.is_fitted and method in DIFFUSIONS
        self.reach = np.empty(0) if self.fades else error_reach(mixed[order])
        reach = self.reach
        if self.mixes_light:  # In linear light the dark entries crowd, and must mix with far ones.
            reach = np.full_like(reach, reach.max(initial=0))
        elif method not in DIFFUSIONS:
            longest = _kernels().LONGEST_ERROR
            reach = ORDERED_REACH * reach if self.is_fitted else np.full_like(reach, longest)
        floats = functools.partial(np.ascontiguousarray, dtype=np.float32)
        self.entries = _kernels().Entries(
            floats(seen[order]), floats(mixed[order]), order.astype(np.uint8), floats(matrices),
            floats(reach), floats(light), ALPHA_SCALE,
        )  # fmt: skip

    def __call__(self, frames: Uint8Array) -> Uint8Array:
        """Indices for (frames, height, width, 3 or 4) pixels."""
        corrects = self.mixes_light and self.is_fitted
        return in_strips(
            frames,
            lambda area: self.strip(np.ascontiguousarray(frames[area]), area.rows.start, corrects),
        )

    def strip(self, strip: Uint8Array, top: int = 0, corrects: bool = False) -> Uint8Array:
        pixels = strip.reshape(-1, strip.shape[2])
        indices, held = held_pixels(strip, self.palette, self.flats)
        if self.method not in DIFFUSIONS:
            # A mix depends on the colour alone, and most colours occur many times.
            places, starts = _by_color(pixels, np.flatnonzero(~held))
            colors, ranks = pixels.take(places[starts[:-1]], axis=0), self._ranks(top, *held.shape)
            _kernels().order(
                colors, NO_BLOCKS, places, starts, self.entries, *ranks, indices.ravel()
            )
            return indices
        blocks = self.space.blocks(pixels) if self.mixes_light else NO_BLOCKS
        inputs = pixels, blocks, held.view(np.uint8).ravel(), self.entries
        self._diffuse(inputs, indices)
        if corrects:
            self._correct(blocks, strip, self.palette.take(indices, axis=0))
            self._diffuse(inputs, indices)
        return indices

    def _diffuse(self, inputs: tuple[Any, ...], indices: Uint8Array) -> None:
        light, color = eye.mixing_of(self.method).passed_on if self.fades else (1, 1)
        passed = self.strength * np.array([light, color, color, color])
        weights = np.outer(passed, DIFFUSIONS[self.method]).astype(np.float32)
        axes = np.array(self.space.to_axes or np.eye(3))
        cones = np.array(
            [np.linalg.inv(axes), axes] if self.mixes_light and self.is_fitted else [], np.float32
        )
        last_rows = np.zeros((2, indices.shape[1] + _kernels().LAST_ROWS_MARGIN, 4), np.float32)
        _kernels().diffuse(*inputs, weights, cones.ravel(), last_rows, indices)

    def _ranks(self, top: int, height: int, width: int) -> tuple[Uint8Array, int]:
        """Which draw each pixel of an ordered dither takes, and the number of draws."""
        step = float(np.median(self.reach)) / REACH
        draws = FEWEST_DRAWS
        while draws < _kernels().MOST_DRAWS and draws * LEVELS_PER_DRAW < step:
            draws *= 2
        # At strength 0, every pixel takes the middle draw.
        tile = (draws * (0.5 + self.strength * (thresholds(self.method) - 0.5))).astype(np.uint8)
        rows = tile[np.arange(top, top + height) % len(tile)]
        return np.tile(rows, -(-width // len(tile)))[:, :width].ravel(), draws

    def _correct(self, blocks: Array, strip: Uint8Array, shown: Uint8Array) -> None:
        """Shift the colours in `blocks` against the tint that a first pass left."""
        wanted, got = (
            eye.coarser_scales(self.space, self.space.planes(rows), CORRECTED_SCALE + 1)[-1]
            for rows in (strip, shown)
        )
        height, width = strip.shape[:2]
        shift = np.zeros(blocks[:, 0].size, np.float32)
        for axis in (1, 2):
            tint = np.pad(got[axis] - wanted[axis], 1, "edge")
            tint = (tint[:-2] + 3 * tint[1:-1] + tint[2:]) / 5
            tint = (tint[:, :-2] + 3 * tint[:, 1:-1] + tint[:, 2:]) / 5
            tint = self.strength * tint.clip(-MOST_CORRECTION, MOST_CORRECTION)
            box = (0, 0, width / 2**CORRECTED_SCALE, height / 2**CORRECTED_SCALE)
            smooth = Image.fromarray(tint).resize((width, height), Image.Resampling.BILINEAR, box)
            shift[: height * width] = np.asarray(smooth).ravel()
            blocks[:, axis] -= shift.reshape(len(blocks), -1)
