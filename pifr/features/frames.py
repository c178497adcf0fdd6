"""Cutting the part of an image that a recipe describes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pifr.arrays import Floats, Pixels
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.features.extractor import Extractor
from pifr.features.recipe import Recipe
from pifr.images import File, ImageFile, resize
from pifr.landmarks.alignment import five_point_alignment, warp, warp_bilinear
from pifr.landmarks.faces import Faces
from pifr.numerics.face_template import MIRRORED


class Frame(NamedTuple):
    pixels: Pixels
    points: Floats | None  # the face's, in the frame
    digest: str  # of the very bytes that were decoded
    as_it_is: bool  # the image is a crop that was already aligned


def cut_frames(
    files: Sequence[File | ImageFile], faces: Faces | None, recipe: Recipe, extractor: Extractor
) -> Iterator[Frame]:
    """Each image's frame under a completed recipe."""
    size = recipe.size
    assert size is not None
    alignments = None
    if faces and recipe.frame == "aligned":
        alignments = extractor.align(faces, size)
    elif faces and recipe.frame in ("five-point", "five-point-edge"):
        alignments = five_point_alignment(faces.five_points, size)
    for row, file in enumerate(file if isinstance(file, ImageFile) else ImageFile(file) for file in files):
        path, digest, image, points = file.path, file.digest, file.pixels(extractor.colour), None
        given_points = faces is not None and faces.origin[row] in ("annotated", "fitted")
        as_it_is = recipe.frame == extractor.face_frame and image.shape[1::-1] == size and not given_points
        if alignments is not None and not as_it_is:
            frame = (warp_bilinear if recipe.frame == "five-point" else warp)(image, alignments[row], size)
        elif faces is None and not as_it_is and recipe.frame not in ("whole", "centre"):
            raise InputError(f"{path} is not an aligned crop of {size[0]}x{size[1]}, and has no landmarks")
        else:
            rectangle = _rectangle(path, image, recipe, faces.box[row] if faces else None)
            frame = resize(_cut_rectangle(image, rectangle), size)
        if faces:
            matrix = _rectangle_to_frame(rectangle, size) if alignments is None or as_it_is else alignments[row]
            points = faces.points[row] @ matrix[:, :2].T + matrix[:, 2]
        if recipe.mirror and faces and points is not None and faces.yaw[row] < 0:
            frame, points = frame[:, ::-1], points[MIRRORED] * (-1, 1) + (size[0] - 1, 0)
        if recipe.low_resolution:
            frame = resize(resize(frame, recipe.low_resolution), size)
        yield Frame(np.ascontiguousarray(frame), points, digest, as_it_is)


def all_aligned(dataset: Dataset, recipe: Recipe, extractor: Extractor) -> bool:
    """Whether every image is a crop that a face network takes as it is: of its size, and with no points given."""
    if recipe.frame != extractor.face_frame or any(_stored_size(file) != recipe.size for file in dataset.files()):
        return False
    marks = map(dataset.annotation, dataset.samples["id"].tolist()) if dataset.annotation else ()
    return not any(mark and mark.points is not None for mark in marks)


def _stored_size(path: File) -> tuple[int, int] | None:
    """From the header alone. Whatever is wrong with a file is reported when it is decoded."""
    try:
        with Image.open(path) as image:
            return image.size
    except OSError, ValueError, Image.DecompressionBombError:
        return None


def _rectangle(path: File, image: Pixels, recipe: Recipe, box: Floats | None) -> tuple[int, int, int, int]:
    """Left, top, width and height, in whole pixels."""
    height, width = image.shape[:2]
    if recipe.frame == "box" and box is not None:
        left, top, right, bottom = (round(float(edge)) for edge in box)
        return left, top, max(1, right - left), max(1, bottom - top)
    across, down = recipe.crop or (width, height)
    if across > width or down > height:
        raise InputError(f"{path} is {width}x{height}, smaller than the crop of {across}x{down}")
    return (width - across) // 2, (height - down) // 2, across, down


def _cut_rectangle(image: Pixels, rectangle: tuple[int, int, int, int]) -> Pixels:
    """Beyond the image, its edge repeats."""
    left, top, width, height = rectangle
    cut = image[max(top, 0) : top + height, max(left, 0) : left + width]
    if min(left, top) < 0 or cut.shape[:2] != (height, width):
        cut = image.take(np.arange(top, top + height), 0, mode="clip")
        cut = cut.take(np.arange(left, left + width), 1, mode="clip")
    return cut


def _rectangle_to_frame(rectangle: tuple[int, int, int, int], size: tuple[int, int]) -> Floats:
    left, top, width, height = rectangle
    across, down = size[0] / width, size[1] / height
    return np.array([[across, 0, (0.5 - left) * across - 0.5], [0, down, (0.5 - top) * down - 0.5]])
