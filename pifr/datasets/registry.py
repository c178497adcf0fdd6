"""The datasets that pifr knows by name, and where their images are looked for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pifr.clutter import holds_data
from pifr.downloads import fetched_folder, how_to_obtain
from pifr.errors import InputError, UnavailableError
from pifr.registry import look_up

if TYPE_CHECKING:
    from pifr.datasets.dataset import Dataset


@dataclass(frozen=True)
class KnownDataset:
    """`reader` is the `module:function` that takes a `Listing`. `obtain` says how to get the images.

    pifr draws the images of a `generated` dataset itself, so their bytes may differ between machines. It has a
    manifest, and its reader takes the root. `images_of` is the dataset's own name, or that of another whose images it
    pairs differently.
    """

    reader: str
    title: str
    obtain: str
    generated: bool
    images_of: str


DATASETS = {
    name: KnownDataset(f"pifr.datasets.{module}:read_{name}", title, how_to_obtain(name), module == "synthetic", name)
    for name, module, title in [
        ("calfw", "cross_lfw", "Cross-Age LFW"),
        ("cfp", "cfp", "Celebrities in Frontal-Profile"),
        ("coil20", "coil20", "COIL-20"),
        ("cplfw", "cross_lfw", "Cross-Pose LFW"),
        ("heads", "synthetic", "Synthetic heads"),
        ("lfw", "lfw", "Labeled Faces in the Wild"),
        ("multipie", "multipie", "CMU Multi-PIE"),
        ("pie", "pie", "CMU PIE"),
        ("pointing04", "pointing04", "Pointing'04"),
        ("scface", "scface", "SCface"),
    ]
}
DATASETS["cfp-ff"] = replace(DATASETS["cfp"], reader="pifr.datasets.cfp:read_cfp_ff")
_READERS = {name: dataset.reader for name, dataset in DATASETS.items()}


def open_dataset(name: str, root: Path | None, ids: Sequence[str] = ()) -> "Dataset":
    """List the images of a known dataset. `root` is their folder, or one above it.

    Where there is no root, or it holds no images, the `ids` of imported features stand for them.
    """
    from pifr.datasets.listing import Listing
    from pifr.datasets.stand_ins import mark_stand_in

    reader = look_up(_READERS, name, "dataset")
    if DATASETS[name].generated and root is not None:
        return mark_stand_in(reader(_existing_folder(root)))
    listing = Listing(Path(name), {}) if root is None else Listing.of(_existing_folder(root))
    listing = listing.with_images(ids) if ids and not listing.has_images else listing
    return mark_stand_in(reader(listing), listing)


def locate(name: str, roots: Mapping[str, Path]) -> Path:
    """The root given for this dataset, else `$PIFR_DATA/NAME`, else where `pifr fetch` puts it."""
    look_up(_READERS, name, "dataset")
    owner = DATASETS[name].images_of
    if given := roots.get(name) or roots.get(owner):
        return _existing_folder(given)
    if DATASETS[name].generated:
        from pifr.datasets.synthetic import heads_folder

        return heads_folder()
    shared = [Path(folder).expanduser() / owner] if (folder := os.environ.get("PIFR_DATA")) else []
    for place in [*shared, fetched_folder(owner)]:
        if holds_data(place):
            return place
    raise UnavailableError(
        f"{DATASETS[name].title} is not in {shared[0] if shared else f'$PIFR_DATA/{owner}'}: {DATASETS[name].obtain}, "
        f"or name your copy with --data {name}=FOLDER"
    )


def open_source(
    path: Path, dataset: str | None = None, pattern: str | None = None, check_files: bool = True
) -> "Dataset":
    """A command's SOURCE: a manifest, the root of a named `dataset`, files named by `pattern`, or subjects' folders.

    Without `check_files`, a manifest's images need not exist.
    """
    from pifr.datasets.folders import read_pattern, read_subject_folders
    from pifr.datasets.manifest import read_manifest

    path = Path(path).expanduser()
    if dataset is not None and pattern is not None:
        raise InputError(f"give a dataset's name or a file-name pattern, not both {dataset!r} and {pattern!r}")
    if pattern is not None:
        return read_pattern(_existing_folder(path), pattern)
    if dataset not in (None, "manifest"):
        return open_dataset(str(dataset), path)
    if dataset is None and path.is_dir():
        return read_subject_folders(path)
    return read_manifest(path, check_files)


def _existing_folder(root: Path) -> Path:
    root = Path(root).expanduser()
    if not root.is_dir():
        raise InputError(
            f"{root} is a file; unpack it, or name a folder" if root.exists() else f"there is no folder {root}"
        )
    return root
