"""Finding the subject's face with YuNet and the face mesh, with cheap looks before costly ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pifr.arrays import Pixels
from pifr.landmarks.detectors.face_mesh import FaceMesh, Mesh, Square
from pifr.landmarks.detectors.yunet import Sighting, YuNet

_GLANCE_SIDE, _FINEST_SIDE = 112, 1792  # pixels along the longer side, which double from one look to the next
_CLEAR_SCORE = 0.75  # of YuNet's, for a face to compete for being the subject
_COUNTED_SCORE = 0.6
_CLEAR_SIDE = 24  # pixels in a look, below which YuNet's scores fall

# The mesh's square, in sides of YuNet's box. On a profile that box lies too far back, and YuNet's points lean back.
_FRONTAL_NOSE, _PROFILE_NOSE = 0.1, 0.25
_FRONTAL_SIDE, _PROFILE_SIDE = 1.35, 1.25
_PROFILE_SHIFT, _PROFILE_LEAN = 0.08, 0.2  # toward the nose; in radians

# Either network alone takes some upside-down faces for upright ones. Confidence is the mesh's logit plus this many
# times YuNet's score. It is about 60 for a frontal face, 47 for a profile, and up to 46 for a face upside down.
_SCORE_WEIGHT = 40
_SURE_FRONTAL, _SURE_PROFILE = 47, 40  # no other turn of the image is tried
_LIKELY = 36  # no closer look is taken
_POSSIBLE = 26  # anything less is a miss
_UPRIGHT_ADVANTAGE = 3

_REFINED_YAW = 25
_REFINED_DISTANCE = 0.12  # between the square that the mesh was shown and the one that suits it
_TRUSTED_LOGIT = 0


class Candidate(NamedTuple):
    sighting: Sighting
    mesh: Mesh
    faces_seen: int

    @property
    def confidence(self) -> float:
        return _SCORE_WEIGHT * self.sighting.score + self.mesh.logit

    @property
    def is_trusted(self) -> bool:
        return self.mesh.logit >= _TRUSTED_LOGIT and self.confidence >= _LIKELY

    @property
    def is_sure(self) -> bool:
        return self.confidence >= float(np.interp(abs(self.mesh.pose.yaw), (0, 90), (_SURE_FRONTAL, _SURE_PROFILE)))


class MeshSearch:
    def __init__(self, models: Path | None) -> None:
        self.yunet, self.mesh = YuNet(models), FaceMesh(models)

    def subject(self, image: Pixels, middle: complex | None = None) -> Candidate | None:
        """The face over the `middle` of an RGB image, or else the largest, with its final mesh."""
        found = self._search(image, complex(*image.shape[1::-1]) / 2 if middle is None else middle)
        if found is None:
            return None
        mesh = found.mesh
        if abs(mesh.pose.yaw) > _REFINED_YAW or mesh.square.distance(mesh.shown) > _REFINED_DISTANCE:
            return found._replace(mesh=self.mesh.refine(image, mesh))
        return found

    def _search(self, image: Pixels, middle: complex) -> Candidate | None:
        best, to_beat = None, float(_POSSIBLE)
        longer_side = max(image.shape[:2])
        for side in (sides := list(_sides(longer_side))):
            [upright] = self.yunet.look(image, side)
            if upright and upright[0].side * side < _CLEAR_SIDE * longer_side and side < sides[-1]:
                continue  # others of that size may have gone unseen
            if upright:
                found = self._candidate(image, self._with_anyone_at(middle, image, side, upright), middle)
                if found.is_sure:
                    return found
                if found.confidence > to_beat:
                    best, to_beat = found, found.confidence
            turned = max(self.yunet.look(image, side, (1, 2, 3)), key=_top_score)
            if _top_score(turned) > _top_score(upright):
                found = self._candidate(image, turned, middle)
                if found.confidence > to_beat + _UPRIGHT_ADVANTAGE:
                    best, to_beat = found, found.confidence
            if to_beat >= _LIKELY:
                break
        return best

    def _with_anyone_at(self, middle: complex, image: Pixels, side: int, seen: list[Sighting]) -> list[Sighting]:
        """Before settling for a bystander, look eight times as close for a smaller face over the middle."""
        clear = _clear(seen)
        if any(face.covers(middle) for face in clear):
            return seen
        reach = max(image.shape[:2]) * _GLANCE_SIDE / side / 8
        left, top = max(0, int(middle.real - reach)), max(0, int(middle.imag - reach))
        centre = image[top : int(middle.imag + reach) + 1, left : int(middle.real + reach) + 1]
        closer = self.yunet.look(centre, 2 * _GLANCE_SIDE)[0] if centre.size else []
        placed = [face._replace(centre=face.centre + complex(left, top)) for face in closer]
        new = [face for face in placed if not any(other.covers(face.centre) for other in clear)]
        return seen + [face for face in new if face.score >= _CLEAR_SCORE and face.covers(middle)]

    def _candidate(self, image: Pixels, seen: list[Sighting], middle: complex) -> Candidate:
        """The face over the middle, or else the largest."""
        clear = _clear(seen)
        if central := [face for face in clear if face.covers(middle)]:
            subject = min(central, key=lambda face: abs(face.centre - middle))
        else:
            subject = max(clear, key=lambda face: face.side)
        others = [face for face in seen if face.score >= _COUNTED_SCORE and not face.covers(subject.centre)]
        return Candidate(subject, self.mesh.fit(image, _square_for(subject)), 1 + len(others))


def _square_for(face: Sighting) -> Square:
    turn = float(np.sign(face.nose) * np.interp(abs(face.nose), (_FRONTAL_NOSE, _PROFILE_NOSE), (0, 1)))
    centre = face.centre + turn * _PROFILE_SHIFT * face.side * np.exp(1j * face.roll)
    side = face.side * (_FRONTAL_SIDE + abs(turn) * (_PROFILE_SIDE - _FRONTAL_SIDE))
    return Square(centre, side, face.roll + turn * _PROFILE_LEAN)


def _clear(seen: list[Sighting]) -> list[Sighting]:
    return [face for face in seen if face.score >= _CLEAR_SCORE] or seen[:1]


def _top_score(seen: list[Sighting]) -> float:
    return seen[0].score if seen else 0


def _sides(longer_side: int) -> Iterator[int]:
    """Ever closer looks, until one shows about every pixel. A small image gets two."""
    side = _GLANCE_SIDE
    while side <= min(max(1.5 * longer_side, 2 * _GLANCE_SIDE), _FINEST_SIDE):
        yield side
        side *= 2
