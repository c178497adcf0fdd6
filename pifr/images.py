"""The only code that decodes an image. Every stage sees the same upright, contiguous 8-bit pixels."""

import hashlib
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pifr.arrays import Pixels, Texts
from pifr.errors import InputError, some_of

MAX_PIXELS = 170_000_000
MAX_FILE_BYTES = 1 << 30
# Not all that Pillow knows: it hands some formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000")
_DIGEST_LENGTH = 20

# Pillow starts to warn at about half of MAX_PIXELS.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def load_image(path: Path, colour: bool = False) -> Pixels:
    """Grey (height, width) or RGB (height, width, 3) pixels, turned as a viewer shows them."""
    too_large = f"{path} has over {MAX_PIXELS:,} pixels, which is the limit"
    try:
        image = Image.open(io.BytesIO(_read(path)), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InputError(too_large)
        if not colour:
            image.draft("L", None)  # a JPEG's luminance needs no colour decoding
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_eight_bit(image, "RGB" if colour else "L"))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is damaged, or not an image in one of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"cannot decode {path}: {error}") from None


def digest_files(paths: Sequence[Path]) -> Texts:
    """A short hash of each file's content."""
    digests = []
    for path in paths:
        try:
            digests.append(hashlib.sha256(_read(path)).hexdigest()[:_DIGEST_LENGTH])
        except InputError:
            if len(missing := [other for other in paths if not other.exists()]) > 1:
                raise InputError(f"{len(missing)} files are missing: {some_of(missing, 3)}") from None
            raise
    return np.array(digests, dtype=f"U{_DIGEST_LENGTH}")


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height) bicubically. Pillow widens the kernel when it shrinks, so nothing aliases."""
    if pixels.shape[1::-1] == size:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} has over {MAX_FILE_BYTES >> 30} GiB, which is the limit for an image")
        with path.open("rb", buffering=0) as stream:
            return stream.readall()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _eight_bit(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255.
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels have no fixed range; save it with 8 or 16 bits")
        image = Image.fromarray((values >> 8).astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)
