"""Tiny trees in the layout of each known dataset, whose images are noise around a pattern for each subject."""

from itertools import product

import numpy as np
import pandas as pd

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.datasets.readers.multipie import CAMERA_POSES
from pifr.datasets.registry import open_dataset
from pifr.datasets.true_landmarks import MARKS_FILE
from pifr.poses import angle_of
from tests.people import face_points

SIZE = (18, 20)  # the least that holds the lowest resolution of a built-in protocol
LIGHTS = ["06", "07"]
SUBJECTS = 24
_PEOPLE_PER_FOLD = 8
_FOLDS = 3
_TRAITS = 6


def write_imitation(name, root):
    """Write the tree, and beside it landmarks that tell nothing of who is shown. Return the dataset."""
    root.mkdir()
    for path in _LAYOUTS[name](root):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    dataset, rng = open_dataset(name, root), np.random.default_rng(0)
    subjects, poses = (pd.factorize(dataset.samples[key])[0] for key in ("subject", "pose"))
    pixels = SIZE[0] * SIZE[1]
    # Few traits, so that what is learned from a dozen subjects holds for others.
    patterns = rng.normal(size=(_TRAITS, pixels)) / np.sqrt(_TRAITS)
    traits = rng.normal(size=(subjects.max() + 1, _TRAITS))
    looks = 25 * traits[subjects] @ patterns + rng.normal(0, 4, (poses.max() + 1, pixels))[poses]
    images = np.clip(128 + looks + rng.normal(0, 4, looks.shape), 0, 255).astype(np.uint8)
    for path, image in zip(dataset.paths(), images, strict=True):
        path.write_bytes(b"P5 %d %d 255\n" % SIZE + image.tobytes())
    angles = [np.clip(angle_of(pose) or 0, -45, 45) / 3 for pose in dataset.samples["pose"]]
    points = face_points(angles + rng.normal(0, 2, len(angles)), SIZE)
    np.savez(root.with_suffix(".npz"), ids=dataset.samples["id"].tolist(), points=points)
    return dataset


def _lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), encoding="utf-8")


def _folds(count=_FOLDS, people=_PEOPLE_PER_FOLD):
    """For each fold, its people, each with the stranger whom they are compared with."""
    return [
        [(fold * people + at + 1, fold * people + (at + 1) % people + 1) for at in range(people)]
        for fold in range(count)
    ]


def _heads(root):
    shots = product(range(SUBJECTS), range(-60, 61, 15), (0, 1))
    rows = {f"{who}_{pose}_{light}.pgm": f"{who},{pose},{light}" for who, pose, light in shots}
    _lines(root / "manifest.csv", ["path,subject,pose,light", *map(",".join, rows.items())])
    (root / STAND_IN_MARKER).touch()
    _lines(root / MARKS_FILE, ["path,left,top,right,bottom"])
    return list(rows)


def _lfw(root):
    lines = [f"{_FOLDS} {_PEOPLE_PER_FOLD * 4}"]
    for fold in _folds():
        lines += [f"P{who} {shot} {shot % 4 + 1}" for who, _ in fold for shot in range(1, 5)]
        lines += [f"P{who} {shot} P{other} {shot % 4 + 1}" for who, other in fold for shot in range(1, 5)]
    _lines(root / "pairs.txt", lines)
    return [f"P{who}/P{who}_{shot:04}.pgm" for fold in _folds() for who, _ in fold for shot in range(1, 5)]


def _cross_lfw(root):
    couples = [couple for fold in _folds(10, 4) for couple in fold]
    lines = [
        line
        for same in (1, 0)
        for (who, other), shot in product(couples, (1, 3))
        for line in (f"P{who}_{shot}.jpg {same}", f"P{who if same else other}_{shot + 1}.jpg {same}")
    ]
    _lines(root / f"pairs_{root.name.upper()}.txt", lines)
    return [f"images/P{who}_{shot}.pgm" for who, _ in couples for shot in range(1, 5)]


def _cfp(root):
    people, protocol, listed = range(1, _FOLDS * _PEOPLE_PER_FOLD + 1), root / "Protocol", []
    for pose in ("frontal", "profile"):
        paths = {
            10 * who + shot: f"Data/Images/{who:03}/{pose}/{shot + 1:02}.pgm" for who in people for shot in range(4)
        }
        _lines(protocol / f"Pair_list_{pose[0].upper()}.txt", [f"{number} ../{path}" for number, path in paths.items()])
        listed += paths.values()
    for poses, (number, fold), kind in product(("FP", "FF"), enumerate(_folds(), 1), ("same", "diff")):
        pairs = [
            f"{10 * who + shot},{10 * (who if kind == 'same' else other) + (shot + 1) % 4}"
            for (who, other), shot in product(fold, range(4))
        ]
        _lines(protocol / "Split" / poses / f"{number:02}" / f"{kind}.txt", pairs)
    return listed


def _multipie(_):
    shots = product(range(1, SUBJECTS + 1), CAMERA_POSES, LIGHTS)
    return [f"{who:03}_01_01_{camera.replace('_', '')}_{light}.pgm" for who, camera, light in shots]


def _pie(_):
    return [f"04{who:03}_{camera}_11.pgm" for who, camera in product(range(SUBJECTS), ("27", "11", "29", "05", "37"))]


def _scface(_):
    shots = ["frontal", *(f"cam{camera}_3" for camera in range(1, 6))]
    return [f"{who:03}_{shot}.pgm" for who, shot in product(range(1, SUBJECTS + 1), shots)]


def _pointing04(_):
    shots = product(range(1, 16), (1, 2), range(-90, 91, 15))
    return [f"person{who:02}{series}00+0{pan:+}.pgm" for who, series, pan in shots]


_LAYOUTS = {
    "calfw": _cross_lfw,
    "cfp": _cfp,
    "cfp-ff": _cfp,
    "coil20": lambda _: [f"obj{who}__{view}.pgm" for who, view in product(range(1, 21), range(72))],
    "cplfw": _cross_lfw,
    "heads": _heads,
    "lfw": _lfw,
    "multipie": _multipie,
    "pie": _pie,
    "pointing04": _pointing04,
    "scface": _scface,
}
