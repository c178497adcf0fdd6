"""Histograms of oriented gradients, on a grid or round the landmarks."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.features.extractor import Length
from pifr.features.extractors.patches import CellHistograms, cut_patches
from pifr.numerics.gradients import gradient_histograms


@dataclass
class Hog(CellHistograms):
    """Unsigned gradient histograms, normalised by L2-Hys in overlapping groups of `group` x `group` cells.

    A block is one group of the grid, or all the groups of one landmark's patch.
    """

    cell: Length = 10
    orientations: Annotated[int, Field(ge=2, le=180)] = 9
    group: Annotated[int, Field(ge=1, le=8)] = 2

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.require_cells(self.group, size)

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        windows = cut_patches(frame, points, self.patch) if self.needs_points else frame[None].copy()
        groups = gradient_histograms(windows, self.cell, self.orientations, self.group)
        return groups.reshape(len(windows), -1) if self.needs_points else groups[0]
