"""Upright SIFT descriptors (Lowe 2004) of one fixed size, at given places.

They equal OpenCV's for keypoints of angle 0, octave 0 and size `cell` / 1.5, except that they have unit length and are
not rounded to bytes, and that their centres are not rounded to whole pixels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.features.extractor import HandCrafted
from pifr.features.extractors.sift_kernel import sift_descriptors
from pifr.features.recipe import Size
from pifr.numerics.face_template import FIDUCIALS

_CAMERA_BLUR = 0.5  # what an image is taken to have already


@dataclass
class Sift(HandCrafted):
    """One block of 4 x 4 cells x 8 directions per place; RootSIFT if `root`.

    The places are 15 fiducial points, by default in an aligned frame, or else a `grid` of (columns, rows).
    """

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = dict.fromkeys(("whole", "box", "aligned"), (50, 60))

    at: Literal["grid", "landmarks"] | None = None
    grid: Size = (3, 5)
    cell: Annotated[float, Field(ge=1, le=128)] = 4.0
    blur: Annotated[float, Field(ge=_CAMERA_BLUR, le=32)] = 1.6
    root: bool = False

    @property
    def needs_points(self) -> bool:
        return self.at == "landmarks"

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.at = self.at or ("landmarks" if frame in ("aligned", "five-point", "five-point-edge") else "grid")

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        return self.describe_all(frame[None], None if points is None else points[None])[0]

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        if points is not None and self.needs_points:
            return self._described(frames, points[:, FIDUCIALS])
        return self._described(frames, np.tile(_grid_centres(self.grid, frames[0].shape[::-1]), (len(frames), 1, 1)))

    def describe_at(self, frame: Pixels, centres: Floats) -> Floats:
        """(n, 128) descriptors, which are all zero where there is no gradient."""
        return self._described(frame[None], centres[None])[0]

    def _described(self, frames: Pixels, centres: Floats) -> Floats:
        return sift_descriptors(frames, centres, self.cell, (self.blur**2 - _CAMERA_BLUR**2) ** 0.5, self.root)


@cache
def _grid_centres(grid: tuple[int, int], size: tuple[int, int]) -> Floats:
    x, y = ((np.arange(count) + 0.5) * side / count - 0.5 for count, side in zip(grid, size, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
