"""Square patches around the 52 inner landmarks, as in RF-SME's aligned setting."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError
from pifr.features.extractor import HandCrafted, Length
from pifr.numerics.face_template import INNER


@dataclass
class Patches(HandCrafted):
    """One block of values from 0 to 1 per landmark."""

    patch: Length = 20

    @property
    def needs_points(self) -> bool:
        return True

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        return cut_patches(frame, points, self.patch).reshape(len(INNER), -1) / np.float32(255)


@dataclass
class CellHistograms(HandCrafted):
    """An extractor of histograms in square cells, which tile either the whole frame or each landmark's patch."""

    at: Literal["grid", "landmarks"] = "grid"
    patch: Length = 20
    cell: Length = 10

    @property
    def needs_points(self) -> bool:
        return self.at == "landmarks"

    def require_cells(self, count: int, size: tuple[int, int]) -> None:
        side, name = (self.patch, "patch") if self.needs_points else (min(size), "frame")
        if side < count * self.cell:
            raise InputError(f"a {name} of {side} pixels is too small for {count} x {count} cells of {self.cell}")


def cut_patches(frame: Pixels, points: Floats | None, side: int) -> Pixels:
    """(52, side, side) pixels, centred as nearly as whole pixels allow. Beyond the frame, its edge repeats."""
    assert points is not None
    corners = np.floor(points[INNER] - side / 2 + 1).astype(int)
    columns = np.clip(corners[:, :1] + np.arange(side), 0, frame.shape[1] - 1)
    rows = np.clip(corners[:, 1:] + np.arange(side), 0, frame.shape[0] - 1)
    return frame.take(rows[:, :, None] * frame.shape[1] + columns[:, None, :])
