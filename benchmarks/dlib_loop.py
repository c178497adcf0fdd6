"""Landmarks as dlib's examples find them. A module of its own, so that each worker loads the models once."""

from functools import cache
from pathlib import Path

import dlib
import numpy as np


@cache
def models(predictor_file: Path) -> tuple:
    return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(predictor_file))


def usual_loop(predictor_file: Path, paths: list[Path]) -> np.ndarray:
    """(n, 68, 2) points of the face over each image's middle, or NaN."""
    detector, predictor = models(predictor_file)
    points = np.full((len(paths), 68, 2), np.nan)
    for row, path in enumerate(paths):
        image = dlib.load_rgb_image(str(path))
        if boxes := [box for box in detector(image, 1) if box.contains(image.shape[1] // 2, image.shape[0] // 2)]:
            points[row] = [(point.x, point.y) for point in predictor(image, boxes[0]).parts()]
    return points
