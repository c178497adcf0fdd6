"""Synthetic heads in the layout of SCface: mugshots, and the five visible-light cameras at three distances."""

import numpy as np

from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View
from pifr.datasets.synthetic.shoot import Shoot
from pifr.errors import InputError

_IDS = [f"{number:03}" for number in range(1, 131)]
_MUGSHOT_SPAN = 31.0
# Image size, centimetres covered (which gives the owners' eye spacing), and how steeply the camera looks down
_DISTANCES = {1: ((75, 100), 60.0, 7.0), 2: ((108, 144), 50.0, 11.0), 3: ((168, 224), 44.0, 20.0)}
# Yaw, blur and noise: the cameras hang side by side, and differ in quality.
_CAMERAS = {1: (-6, 0.6, 3.0), 2: (-3, 0.8, 4.0), 3: (0, 0.7, 5.0), 4: (3, 0.6, 4.0), 5: (6, 0.9, 6.0)}
_ROOM_LIGHT = Light(azimuth=25, elevation=35, strength=0.55, ambient=0.45)


def write_scface(shoot: Shoot) -> None:
    if shoot.every_view:
        raise InputError("the scface stand-in has no views beyond its mugshots and cameras 1-5")

    def write_subject(subject: str) -> list[str]:
        person, name = Person(f"scface/{subject}"), f"{subject}_frontal"
        view = View(Sitting(person, "studio"), Camera(shoot.size, span=_MUGSHOT_SPAN, noise=1.5))
        shoot.save(view.image(Light()), f"mugshot_frontal_cropped_all/{name}.JPG")
        lines = [_coordinates(name, view)]
        sitting = Sitting(person, "room")
        for camera, (yaw, blur, noise) in _CAMERAS.items():
            for distance, (size, span, pitch) in _DISTANCES.items():
                name = f"{subject}_cam{camera}_{distance}"
                view = View(sitting, Camera(size, yaw, pitch, span, blur, noise), name)
                folders = ("surveillance_cameras_all", f"surveillance_cameras_distance_{distance}/cam_{camera}")
                shoot.save(view.image(_ROOM_LIGHT), *(f"{folder}/{name}.jpg" for folder in folders))
                lines.append(_coordinates(name, view))
        return lines

    written = shoot.each(write_subject, shoot.choose(_IDS))
    if shoot.landmarks:
        (shoot.folder / "all.txt").write_bytes("".join(line for lines in written for line in lines).encode())


def _coordinates(name: str, view: View) -> str:
    """A line of `all.txt`: both eyes, the nose tip and the mouth's centre, in whole pixels."""
    centres = [view.points[part].mean(axis=0) for part in (slice(36, 42), slice(42, 48), slice(30, 31), slice(60, 68))]
    return "\t".join([name, *map(str, np.rint(centres).astype(int).ravel())]) + "\r\n"
