"""What an extractor is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.landmarks.alignment import upright_alignment
from pifr.landmarks.faces import Faces

Length = Annotated[int, Field(ge=1, le=512)]  # in the frame's pixels


class Extractor(ABC):
    """Describes one frame at a time. Subclasses are dataclasses whose fields are the recipe's parameters.

    Workers share one instance, so `describe` changes nothing in it. It must pickle, even after `prepare`.
    """

    # The frame's default (width, height), by kind of frame. A centre crop keeps its own size.
    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (128, 128), "box": (128, 128), "aligned": (100, 120)}
    face_frame: ClassVar[str | None] = None  # for a model of faces, the alignment that it was trained with
    holds_gil: ClassVar[bool] = False  # then it runs in processes
    pretrained: ClassVar[bool] = False  # on identities from outside the protocol
    colour: bool = False

    @property
    def needs_points(self) -> bool:
        return False

    def settle(self, frame: str, size: tuple[int, int]) -> None:  # noqa: B027
        """Fill in the parameters that were left open, and refuse a frame that cannot be described."""

    def prepare(self, models: Path | None) -> None:  # noqa: B027
        """Find model files, before any image is read."""

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        """(n, 2, 3) similarities from the images to their `aligned` frames."""
        return upright_alignment(faces.points, faces.yaw, size)

    @abstractmethod
    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        """(blocks, values per block), given the frame and, if it `needs_points`, the 68 points in the frame."""

    def describe_all(self, frames: Sequence[Pixels], points: Floats | None) -> Floats:
        """The same for several frames of one size. It is worth replacing where a frame takes only microseconds."""
        described = [self.describe(frame, None if points is None else points[row]) for row, frame in enumerate(frames)]
        return np.array(described, np.float32)
