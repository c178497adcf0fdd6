"""Printing results, and writing files without harming others."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pifr.errors import InputError

if TYPE_CHECKING:
    from pifr.experiment.result import Result


def check_output(output: Path | None, kind: str | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace something else.

    `kind` is that of the artifact to be written, if it is one.
    """
    if output is None:
        return
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {output}: {folder} is not a folder that you may write in")
    if not output.exists():
        return
    if not output.is_file():
        raise InputError(f"cannot write {output}: it is not an ordinary file")
    if sum(path.exists() and path.samefile(output) for path in _named_paths()) > 1:
        raise InputError(f"{output} is also an input; choose another output")
    if kind and output.stat().st_size and _kind_of(output) not in (kind, None):
        raise InputError(f"{output} exists and is not a {kind} file; choose another output, or delete it")


def show_result(result: "Result", output: Path | None, output_format: str) -> None:
    from pifr.report.tables import render

    result.summary.command = shlex.join(["pifr", *sys.argv[1:]])
    # Printed first, so that a full disk cannot lose the figures.
    try:
        click.echo(render(result.summary, output_format))
    finally:
        if output is not None:
            result.save(output)


def _named_paths() -> list[Path]:
    """Every path in the running command's arguments, the output among them."""
    values: list[object] = []
    for value in click.get_current_context().params.values():
        values += value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]
    return [Path(value) for value in values if isinstance(value, Path | str)]


def _kind_of(path: Path) -> str | None:
    """None for an .npz file too damaged to be worth keeping."""
    from pifr import artifacts

    try:
        arrays = artifacts.read_arrays(path)
    except InputError:
        return None if path.suffix == ".npz" else "other"
    return artifacts.read(path).kind if "metadata" in arrays else "other"
