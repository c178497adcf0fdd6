"""The Pointing'04 head pose images: 15 people, each in two series."""

from functools import partial
from pathlib import Path

import numpy as np

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.datasets.readers.point_files import if_it_fits, numbers_on_line
from pifr.io.text_files import read_words

_NAME = r"person(?:ne)?(?P<subject>\d\d)(?P<series>[12])\d\d(?P<tilt>[+-]\d\d?)(?P<pan>[+-]\d\d?)"


def read_pointing04(listing: Listing) -> Dataset:
    images = listing.images(_NAME)
    images = images[listing.last_folders(images["folder"]) != "front"]  # extra shots under the names of others
    if images.empty:
        listing.refuse_as_empty("Pointing'04", "Person01/person01146+0+0.jpg")
    # The owners' negative pan turns the nose to the image's right.
    images = images.assign(pose=(-images["pan"].astype(int)).astype(str), tilt=images["tilt"].astype(int).astype(str))
    refuse_copies(listing.root, images, ["subject", "series", "tilt", "pose"])
    folder, samples = settle(listing.root, images, ["subject", "pose", "series", "tilt"])
    return Dataset("pointing04", folder, samples, annotation=partial(_face_box, folder))


def _face_box(root: Path, sample_id: str) -> Annotation | None:
    image = root / sample_id
    path = next(filter(Path.is_file, map(image.with_suffix, (".txt", ".TXT"))), None)
    if path is None:
        return None
    lines = read_words(path)
    last_words = [word for _, words in lines for word in words][-4:]
    centre, size = numbers_on_line(path, lines[-1][0] if lines else 1, last_words, 4).reshape(2, 2)
    return if_it_fits(Annotation(box=np.concatenate([centre - size / 2, centre + size / 2])), image)
