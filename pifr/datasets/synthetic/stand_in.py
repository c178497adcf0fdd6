"""Making a folder that imitates a dataset, without ever losing a file of the user's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.errors import InputError, some_of
from pifr.io.clutter import is_litter
from pifr.io.files import is_partial, scratch_folder

_NOTICE = "pifr wrote this stand-in. Figures measured on it say nothing of the real dataset. Its files and their sizes:"


@contextmanager
def new_stand_in(folder: Path) -> Iterator[Path]:
    """An empty draft folder. Once the block has finished, its content and the marker replace that of `folder`."""
    _refuse_foreign_files(folder)
    try:
        # Inside the folder, which may be a mount point or the working directory, and so must itself stay.
        with scratch_folder(folder) as scratch:
            draft, old = scratch / "new", scratch / "old"
            draft.mkdir()
            old.mkdir()
            yield draft
            (draft / STAND_IN_MARKER).write_text("\n".join([_NOTICE, *sorted(_files_in(draft)), ""]), "utf-8")
            _refuse_foreign_files(folder)
            # The marker leaves last and arrives first, so that no image is ever there without one.
            for entry in sorted(folder.iterdir(), key=lambda entry: entry.name == STAND_IN_MARKER):
                if entry != scratch:
                    entry.rename(old / entry.name)
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name != STAND_IN_MARKER):
                entry.rename(folder / entry.name)
    except OSError as error:
        raise InputError(f"cannot write a stand-in to {folder}: {error.strerror}") from error


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _refuse_foreign_files(folder: Path) -> None:
    """The marker lists what pifr wrote, so that results or real images saved beside it are noticed."""
    marker = folder / STAND_IN_MARKER
    ours = marker.read_text("utf-8", "replace").splitlines() if marker.is_file() else []
    if foreign := sorted(entry.rpartition("\t")[0] for entry in _files_in(folder).difference(ours)):
        raise InputError(f"{folder} holds files that pifr did not write ({some_of(foreign, 3)}); name another folder")


def _files_in(folder: Path, prefix: str = "") -> set[str]:
    """`path<tab>size` of each file and link."""
    found: set[str] = set()
    if folder.is_dir():
        with os.scandir(folder) as entries:
            for entry in entries:
                is_ours = not prefix and (entry.name == STAND_IN_MARKER or is_partial(Path(entry)))
                if is_ours or is_litter(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    found |= _files_in(Path(entry.path), f"{prefix}{entry.name}/")
                else:
                    found.add(f"{prefix}{entry.name}\t{entry.stat(follow_symlinks=False).st_size}")
    return found
