"""Synthetic heads in the layout of CMU PIE's `illum` images."""

from itertools import product

from pifr.datasets.dataset import Annotation
from pifr.datasets.readers.pie import CAMERA_POSES
from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.datasets.synthetic.shoot import Shoot
from pifr.datasets.true_landmarks import write_marks
from pifr.poses import angle_of

_IDS = [f"{number:05}" for number in range(4000, 4070) if number not in (4033, 4038)]
_FIRST_OF_SECOND_BATCH = "04055"
_PITCHED = {"c31": (-47, 13), "c09": (0, 13), "c07": (0, -13), "c25": (44, 13)}
_ANGLES = {camera: _PITCHED.get(camera, (angle_of(pose) or 0, 0)) for camera, pose in CAMERA_POSES.items()}
_FRONTAL_CAMERA, _PROBE_CAMERAS, _FRONTAL_FLASH = "c27", ("c11", "c29", "c05", "c37"), "11"
# The owners' flash positions are not known here, apart from the frontal one: these lie in three rows of seven.
_FLASHES = {
    f"{frame:02}": Light(azimuth, elevation, strength=0.85, ambient=0.25)
    for frame, (elevation, azimuth) in enumerate(product((35, 10, -10), (-44, -22, 0, 22, 44, 66, -66)), start=2)
}


def write_pie(shoot: Shoot) -> None:
    def write_subject(subject: str) -> dict[str, Annotation]:
        sitting, marks = Sitting(Person(f"pie/{subject}"), "illum"), {}
        months = "oct_2000-nov_2000" if subject < _FIRST_OF_SECOND_BATCH else "nov_2000-dec_2000"
        for camera in _ANGLES if shoot.every_view else (_FRONTAL_CAMERA, *_PROBE_CAMERAS):
            view = View(sitting, Camera(shoot.size, *_ANGLES[camera]), camera)
            for frame in _FLASHES if shoot.every_view or camera == _FRONTAL_CAMERA else [_FRONTAL_FLASH]:
                path = f"{months}/{subject}/illum/{camera.removeprefix('c')}_{frame}.jpg"
                shoot.save(view.image(_FLASHES[frame], frame), path)
                marks[path] = Annotation(view.points, view.box)
        return marks

    written = shoot.each(write_subject, shoot.choose(_IDS))
    if shoot.landmarks:
        write_marks(shoot.folder, {path: mark for marks in written for path, mark in marks.items()})
