"""Turns a Pillow image or an array into a picture of 8-bit pixels, with alpha if it has any."""

from typing import Any

import numpy as np
from PIL import Image

from quantize.color.alpha import has_unused_alpha, without_unused_alpha
from quantize.color.spaces import pixel_kernels
from quantize.errors import QuantizeError
from quantize.files.images.picture import COLOR_SPACE, LOW_BITS, ColorTags, Picture
from quantize.files.images.profiles import converter, is_rgb_space, is_srgb, to_srgb
from quantize.support.arrays import Array, Uint8Array
from quantize.support.threads import in_parallel, spans

PIXELS_PER_STRIP = 1 << 19  # Pillow copies what it exports twice over; strips keep that small.
BITS_PER_SAMPLE_TAG, PHOTOMETRIC_TAG, SAMPLE_FORMAT_TAG = 258, 262, 339
WHITE_16, LEVEL_16 = 65535, 257  # White, and one 8-bit level, in 16 bits.
COLOR_MODES = {"1": "L", "L": "L", "LA": "L", "La": "L", "CMYK": "CMYK"}


def _scaled(samples: Array, white: float, kind: Any) -> Array:
    rounded: Array = (samples * np.float32(np.iinfo(kind).max / white) + np.float32(0.5)).astype(
        kind
    )
    return rounded


def array_picture(array: Array) -> Picture:
    """Of grey, RGB or RGBA samples."""
    if array.ndim not in (2, 3) or not array.size or (array.ndim == 3 and array.shape[2] > 4):
        raise QuantizeError(
            f"the shape must be (height, width) or (height, width, 1 to 4), not {array.shape}"
        )
    array = np.atleast_3d(array)
    if array.dtype.kind == "f":
        if not (array.min() >= 0 and array.max() <= 1):
            found = "NaN" if np.isnan(array).any() else f"{array.min():g} to {array.max():g}"
            raise QuantizeError(f"float samples must lie in [0, 1], but these hold {found}")
        floats, array = array, _scaled(array, 1, np.uint8)
        # Levels that were only divided by 255 are all there again.
        is_exact = np.array_equal((array / 255).astype(floats.dtype), floats)
        return _of_channels(array)._replace(dropped=() if is_exact else (LOW_BITS,))
    if array.dtype.kind == "u" and array.itemsize == 2:
        return deep_picture(array, ColorTags())
    if array.dtype.kind != "b" and array.dtype != np.uint8:
        raise QuantizeError(f"samples must be uint8, uint16 or float, not {array.dtype}")
    return _of_channels(array * np.uint8(255) if array.dtype.kind == "b" else array)


def _of_channels(array: Uint8Array) -> Picture:
    if array.shape[2] < 3:
        array = array[..., [0, 0, 0, 1][: array.shape[2] + 2]]
    # A copy, since the result goes on referring to it.
    return Picture(without_unused_alpha(np.array(array, order="C"))[None])


def _conversion(
    tags: ColorTags, mode: str, keeps_space: bool
) -> tuple[ColorTags, ColorTags | None]:
    """The tags to convert by, and those of the space that the pixels stay in."""
    stays = keeps_space and is_rgb_space(tags, mode) and not is_srgb(tags, mode)
    return (ColorTags(), tags) if stays else (tags, None)


def _as_rgb(samples: Uint8Array, shape: tuple[int, ...]) -> Uint8Array:
    """Pixels of four bytes, packed into three where they lie."""
    pixel_kernels().drop_fourth_bytes(samples)
    return samples[: len(samples) // 4 * 3].reshape(*shape, 3)


def decoded_in_place(image: Image.Image) -> Uint8Array:
    """The pixels of an RGB image that is not loaded yet, and that this closes.

    Pillow decodes into our memory, so that there are never two copies.
    """
    count, shape = image.width * image.height, (image.height, image.width)
    samples = np.zeros(4 * count, np.uint8)
    image.im = lent = Image.frombuffer("RGBX", image.size, samples, "raw", "RGBX", 0, 1).im
    image.load()
    if image.im is not lent:  # Pillow does not promise to keep it.
        samples[:] = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8)
    image.close()
    del lent
    _as_rgb(samples, shape)
    samples.resize((*shape, 3), refcheck=False)  # Gives back the last quarter.
    return samples


def owned_picture(pixels: Uint8Array, tags: ColorTags, keeps_space: bool) -> Picture:
    """Of RGB or RGBA pixels that nothing else holds, and that are converted where they lie."""
    if has_unused_alpha(pixels):
        pixels = _as_rgb(pixels.reshape(-1), pixels.shape[:2])
    tags, space = _conversion(tags, "RGB", keeps_space)
    if is_srgb(tags, "RGB"):
        return Picture(pixels[None], space=space)

    def convert(rows: slice) -> None:
        pixels[rows] = to_srgb(pixels[rows], tags)

    in_parallel(convert, spans(len(pixels), PIXELS_PER_STRIP // pixels.shape[1]))
    return Picture(pixels[None], dropped=(COLOR_SPACE,))


def deep_picture(
    samples: Array, tags: ColorTags, key: object = None, keeps_space: bool = False
) -> Picture:
    """Of (height, width, 1 to 4) 16-bit samples; `key` is the transparent colour."""
    height, width, channels = samples.shape
    mode, colors = ("L", 1) if channels < 3 else ("RGB", 3)
    tags, space = _conversion(tags, mode, keeps_space)
    convert, has_alpha = converter(tags, mode), channels > colors or key is not None
    pixels = np.empty((height, width, 3 + has_alpha), np.uint8)

    def shown(levels: Array) -> Array:
        plane = levels[..., 0] if colors == 1 else levels[..., :3]
        return convert(Image.fromarray(np.minimum(plane, 255).astype(np.uint8))).astype(np.float32)

    def export(rows: slice) -> bool:
        # Converters take 8 bits. Going between two levels keeps a linear file's shadows smooth.
        levels, rest = np.divmod(samples[rows], LEVEL_16)
        low, share = shown(levels), rest[..., :colors] / np.float32(LEVEL_16)
        pixels[rows, :, :3] = low + share * (shown(levels + 1) - low) + np.float32(0.5)
        if channels > colors:
            pixels[rows, :, 3] = _scaled(samples[rows, :, -1], WHITE_16, np.uint8)
        elif has_alpha:
            pixels[rows, :, 3] = (samples[rows] != key).any(axis=2) * np.uint8(255)
        return bool(rest.any())

    has_low_bits = any(in_parallel(export, spans(height, PIXELS_PER_STRIP // width)))
    dropped = (LOW_BITS,) * has_low_bits + (COLOR_SPACE,) * (not is_srgb(tags, mode))
    return Picture(without_unused_alpha(pixels)[None], space=space, dropped=dropped)


def _deep_grey(image: Image.Image) -> Array:
    """16-bit samples from 16-bit, 32-bit or float ones, scaled by their nominal white."""
    samples, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "I" and tags and tags.get(SAMPLE_FORMAT_TAG, (1,))[0] == 1:
        samples = samples.view(np.uint32)  # Pillow takes unsigned samples for signed ones.
    low, high = float(samples.min()), float(samples.max())
    if not np.isfinite([low, high]).all():
        raise QuantizeError("the picture holds NaN or infinite samples")
    if image.mode.startswith("I;16"):
        whites = [2 ** tags.get(BITS_PER_SAMPLE_TAG, (16,))[0] - 1]
    else:  # No range is stored. Rendered floats overshoot 1 a little, and then set their own.
        whites = [1, min(high, 2), 255, WHITE_16] if image.mode == "F" else [255, WHITE_16]
    black = min(low, 0)
    white = next(white for white in [*whites, high] if white >= high)
    grey = _scaled(samples - black if black else samples, white - black, np.uint16)
    is_white_zero = tags.get(PHOTOMETRIC_TAG) == 0  # Which Pillow undoes only up to 8 bits.
    return (WHITE_16 - grey if is_white_zero else grey)[..., None]


def _color_key(image: Image.Image) -> object:
    """The transparent colour on the scale of the 8-bit samples, which Pillow leaves it off."""
    key, depth = image.info.get("transparency"), image.info.get("depth")
    if image.mode == "RGB" and isinstance(key, tuple) and (depth == 16 or max(key) > 255):
        return tuple(value >> 8 for value in key)
    if image.mode == "L" and isinstance(key, int):
        for bits in (2, 4):
            step = 255 // (2**bits - 1)
            # An image that the caller loaded has lost its depth, but its levels still show it.
            if key < 2**bits and (depth == bits if depth else not (np.asarray(image) % step).any()):
                return key * step
    return None if isinstance(key, str) else key


def _pixels(image: Image.Image, tags: ColorTags) -> Uint8Array:
    key = _color_key(image)
    palette_alpha = image.palette is not None and image.palette.mode.endswith("A")
    has_alpha = key is not None or image.mode.endswith(("A", "a")) or palette_alpha
    color_mode = COLOR_MODES.get(image.mode, "RGB")
    convert = converter(tags, color_mode)
    pixels = np.empty((image.height, image.width, 3 + has_alpha), np.uint8)

    def export(rows: slice) -> None:
        whole = rows.stop - rows.start == image.height and "transparency" not in image.info
        strip = image if whole else image.crop((0, rows.start, image.width, rows.stop))
        if not whole:
            strip.info = {} if key is None else {"transparency": key}
        if has_alpha:
            strip = (strip.convert("LA") if strip.mode == "La" else strip).convert("RGBA")
            if not is_srgb(tags, color_mode):
                alpha = strip.getchannel("A")
                strip = Image.fromarray(convert(strip.convert(color_mode)))
                strip.putalpha(alpha)
            pixels[rows] = np.asarray(strip)
        else:
            pixels[rows] = convert(strip if strip.mode == color_mode else strip.convert(color_mode))

    in_parallel(export, spans(image.height, PIXELS_PER_STRIP // image.width))
    return pixels


def _stored_palette(image: Image.Image, tags: ColorTags) -> "Uint8Array | None":
    """An indexed image's entries in their order, converted as its pixels are."""
    if image.mode != "P" or not (count := min(256, len(image.getpalette() or ()) // 3)):
        return None
    entries = image.resize((count, 1), Image.Resampling.NEAREST)
    entries.frombytes(bytes(range(count)))
    colors: Uint8Array = _pixels(entries, tags)[0]
    return colors


def image_picture(image: Image.Image, tags: ColorTags, keeps_space: bool = False) -> Picture:
    """Of a loaded image's current frame, in sRGB unless it `keeps_space` and that is an RGB one."""
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        key = image.info.get("transparency")
        return deep_picture(
            _deep_grey(image), tags, key if isinstance(key, int) else None, keeps_space
        )
    mode = COLOR_MODES.get(image.mode, "RGB")
    tags, space = _conversion(tags, mode, keeps_space)
    bits = getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE_TAG, (image.info.get("depth"),))[0]
    dropped = (LOW_BITS,) * (isinstance(bits, int) and bits > 8)
    dropped += (COLOR_SPACE,) * (image.mode == "LAB" or not is_srgb(tags, mode))
    palette = _stored_palette(image, tags)
    indices = None if palette is None else np.asarray(image)[None]
    if palette is not None and indices is not None and indices.max() >= len(palette):
        indices = None
    frames = without_unused_alpha(_pixels(image, tags))[None]
    return Picture(frames, palette=palette, indices=indices, space=space, dropped=dropped)
