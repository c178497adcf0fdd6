"""What the writers of all layouts share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pifr.arrays import Pixels
from pifr.datasets.synthetic.stand_in import write_file
from pifr.errors import InputError
from pifr.parallel import parallel_map

_SEPIA = np.rint(255 * (np.arange(256)[:, None, None] / 255) ** np.array([1.3, 1.05, 0.8])).astype(np.uint8)  # BGR


@dataclass(frozen=True)
class Shoot:
    """Where a tree goes, and how much of it is wanted. See `write_tree`."""

    folder: Path
    subjects: int | None
    size: tuple[int, int]
    every_view: bool
    colour: bool
    landmarks: bool

    def count(self, default: int, most: int) -> int:
        count = default if self.subjects is None else self.subjects
        if not 1 <= count <= most:
            raise InputError(f"this layout has room for 1 to {most} subjects, not {count}")
        return count

    def choose(self, ids: Sequence[str]) -> list[str]:
        """Evenly spread, so that a small tree has people in each range of ids that a protocol names."""
        count = self.count(len(ids), len(ids))
        return [ids[place] for place in np.linspace(0, len(ids) - 1, count).round().astype(int)]

    def each[Output](self, write_subject: Callable[[str], Output], subjects: Sequence[str]) -> list[Output]:
        return list(parallel_map(write_subject, subjects, "Rendering heads"))

    def save(self, image: Pixels, *paths: str) -> None:
        """Write the image under each path, in the format of their suffix."""
        pixels = cv2.applyColorMap(image, _SEPIA) if self.colour else image
        content = cv2.imencode(Path(paths[0]).suffix.lower(), pixels)[1].tobytes()
        for path in paths:
            write_file(self.folder / path, content)
