"""CMU PIE, as its owners ship it or flattened to `<subject>_<camera>_<frame>`."""

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.errors import InputError

_SURVEYED_YAW = {"c34": -66, "c14": -46, "c11": -32, "c29": -17, "c27": 0, "c05": 16, "c37": 31, "c02": 44, "c22": 62}
_PITCHED = ("c31", "c09", "c07", "c25")
CAMERA_POSES = {camera: str(yaw) for camera, yaw in _SURVEYED_YAW.items()} | {camera: camera for camera in _PITCHED}
_FIELDS = ["subject", "camera", "condition", "light", "expression"]


def read_pie(listing: Listing) -> Dataset:
    flashes = _in_subject_folders(listing, r"(?P<camera>\d\d)_(?P<light>\d\d)", "illum|lights")
    expressions = _in_subject_folders(listing, r"(?P<expression>[a-z]_[a-z])_(?P<camera>\d\d)", "expression")
    flattened = listing.images(r"(?P<subject>04\d{3})_(?P<camera>\d\d)_(?P<light>\d\d)")
    folders = listing.last_folders(flattened["folder"])
    flattened["condition"] = folders.where(folders == "lights", "illum")
    images = pd.concat([flashes, expressions, flattened], ignore_index=True).fillna("").astype(str)
    if images.empty:
        listing.refuse_as_empty("PIE", "oct_2000-nov_2000/04000/illum/27_11.jpg or 04000_27_11.bmp")
    images = images.assign(camera="c" + images["camera"], expression=images["expression"].str.upper())
    images["pose"] = images["camera"].map(CAMERA_POSES)
    if (unknown := images["pose"].isna()).any():
        raise InputError(f"{listing.root / images['id'][unknown].min()} names a camera that PIE does not have")
    refuse_copies(listing.root, images, _FIELDS)
    return Dataset("pie", *settle(listing.root, images, ["subject", "pose", *_FIELDS[1:]]))


def _in_subject_folders(listing: Listing, stem: str, conditions: str) -> pd.DataFrame:
    return listing.with_folder_fields(listing.images(stem), rf"(?P<subject>04\d{{3}})/(?P<condition>{conditions})")
