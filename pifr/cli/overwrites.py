"""Refusing an output that would replace something else, before any long work."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import click

from pifr.errors import InputError

# The existing files that the running command will replace, by identity, which links and other spellings share.
_replaced: dict[tuple[int, int, int], Path] = {}


def check_output(output: Path | None, kind: str | None = None, is_read: bool = False) -> None:
    """`kind` is that of the artifact to be written, if it is one. Only an output that `is_read` may be opened."""
    if output is None:
        return
    _refuse_unwritable(output)
    if output.exists() and not output.is_file():
        raise InputError(f"cannot write {output}: it is not an ordinary file")
    if sum(_are_one(path, output) for path in _named_paths()) > 1:
        raise InputError(f"{output} is also an input, or another output; choose another output")
    if output.exists():
        if output.stat().st_size:
            _refuse_other_kind(output, kind)
        _protect(output, is_read)


def check_output_folder(folder: Path | None, *patterns: str) -> None:
    """For a folder in which the command writes files with names like these."""
    if folder is None:
        return
    _refuse_unwritable(folder)
    for path in _named_paths():
        if _are_one(path.parent, folder) and any(map(path.match, patterns)):
            raise InputError(f"{path} may be one of the files that are written in {folder}; choose another output")
    for path in (path for pattern in patterns for path in folder.glob(pattern) if path.is_file()):
        _protect(path)


def _refuse_unwritable(output: Path) -> None:
    from pifr.files import real_target

    target = real_target(output)
    nearest = target if target.is_dir() else next(path for path in target.parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {output}: {nearest} is not a folder that you may write in")


def _named_paths() -> Iterator[Path]:
    """Every path in the running command's arguments, the outputs among them, and every file that it has run."""
    for value in click.get_current_context().params.values():
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]:
            if isinstance(item, Path) or (isinstance(item, str) and os.path.isfile(item)):  # noqa: PTH113
                yield Path(item)  # Path.is_file would fail on a word too long to be a file's name
    yield from (
        Path(vars(sys.modules[name])["__file__"]) for name in list(sys.modules) if name.startswith("pifr_plugin")
    )


def _are_one(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def _refuse_other_kind(output: Path, kind: str | None) -> None:
    """An artifact replaces one of its kind, or a damaged one. Text replaces text."""
    if kind is None:
        with output.open("rb") as stream:
            fits = b"\0" not in stream.read(8192)
    else:
        from pifr import artifacts

        fits = artifacts.may_replace(output, kind)
    if not fits:
        raise InputError(f"{output} exists and is not a {kind or 'text'} file; choose another output, or delete it")


def _protect(output: Path, is_read: bool = False) -> None:
    """Manifests, protocols and folders name further inputs, which are known only once the command opens them."""
    if not os.access(output, os.W_OK):
        raise InputError(f"cannot write {output}: it is read-only")
    if not is_read:
        _watch_opened_files()
        _replaced[_identity(output)] = output
        click.get_current_context().call_on_close(_replaced.clear)


@cache
def _watch_opened_files() -> None:
    sys.addaudithook(_refuse_opening_an_output)


def _refuse_opening_an_output(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _replaced:
        with suppress(OSError):
            if output := _replaced.get(_identity(arguments[0])):
                raise InputError(f"{output} is also an input; choose another output")


def _identity(file: Path | str | int) -> tuple[int, int, int]:
    """With the time, since a later file may get the number of one that was replaced."""
    status = os.stat(file)  # noqa: PTH116
    return status.st_dev, status.st_ino, status.st_mtime_ns
