"""Fit the calibration of the mesh's angles, and measure the angles that pifr gives on other people.

    python -m benchmarks.head_pose POINTING04_FOLDER

The folder needs all nine tilts. People 01-08 give the weights for `CALIBRATION` in pifr/landmarks/head_pose.py, by
least absolute error. People 09-15, and synthetic heads, test the weights that pifr has now. The true roll is 0.
"""

import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from tabulate import tabulate

from pifr import api
from pifr.arrays import Floats
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import open_dataset
from pifr.images import load_image
from pifr.landmarks.detectors.mesh_search import MeshSearch
from pifr.landmarks.head_pose import HeadPose, calibration_terms, pose_of_points
from pifr.parallel import parallel_map

CALIBRATING_PEOPLE = 8
USUAL_TILT, MOST_TILT = 30, 60
ANGLES = list(HeadPose._fields)
RAW = [f"raw {angle}" for angle in ANGLES]


def angles_in(search: MeshSearch, file: str) -> tuple[float, ...]:
    found = search.subject(load_image(file, colour=True))
    return (*found.mesh.pose, *pose_of_points(found.mesh.points)) if found else (np.nan,) * 6


def measured(dataset: Dataset) -> pd.DataFrame:
    angles = parallel_map(partial(angles_in, MeshSearch(None)), dataset.files(), "images")
    return dataset.samples.reset_index(drop=True).join(pd.DataFrame(angles, columns=ANGLES + RAW))


def fitted_weights(terms: Floats, wanted: Floats) -> list[float]:
    fit = least_squares(lambda weights: terms @ weights - wanted, np.zeros(terms.shape[1]), loss="soft_l1")
    return fit.x.round(1).tolist()


def calibration(faces: pd.DataFrame) -> list[list[float]]:
    terms = zip(*(calibration_terms(HeadPose(*raw)) for raw in faces[RAW].to_numpy()), strict=True)
    wanted = faces["pose"], faces["tilt"], -faces["raw roll"]
    return [fitted_weights(np.array(own), angle.to_numpy()) for own, angle in zip(terms, wanted, strict=True)]


def errors(faces: pd.DataFrame) -> list[float]:
    """A miss counts as an estimate of 0, which is what pifr stores for its yaw."""
    truth = np.column_stack([faces["pose"], faces["tilt"], np.zeros(len(faces))])
    return [len(faces), faces["yaw"].isna().sum(), *np.abs(faces[ANGLES].fillna(0) - truth).mean()]


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, path_type=Path))
def main(root: Path) -> None:
    faces = measured(open_dataset("pointing04", root)).astype({"subject": int, "pose": float, "tilt": float})
    faces = faces[faces["tilt"].abs() <= MOST_TILT]
    calibrating = faces["subject"] <= CALIBRATING_PEOPLE
    click.echo(f"CALIBRATION = {calibration(faces[calibrating & (faces['tilt'].abs() <= USUAL_TILT)].dropna())}")
    tested, tilt = faces[~calibrating], faces.loc[~calibrating, "tilt"].abs()
    parts = {"level": tilt == 0, f"tilted up to {USUAL_TILT}": tilt <= USUAL_TILT, "tilted by 60": tilt == MOST_TILT}
    rows = [[name, *errors(tested[part])] for name, part in parts.items()]
    click.echo(tabulate(rows, ["people 09-15: mean error", "images", "missed", *ANGLES], floatfmt=".1f"))

    with tempfile.TemporaryDirectory() as scratch:
        api.synthesize("heads", Path(scratch, "heads"), subjects=20)
        heads = measured(open_dataset("heads", Path(scratch, "heads"))).astype({"pose": float})
    click.echo(f"Synthetic heads: the mean yaw error is {(heads['yaw'].fillna(0) - heads['pose']).abs().mean():.1f}")
    for name, table in {"Synthetic heads": heads, "People 09-15": tested[tilt == 0]}.items():
        means = table["yaw"].abs().groupby(table["pose"].abs()).mean()
        click.echo(f"{name}, mean estimate by true yaw: {means.round(1).to_dict()}")


if __name__ == "__main__":
    main()
