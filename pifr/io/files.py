"""Where pifr keeps files, and how it writes them without ever leaving half of one.

Unfinished work has a hidden name that says which process it belongs to. What a killed process left is deleted by the
next one that writes in the same folder.
"""

import hashlib
import os
import re
import shutil
import socket
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from pifr.errors import InputError

_PARTIAL = re.compile(r"\.pifr-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{32}\.partial")
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600  # where its process cannot be looked up

_unfinished: set[Path] = set()
_swept: set[Path] = set()


def cache_folder() -> Path:
    """`$PIFR_CACHE`, or the platform's cache folder; or a temporary one for a user with no home, as in a container."""
    if named := os.environ.get("PIFR_CACHE"):
        return Path(named).expanduser().absolute()
    if has_home() or os.environ.get("XDG_CACHE_HOME"):
        return user_cache_path("pifr")
    folder = Path(tempfile.gettempdir(), f"pifr-cache-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    if (status := folder.lstat()).st_uid != os.getuid() or status.st_mode & 0o022:  # compiled code is loaded from it
        raise InputError(f"there is no home folder, and others can write to {folder}; set PIFR_CACHE to a folder")
    return folder


def has_home() -> bool:
    """Whether programs can keep their caches in the user's home folder."""
    home = os.path.expanduser("~")  # noqa: PTH111  (which never raises)
    return os.name != "posix" or any(os.access(folder, os.W_OK) for folder in (home, f"{home}/.cache/pifr"))


def file_hash(path: Path) -> str:
    """The SHA-256 of a file of any size."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has finished. A link stays, and so do permissions."""
    target = real_target(path)
    with _partial_in(target.parent) as partial, _naming(path, partial):
        with partial.open("xb") as stream:
            with suppress(OSError):  # there is no earlier file, or the file system has no permissions
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private, empty folder that is gone after the block. What is made in it can be renamed into `parent`."""
    with _partial_in(parent) as folder:
        folder.mkdir(0o700)
        yield folder


def real_target(path: Path) -> Path:
    """Where a write to `path` lands."""
    target = Path(os.path.realpath(path))
    if target.exists() and not path.exists():  # as in absent/../file, which every check would take for a new file
        raise InputError(f"cannot write {path}: it leads through a folder that does not exist")
    return target


def is_partial(path: Path) -> bool:
    return bool(_PARTIAL.fullmatch(path.name))


def remove_abandoned(folder: Path) -> None:
    """Delete the unfinished work of processes that have ended."""
    for path in folder.glob(".pifr-*.partial"):
        with suppress(OSError):
            if _is_abandoned(path):
                _remove(path)


def remove_unfinished() -> None:
    """Delete this process's unfinished work, before it ends without unwinding."""
    for path in _unfinished.copy():
        _remove(path)


def start_writing_back(stream: BinaryIO, start: int) -> None:
    """Have the disk take what was written since `start` while the work goes on, so that the last fsync is short."""
    if hasattr(os, "posix_fadvise"):
        stream.flush()
        os.posix_fadvise(stream.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def _partial_in(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    if folder not in _swept:  # once, since a cache folder may hold many thousands of files
        _swept.add(folder)
        remove_abandoned(folder)
    partial = folder / f".pifr-{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.partial"
    _unfinished.add(partial)
    try:
        yield partial
    finally:
        _remove(partial)
        _unfinished.discard(partial)


@contextmanager
def _naming(path: Path, partial: Path) -> Iterator[None]:
    """The error of a full disk names no file, and a user does not know the partial one."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@cache
def _machine() -> str:
    """Stands for the set of processes whose numbers this one can look up. A container has its own."""
    namespace = Path("/proc/self/ns/pid")
    return f"{zlib.crc32(f'{socket.gethostname()} {namespace.exists() and namespace.stat().st_ino}'.encode()):08x}"


def _is_abandoned(path: Path) -> bool:
    import psutil

    if not (name := _PARTIAL.fullmatch(path.name)):
        return False
    if name["machine"] == _machine():
        return not psutil.pid_exists(int(name["process"]))
    return time.time() - path.lstat().st_mtime > _ABANDONED_AFTER_SECONDS


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)  # which does nothing to a file
    with suppress(OSError):
        path.unlink()
