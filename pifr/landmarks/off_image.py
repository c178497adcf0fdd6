"""Refusing boxes and points that do not lie on their image, and so were measured on another."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation
from pifr.errors import InputError
from pifr.images import decode
from pifr.io.image_formats import IMAGE_FORMATS

_LEAST_SHARE = 1 / 3  # a face may be cut in half by the image's edge


def refuse_off_image(annotation: Annotation, content: bytes, file: str) -> None:
    """`content` is the image's file. It is decoded only where its header leaves a doubt."""
    marks = {"points": annotation.points, "box": annotation.box}
    extents = {kind: _extent(values) for kind, values in marks.items() if values is not None}
    with suppress(OSError, ValueError, Image.DecompressionBombError):  # decoding says what is wrong with the file
        # The header's width and height may be swapped by an orientation tag.
        side = min(Image.open(io.BytesIO(content), formats=list(IMAGE_FORMATS)).size)
        if all(_share_inside(extent, side, side) >= _LEAST_SHARE for extent in extents.values()):
            return
    height, width = decode(content, file).shape
    for kind, extent in extents.items():
        if _share_inside(extent, width, height) < _LEAST_SHARE:
            raise InputError(
                "the {} of {}, from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f}), ".format(kind, file, *extent)
                + f"{'lie' if kind == 'points' else 'lies'} outside the image of {width}x{height} pixels; "
                + _likely_cause(extent, width, height)
            )


def _likely_cause(extent: Floats, width: int, height: int) -> str:
    if _share_inside(extent, height, width) == 1:
        return "x and y may be swapped, or the image was turned after it was annotated"
    return "the annotations were probably made before the images were cropped or scaled down, so use the originals"


def _extent(marks: Floats) -> Floats:
    """Left, top, right and bottom, at least a pixel apart."""
    corners = marks.reshape(-1, 2)
    low = corners.min(axis=0)
    return np.concatenate([low, np.maximum(corners.max(axis=0), low + 1)])


def _share_inside(extent: Floats, width: int, height: int) -> float:
    left, top, right, bottom = extent.tolist()
    across, down = min(right, width) - max(left, 0), min(bottom, height) - max(top, 0)
    return float(max(across, 0) * max(down, 0) / ((right - left) * (bottom - top)))
