import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pifr import images
from pifr.errors import InputError
from pifr.images import digest_files, load_image, resize

RGB = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
GREY = np.array(Image.fromarray(RGB).convert("L"))


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("name", "image", "plain"),
    [
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
        ("shifted.tif", Image.fromarray(GREY.astype(np.uint16) << 8), GREY),
        ("big-endian.tif", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")), GREY),
        ("deep.pgm", Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
        ("alpha.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("grey-alpha.png", Image.fromarray(GREY).convert("LA"), GREY),
        ("print.tif", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("palette.gif", Image.fromarray(GREY).convert("P"), GREY),
        ("Zoë 写真 #1.BMP", Image.fromarray(RGB), RGB),
    ],
)
def test_every_storage_gives_the_pixels_of_its_plain_counterpart(tmp_path, name, image, plain, colour):
    image.save(tmp_path / name)
    pixels = load_image(tmp_path / name, colour)
    np.testing.assert_array_equal(pixels, Image.fromarray(plain).convert("RGB" if colour else "L"))
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("plain", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_16_bit_file_keep_their_levels(tmp_path, suffix, plain, bits):
    finer = np.random.default_rng(0).integers(0, 1 << (bits - 8), plain.shape, np.uint16)
    values = (plain.astype(np.uint16) << (bits - 8)) + finer
    cv2.imwrite(tmp_path / f"a.{suffix}", values[..., ::-1] if plain is RGB else values)
    np.testing.assert_allclose(load_image(tmp_path / f"a.{suffix}", plain is RGB), plain.astype(int), atol=1)


@pytest.mark.parametrize("scale", [1, 256, 257])
@pytest.mark.parametrize("plain", [GREY // 32, RGB // 32], ids=["grey", "rgb"])
def test_a_dark_image_stays_dark(tmp_path, plain, scale):
    values = plain if scale == 1 else plain.astype(np.uint16) * scale
    cv2.imwrite(tmp_path / "a.png", values[..., ::-1] if plain.ndim == 3 else values)
    np.testing.assert_array_equal(load_image(tmp_path / "a.png", plain.ndim == 3), plain)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_colour_jpeg_gives_its_luminance(tmp_path, mode):
    Image.fromarray(RGB // 2 + 64).convert(mode).save(tmp_path / "a.jpg", quality=100, subsampling=0)
    assert np.abs(load_image(tmp_path / "a.jpg") - (GREY / 2 + 64)).max() < 4


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsampling": 0},
        {"subsampling": 1},
        {"progressive": True},
        {"comment": "\xff"},
        {"restart_marker_rows": 1},
    ],
)
@pytest.mark.parametrize("pixels", [RGB, GREY, RGB[:9, :13]], ids=["rgb", "grey", "odd"])
def test_the_quick_route_for_a_jpeg_gives_pillows_pixels(tmp_path, monkeypatch, pixels, options, colour):
    Image.fromarray(pixels).save(tmp_path / "a.jpg", **options)
    quick = images._plain_jpeg((tmp_path / "a.jpg").read_bytes(), colour)
    monkeypatch.setattr(images, "_plain_jpeg", lambda *_: None)
    np.testing.assert_array_equal(quick, load_image(tmp_path / "a.jpg", colour), strict=True)
    assert quick.flags.c_contiguous


def test_a_jpeg_of_too_many_pixels_is_refused_from_the_header(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    content = (
        (tmp_path / "a.jpg")
        .read_bytes()
        .replace(struct.pack(">BHH", 8, 24, 32), struct.pack(">BHH", 8, 20_000, 20_000))
    )
    with pytest.raises(InputError, match="over 170,000,000 pixels"):
        images.decode(content, "a.jpg")


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_jpeg_with_any_bytes_changed_gives_pixels_or_an_error_that_names_it(changes):
    Image.fromarray(GREY).save(saved := io.BytesIO(), "JPEG")
    content = bytearray(saved.getvalue())
    for place, value in changes:
        content[place] = value
    try:
        assert images.decode(bytes(content), "a.jpg").ndim == 2
    except InputError as error:
        assert "a.jpg" in str(error)


def test_what_is_transparent_is_black(tmp_path):
    Image.fromarray(np.dstack([RGB, np.zeros_like(GREY)])).save(tmp_path / "a.png")
    assert not load_image(tmp_path / "a.png").any()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    list(enumerate([GREY, GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1], GREY.T, GREY.T[::-1], GREY.T[::-1, ::-1]], 1)),
)
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif, **{"quality": 100} if suffix == "jpg" else {})
    np.testing.assert_allclose(load_image(tmp_path / f"a.{suffix}"), GREY, atol=2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "suffix", ["jpg", "png", "bmp", "ppm", "tif", "gif", "webp", "avif", "jp2", "qoi", "sgi", "tga"]
)
def test_a_truncated_file_is_an_error_that_names_it(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(RGB).save(path)
    whole = path.read_bytes()
    for share in (0, 0.01, 0.1, 0.5, 0.9):
        path.write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(InputError, match=path.name):
            load_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_100, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.fromarray(GREY).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="over 170,000,000 pixels"):
        load_image(path)


def test_pixels_without_a_range_are_refused(tmp_path):
    Image.fromarray(GREY / np.float32(255)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="8 or 16 bits"):
        load_image(tmp_path / "a.tif")


def test_digests_follow_content_and_missing_files_are_named(tmp_path):
    for name, content in {"a": b"1", "b": b"1", "c": b"2"}.items():
        (tmp_path / name).write_bytes(content)
    a, b, c = digest_files([tmp_path / name for name in "abc"])
    assert a == b != c
    with pytest.raises(InputError, match="gone"):
        digest_files([tmp_path / "a", tmp_path / "gone"])
    with pytest.raises(InputError, match=r"2 files are missing.*gone.*lost"):
        digest_files([tmp_path / "gone", tmp_path / "a", tmp_path / "lost"])


def test_shrinking_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (90, 50))
    assert np.abs(resize(stripes, (23, 17))[:, 1:-1] - 127.5).max() < 3


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *(("png", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *((suffix, "RGB") for suffix in ("jpg", "bmp", "ppm", "webp")),
        ("bmp", "P"),
        ("tif", "CMYK"),
    ],
)
def test_grey_pixels_are_the_same_after_the_colour_ones(tmp_path, suffix, mode):
    source = Image.fromarray(np.dstack([RGB, RGB[::-1, :, 0]]))
    between = "L" if mode == "I;16" else "RGB" if suffix == "bmp" else "RGBA"
    source.convert(between).convert(mode).save(path := tmp_path / f"image.{suffix}")
    file = images.ImageFile(path)
    for colour in (True, False):
        np.testing.assert_array_equal(file.pixels(colour), load_image(path, colour))
