"""What a face detector is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.landmarks.faces import Face

_SURROUNDINGS = 0.4  # of a given box's longer side


class Detector(ABC):
    """Finds the subject's face in each of a batch of images. To add your own, subclass this and write `detect`.

    pifr makes one instance, with no arguments, and calls `prepare` before it reads any image. Workers then share that
    instance, so `detect` changes nothing in it, and it must pickle. An image's face must not depend on the other
    images in its batch.
    """

    batch_size: ClassVar[int] = 1  # the most images that `detect` gets at once
    colour: ClassVar[bool] = True  # RGB (height, width, 3), or else grey (height, width); 8 bits either way
    holds_gil: ClassVar[bool] = False  # then it runs in processes, and not in threads

    def prepare(self, models: Path | None) -> None:  # noqa: B027
        """Find model files. `models` is the folder that the user named, if any."""

    def versions(self) -> dict[str, str]:
        """What decides the faces apart from the code, such as hashes of weights. The landmarks file records it."""
        return {}

    @abstractmethod
    def detect(self, images: Sequence[Pixels], boxes: Sequence[Floats | None]) -> Sequence[Face | Floats | None]:
        """For each image, the subject's face, or None if there is none.

        The subject is the face in the image's box (left, top, right, bottom) where the user gave one. Otherwise it is
        the face over the middle of the image, or else the largest. In place of a `Face`, return just its points, as
        (k, 2) x, y in the image's pixels, in any order that pifr reads from annotations, such as 5 or 68 points.
        """


def surroundings(image: Pixels, box: Floats) -> tuple[Pixels, Floats]:
    """The part of an image in which to look for a given box's face, and the x, y of its first pixel."""
    margin = _SURROUNDINGS * (box[2:] - box[:2]).max()
    left, top, right, bottom = np.maximum(0, box + np.array([-1, -1, 1, 1]) * margin).astype(int)
    return image[top:bottom, left:right], np.array([left, top], float)
