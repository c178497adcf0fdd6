"""Writing a protocol as a file that loads as the same protocol from any folder."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from pifr.errors import InputError
from pifr.io.files import atomic_write
from pifr.protocol.loading import paths_in
from pifr.protocol.schema import Protocol

_HEADING = "# Written by `pifr run --save-protocol`.\n"


def write_protocol(protocol: Protocol, path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(_HEADING.encode()) and path.stat().st_size:
        raise InputError(f"{path} exists and was not written by pifr; choose another name")
    document = protocol.model_dump(mode="json", exclude_defaults=True, exclude={"name", "overrides"})
    document["features"] = {
        name: recipe for name, recipe in document["features"].items() if name not in protocol.embeddings
    }
    for table, key in paths_in(document):
        table[key] = Path(os.path.relpath(Path(table[key]).resolve(), path.resolve().parent)).as_posix()
    with atomic_write(path) as stream:
        stream.write(_HEADING.encode())
        tomli_w.dump(_without_nulls(document), stream)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
