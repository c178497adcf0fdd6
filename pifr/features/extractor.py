"""What an extractor is."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pifr.arrays import Floats, Pixels
from pifr.landmarks.alignment import FIVE_POINT_SIZE, upright_alignment
from pifr.landmarks.faces import Faces
from pifr.parameters import arguments_of
from pifr.plugins import registrations

Length = Annotated[int, Field(ge=1, le=512)]  # in the frame's pixels


class Extractor:
    """Turns frames, the crops that pifr cuts out of images, into features.

    Your own class needs one method, and need not inherit from this one::

        class MeanColour:
            def describe_all(self, frames):  # uint8 RGB, (n, height, width, 3)
                return frames.mean(axis=(1, 2))  # (n, values), or (n, blocks, values)

    Write `describe(self, frame)` instead to be given one frame at a time. Either method may take a second argument,
    `points`, and is then given each face's 68 landmarks in its frame. The constructor's arguments are the extractor's
    parameters; keep each as an attribute of the same name. pifr calls the constructor several times, and again in each
    worker process, so slow loading belongs in `prepare`. Every other attribute and method below is optional.
    """

    size: tuple[int, int] = FIVE_POINT_SIZE  # the frames' default width and height
    colour: bool = True  # if not, frames are grey: (n, height, width)
    batch_size: int = 64  # the most frames in one call
    # The default frame of a model of faces: the alignment that it was trained with.
    face_frame: Literal["five-point", "aligned"] | None = None
    # How several batches may be described at once: by one instance in "threads", or by one in each of "processes".
    parallel: Literal["threads", "processes"] | None = None
    pretrained: bool | None = None  # on identities from outside the protocol; None if that is unknown

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        """One row for each frame. A row must not depend on the other frames."""
        if points is None or not self.needs_points:
            return np.array([self.describe(frame) for frame in frames], np.float32)
        return np.array([self.describe(*pair) for pair in zip(frames, points, strict=True)], np.float32)

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        """The row of one frame. A class defines either this or `describe_all`."""
        raise NotImplementedError

    @property
    def needs_points(self) -> bool:
        points = (arguments_of(method).get("points") for method in (self.describe, self.describe_all))
        return any(one and one.default is one.empty for one in points)

    def size_for(self, frame: str) -> tuple[int, int]:
        """The default width and height of this kind of frame."""
        return self.size

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        """Fill in the parameters that were left open, and refuse a frame that cannot be described."""

    def model_files(self, models: Path | None) -> list[Path]:
        """The files that `prepare` reads. Other processes look for them in the same folder."""
        return []

    def imports(self) -> list[Callable[[], object]]:
        """Picklable calls that another process must make before it can build this extractor."""
        return [] if type(self).__module__.startswith("pifr.") else registrations()

    def prepare(self, models: Path | None) -> None:
        """Load what is needed, once before the first frame. `models` is the folder given as --models, if any."""

    def release(self) -> None:
        """Undo `prepare`, after the last frame."""

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        """(n, 2, 3) similarities from the images to their `aligned` frames."""
        return upright_alignment(faces.points, faces.yaw, size)


class HandCrafted(Extractor):
    """An extractor that has learned nothing, looks at grey pixels, and can describe a frame of any size."""

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = {"whole": (128, 128), "box": (128, 128), "aligned": (100, 120)}
    colour = False
    parallel = "threads"
    pretrained = False

    @property
    def needs_points(self) -> bool:
        return False

    def size_for(self, frame: str) -> tuple[int, int]:
        return FIVE_POINT_SIZE if frame.startswith("five-point") else self.sizes[frame]
