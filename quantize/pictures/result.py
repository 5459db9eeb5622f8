"""A quantized picture, which can measure, save and plot itself."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from quantize.color import error
from quantize.color.alpha import PIXELS_PER_PART, hardened, with_alpha
from quantize.errors import check_choice, error_context
from quantize.files.destination import Destination
from quantize.files.disk import PathLike
from quantize.files.images import writing
from quantize.files.images.clip import Clip, summed, words
from quantize.files.images.picture import HIDDEN_COLORS, Picture
from quantize.files.images.profiles import to_srgb
from quantize.pictures.moving import in_channels
from quantize.pictures.palette import Palette
from quantize.pictures.pipeline import PaletteFit
from quantize.stages.histogram import count_distinct
from quantize.stages.remap import count_entries
from quantize.support.arrays import Array, Uint8Array
from quantize.support.text import decibels
from quantize.support.threads import in_parallel, spans

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from quantize.pictures.animate import Animation
    from quantize.plots.style import Sheet


class Result:
    """What `quantize` returns.

    Attributes:
        palette: the colours, with the share of the pixels that each has.
        indices: (height, width) uint8; (frames, height, width) for an animation.
    """

    def __init__(
        self,
        picture: Picture,
        palette: Palette,
        indices: "Uint8Array | Clip",
        fit: PaletteFit | None = None,
        background: tuple[int, ...] = error.WHITE,
    ) -> None:
        self.fit, self.picture, self.palette, self.background = fit, picture, palette, background
        self.clip = indices if isinstance(indices, Clip) else None
        self.frames = indices.first[None] if isinstance(indices, Clip) else indices  # The first.
        self.pixel_count = self.frames.size * (len(self.clip) if self.clip else 1)

        def count(part: Uint8Array) -> Array:
            return count_entries(part, len(palette))

        palette.shares = (
            summed(count, self.clip) if self.clip else count(self.frames)
        ) / self.pixel_count
        palette.inputs = picture.inputs
        if self.clip:  # Its frames are read from their sources again, which may change later.
            _ = self._losses

    def __repr__(self) -> str:
        height, width = self.frames.shape[1:]
        return f"<Result {width}x{height}, {len(self.palette)} colours, PSNR {self.psnr:.2f} dB>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_array(), dtype)

    def _repr_png_(self) -> bytes:
        return self.to_bytes()

    @cached_property
    def indices(self) -> Uint8Array:
        return self.clip.stacked() if self.clip else self.frames[0]

    def _losses_in(self, pixels: Uint8Array, indices: Uint8Array) -> Array:
        """The squared error, and how many clear and translucent pixels are not as they were."""
        colors = self.palette.colors
        losses = np.array([error.squared_error(pixels, indices, colors), 0, 0])
        if pixels.shape[-1] == 4:
            own, shown = words(pixels[0]), words(with_alpha(colors)[None])[0]

            def changed(rows: slice) -> tuple[int, int]:
                unseen = own[rows] >> 24 < 255
                stored = own[rows][unseen]
                alphas = stored[stored != shown.take(indices[0, rows][unseen])] >> 24
                return int(np.count_nonzero(alphas == 0)), int(np.count_nonzero(alphas))

            parts = spans(len(own), PIXELS_PER_PART // own.shape[1])
            losses[1:] = np.sum(in_parallel(changed, parts), axis=0)
        return losses

    @cached_property
    def _losses(self) -> Array:
        if not (self.picture.clip and self.clip):
            return self._losses_in(self.picture.frames, self.frames)
        return summed(
            lambda pixels, indices: self._losses_in(
                in_channels(pixels, self.picture), indices[None]
            ),
            self.picture.clip,
            self.clip,
        )

    @property
    def mse(self) -> float:
        """Squared error on the 0-255 scale, summed over R, G and B and averaged over pixels."""
        return float(self._losses[0] / self.pixel_count)

    @property
    def psnr(self) -> float:
        """In decibels, from `mse / 3`; infinite when nothing changed."""
        return error.psnr(self.mse)

    @property
    def dropped(self) -> tuple[str, ...]:
        """What the input holds and the result does not, which `mse` leaves out."""
        dropped, (squared_error, clear, translucent) = self.picture.dropped, self._losses
        # With no error, any pixel that differs does so in what its alpha hides.
        is_hiding = clear or (translucent and not squared_error)
        return (*dropped, HIDDEN_COLORS) if is_hiding and HIDDEN_COLORS not in dropped else dropped

    @property
    def lossless(self) -> bool:
        """Whether every sample is as the input stored it."""
        return not self.mse and not self.dropped

    def to_array(self) -> Uint8Array:
        """The rebuilt pixels: uint8, shaped as `indices` with a last axis of 3 or 4."""
        return self.palette.colors.take(self.indices, axis=0)

    def to_image(self) -> Image.Image:
        """A Pillow image in mode P; of an animation, the first frame."""
        return writing.indexed_image(self.frames[0], self.palette.colors)

    def to_bytes(self, format: str = "png") -> bytes:
        """The file that `save` writes.

        Args:
            format: "png", "gif", "webp", "bmp" or "tiff".
        """
        check_choice("format", format.lower(), [suffix[1:] for suffix in writing.FORMATS])
        kind, picture = writing.FORMATS[f".{format.lower()}"], self.picture
        colors = to_srgb(self.palette.colors, picture.space)
        colors = hardened(colors, self.background) if kind == "GIF" else colors
        return writing.encode(self.frames, colors, kind, picture.dpi, self.clip)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the picture.

        Args:
            path: its extension gives the format.
            force: whether an input may be replaced.
        """
        kind = writing.format_of(path)
        with error_context(path):
            data = self.to_bytes(kind)
        Destination(os.fspath(path), self.picture.inputs, force).write(data)

    def plot(self, *, title: str | None = None, output_bytes: int | None = None) -> "Figure":
        """The comparison with the original, as a Matplotlib figure.

        Args:
            title: in place of the file's name.
            output_bytes: the size to state, in place of that as a PNG.
        """
        return self.comparison(title, output_bytes).offered()

    def animate(self, *, title: str | None = None) -> "Animation":
        """k-means at work on the picture's colours, ending on this result.

        Args:
            title: in place of the file's name.
        """
        from quantize.pictures.animate import animate_picture

        return animate_picture(self, title)

    def comparison(self, title: str | None = None, output_bytes: int | None = None) -> "Sheet":
        """For the commands: `plot`, without handing the figure to pyplot."""
        from quantize.plots.comparison import Comparison, comparison_figure

        frames = self.picture.frames
        assert self.palette.shares is not None
        return comparison_figure(
            Comparison(
                title=os.path.basename(self.picture.name) if title is None else title,
                original=frames[0],
                indices=self.frames[0],
                colors=self.palette.colors,
                shares=self.palette.shares,
                named=self.palette.named_counts(self.pixel_count),
                pixel_count=self.pixel_count,
                original_colors=count_distinct(frames.reshape(-1, frames.shape[3])),
                fidelity=decibels(self.psnr, self.lossless),
                input_bytes=self.picture.file_bytes,
                output_bytes=output_bytes or len(self.to_bytes()),
            )
        )
