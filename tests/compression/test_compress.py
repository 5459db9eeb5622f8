import io
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import (
    decoded,
    encoded,
    flat,
    gradient,
    muted_photo,
    noise,
    photo,
    read,
    saved,
    with_chunks,
)

from quantize import QuantizeError, compress, compress_files, quantize
from quantize.color.score import score_of, ssimulacra2
from quantize.compression import for_size
from quantize.compression.goal import Goal

PANEL = (238, 241, 245)


def screenshot():
    image = Image.new("RGB", (320, 200), PANEL)
    pen = ImageDraw.Draw(image)
    for line in range(8):
        color = (30 * line, 20, 240 - 30 * line)
        pen.text(
            (8, 4 + 14 * line), "The quick brown fox jumps over the lazy dog", color, font_size=12
        )
    image.paste(Image.fromarray(photo(60, 40)), (250, 10))
    return np.asarray(image)


def sprite():
    pixels = np.dstack([photo(), np.full((120, 180), 255, np.uint8)])
    pixels[:, :60, 3] = (np.arange(60) * 8 - 100).clip(0, 255)
    return pixels


def score(result):
    return score_of(result.picture.frames, result.indices[None], result.palette.colors)


def test_quality_is_monotone():
    results = [
        compress(photo(360, 240), quality=f"0-{quality}") for quality in (0, 20, 40, 60, 80, 100)
    ]
    sizes, scores = [len(r.data) for r in results], [score(r.result) for r in results]
    assert sizes == sorted(set(sizes))
    assert scores == sorted(set(scores))
    assert compress(photo(360, 240)).data == results[4].data


def test_it_beats_plain_dithering_at_equal_bytes():
    dithered = quantize(photo(360, 240), 64, dither="floyd-steinberg")
    assert (
        score(compress(photo(360, 240), max_size=len(dithered.to_bytes())).result)
        > score(dithered) + 5
    )


@pytest.mark.parametrize("picture", [photo, screenshot, sprite])
@pytest.mark.parametrize("share", [0.15, 0.3, 0.6, 0.9])
def test_the_budget_is_filled_and_never_passed(picture, share):
    budget = int(share * len(compress(picture(), quality="0-100").data))
    compressed = compress(picture(), max_size=budget)
    assert 0.95 * budget <= len(compressed.data) <= budget
    assert (
        decoded(compressed.data, "RGBA")[..., : picture().shape[2]] == compressed.result.to_array()
    ).all()


@pytest.mark.parametrize("comment_bytes", [0, 20_000])
def test_trials_on_bands_of_a_large_photo_lose_nothing(comment_bytes, monkeypatch):
    comment, budget = b"Comment\0" + b"x" * comment_bytes, 30_000 + comment_bytes

    def compressed_in_place():
        Path("a.png").write_bytes(with_chunks(encoded(photo(120, 720)), (b"tEXt", comment)))
        compress_files(["a.png"], in_place=True, max_size=budget)
        return Path("a.png").read_bytes()

    monkeypatch.setattr(for_size, "REHEARSED_PIXELS", 120 * 240)
    whole = compressed_in_place()
    monkeypatch.setattr(for_size, "FEWEST_SAMPLED_PIXELS", 120 * 720)
    banded = compressed_in_place()
    assert banded != whole
    assert comment in banded
    assert 0.95 * budget <= len(banded) <= budget
    scores = [ssimulacra2(photo(120, 720), decoded(one)) for one in (banded, whole)]
    assert scores[0] > scores[1] - 1.5


@pytest.mark.parametrize("picture", [photo, screenshot, sprite])
def test_it_names_a_size_that_it_can_reach(picture):
    with pytest.raises(QuantizeError, match="smallest") as caught:
        compress(picture(), max_size=60)
    smallest = int(re.findall(r"\d+", str(caught.value))[-1])
    assert len(compress(picture(), max_size=smallest).data) <= smallest


@pytest.mark.parametrize(
    ("size", "budget"),
    [
        (5000, 5000),
        ("5000", 5000),
        ("100kB", 100_000),
        ("1.5 MB", 1_500_000),
        ("2KiB", 2048),
        ("40%", 400),
        ("8k", 8000),
    ],
)
def test_sizes(size, budget):
    assert Goal(max_size=size).budget(1000) == budget


@pytest.mark.parametrize(
    "options",
    [
        {"max_size": 0},
        {"max_size": -5},
        {"max_size": 0.5},
        {"max_size": "big"},
        {"max_size": "1,5kB"},
        {"max_size": "40%"},
        {"quality": 101},
        {"quality": "80-65"},
        {"quality": "high"},
    ],
)
def test_bad_goals(options):
    with pytest.raises(QuantizeError):
        compress(gradient(), **options)


@pytest.mark.parametrize("options", [{}, {"quality": 10}, {"max_size": 2500}])
def test_clear_and_opaque_stay_exact(options):
    before, after = sprite()[..., 3], decoded(compress(sprite(), **options).data, "RGBA")[..., 3]
    assert (after[before == 0] == 0).all()
    assert (after[before == 255] == 255).all()


@pytest.mark.parametrize("options", [{}, {"quality": 30}, {"max_size": 5000}])
def test_panels_stay_flat(options):
    assert (decoded(compress(screenshot(), **options).data)[125:] == PANEL).all()


def test_text_stays_crisp_and_pixel_art_exact():
    assert compress(screenshot()).result.psnr > 40
    art = noise(1, 40)[0][noise(20, 20, 1)[..., 0] % 40].repeat(4, 0).repeat(4, 1)
    assert (decoded(compress(art, quality=40).data) == art).all()


def test_a_png_that_cannot_be_beaten_keeps_its_pixels_and_loses_its_secrets():
    plain = encoded(gradient(), optimize=True)
    assert compress(io.BytesIO(plain)).data == plain
    tags = Image.Exif()
    tags.update({274: 6, 315: "secret"})
    tagged = (
        with_chunks(plain, (b"tEXt", b"Author\0secret"), (b"eXIf", tags.tobytes()[6:])) + b"secret"
    )
    kept = compress(io.BytesIO(tagged))
    assert (kept.result, b"secret" in kept.data) == (None, False)
    assert (read(kept.data) == read(tagged)).all()


def test_a_smaller_jpeg_is_left_alone_unless_a_file_is_named(cli):
    path = saved("a.jpg", photo(), quality=30)
    outcome = cli("compress", path, "--json")
    assert (outcome.status, outcome.records[0]["output"], "smaller" in outcome.err) == (
        0,
        None,
        True,
    )
    assert not Path("outputs").exists()
    assert "larger than the input" in cli("compress", path, "-o", "a.png").out
    assert cli("compress", path, "-o", "a.webp").fails_with(2, ".png")


@pytest.mark.parametrize("goal", [{}, {"quality": 40}, {"max_size": "20%"}, {"max_size": 24_000}])
def test_in_place_twice_does_not_degrade(goal):
    path, jpeg = saved("site/a.png", muted_photo()), saved("site/b.jpg", photo())
    before = path.stat().st_size, jpeg.read_bytes()
    assert [report.output for report in compress_files("site", in_place=True, **goal)] == [
        str(path),
        None,
    ]
    once = path.read_bytes()
    assert not any(report.error for report in compress_files("site", in_place=True, **goal))
    assert (path.read_bytes(), jpeg.read_bytes()) == (once, before[1])
    assert len(once) < before[0] / 2


def test_in_place_does_compress_an_indexed_png_from_elsewhere():
    path = saved("a.png", Image.fromarray(photo()).quantize())
    before = path.stat().st_size
    compress_files(path, in_place=True, max_size="40%")
    assert path.stat().st_size <= 0.4 * before


def test_command_names_and_pipes(cli):
    assert cli("compress", saved("a.png", photo())).status == 0
    assert (
        cli("compress", "-", "-o", "-", stdin=encoded(photo())).raw
        == Path("outputs/a.min.png").read_bytes()
    )
    assert cli("compress", "a.png", "--max-size", "10").fails_with(1, "smallest")
    assert cli("compress", "a.png", "--in-place", "-o", "b.png").fails_with(2, "--in-place")


@pytest.mark.parametrize("shape", [(1, 1), (1, 400), (400, 1), (3, 5), (17, 33)])
def test_tiny_and_thin_pictures(shape):
    for pixels in (noise(*shape), noise(*shape, 4), flat((1, 2, 3), *shape)):
        assert decoded(compress(pixels, max_size=300).data, "RGBA").shape[:2] == shape
        assert decoded(compress(pixels).data, "RGBA").shape[:2] == shape


@pytest.mark.skipif(not shutil.which("pngcheck"), reason="needs pngcheck")
def test_results_pass_pngcheck():
    for number, picture in enumerate((photo, screenshot, sprite)):
        compress(io.BytesIO(encoded(picture(), dpi=(96, 96)))).save(f"{number}.png")
        quantize(picture(), 3, alpha="keep").save(f"k{number}.png")
    assert subprocess.run(["pngcheck", "-q", *Path().glob("*.png")]).returncode == 0
