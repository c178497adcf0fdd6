"""Similarity transforms that put a face in a standard place, and cutting them out of an image."""

import cv2
import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.numerics.face_template import INNER, SHAPE, Complex, as_complex, projection, similarity

# The frame spans this much of the template, from the forehead to below the chin.
_FRAME_MILLIMETRES = 170
# The frame's middle lies inside the head, so that both the nose and the cheek of a profile stay in view.
_PIVOT = np.array([0, 40, -20])
# Where ArcFace and its successors expect the eyes, the nose's tip and the mouth's corners.
FIVE_POINT_SIZE = (112, 112)
FIVE_POINTS = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_MAX_CUT_SIDE = 8192

# Work is spread over images, and OpenCV's own threads would ignore the number of workers.
cv2.setNumThreads(1)


def upright_alignment(points: Floats, yaw: Floats, size: tuple[int, int]) -> Floats:
    """(n, 2, 3) maps from image to frame that lay each face over the template turned to that face's yaw.

    A frontal target would enlarge a face as it turns and its eyes draw together; a turned one keeps the scale.
    """
    width, height = size
    turned = projection(yaw.astype(float)) @ (SHAPE[INNER] - _PIVOT).T
    target = turned * height / _FRAME_MILLIMETRES + complex(width - 1, height - 1) / 2
    return alignment(as_complex(points[:, INNER]), target)


def five_point_alignment(five_points: Floats, size: tuple[int, int]) -> Floats:
    """(n, 2, 3) maps to the usual 112 x 112 frame, scaled to the height of `size` and centred in its width."""
    width, height = size
    target = FIVE_POINTS * height / FIVE_POINT_SIZE[1] + (width - height) / 2
    return alignment(as_complex(five_points), target)


def alignment(source: Complex, target: Complex) -> Floats:
    """(n, 2, 3) least-squares similarities from each row of `source` to `target`."""
    factor, shift = similarity(source, target)
    columns = np.stack([factor, 1j * factor, shift], axis=-1)
    return np.stack([columns.real, columns.imag], axis=-2)


def warp(image: Pixels, matrix: Floats, size: tuple[int, int]) -> Pixels:
    """The frame of `size` that a similarity maps the image into. Beyond the image, its edge repeats."""
    # Interpolation alone would alias, so sample at least as finely as the image and then average.
    fineness = int(np.ceil(1 / np.hypot(matrix[0, 0], matrix[1, 0]) - 0.05))
    fineness = max(1, min(fineness, _MAX_CUT_SIDE // max(size)))
    fine = matrix * fineness
    fine[:, 2] += (fineness - 1) / 2
    fine_size = (size[0] * fineness, size[1] * fineness)
    flags = cv2.INTER_CUBIC if fineness == 1 else cv2.INTER_LINEAR
    cut = cv2.warpAffine(image, fine, fine_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cut if fineness == 1 else cv2.resize(cut, size, interpolation=cv2.INTER_AREA), np.uint8)


def warp_bilinear(image: Pixels, matrix: Floats, size: tuple[int, int]) -> Pixels:
    """The same as face networks' training crops were cut: bilinear at any scale, and black beyond the image."""
    return np.asarray(cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR), np.uint8)
