"""How many of Pointing'04's faces a detector finds at each pan, as they are and moved off centre.

    python -m benchmarks.profile_detection POINTING04_FOLDER [--detector dlib]

A face is found if its box overlaps the owners' by 0.4 or more. Exits 1 if one is not found, or if fewer than
27 of 30 are trusted at a pan up to 75 degrees.
"""

import sys
from pathlib import Path

import click
import cv2
import numpy as np
import pandas as pd
from tabulate import tabulate

from pifr.arrays import Floats
from pifr.datasets.registry import open_dataset
from pifr.images import load_image
from pifr.landmarks.detector import Detector
from pifr.landmarks.detectors.dlib_search import overlap
from pifr.landmarks.registry import DEFAULT_DETECTOR, build_detector
from pifr.parallel import parallel_map

MARGINS = {
    "as shipped": ((0, 0), (0, 0)),
    "moved right and down": ((40, 0), (120, 0)),
    "moved left and up": ((0, 40), (0, 120)),
}
LEAST_OVERLAP = 0.4
LEAST_TRUSTED, TRUSTED_UP_TO = 27 / 30, 75


def look(task: tuple[Path, Floats, Detector]) -> dict[str, bool]:
    path, box, detector = task
    image, found = load_image(path, detector.colour), {}
    for name, ((top, bottom), (left, right)) in MARGINS.items():
        moved = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_REPLICATE)
        [face] = detector.detect([moved], [None])
        found[name] = face is not None and overlap(face.box, box + np.tile([left, top], 2)) >= LEAST_OVERLAP
        found.setdefault("points trusted", face is not None and face.origin == "detected")
    return found


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, path_type=Path))
@click.option("--detector", "name", default=DEFAULT_DETECTOR)
def main(root: Path, name: str) -> None:
    dataset, detector = open_dataset("pointing04", root), build_detector(name)
    samples = dataset.samples[dataset.samples["tilt"] == "0"]
    tasks = [(dataset.root / image, dataset.annotation(image).box, detector) for image in samples["id"]]
    looks = pd.DataFrame(parallel_map(look, tasks, "images", detector.holds_gil)).groupby(samples["pose"].to_numpy(int))
    click.echo(f"{name}; {looks.size().max()} images a pose")
    click.echo(tabulate(looks.sum().T, "keys"))
    if (looks.mean()[list(MARGINS)] < 1).any(axis=None):
        sys.exit("some faces were not found")
    if (looks.mean().loc[-TRUSTED_UP_TO:TRUSTED_UP_TO, "points trusted"] < LEAST_TRUSTED).any():
        sys.exit("too few faces were trusted")


if __name__ == "__main__":
    main()
