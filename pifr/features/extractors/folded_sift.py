"""The recommended features: RootSIFT at several scales, with the two sides of the face folded onto one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Ints, Pixels
from pifr.features.extractor import HandCrafted
from pifr.features.extractors.face_places import MAIN_PLACES, OUTER_PLACES, PLACES_BETWEEN
from pifr.features.extractors.lbp import Radii
from pifr.features.extractors.local_colour import MIRRORED_SAMPLES, colours_at, without_tint
from pifr.features.extractors.sift import Sift
from pifr.features.recipe import Size
from pifr.landmarks.faces import Faces
from pifr.landmarks.fitting import fit_template
from pifr.numerics.face_template import MIRRORED
from pifr.numerics.linalg import unit_rows

_FACE_SHARE = 2 / 3  # of the aligned frame; the margin holds the hair, the ears and the coarse descriptors
_FINEST_SAMPLING = 6  # pixels across a cell; a larger cell is described in a smaller copy of the frame
_OUTER_CELL = 9

# A mirror reverses a descriptor's columns of cells, and turns each direction t into 180 degrees - t.
_MIRRORED_BINS = np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


@dataclass
class FoldedSift(HandCrafted):
    """One block per size in `cells` and place on one side: the mean of that side's descriptor and its mirror twin's.

    The places follow the `landmarks`, or else a `grid` of (columns, rows). The far side of a turned face counts for
    less, and for nothing from a yaw of `hidden_from` degrees. `head`, the default in an aligned frame, adds places
    between the landmarks, places on the ears, hairline and neck, and the colours.
    """

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (96, 96), "box": (96, 96), "aligned": (192, 192)}

    at: Literal["grid", "landmarks", "head"] | None = None
    grid: Size = (6, 6)
    cells: Radii = (4, 6, 15)
    hidden_from: Annotated[float, Field(gt=0)] = 40.0

    @property
    def needs_points(self) -> bool:
        return self.at in ("landmarks", "head")

    @property
    def colour(self) -> bool:  # type: ignore[override]
        return self.at == "head"

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.at = self.at or ("head" if frame == "aligned" else "grid")

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        matrices = super().align(faces, size) * _FACE_SHARE
        matrices[:, :, 2] += (1 - _FACE_SHARE) * (np.array(size) - 1) / 2
        return matrices

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        if points is None or not self.needs_points:
            return np.vstack([_folded_sift(frame, self._grid_places(frame), cell, 0.5) for cell in self.cells])
        # A positive yaw turns the nose to the image's right, and so shows the side on the left.
        left_share = (1 + float(np.clip(fit_template(points).yaw / self.hidden_from, -1, 1))) / 2
        grey = np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8) if self.colour else frame
        layers = [(MAIN_PLACES, cell) for cell in self.cells]
        if self.at == "head":
            layers += [(PLACES_BETWEEN, self.cells[len(self.cells) // 2]), (OUTER_PLACES, _OUTER_CELL)]
        blocks = [_folded_sift(grey, _both_sides(places, points), cell, left_share) for places, cell in layers]
        if self.at == "head":
            colours = colours_at(frame, _both_sides(np.vstack([MAIN_PLACES, OUTER_PLACES]), points))
            blocks.append(without_tint(_fold(colours, left_share, MIRRORED_SAMPLES), slice(len(MAIN_PLACES))))
        return np.vstack(blocks)

    def _grid_places(self, frame: Pixels) -> Floats:
        """The grid's left half with its middle column, and then their mirror twins."""
        (columns, rows), (height, width) = self.grid, frame.shape
        row, column = np.indices((rows, (columns + 1) // 2)).reshape(2, -1) + 0.5
        x, y = column * width / columns, row * height / rows
        return np.stack([np.concatenate([x, width - x]), np.concatenate([y, y])], axis=1) - 0.5


def _both_sides(places: Floats, points: Floats) -> Floats:
    return np.vstack([places @ points, places @ points[MIRRORED]])


def _fold(both_sides: Floats, left_share: float, mirrored: Ints) -> Floats:
    left, right = np.split(both_sides, 2)
    return left_share * left + (1 - left_share) * right[:, mirrored]


def _folded_sift(frame: Pixels, both_sides: Floats, cell: int, left_share: float) -> Floats:
    return unit_rows(_fold(_describe_at(frame, both_sides, cell), left_share, _MIRRORED_BINS))


def _describe_at(frame: Pixels, places: Floats, cell: int) -> Floats:
    if cell > _FINEST_SAMPLING:
        full = np.array(frame.shape[::-1])
        small = np.ceil(full * _FINEST_SAMPLING / cell).astype(int)
        frame = np.asarray(cv2.resize(frame, small.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
        places = (places + 0.5) * small / full - 0.5
    return Sift(cell=min(cell, _FINEST_SAMPLING), blur=0.5, root=True).describe_at(frame, places)
