import colorsys

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import (
    decoded,
    distinct_colors,
    each_method,
    each_space,
    flat,
    gradient,
    noise,
    photo,
    saved,
)

from quantize import quantize, quantize_files
from quantize.color.notation import LUMINANCE
from quantize.color.score import ssimulacra2
from quantize.color.spaces import srgb_to_linear

INKS = "#191e21,#e8e8e8,#2157ba,#125f20,#b21318,#efde44"
each_ordered = pytest.mark.parametrize("dither", ["bayer", "blue-noise"])


def mixed(pixels, dither):
    """The mean of each column: of its light for `perceptual`, and else of its stored values."""
    if dither == "perceptual":
        return (
            255
            * srgb_to_linear(pixels / 255).mean(axis=0)
            @ np.resize(LUMINANCE, pixels.shape[2])
            / sum(LUMINANCE[: pixels.shape[2]])
        )
    return pixels.mean(axis=(0, 2))


@each_method
@each_space
class TestDithering:
    def test_it_differs_unless_its_strength_is_zero(self, dither, space):
        plain = quantize(gradient(), 4, space=space).indices
        assert (quantize(gradient(), 4, space=space, dither=dither).indices != plain).any()
        assert (
            quantize(gradient(), 4, space=space, dither=dither, dither_strength=0).indices == plain
        ).all()

    def test_flat_areas_stay_flat(self, dither, space):
        pixels = gradient()
        pixels[:, 32:] = 198
        assert (quantize(pixels, 8, space=space, dither=dither).to_array()[:, 32:] == 198).all()

    @pytest.mark.parametrize(
        "palette",
        ["black,white", "black,#0a0a0a,white", "black,white,red", "black,white,red,lime,blue"],
    )
    def test_a_ramp_keeps_its_tones(self, dither, space, palette):
        ramp = np.arange(256, dtype=np.uint8)[None].repeat(96, axis=0).repeat(2, axis=1)
        shown = quantize(ramp, palette=palette, space=space, dither=dither).to_array()[16:]
        tones, wanted = (
            mixed(one, dither).reshape(-1, 32).mean(axis=1) for one in (shown, ramp[..., None])
        )
        assert np.abs(tones - wanted).max() < 4

    @pytest.mark.parametrize(
        "palette", ["#404040,#c0c0c0", "#404040,#c0c0c0,#504030,#305040,#404050"]
    )
    def test_error_does_not_run_away(self, dither, space, palette):
        pixels = flat((255, 255, 255), 64, 64)
        pixels[32:] = 66
        shown = quantize(pixels, palette=palette, space=space, dither=dither).to_array()
        assert shown[36:].mean() == pytest.approx(66, abs=3)


@each_method
def test_colours_get_their_luma_in_black_and_white(dither):
    shown = quantize(flat((0, 255, 0), 64, 64), palette="black,white", dither=dither).to_array()
    # The eye's lightness, or else luma.
    assert shown.mean() == pytest.approx((0.657 if dither == "perceptual" else 0.587) * 255, abs=3)


@each_ordered
def test_an_ordered_mix_does_not_depend_on_the_other_pixels(dither):
    pixels, places = noise(64, 64), noise(64, 64, 1, seed=1)[..., 0] < 80
    pixels[places] = color = (200, 120, 90)
    among, alone = (
        quantize(one, palette=INKS, dither=dither).to_array()[places]
        for one in (pixels, flat(color, 64, 64))
    )
    assert np.array_equal(among, alone)
    assert len(distinct_colors(among)) > 2


@each_ordered
def test_an_ordered_dither_may_have_nothing_to_mix(dither):
    ink = flat((0xB2, 0x13, 0x18))
    assert np.array_equal(quantize(ink, palette=INKS, dither=dither).to_array(), ink)


def test_strips_leave_no_seams():
    shown = quantize(flat((90,) * 3, 600, 2400), palette="black,white", dither="floyd-steinberg")
    assert np.abs(shown.to_array()[20:].reshape(-1, 4 * 2400 * 3).mean(axis=1) - 90).max() < 8


def test_perceptual_mixes_light():
    shown = quantize(flat((64,) * 3, 128, 128), palette="bw", dither="perceptual").indices
    assert shown[8:].mean() == pytest.approx(0.051, abs=0.004)


@each_ordered
def test_a_pixel_that_is_white_stays_white_at_every_lighter_grey(dither):
    patterns = [
        quantize(flat((grey,) * 3, 64, 64), palette="bw", dither=dither).indices
        for grey in range(256)
    ]
    assert (np.diff(np.int8(patterns), axis=0) >= 0).all()


@each_ordered
@pytest.mark.parametrize("color", [(128, 0, 255), (0, 128, 255), (255, 0, 255)])
def test_hues_hold_on_few_inks(dither, color):
    inks = "black,white,lime,blue,red,yellow,#ff8000"
    mean = quantize(flat(color, 64, 64), palette=inks, dither=dither).to_array().mean(axis=(0, 1))
    assert colorsys.rgb_to_hsv(*mean)[0] == pytest.approx(
        colorsys.rgb_to_hsv(*color)[0], abs=15 / 360
    )


@each_ordered
def test_shaded_skin_has_no_patches_on_e_paper(dither):
    shades = np.linspace((70, 50, 45), (200, 160, 130), 64).round()
    pixels = np.uint8(shades[None].repeat(32, 0).repeat(32, 1))
    shown = quantize(pixels, palette=INKS, dither=dither).to_array()
    assert np.abs(shown.reshape(32, 64, 32, 3).mean(axis=(0, 2)) - shades).max() < 7


@pytest.mark.parametrize("dither", ["perceptual", "floyd-steinberg"])
def test_a_refitted_palette_beats_the_same_dither_on_a_plain_one(dither):
    pixels = photo(450, 300)
    plain = quantize(pixels, palette=quantize(pixels, 16).palette, dither=dither)
    assert (
        ssimulacra2(pixels, quantize(pixels, 16, dither=dither).to_array())
        > ssimulacra2(pixels, plain.to_array()) + 5
    )


def test_below_effort_3_only_perceptual_refits():
    plain = quantize(photo(), effort=2).palette
    assert quantize(photo(), effort=2, dither="atkinson").palette == plain
    assert quantize(photo(), effort=2, dither="perceptual").palette != plain


@each_method
def test_pinned_and_exact_colours_hold(dither):
    pixels = photo(300, 200)
    pixels[:60], pixels[100:107, 100:107] = 250, (0, 255, 0)
    result = quantize(pixels, 16, dither=dither, keep="#123456")
    assert {"#123456", "#fafafa", "#00ff00"} <= set(result.palette.hex)
    assert len(set(result.palette.hex)) == 16
    assert (result.to_array()[:60] == 250).all()
    assert (result.to_array()[100:107, 100:107] == (0, 255, 0)).all()
    colors = quantize(pixels, 16, dither=dither, exact_colors=True).palette.colors
    assert len(distinct_colors(np.vstack([pixels.reshape(-1, 3), colors]))) == len(
        distinct_colors(pixels)
    )


@each_method
def test_text_and_panels_gain_no_specks(dither):
    image = Image.new("RGB", (400, 300), "white")
    pen = ImageDraw.Draw(image)
    panels = [(200 - 14 * n, 220 - 9 * n, 240 - 3 * n) for n in range(10)]
    for number, color in enumerate(panels):
        pen.rectangle((40 * number, 0, 40 * number + 39, 39), color)
    pen.text((5, 50), "The quick brown fox jumps over the lazy dog", "black", font_size=18)
    image.paste(Image.fromarray(photo(400, 200)), (0, 100))
    result = quantize(image, 12, dither=dither)
    assert all(np.ptp(result.indices[:40, left : left + 40]) == 0 for left in range(0, 400, 40))
    # Each shade of the text's edges has one entry, wherever it stands.
    text = np.asarray(image)[44:90, :, 0].astype(int), result.indices[44:90]
    assert len(np.unique(text[0] * 256 + text[1])) <= len(np.unique(text[0])) + 3


@each_method
def test_a_mask_steers_the_refit(dither):
    mask = np.zeros((64, 64), np.uint8)
    mask[:, :16] = 255
    assert quantize(gradient(), 8, mask=mask, dither=dither).palette.colors[:, 0].max() < 100


@pytest.mark.parametrize("alpha", ["drop", "keep"])
def test_a_shared_palette_is_refitted_for_all(alpha):
    pictures = [photo(450, 300), np.dstack([gradient(), flat((200,), 64, 64)])]
    paths = [saved(f"{number}.png", pixels) for number, pixels in enumerate(pictures)]
    plain, mixing = (
        quantize_files(paths, f"{dither}/", shared_palette=True, dither=dither, alpha=alpha)
        for dither in ("none", "perceptual")
    )
    assert mixing[0].palette == mixing[1].palette != plain[0].palette
    given = quantize(pictures[0], palette=plain[0].palette, dither="perceptual", alpha=alpha)
    assert (
        ssimulacra2(pictures[0], decoded(mixing[0].output, "RGBA")[..., :3].copy())
        > ssimulacra2(pictures[0], given.to_array()[..., :3].copy()) + 3
    )


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (7, 9), (33, 65)])
def test_tiny_and_thin_pictures(dither, shape):
    for k in (1, 2, 256):
        result = quantize(noise(*shape), k, dither=dither)
        assert (result.indices.shape, len(result.palette)) == (shape, min(k, shape[0] * shape[1]))


def test_a_strength_needs_a_dither(cli):
    path = saved("a.png", gradient())
    for command in ([], ["sweep"]):
        for strength in ("0.5", "1"):
            assert cli(*command, path, "--dither-strength", strength).fails_with(
                2, "needs a dither"
            )
    assert cli(path, "--dither-strength", "0.5", "--dither", "bayer", "--no-plot").status == 0
