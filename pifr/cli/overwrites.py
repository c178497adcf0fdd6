"""The guard on outputs, with every path that the running command names."""

import os
from pathlib import Path

import click

from pifr.errors import InputError
from pifr.io import outputs


def check_output(output: Path | None, kind: str | None = None) -> None:
    """`kind` is that of the artifact to be written, if it is one."""
    if output is not None:
        others = _named_paths()
        if output in others:
            others.remove(output)
        outputs.check_output(output, kind, others)


def check_output_folder(folder: Path | None, *patterns: str) -> None:
    """For a folder in which the command writes files with names like these."""
    if folder is None:
        return
    outputs.refuse_unwritable(folder)
    for path in _named_paths():
        if outputs.are_one(path.parent, folder) and any(map(path.match, patterns)):
            raise InputError(f"{path} may be one of the files that are written in {folder}; choose another output")


def _named_paths() -> list[Path]:
    """Every path in the running command's arguments, the outputs among them, and every file that it has run."""
    from pifr.plugins import plugin_files

    paths = plugin_files()
    for value in click.get_current_context().params.values():
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]:
            if isinstance(item, Path) or (isinstance(item, str) and os.path.isfile(item)):  # noqa: PTH113
                paths.append(Path(item))  # Path.is_file would fail on a word too long to be a file's name
    return paths
