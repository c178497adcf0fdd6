"""Fetching published files from their hosts, a mirror or a local copy, checked by their SHA-256."""

import bz2
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from pifr.errors import InputError
from pifr.io.clutter import holds_data, is_litter
from pifr.io.files import file_hash, scratch_folder

MAX_BYTES = 1 << 30
_BLOCK_BYTES = 1 << 16
_TIMEOUT_SECONDS = 30
_RETRIES, _BACKOFF_SECONDS = 5, 0.5  # the waits add up to 15 seconds
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class RemoteFile:
    """A file by its published name. `unpacks_to` is the folder in an archive, or the file in a `.bz2`.

    `sha256` has the checksum of each published version; for a `.bz2`, that of the unpacked file.
    """

    name: str
    url: str
    sha256: tuple[str, ...]
    unpacks_to: str | None = None

    @property
    def result(self) -> str:
        return self.unpacks_to or self.name

    @property
    def is_archive(self) -> bool:
        return self.name.endswith((".zip", ".tgz"))


@dataclass(frozen=True)
class Download:
    """The main file, and any others. `note` has the credit or terms to show to whoever fetches it."""

    files: tuple[RemoteFile, ...]
    note: str

    def fetch(self, folder: Path, source: str | None = None) -> Path:
        """Bring whatever the folder still lacks, and return it.

        `source` replaces the usual hosts: the URL or path of the main file, or of a folder, with the files under their
        published names. Each file takes its place only once all are checked and unpacked.
        """
        folder = Path(folder).expanduser()
        try:
            if due := [file for file in self.files if not _is_in_place(file, folder)]:
                with scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
                    staged = scratch / "ready"
                    staged.mkdir()
                    for file in due:
                        _stage(file, _origin(file, file == self.files[0], source), scratch, staged)
                    _put_in_place(staged, folder, due)
        except OSError as error:
            raise InputError(f"cannot fetch {self.files[0].name} into {folder}: {error}") from error
        return folder


def _is_in_place(file: RemoteFile, folder: Path) -> bool:
    path = folder / file.result
    if file.is_archive:
        return holds_data(path)
    return path.is_file() and file_hash(path) in file.sha256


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


def _origin(file: RemoteFile, is_main: bool, source: str | None) -> str | Path:
    """The URL or local path to take this file from."""
    if source is None:
        return file.url
    if "://" in source:
        address = urlsplit(source)
        if address.scheme not in ("http", "https"):
            raise InputError(f"the source {source} is neither an http or https address nor a path")
        if not address.path.lower().endswith((".zip", ".tgz", ".gz", ".bz2", ".dat", ".onnx", ".tflite")):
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
    path = origin if isinstance(origin, Path) else _download(origin, scratch / file.name)
    if file.name.endswith(".bz2") and not str(origin).lower().endswith(".dat"):
        path = _decompress(path, scratch / file.result, origin)
    if (found := file_hash(path)) not in file.sha256:
        raise InputError(f"{origin} is not the published {file.name}: its SHA-256 is {found}, not {file.sha256[0]}")
    if not file.is_archive:
        shutil.copyfile(path, staged / file.result)
    else:
        shutil.unpack_archive(path, staged, "zip" if file.name.endswith(".zip") else "tar")


def _download(url: str, target: Path) -> Path:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    # A machine that is offline should hear so at once, and a server may ask for a wait of hours.
    retry = Retry(
        _RETRIES,
        connect=1,
        backoff_factor=_BACKOFF_SECONDS,
        status_forcelist=_BUSY_STATUSES,
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            response = session.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
            response.raise_for_status()
            return _write(response.iter_content(_BLOCK_BYTES), target, url)
    except requests.RequestException as error:
        raise InputError(f"cannot download {url}: {error}; give a mirror or a local copy with --from") from error


def _decompress(packed: Path, target: Path, origin: object) -> Path:
    try:
        with bz2.open(packed) as stream:
            return _write(iter(partial(stream.read, _BLOCK_BYTES), b""), target, origin)
    except (EOFError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{origin} is not a whole .bz2 file") from error


def _write(blocks: Iterable[bytes], target: Path, origin: object) -> Path:
    from pifr.parallel.progress import Progress

    with (
        target.open("wb") as file,
        Progress.wrapattr(file, "write", desc=target.name, leave=False, disable=None) as output,
    ):
        for block in blocks:
            output.write(block)
            if file.tell() > MAX_BYTES:
                raise InputError(f"{origin} is over the limit of {MAX_BYTES >> 20:,} MB for a download")
    return target
