"""How many of Pointing'04's faces the default detector finds at each pan, as they are and moved off centre.

    python benchmarks/profile_detection.py POINTING04_FOLDER

A face is found if its box overlaps the owners' by 0.4 or more; a fallback is a miss. Exits 1 below 29 of 30 at any pan.
"""

import sys
from pathlib import Path

import click
import numpy as np
import pandas as pd
from tabulate import tabulate

from pifr.arrays import Floats
from pifr.datasets.registry import open_dataset
from pifr.images import load_image
from pifr.landmarks.detector import Detector
from pifr.landmarks.search import overlap
from pifr.parallel import parallel_map

MARGINS = {
    "as shipped": ((0, 0), (0, 0)),
    "moved right and down": ((40, 0), (120, 0)),
    "moved left and up": ((0, 40), (0, 120)),
}
LEAST_OVERLAP = 0.4
LEAST_SHARE = 29 / 30


def look(task: tuple[Path, Floats, Detector]) -> dict[str, bool]:
    path, box, detector = task
    faces = {name: detector.face(np.pad(load_image(path), margins, "edge")) for name, margins in MARGINS.items()}
    found = {
        name: faces[name].origin != "fallback"
        and overlap(faces[name].box, box + np.tile([left, top], 2)) >= LEAST_OVERLAP
        for name, ((top, _), (left, _)) in MARGINS.items()
    }
    return found | {"points trusted": faces["as shipped"].origin == "detected"}


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, path_type=Path))
def main(root: Path) -> None:
    dataset, detector = open_dataset("pointing04", root), Detector.find()
    samples = dataset.samples[dataset.samples["tilt"] == "0"]
    tasks = [(dataset.root / name, dataset.annotation(name).box, detector) for name in samples["id"]]
    looks = pd.DataFrame(parallel_map(look, tasks, "images", processes=True)).groupby(samples["pose"].to_numpy(int))
    click.echo(f"{'HOG, then the CNN' if detector.network_file else 'HOG alone'}; {looks.size().max()} images a pose")
    click.echo(tabulate(looks.sum().T, "keys"))
    if (looks.mean()[list(MARGINS)] < LEAST_SHARE).any(axis=None):
        sys.exit("too few faces were found")


if __name__ == "__main__":
    main()
