"""dlib's 68 points on a face that its detectors find, and whether to trust them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError, UnavailableError
from pifr.landmarks.faces import Face
from pifr.landmarks.fitting import fallback_face, fit_template
from pifr.landmarks.models import find_model, import_dlib, weights_hash
from pifr.landmarks.search import find_face, overlap

# dlib's boxes are wider than the face; this share of one is about the square round the points.
_BOX_SHARE = 0.85
# The predictor knows near-frontal faces, and bends that shape over any profile. These limits catch most such fits.
_TRUSTED_YAW = 27
_TRUSTED_MISFIT = 0.012
_TRUSTED_SCORE = 0.3
_SURROUNDINGS = 0.4  # of a given box's side, searched all round it
_IN_BOX_OVERLAP = 0.2


@dataclass(frozen=True)
class Detector:
    """The files of the 68-point predictor and, if there is one, of the CNN that finds what HOG misses."""

    predictor_file: Path
    network_file: Path | None = None

    @classmethod
    def find(cls, models: Path | None = None) -> Self:
        import_dlib()
        predictor_file = find_model("dlib-68", models)
        try:
            return cls(predictor_file, find_model("dlib-cnn", models))
        except UnavailableError:
            return cls(predictor_file)

    def versions(self) -> dict[str, str]:
        network = {"network": weights_hash(self.network_file)} if self.network_file else {}
        return {"dlib": import_dlib().__version__, "predictor": weights_hash(self.predictor_file), **network}

    def face(self, image: Pixels) -> Face:
        """The subject's face in a grey image, or else the fallback."""
        return self._found(image, self.network_file) or fallback_face(image.shape[1], image.shape[0])

    def face_in(self, image: Pixels, box: Floats) -> Face | None:
        """The face in a given box, which it keeps. None where HOG sees none there, as on an object or a profile."""
        margin = _SURROUNDINGS * (box[2:] - box[:2]).max()
        left, top, right, bottom = np.maximum(0, box + np.array([-1, -1, 1, 1]) * margin).astype(int)
        around = image[top:bottom, left:right]
        face = self._found(around, None) if around.size else None
        if face is None or overlap(face.box + np.tile([left, top], 2), box) < _IN_BOX_OVERLAP:
            return None
        return face._replace(points=face.points + np.array([left, top]), box=box)

    def _found(self, image: Pixels, network_file: Path | None) -> Face | None:
        image = np.ascontiguousarray(image)  # dlib misreads other strides, and says nothing
        predictor = _predictor(self.predictor_file, self.predictor_file.stat().st_mtime_ns)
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
