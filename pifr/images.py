"""The only code that decodes an image. Every stage sees the same upright, contiguous 8-bit pixels."""

import hashlib
import io
import os
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pifr.arrays import Array, Pixels, Texts
from pifr.errors import InputError, some_of
from pifr.io.image_formats import IMAGE_FORMATS

type File = str | Path

MAX_PIXELS = 170_000_000
MAX_FILE_BYTES = 1 << 30
_SENSOR_BITS = (8, 10, 12, 14, 16)
_DIGEST_LENGTH = 20
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_STORED_AS_RGB = (b"\x89PNG", b"BM", b"P6")  # a JPEG stores its grey, which differs from that of its colours
_SEGMENT = struct.Struct(">HHBHHB")  # a marker and a length; in a frame's header, then bits, height, width and channels
_FRAME_MARKERS, _SCAN_MARKER = (0xFFC0, 0xFFC2), 0xFFDA  # baseline and progressive; the pixels
_PLAIN_MARKERS = (*_FRAME_MARKERS, 0xFFC4, 0xFFDB, 0xFFDD, 0xFFE0, 0xFFFE)  # tables, restarts, JFIF and comments

# Pillow starts to warn at about half of MAX_PIXELS.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageFile:
    """An image whose file has been read. It is decoded when first asked for, and not again."""

    def __init__(self, path: File) -> None:
        self.path, self.content = path, read_file(path)
        self.digest = digest(self.content)
        self._decoded: dict[bool, Pixels] = {}

    def pixels(self, colour: bool = False) -> Pixels:
        """As `load_image` gives them."""
        if colour not in self._decoded:
            if True in self._decoded and self.content.startswith(_STORED_AS_RGB):
                self._decoded[colour] = np.asarray(Image.fromarray(self._decoded[True]).convert("L"))
            else:
                self._decoded[colour] = decode(self.content, self.path, colour)
        return self._decoded[colour]


def load_image(path: File, colour: bool = False) -> Pixels:
    """Grey (height, width) or RGB (height, width, 3) pixels, turned as a viewer shows them."""
    return decode(read_file(path), path, colour)


def read_file(path: File) -> bytes:
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            if os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} has over {MAX_FILE_BYTES >> 30} GiB, which is the limit for an image")
            return stream.readall()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def decode(content: bytes, path: File, colour: bool = False) -> Pixels:
    """As `load_image`, for a file that has been read."""
    if (pixels := _plain_jpeg(content, colour)) is not None:
        return pixels
    too_large = f"{path} has over {MAX_PIXELS:,} pixels, which is the limit"
    try:
        image = Image.open(io.BytesIO(content), formats=list(IMAGE_FORMATS))
        if image.width * image.height > MAX_PIXELS:
            raise InputError(too_large)
        if not colour:
            image.draft("L", None)  # a JPEG's luminance needs no colour decoding
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_eight_bit(image, content, "RGB" if colour else "L"))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is damaged, or not an image in a format that pifr reads, such as JPEG or PNG"
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, RuntimeError) as error:  # each decoder has its own
        raise InputError(f"cannot decode {path}: {error}") from None


def digest(content: bytes) -> str:
    """A short hash of a file's content."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def digest_files(paths: Sequence[File]) -> Texts:
    try:
        return np.array([ImageFile(path).digest for path in paths], dtype=f"U{_DIGEST_LENGTH}")
    except InputError:
        refuse_missing(paths)
        raise


def refuse_missing(paths: Sequence[File]) -> None:
    """Name the files that are missing at once, and not one for each run."""
    if missing := [path for path in paths if not os.access(path, os.F_OK)]:
        count = f"{len(missing)} files are" if len(missing) > 1 else "a file is"
        raise InputError(f"{count} missing: {some_of(missing, 3)}") from None


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height) bicubically. Pillow widens the kernel when it shrinks, so nothing aliases."""
    if pixels.shape[1::-1] == size:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def _plain_jpeg(content: bytes, colour: bool) -> Pixels | None:
    """A whole grey or three-colour JPEG that has no orientation, in the same pixels as Pillow's.

    On a face-sized image, Pillow spends as long in Python, holding the interpreter lock, as it does decoding.
    """
    if not (content.startswith(_JPEG_START) and content.endswith(_JPEG_END)):
        return None
    at, fits = len(_JPEG_START), False
    while at + _SEGMENT.size <= len(content):
        marker, length, bits, height, width, channels = _SEGMENT.unpack_from(content, at)
        if marker in _FRAME_MARKERS:
            fits = bits == 8 and channels in (1, 3) and 0 < height * width <= MAX_PIXELS
        if marker == _SCAN_MARKER and fits:
            pixels = cv2.imdecode(
                np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
            )
            if pixels is None:
                return None
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if colour else pixels, np.uint8)
        if marker not in _PLAIN_MARKERS or (marker in _FRAME_MARKERS and not fits):
            break
        at += 2 + length
    return None


def _eight_bit(image: Image.Image, content: bytes, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels have no fixed range; save it with 8 or 16 bits")
        image = Image.fromarray(_top_bits(values))
    elif (deep := _dark_deep_colour(image, content)) is not None:
        image = Image.fromarray(_top_bits(deep))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _dark_deep_colour(image: Image.Image, content: bytes) -> Array | None:
    """All 16 bits of a colour image whose top two are unused. Pillow keeps only the upper 8."""
    if image.format not in ("PNG", "TIFF", "PPM") or image.mode not in ("RGB", "RGBA"):
        return None
    if np.asarray(image.getchannel(1)).max() > 64 or np.asarray(image)[..., :3].max() > 64:  # green is a quick test
        return None
    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return values[..., ::-1] if values is not None and values.dtype == np.uint16 else None


def _top_bits(values: Array) -> Pixels:
    """The upper 8 of the bits in use. Cameras save 8 to 14 bits in 16 unscaled, and the files seldom say so."""
    upper, lower = values >> 8, values & 0xFF
    if not lower.any() or (lower == upper).all():  # 8 bits that were scaled up, however dark
        return upper.astype(np.uint8)
    bits = next(bits for bits in _SENSOR_BITS if int(values.max()) < 1 << bits)
    return (values >> (bits - 8)).astype(np.uint8)
