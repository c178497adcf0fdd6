"""The synthetic heads that pifr draws, with their true landmarks and face boxes."""

from dataclasses import replace

from pifr.datasets.dataset import STAND_IN_MARKER, Dataset
from pifr.datasets.listing import Listing
from pifr.datasets.own.manifest import read_manifest
from pifr.datasets.true_landmarks import MANIFEST_FILE, MARKS_FILE
from pifr.errors import InputError


def read_heads(listing: Listing) -> Dataset:
    for name in (MANIFEST_FILE, MARKS_FILE, STAND_IN_MARKER):
        if not (listing.root / name).is_file():
            raise InputError(f"{listing.root} is not a folder of synthetic heads: it has no {name}")
    return replace(read_manifest(listing.root / MANIFEST_FILE), name="heads")
