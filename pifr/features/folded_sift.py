"""The recommended features: RootSIFT at several scales, with the two sides of the face folded onto one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.features.extractor import Extractor
from pifr.features.lbp import Radii
from pifr.features.recipe import Size
from pifr.features.sift import Sift
from pifr.landmarks.faces import Faces
from pifr.landmarks.fitting import fit_template
from pifr.numerics.face_template import MIRRORED
from pifr.numerics.linalg import unit_rows

_FACE_SHARE = 2 / 3  # of the aligned frame; the margin holds the hair, the ears and the coarse descriptors
_FINEST_SAMPLING = 6  # pixels across a cell; a larger cell is described in a smaller copy of the frame

# fmt: off
# Places on the middle line and the image's left, each as a weighted mean of landmarks.
_MARKED = [17, 19, 21, 36, 39, 27, 29, 30, 33, 31, 48, 50, 51, 57, 8, 6, 4, 2, 0]
_BETWEEN = [(37, 38, 40, 41), (36, 31, 3), (39, 31), (48, 5), (57, 8), (36, 1)]  # eye, cheeks and chin
_FOREHEAD = [{19: 2.2, 37: -1.2}, {27: 1.8, 33: -0.8}]
# fmt: on
_POINT = np.eye(68)
_LEFT_PLACES = np.vstack(
    [
        _POINT[_MARKED],
        *(_POINT[list(points)].mean(axis=0) for points in _BETWEEN),
        *(list(weights.values()) @ _POINT[list(weights)] for weights in _FOREHEAD),
    ]
)
# A mirror reverses a descriptor's columns of cells, and turns each direction t into 180 degrees - t.
_MIRRORED_BINS = np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


@dataclass
class FoldedSift(Extractor):
    """One block per size in `cells` and place on one side: the mean of that side's descriptor and its mirror twin's.

    The places follow the landmarks, by default in an aligned frame, or else a `grid` of (columns, rows). The far side
    of a turned face counts for less, and for nothing from a yaw of `hidden_from` degrees.
    """

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (96, 96), "box": (96, 96), "aligned": (192, 192)}

    at: Literal["grid", "landmarks"] | None = None
    grid: Size = (6, 6)
    cells: Radii = (4, 6, 15)
    hidden_from: Annotated[float, Field(gt=0)] = 40.0

    @property
    def needs_points(self) -> bool:
        return self.at == "landmarks"

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.at = self.at or ("landmarks" if frame == "aligned" else "grid")

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        matrices = super().align(faces, size) * _FACE_SHARE
        matrices[:, :, 2] += (1 - _FACE_SHARE) * (np.array(size) - 1) / 2
        return matrices

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        if points is not None and self.needs_points:
            places = np.vstack([_LEFT_PLACES @ points, _LEFT_PLACES @ points[MIRRORED]])
            # A positive yaw turns the nose to the image's right, and so shows the side on the left.
            left_share = (1 + float(np.clip(fit_template(points).yaw / self.hidden_from, -1, 1))) / 2
        else:
            places, left_share = self._grid_places(frame), 0.5
        sides = np.stack([_describe_at(frame, places, cell) for cell in self.cells]).reshape(
            len(self.cells), 2, -1, 128
        )
        folded = left_share * sides[:, 0] + (1 - left_share) * sides[:, 1][..., _MIRRORED_BINS]
        return unit_rows(folded.reshape(-1, 128))

    def _grid_places(self, frame: Pixels) -> Floats:
        """The grid's left half with its middle column, and then their mirror twins."""
        (columns, rows), (height, width) = self.grid, frame.shape
        row, column = np.indices((rows, (columns + 1) // 2)).reshape(2, -1) + 0.5
        x, y = column * width / columns, row * height / rows
        return np.stack([np.concatenate([x, width - x]), np.concatenate([y, y])], axis=1) - 0.5


def _describe_at(frame: Pixels, places: Floats, cell: int) -> Floats:
    if cell > _FINEST_SAMPLING:
        full = np.array(frame.shape[::-1])
        small = np.ceil(full * _FINEST_SAMPLING / cell).astype(int)
        frame = np.asarray(cv2.resize(frame, small.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
        places = (places + 0.5) * small / full - 0.5
    return Sift(cell=min(cell, _FINEST_SAMPLING), blur=0.5, root=True).describe_at(frame, places)
