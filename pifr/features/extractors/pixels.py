"""The frame itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.features.extractor import HandCrafted


@dataclass
class RawPixels(HandCrafted):
    """One block of values from 0 to 1, row by row, with red, green and blue side by side if in `colour`."""

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (32, 32), "box": (128, 128), "aligned": (50, 60)}

    colour: bool = False

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        return frames.reshape(len(frames), -1) / np.float32(255)
