"""CMU Multi-PIE, as its owners ship it or repackaged under the same leading name fields."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pifr.arrays import Floats
from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.listing import Listing, child, refuse_copies, settle
from pifr.datasets.readers.point_files import if_it_fits, points_on_lines
from pifr.errors import InputError
from pifr.io.text_files import read_words

_LEVEL_CAMERAS = (
    "11_0",
    "12_0",
    "09_0",
    "08_0",
    "13_0",
    "14_0",
    "05_1",
    "05_0",
    "04_1",
    "19_0",
    "20_0",
    "01_0",
    "24_0",
)
CAMERA_POSES = {camera: str(15 * place - 90) for place, camera in enumerate(_LEVEL_CAMERAS)} | {
    "08_1": "08_1",
    "19_1": "19_1",
}
_FIELDS = ["subject", "session", "recording", "camera", "light"]
_NAME = r"(?P<subject>\d{3})_(?P<session>\d\d)_(?P<recording>\d\d)_(?P<camera>\d{3})_(?P<light>\d\d)(?!\d).*"
_OWNERS_PATH = re.compile(r"/(\d{3})/(\d\d)/(\d\d)_(\d)/(?P<shot>(?P<view>\1_\d\d_\2_\3\4)_\d\d)\.\w+$")
_VIEW_LENGTH, _SHOT_LENGTH = len("001_01_01_051"), len("001_01_01_051_07")


def read_multipie(listing: Listing) -> Dataset:
    images = listing.images(_NAME)
    if images.empty:
        listing.refuse_as_empty("Multi-PIE", "data/session01/multiview/001/01/05_1/001_01_01_051_07.png")
    images["camera"] = images["camera"].map({camera.replace("_", ""): camera for camera in CAMERA_POSES})
    if (unknown := images["camera"].isna()).any():
        raise InputError(f"{listing.root / images['id'][unknown].min()} names a camera that Multi-PIE does not have")
    refuse_copies(listing.root, images, _FIELDS)
    images["pose"] = images["camera"].map(CAMERA_POSES)
    folder, samples = settle(listing.root, images, ["subject", "pose", *_FIELDS[1:]])
    files = _label_files(listing)
    labels = _Labels(folder.as_posix(), files) if files else None
    return Dataset("multipie", folder, samples, annotation=labels)


def _label_files(listing: Listing) -> dict[str, str]:
    """CMU's files by the view whose every shot they hold for, and Idiap's by their own shot."""
    beside = child(listing.root.parent, "MPie_Labels")
    files = {}
    for source in [listing, Listing.of(beside)] if beside else [listing]:
        for path in sorted(source.ending_in("_lm.mat", ".pos"), reverse=True):
            length = _SHOT_LENGTH if path.lower().endswith(".pos") else _VIEW_LENGTH
            files[path.rpartition("/")[2][:length]] = f"{source.root}/{path}"
    return files


@dataclass(frozen=True)
class _Labels:
    root: str
    files: dict[str, str]
    views: dict[str, Floats] = field(default_factory=dict)  # those read so far, as each serves 20 images

    def __call__(self, sample_id: str) -> Annotation | None:
        image = f"{self.root}/{sample_id}"
        name = _OWNERS_PATH.search(image)
        if name and (view := name["view"]) in self.files:
            if view not in self.views:
                self.views[view] = _read_cmu(Path(self.files[view]))
            return if_it_fits(Annotation(self.views[view].copy()), image)
        if name and name["shot"] in self.files:
            return if_it_fits(Annotation(_read_idiap(Path(self.files[name["shot"]]))), image)
        return None


def _read_cmu(path: Path) -> Floats:
    from pifr.io.mat_files import MAX_POINT_VALUES, load_variables  # SciPy is slow to import

    points = load_variables(path, ["pts"], MAX_POINT_VALUES).get("pts")
    if points is None or points.shape[1:] != (2,) or not len(points) or not np.isfinite(points).all():
        raise InputError(f"{path} has no variable 'pts' with a row of x, y for each point")
    return points.astype(float) - 1  # MATLAB counts from 1


def _read_idiap(path: Path) -> Floats:
    lines = read_words(path)
    if len(lines) < 2 or lines[0][1] != [str(len(lines) - 1)]:
        raise InputError(f"{path} must have the number of points, and then a line of x y for each")
    return points_on_lines(path, lines[1:])
