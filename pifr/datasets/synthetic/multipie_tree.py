"""Trees in the layout of CMU Multi-PIE: of synthetic heads, or of the real faces of Pointing'04."""

import io
from pathlib import Path

import numpy as np
import scipy.io

from pifr.arrays import Floats
from pifr.datasets.listing import Listing
from pifr.datasets.readers.multipie import CAMERA_POSES
from pifr.datasets.readers.pointing04 import read_pointing04
from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.datasets.synthetic.shoot import Shoot
from pifr.datasets.synthetic.stand_in import new_stand_in, write_file
from pifr.datasets.true_landmarks import write_marks
from pifr.errors import InputError
from pifr.numerics.face_template import MIRRORED
from pifr.poses import angle_of

_YAWS = {camera: yaw for camera, pose in CAMERA_POSES.items() if (yaw := angle_of(pose)) is not None}
_FRONTAL_FLASH = "07"
_LIGHTS = {
    f"{shot:02}": light
    for shot, light in enumerate(
        [
            Light(strength=0),
            *(Light(azimuth) for azimuth in range(-90, 91, 15)),
            *(Light(azimuth, elevation=40) for azimuth in (-60, -30, 0, 30, 60)),
            Light(strength=0),
        ]
    )
}
_MISSING_IDS = {213, 270, 275, 281, 282, 283, 307, 331, 340}
# For the ids first seen in each session, how many attend which sessions. The owners' totals follow from these.
_ATTENDANCE = {
    range(1, 251): {"1234": 129, "123": 6, "124": 22, "134": 14, "12": 9, "13": 6, "14": 13, "1": 50},
    range(251, 293): {"234": 20, "23": 4, "24": 5, "2": 8},
    range(293, 347): {"34": 36, "3": 15},
}
_PROFILE_YAW = 60  # from which CMU's labels have 39 points
# The 39 as dlib's, on the side of the image's left: nose, brow, eye, outer lips, inner lips, and outline from the mouth
_PROFILE_LEFT = [
    27,
    28,
    29,
    30,
    33,
    31,
    17,
    18,
    20,
    21,
    36,
    37,
    38,
    40,
    41,
    51,
    50,
    49,
    48,
    59,
    58,
    57,
    60,
    61,
    62,
    66,
    67,
]


def attendance() -> dict[str, list[str]]:
    """Each subject's sessions. The ids, first sessions and totals are the owners'; who returns when is drawn."""
    rng, sessions = np.random.default_rng(0), {}
    for numbers, counts in _ATTENDANCE.items():
        patterns = rng.permutation(np.repeat(list(counts), list(counts.values())))
        for number, pattern in zip(sorted(set(numbers) - _MISSING_IDS), patterns, strict=True):
            sessions[f"{number:03}"] = [f"0{session}" for session in pattern]
    return sessions


def write_multipie(shoot: Shoot) -> None:
    sessions = attendance()

    def write_subject(subject: str) -> None:
        person = Person(f"multipie/{subject}")
        for session in sessions[subject]:
            sitting = Sitting(person, session)
            for camera, yaw in _YAWS.items():
                shots = list(_LIGHTS) if shoot.every_view else _shots_in_protocols(yaw, session == sessions[subject][0])
                if shots:
                    view = View(sitting, Camera(shoot.size, yaw))
                    for shot in shots:
                        shoot.save(
                            view.image(_LIGHTS[shot], shot), _image_path(subject, session, camera, shot) + ".png"
                        )
                if shots and shoot.landmarks:
                    name = Path(_image_path(subject, session, camera, _FRONTAL_FLASH)).name
                    label = shoot.folder / "MPie_Labels" / "labels" / camera.replace("_", "") / f"{name}_lm.mat"
                    write_file(label, _label(view.points, yaw))

    shoot.each(write_subject, shoot.choose(list(sessions)))


def pointing04_as_multipie(pointing04_root: Path, folder: Path) -> Path:
    """Copy Pointing'04's level views into a Multi-PIE tree, each series as a session, with the owners' face boxes."""
    source = read_pointing04(Listing.of(pointing04_root))
    cameras = {pose: camera for camera, pose in CAMERA_POSES.items()}
    level = source.samples[(source.samples["tilt"] == "0") & source.samples["pose"].isin(cameras)]
    if level.empty:
        raise InputError(f"{pointing04_root} holds no Pointing'04 images at tilt 0")
    with new_stand_in(folder) as draft:
        boxes = {}
        for sample_id, subject, series, pose in level[["id", "subject", "series", "pose"]].to_numpy():
            path = (
                _image_path(subject.zfill(3), series.zfill(2), cameras[pose], _FRONTAL_FLASH) + Path(sample_id).suffix
            )
            write_file(draft / path, (source.root / sample_id).read_bytes())
            if source.annotation and (box := source.annotation(sample_id)):
                boxes[path] = box
        if boxes:
            write_marks(draft, boxes)
    return folder


def _shots_in_protocols(yaw: float, first_session: bool) -> list[str]:
    if not first_session:
        return [_FRONTAL_FLASH] if yaw == 0 else []
    return list(_LIGHTS) if abs(yaw) <= 30 else [_FRONTAL_FLASH] if abs(yaw) in (45, 75) else []


def _image_path(subject: str, session: str, camera: str, shot: str) -> str:
    name = f"{subject}_{session}_01_{camera.replace('_', '')}_{shot}"
    return f"data/session{session}/multiview/{subject}/01/{camera}/{name}"


def _label(points: Floats, yaw: float) -> bytes:
    """A CMU label file, which counts pixels from 1."""
    if abs(yaw) >= _PROFILE_YAW:
        features, jaw = (_PROFILE_LEFT, range(8, -1, -1)) if yaw > 0 else (MIRRORED[_PROFILE_LEFT], range(8, 17))
        points = np.vstack([points[features], np.linspace(points[57], points[8], 5)[1:4], points[jaw]])
    stream = io.BytesIO()
    scipy.io.savemat(stream, {"pts": points + 1})
    # The header's text holds the time of writing, and would make equal trees differ.
    return b"MATLAB 5.0 MAT-file".ljust(116) + stream.getvalue()[116:]
