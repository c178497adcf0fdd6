"""Folders that imitate a dataset: making one safely, and the files that they have in common."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.errors import InputError, some_of

MANIFEST_FILE, LANDMARKS_FILE = "manifest.csv", "landmarks.csv"
_NOTICE = "pifr wrote this folder as a stand-in. Figures measured on it say nothing of the real dataset. Its files:"


@contextmanager
def new_stand_in(folder: Path, replace: bool = True) -> Iterator[Path]:
    """An empty folder that gets the marker file and becomes `folder` once the block has finished.

    With `replace`, an earlier stand-in gives way. Without, one that another command has finished meanwhile is kept.
    """
    folder = folder.resolve()
    _refuse_foreign_files(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pifr-", dir=folder.parent) as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        yield draft
        (draft / STAND_IN_MARKER).write_text("\n".join([_NOTICE, *sorted(_files_in(draft)), ""]), "utf-8")
        if replace and folder.exists():
            _refuse_foreign_files(folder)
            folder.rename(Path(scratch) / "old")
        try:
            draft.rename(folder)
        except OSError:
            if replace or not (folder / STAND_IN_MARKER).is_file():
                raise


def _refuse_foreign_files(folder: Path) -> None:
    """The marker lists what pifr wrote, so that results or real images saved beside it are never deleted."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    marker = folder / STAND_IN_MARKER
    ours = {STAND_IN_MARKER, *marker.read_text("utf-8", "replace").splitlines()} if marker.is_file() else set()
    if foreign := sorted(_files_in(folder) - ours):
        raise InputError(
            f"{folder} holds files that are not of a stand-in ({some_of(foreign, 3)}); choose another folder"
        )


def _files_in(folder: Path) -> set[str]:
    entries = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in entries}
