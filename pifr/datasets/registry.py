"""The datasets that pifr knows by name, and where their images are looked for."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pifr.errors import InputError, UnavailableError, likely_fix
from pifr.io.clutter import holds_data
from pifr.io.downloads import Download, RemoteFile
from pifr.io.files import cache_folder
from pifr.io.model_downloads import MODELS, fetch_model

if TYPE_CHECKING:
    from pifr.datasets.dataset import Dataset


@dataclass(frozen=True)
class KnownDataset:
    """`reader` is the `module:function` in `readers/` that takes a `Listing`.

    `obtain` is a download, or else says how to get the images. pifr draws those of a `generated` dataset itself, so
    their bytes may differ between machines. `images_of` names the dataset whose images this one pairs: mostly itself.
    """

    title: str
    reader: str
    obtain: Download | str
    generated: bool = False
    images_of: str = ""
    shows_faces: bool = True


def _lfw_file(name: str, number: int, sha256: str, unpacks_to: str | None = None) -> RemoteFile:
    return RemoteFile(name, f"https://ndownloader.figshare.com/files/{number}", (sha256,), unpacks_to)


_COIL20 = Download(
    (
        RemoteFile(
            "coil-20-proc.zip",
            "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20/coil-20-proc.zip",
            ("517c5594820eb40066ba0ff6842e7f09392bf7fde849bf9cb9c28445b0f29e88",),
            "coil-20-proc",
        ),
    ),
    "COIL-20 is by Nene, Nayar and Murase, Columbia University.",
)
_LFW = Download(
    (
        _lfw_file("lfw.tgz", 5976018, "055f7d9c632d7370e6fb4afc7468d40f970c34a80d4c6f50ffec63f5a8d536c0", "lfw"),
        _lfw_file("pairs.txt", 5976006, "ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592"),
        _lfw_file("pairsDevTrain.txt", 5976012, "1d454dada7dfeca0e7eab6f65dc4e97a6312d44cf142207be28d688be92aabfa"),
        _lfw_file("pairsDevTest.txt", 5976009, "7cb06600ea8b2814ac26e946201cdb304296262aad67d046a16a7ec85d0ff87c"),
    ),
    "LFW is by Huang, Ramesh, Berg and Learned-Miller, University of Massachusetts.",
)
_OWNERS, _LICENCE = "download it from its owners at ", "apply for a licence at "
_CFP = _OWNERS + "http://www.cfpw.io/"
_MULTIPIE = _LICENCE + "https://www.cs.cmu.edu/afs/cs/project/PIE/MultiPie/Multi-Pie/Home.html"
_POINTING04 = _OWNERS + "http://www-prima.inrialpes.fr/perso/Gourier/Faces/HPDatabase.html"

_ENTRIES = {
    "calfw": KnownDataset("Cross-Age LFW", "cross_lfw:read_calfw", _OWNERS + "http://whdeng.cn/CALFW/"),
    "cfp": KnownDataset("Celebrities in Frontal-Profile", "cfp:read_cfp", _CFP),
    "cfp-ff": KnownDataset("Celebrities in Frontal-Profile", "cfp:read_cfp_ff", _CFP, images_of="cfp"),
    "coil20": KnownDataset("COIL-20", "coil20:read_coil20", _COIL20, shows_faces=False),
    "cplfw": KnownDataset("Cross-Pose LFW", "cross_lfw:read_cplfw", _OWNERS + "http://whdeng.cn/CPLFW/"),
    "heads": KnownDataset("Synthetic heads", "heads:read_heads", "pifr generates it on first use", generated=True),
    "lfw": KnownDataset("Labeled Faces in the Wild", "lfw:read_lfw", _LFW),
    "multipie": KnownDataset("CMU Multi-PIE", "multipie:read_multipie", _MULTIPIE),
    "pie": KnownDataset("CMU PIE", "pie:read_pie", _LICENCE + "https://ri.cmu.edu/project/pie-database"),
    "pointing04": KnownDataset("Pointing'04", "pointing04:read_pointing04", _POINTING04),
    "scface": KnownDataset("SCface", "scface:read_scface", _LICENCE + "https://www.scface.org/"),
}
DATASETS = {name: replace(entry, images_of=entry.images_of or name) for name, entry in _ENTRIES.items()}


def known(name: str) -> KnownDataset:
    if name not in DATASETS:
        raise InputError(f"there is no dataset {name!r}; {likely_fix(name, sorted(DATASETS))}")
    return DATASETS[name]


def open_dataset(name: str, root: Path | None, ids: Sequence[str] = (), exclude: Sequence[str] = ()) -> Dataset:
    """List the images of a known dataset. `root` is their folder, or one above it.

    Where there is no root, or it holds no images, the `ids` of imported features stand for them.
    """
    from pifr.datasets.listing import Listing
    from pifr.datasets.stand_ins import mark_stand_in

    reader = resolve_name(f"pifr.datasets.readers.{known(name).reader}")
    listing = Listing(Path(name), {}) if root is None else Listing.of(_existing_folder(root))
    listing = listing.with_images(ids) if ids and not listing.has_images else listing
    if DATASETS[name].generated:  # its manifest lists the images
        return reader(listing).without(exclude)
    return mark_stand_in(reader(listing.without(exclude)))


def locate(name: str, roots: Mapping[str, Path], download: bool = False) -> Path:
    """The root given for this dataset, else `$PIFR_DATA/NAME`, else where `pifr fetch` puts it, as `download` does."""
    owner = known(name).images_of
    if given := roots.get(name) or roots.get(owner):
        return _existing_folder(given)
    if DATASETS[name].generated:
        from pifr.datasets.synthetic.heads import heads_folder

        return heads_folder()
    shared = [Path(folder).expanduser() / owner] if (folder := os.environ.get("PIFR_DATA")) else []
    for place in [*shared, fetched_folder(owner)]:
        if holds_data(place):
            return place
    obtain = DATASETS[name].obtain
    if download and isinstance(obtain, Download):
        logging.getLogger(__name__).info("fetching %s. %s", name, obtain.note)
        return fetch(name)[0]
    raise UnavailableError(
        f"{DATASETS[name].title} is not in {shared[0] if shared else f'$PIFR_DATA/{owner}'}: "
        f"{obtain if isinstance(obtain, str) else f'run `pifr fetch {name}`'}, "
        f"or name your copy with --data {name}=FOLDER"
    )


def fetched_folder(name: str) -> Path:
    """Where `fetch` puts a dataset by default."""
    return cache_folder() / "datasets" / name


def fetch(name: str, destination: Path | None = None, source: str | None = None) -> tuple[Path, str]:
    """Download a dataset or a model. Returns the dataset's root or the model's file, and its credit or terms.

    It goes into the folder `destination`, or else into the cache. `source` is a mirror, or a local archive or folder.
    """
    if name in MODELS:
        return fetch_model(name, destination, source), MODELS[name].note
    if name not in DATASETS:
        public = [name for name, entry in DATASETS.items() if isinstance(entry.obtain, Download)]
        raise InputError(f"there is no download {name!r}; {likely_fix(name, [*public, *MODELS])}")
    if isinstance(download := DATASETS[name].obtain, str):
        raise InputError(f"{name} cannot be fetched: {download}")
    return download.fetch(destination or fetched_folder(name), source), download.note


def open_source(
    path: Path,
    dataset: str | None = None,
    pattern: str | None = None,
    check_files: bool = True,
    exclude: Sequence[str] = (),
) -> Dataset:
    """A command's SOURCE: a manifest, the root of a named `dataset`, files named by `pattern`, or subjects' folders.

    Without `check_files`, a manifest's images need not exist. Files that fit a glob in `exclude` are left out.
    """
    from pifr.datasets.listing import Listing
    from pifr.datasets.own.folders import read_pattern, read_subject_folders
    from pifr.datasets.own.manifest import read_manifest

    path = Path(path).expanduser()
    if dataset is not None and pattern is not None:
        raise InputError(f"give a dataset's name or a file-name pattern, not both {dataset!r} and {pattern!r}")
    if pattern is not None:
        return read_pattern(Listing.of(_existing_folder(path)).without(exclude), pattern)
    if dataset not in (None, "manifest"):
        return open_dataset(str(dataset), path, exclude=exclude)
    if dataset is None and path.is_dir():
        return read_subject_folders(Listing.of(path).without(exclude))
    return read_manifest(path, check_files).without(exclude)


def _existing_folder(root: Path) -> Path:
    root = Path(root).expanduser()
    if not root.is_dir():
        raise InputError(
            f"{root} is a file; unpack it, or name a folder" if root.exists() else f"there is no folder {root}"
        )
    return root
