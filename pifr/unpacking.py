"""Writing out what comes from elsewhere: only inside one folder, and only up to a limit."""

import errno
import gzip
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Literal, NamedTuple

from pifr.errors import InputError

MAX_BYTES = 2**30
MAX_MEMBERS = 100_000
MAX_DEPTH = 32
_MAX_READ = 2**20


class LimitedOutput:
    """A binary output that refuses to pass `MAX_BYTES`, of which `written` are already spent."""

    def __init__(self, stream: IO[bytes], origin: object, written: int = 0) -> None:
        self.stream, self.origin, self.written = stream, origin, written

    def write(self, block: bytes) -> int:
        self.written += len(block)
        refuse_too_large(self.origin, self.written)
        return self.stream.write(block)

    def flush(self) -> None:
        self.stream.flush()


def refuse_too_large(origin: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{origin} is over the limit of {MAX_BYTES >> 20:,} MB, packed or unpacked")


def copy_limited(stream: Any, target: Path, origin: object, written: int = 0) -> int:
    """Write the binary stream to `target`, and return `written` plus its size."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        output = LimitedOutput(file, origin, written)
        shutil.copyfileobj(stream, output)
    return output.written


def unpack(archive: Path, folder: Path) -> None:
    """Write the plain files of a zip or gzipped tar archive into the new `folder`.

    Links, paths that lead out, and what passes a limit by its declared size are refused before they are written.
    """
    written = 0
    try:
        with closing(_zip_members(archive) if zipfile.is_zipfile(archive) else _tar_members(archive)) as members:
            for count, member in enumerate(members, 1):
                path = PureWindowsPath(member.name)  # which knows both separators, and drives
                if member.kind == "other" or path.anchor or ".." in path.parts or ":" in member.name:
                    raise InputError(
                        f"{archive} holds {member.name[:200]!r}, which is a link or leads out of its folder"
                    )
                _refuse_too_many(archive, count)
                if len(path.parts) > MAX_DEPTH:
                    raise InputError(f"{archive} is over the limit of {MAX_DEPTH} levels of folders")
                refuse_too_large(archive, written + member.size)
                if member.kind == "file":
                    with member.open() as stream:
                        written = copy_limited(stream, folder.joinpath(*path.parts), archive, written)
    except InputError:
        raise
    except Exception as error:  # the readers raise a dozen types for a damaged archive
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        raise InputError(
            f"{archive} is damaged, or is no zip or .tgz archive: {' '.join(str(error).split())}"
        ) from None


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "other"]
    size: int
    open: Callable[[], Any]


def _refuse_too_many(archive: Path, count: int) -> None:
    if count > MAX_MEMBERS:
        raise InputError(f"{archive} is over the limit of {MAX_MEMBERS:,} files and folders")


def _zip_members(archive: Path) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(archive) as zipped:
        entries = zipped.infolist()
        _refuse_too_many(archive, len(entries))
        refuse_too_large(archive, sum(entry.file_size for entry in entries))
        for entry in entries:
            # zipfile inflates the other methods without a bound.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{entry.filename} is neither stored nor deflated")
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            kind: Any = "other" if is_link else "folder" if entry.is_dir() else "file"
            yield _Member(entry.filename, kind, entry.file_size, partial(zipped.open, entry))


class _ShortReads(gzip.GzipFile):
    """tarfile reads a long name or an extended header whole, at whatever size it claims."""

    def read(self, size: int | None = -1) -> bytes:
        refuse_too_large(self.name, self.tell())
        if size is None or not 0 <= size <= _MAX_READ:
            raise InputError(f"{self.name} has a header over the limit of {_MAX_READ >> 20} MB")
        return super().read(size)


def _tar_members(archive: Path) -> Generator[_Member, None, None]:
    with _ShortReads(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            kind: Any = "file" if member.isfile() else "folder" if member.isdir() else "other"
            yield _Member(member.name, kind, member.size, partial(tar.extractfile, member))
