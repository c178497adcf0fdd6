"""dlib's 68 points on a face that its detectors find, and whether to trust them."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError
from pifr.landmarks.detector import Detector, surroundings
from pifr.landmarks.detectors.dlib_search import find_face, overlap
from pifr.landmarks.faces import Face
from pifr.landmarks.fitting import fit_template
from pifr.landmarks.models import find_model, import_dlib, installed_model, weights_hash

# dlib's boxes are wider than the face; this share of one is about the square round the points.
_BOX_SHARE = 0.85
# The predictor knows near-frontal faces, and bends that shape over any profile. These limits catch most such fits.
_TRUSTED_YAW = 27
_TRUSTED_MISFIT = 0.012
_TRUSTED_SCORE = 0.3
_IN_BOX_OVERLAP = 0.2


class Dlib68(Detector):
    """HOG looks first, and the CNN finds what it misses. The CNN's file is sought only when an image needs it."""

    colour = False
    holds_gil = True

    def prepare(self, models: Path | None) -> None:
        import_dlib()
        self._models, self._predictor_file = models, find_model("dlib-68", models)

    def versions(self) -> dict[str, str]:
        files = {"predictor": self._predictor_file, "network": installed_model("dlib-cnn", self._models)}
        return {"dlib": import_dlib().__version__} | {part: weights_hash(file) for part, file in files.items() if file}

    def detect(self, images: Sequence[Pixels], boxes: Sequence[Floats | None]) -> list[Face | None]:
        network_file = partial(find_model, "dlib-cnn", self._models)
        return [
            self._found(image, network_file) if box is None else self._face_in(image, box)
            for image, box in zip(images, boxes, strict=True)
        ]

    def _face_in(self, image: Pixels, box: Floats) -> Face | None:
        """None where HOG sees no face in the box, as on an object or a profile."""
        around, corner = surroundings(image, box)
        face = self._found(around, None) if around.size else None
        if face is None or overlap(face.box + np.tile(corner, 2), box) < _IN_BOX_OVERLAP:
            return None
        return face._replace(points=face.points + corner)

    def _found(self, image: Pixels, network_file: Callable[[], Path] | None) -> Face | None:
        image = np.ascontiguousarray(image)  # dlib misreads other strides, and says nothing
        predictor = _predictor(self._predictor_file, self._predictor_file.stat().st_mtime_ns)
        sighting = find_face(image, network_file)
        if sighting is None:
            return None
        shape = predictor(image, import_dlib().rectangle(*map(round, sighting.box.tolist())))
        points = np.array([(point.x, point.y) for point in shape.parts()], float)
        fit = fit_template(points)
        trusted = fit.misfit <= _TRUSTED_MISFIT and abs(fit.yaw) < _TRUSTED_YAW and sighting.score >= _TRUSTED_SCORE
        middle = np.tile((sighting.box[:2] + sighting.box[2:]) / 2, 2)
        return Face(
            points, middle + (sighting.box - middle) * _BOX_SHARE, fit.yaw, "detected" if trusted else "doubtful"
        )


@lru_cache(maxsize=1)
def _predictor(path: Path, _modified: int) -> Any:
    dlib = import_dlib()
    try:
        predictor = dlib.shape_predictor(str(path))
    except RuntimeError:
        raise InputError(f"{path} is truncated, or not a dlib shape predictor") from None
    if (count := predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts) != 68:
        raise InputError(f"{path} predicts {count} points, not 68")
    return predictor
