"""Fetching the datasets and model files that anyone may download, and directions to those that need a licence."""

import bz2
import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pifr.clutter import holds_data, is_litter
from pifr.errors import InputError
from pifr.files import cache_folder, scratch_folder
from pifr.unpacking import LimitedOutput, copy_limited, refuse_too_large, unpack

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RemoteFile:
    """A file by its published name. `unpacks_to` is the folder in an archive, or the file in a `.bz2`.

    For a `.bz2`, `sha256` is that of the unpacked file.
    """

    name: str
    url: str
    sha256: str
    unpacks_to: str | None = None

    @property
    def result(self) -> str:
        return self.unpacks_to or self.name

    @property
    def is_archive(self) -> bool:
        return self.name.endswith((".zip", ".tgz"))


@dataclass(frozen=True)
class Download:
    """`note` has the credit or terms to show to whoever fetches it."""

    files: tuple[RemoteFile, ...]
    note: str
    is_model: bool = False


def _dlib_model(name: str, sha256: str, note: str = "Davis King's model, in the public domain (CC0).") -> Download:
    return Download((RemoteFile(f"{name}.bz2", f"https://dlib.net/files/{name}.bz2", sha256, name),), note, True)


def _lfw_file(name: str, number: int, sha256: str, unpacks_to: str | None = None) -> RemoteFile:
    return RemoteFile(name, f"https://ndownloader.figshare.com/files/{number}", sha256, unpacks_to)


DOWNLOADS = {
    "coil20": Download(
        (
            RemoteFile(
                "coil-20-proc.zip",
                "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-20/coil-20-proc.zip",
                "517c5594820eb40066ba0ff6842e7f09392bf7fde849bf9cb9c28445b0f29e88",
                "coil-20-proc",
            ),
        ),
        "COIL-20 is by Nene, Nayar and Murase, Columbia University.",
    ),
    "lfw": Download(
        (
            _lfw_file("lfw.tgz", 5976018, "055f7d9c632d7370e6fb4afc7468d40f970c34a80d4c6f50ffec63f5a8d536c0", "lfw"),
            _lfw_file("pairs.txt", 5976006, "ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592"),
            _lfw_file("pairsDevTrain.txt", 5976012, "1d454dada7dfeca0e7eab6f65dc4e97a6312d44cf142207be28d688be92aabfa"),
            _lfw_file("pairsDevTest.txt", 5976009, "7cb06600ea8b2814ac26e946201cdb304296262aad67d046a16a7ec85d0ff87c"),
        ),
        "LFW is by Huang, Ramesh, Berg and Learned-Miller, University of Massachusetts.",
    ),
    "dlib-68": _dlib_model(
        "shape_predictor_68_face_landmarks.dat",
        "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
        "Davis King's 68-point model may not be used in a commercial product: its training data forbids that.",
    ),
    "dlib-5": _dlib_model(
        "shape_predictor_5_face_landmarks.dat", "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888"
    ),
    "dlib-resnet": _dlib_model(
        "dlib_face_recognition_resnet_model_v1.dat", "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
    ),
    "dlib-cnn": _dlib_model(
        "mmod_human_face_detector.dat", "4cb19393e2fbaf2b1609a9319ad5386618c886a6234ec1b971f3e87c85d87fe6"
    ),
}

_ELSEWHERE = {
    "calfw": "download it from its owners at http://whdeng.cn/CALFW/",
    "cfp": "download it from its owners at http://www.cfpw.io/",
    "cplfw": "download it from its owners at http://whdeng.cn/CPLFW/",
    "heads": "pifr generates it on first use",
    "multipie": "apply for a licence at https://www.cs.cmu.edu/afs/cs/project/PIE/MultiPie/Multi-Pie/Home.html",
    "pie": "apply for a licence at https://ri.cmu.edu/project/pie-database",
    "pointing04": "download it from its owners at http://www-prima.inrialpes.fr/perso/Gourier/Faces/HPDatabase.html",
    "scface": "apply for a licence at https://www.scface.org/",
}


def how_to_obtain(name: str) -> str:
    return _ELSEWHERE.get(name, f"run `pifr fetch {name}`")


def fetched_folder(name: str) -> Path:
    """Where `fetch` puts this by default."""
    return cache_folder() / ("models" if name in DOWNLOADS and DOWNLOADS[name].is_model else f"datasets/{name}")


def fetch(name: str, destination: Path | None = None, source: str | None = None) -> Path:
    """Bring whatever the folder `destination` still lacks. Returns a dataset's root, or a model's file.

    `source` replaces the usual hosts: the URL or path of the main file, or of a folder, with the files under their
    published names. Each file takes its place only once all are checked and unpacked.
    """
    if name in _ELSEWHERE:
        raise InputError(f"{name} cannot be fetched: {_ELSEWHERE[name]}")
    if name not in DOWNLOADS:
        raise InputError(f"there is no download {name!r}; choose from {', '.join(DOWNLOADS)}")
    download = DOWNLOADS[name]
    folder = Path(destination or fetched_folder(name)).expanduser()
    try:
        if due := [file for file in download.files if not _is_in_place(file, folder)]:
            with scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
                staged = scratch / "ready"
                staged.mkdir()
                for file in due:
                    _stage(file, _origin(file, download, source), scratch, staged)
                _put_in_place(staged, folder, due)
    except OSError as error:
        raise InputError(f"cannot fetch {name} into {folder}: {error}") from error
    return folder / download.files[0].result if download.is_model else folder


def _is_in_place(file: RemoteFile, folder: Path) -> bool:
    path = folder / file.result
    if file.is_archive:
        return holds_data(path)
    return path.is_file() and _sha256(path) == file.sha256


def _put_in_place(staged: Path, folder: Path, files: list[RemoteFile]) -> None:
    """One rename where the folder is new. Else the main file goes last, since it marks the whole as done."""
    moves = [(staged / file.result, folder / file.result) for file in reversed(files)]
    try:
        for ready, place in moves if folder.exists() else [(staged, folder)]:
            for entry in place.iterdir() if place.is_dir() else ():
                if is_litter(entry.name) and entry.is_file():  # only an empty folder can be replaced
                    entry.unlink()
            ready.replace(place)
    except OSError:
        if not all(_is_in_place(file, folder) for file in files):  # or another process has just done the same
            raise


def _origin(file: RemoteFile, download: Download, source: str | None) -> str | Path:
    """The URL or local path to take this file from."""
    if source is None:
        return file.url
    is_main = file == download.files[0]
    if "://" in source:
        address = urlsplit(source)
        if address.scheme not in ("http", "https"):
            raise InputError(f"the source {source} is neither an http or https address nor a path")
        if not address.path.lower().endswith((".zip", ".tgz", ".gz", ".bz2", ".dat")):
            return address._replace(path=f"{address.path.rstrip('/')}/{file.name}").geturl()
        return source if is_main else address._replace(path=f"{address.path.rpartition('/')[0]}/{file.name}").geturl()
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"the source {path} does not exist")
    if path.is_file() and is_main:
        return path
    folder = path if path.is_dir() else path.parent
    for name in (file.name, file.result):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} has no {file.name}; put it there, or use images that are already unpacked with --data")


def _stage(file: RemoteFile, origin: str | Path, scratch: Path, staged: Path) -> None:
    """Leave the checked and unpacked file in `staged`."""
    packed = origin if isinstance(origin, Path) else _download(origin, scratch, file.name)
    refuse_too_large(origin, packed.stat().st_size)
    if file.is_archive:
        _check(packed, file, origin)
        unpack(packed, scratch / "unpacked")
        (scratch / "unpacked" / file.result).replace(staged / file.result)
        return
    compressed = file.name.endswith(".bz2") and not str(origin).lower().endswith(".dat")
    try:
        with bz2.open(packed) if compressed else packed.open("rb") as stream:
            copy_limited(stream, staged / file.result, origin)
    except (EOFError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{origin} is not a whole .bz2 file") from error
    _check(staged / file.result, file, origin)


def _download(url: str, folder: Path, name: str) -> Path:
    import pooch
    from tqdm import tqdm

    downloader = pooch.HTTPDownloader(chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    with (folder / name).open("wb") as file:
        try:
            with tqdm.wrapattr(LimitedOutput(file, url), "write", desc=name, leave=False, disable=None) as output:
                downloader(url, output, None)
        except OSError as error:
            raise InputError(f"cannot download {url}: {error}; a mirror or a local copy can be the source") from error
    return folder / name


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _check(path: Path, file: RemoteFile, origin: object) -> None:
    if (found := _sha256(path)) != file.sha256:
        raise InputError(f"{origin} is not the published {file.name}: its SHA-256 is {found}, not {file.sha256}")
