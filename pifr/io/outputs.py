"""Refusing an output that would replace something else, before any long work.

An artifact replaces only one of its own kind, so no image, list or model is ever at risk from one, whoever reads it.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from pifr.errors import InputError
from pifr.io.files import real_target


def check_output(output: Path, kind: str | None = None, others: Iterable[Path] = ()) -> None:
    """`kind` is that of the artifact to be written, if it is one. `others` are the inputs and the other outputs."""
    refuse_unwritable(output)
    if output.exists() and not output.is_file():
        raise InputError(f"cannot write {output}: it is not an ordinary file")
    refuse_replacing(output, others)
    if output.exists() and not os.access(output, os.W_OK):
        raise InputError(f"cannot write {output}: it is read-only")
    if output.exists() and output.stat().st_size and not _is_of_kind(output, kind):
        raise InputError(f"{output} exists and is not a {kind or 'text'} file; choose another output, or delete it")


def refuse_replacing(output: Path, others: Iterable[Path]) -> None:
    if any(are_one(output, other) for other in others):
        raise InputError(f"{output} is also an input, or another output; choose another output")


def refuse_unwritable(output: Path) -> None:
    target = real_target(output)
    nearest = target if target.is_dir() else next(path for path in target.parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {output}: {nearest} is not a folder that you may write in")


def are_one(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def _is_of_kind(output: Path, kind: str | None) -> bool:
    if kind is None:
        with output.open("rb") as stream:
            return b"\0" not in stream.read(8192)
    from pifr.io import artifacts  # NumPy is slow to import

    return artifacts.may_replace(output, kind)
