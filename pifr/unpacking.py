"""Writing out what comes from elsewhere: only inside one folder, and only up to a limit."""

import shutil
import tarfile
import zipfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from pifr.errors import InputError

MAX_BYTES = 2**30
MAX_MEMBERS = 100_000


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
        raise InputError(f"{origin} is over the limit of {MAX_BYTES >> 20} MB, packed or unpacked")


def copy_limited(stream: Any, target: Path, origin: object, written: int = 0) -> int:
    """Write the binary stream to `target`, and return `written` plus its size."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        output = LimitedOutput(file, origin, written)
        shutil.copyfileobj(stream, output)
    return output.written


def unpack(archive: Path, folder: Path) -> None:
    """Write the plain files of a zip or tar archive into `folder`. Links and paths that lead out are refused."""
    written = 0
    with closing(_members(archive)) as members:
        for count, (name, stream) in enumerate(members, 1):
            path = PureWindowsPath(name)  # which knows both separators, and drives
            if stream is None or path.anchor or ".." in path.parts or ":" in name:
                raise InputError(f"{archive} holds {name!r}, which is a link or leads out of its folder")
            if count > MAX_MEMBERS:
                raise InputError(f"{archive} is over the limit of {MAX_MEMBERS:,} files")
            with stream:
                written = copy_limited(stream, folder.joinpath(*path.parts), archive, written)


def _members(archive: Path) -> Generator[tuple[str, IO[bytes] | None], None, None]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((entry.filename, zipped.open(entry)) for entry in zipped.infolist() if not entry.is_dir())
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if not member.isdir():
                    yield member.name, tar.extractfile(member) if member.isfile() else None
