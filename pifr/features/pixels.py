"""The frame itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.features.extractor import Extractor


@dataclass
class RawPixels(Extractor):
    """One block of values from 0 to 1, row by row, with red, green and blue side by side if in `colour`."""

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (32, 32), "box": (128, 128), "aligned": (50, 60)}

    colour: bool = False

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        return frame.reshape(1, -1) / np.float32(255)
