"""COIL-20: 20 objects on a turntable, at 72 views each."""

from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.errors import InputError

_OBJECTS, _VIEWS, _DEGREES_PER_VIEW = 20, 72, 5


def read_coil20(listing: Listing) -> Dataset:
    images = listing.images(r"obj0*(?P<subject>\d{1,3})__0*(?P<view>\d{1,3})")
    images = images[listing.last_folders(images["folder"]) != "coil-20-unproc"]
    if images.empty:
        listing.refuse_as_empty("processed COIL-20", "coil-20-proc/obj1__0.png")
    views = images["view"].astype(int)
    foreign = images["id"][~images["subject"].astype(int).between(1, _OBJECTS) | (views >= _VIEWS)]
    if len(foreign):
        raise InputError(
            f"{listing.root / foreign.min()} is not of COIL-20, with objects 1-20 and views 0-71; is this COIL-100?"
        )
    refuse_copies(listing.root, images, ["subject", "view"])
    images = images.assign(pose=((views * _DEGREES_PER_VIEW + 180) % 360 - 180).astype(str))
    return Dataset("coil20", *settle(listing.root, images, ["subject", "pose", "view"]))
