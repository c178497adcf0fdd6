"""From a set's five-point crops to the frames that one model takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.benchmark.crops import Crops, Size
from pifr.datasets.dataset import Annotation
from pifr.errors import InputError
from pifr.features.describer import Describer
from pifr.images import resize
from pifr.landmarks.alignment import FIVE_POINT_SIZE, FIVE_POINTS, warp_bilinear
from pifr.landmarks.faces import Faces
from pifr.landmarks.fitting import faces_from_annotations
from pifr.numerics.face_template import as_points


@dataclass(frozen=True)
class Framing:
    """Crops are cut at `crop_size`. A network that was trained with another alignment gets them through a `matrix`."""

    crop_size: Size
    size: Size
    matrix: Floats | None
    low_resolution: Size | None

    @classmethod
    def of(cls, describer: Describer) -> Self:
        recipe, extractor = describer.recipe, describer.extractor
        assert recipe.size is not None
        if recipe.mirror or recipe.frame in ("centre", "box"):
            raise InputError(f"{recipe.name} is given each set's own crops, so it takes no crop, box or mirror")
        if recipe.frame != "aligned" or extractor.needs_points:
            return cls(recipe.size, recipe.size, None, recipe.low_resolution)
        usual_face = Faces.stack(list(faces_from_annotations([Annotation(as_points(FIVE_POINTS))]).values()))
        return cls(FIVE_POINT_SIZE, recipe.size, extractor.align(usual_face, recipe.size)[0], recipe.low_resolution)

    def frames(self, crops: Crops) -> Pixels:
        frames = crops.cut(self.crop_size)
        if self.matrix is not None:
            frames = np.array([warp_bilinear(frame, self.matrix, self.size) for frame in frames])
        if self.low_resolution:
            frames = np.array([resize(resize(frame, self.low_resolution), self.size) for frame in frames])
        return frames
