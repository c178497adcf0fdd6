"""Tables of named things that are imported only when they are asked for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from pifr.errors import InputError


def look_up(table: Mapping[str, str], name: str, noun: str) -> Any:
    """Import the `module:attribute` that `table` lists under `name`."""
    if name not in table:
        raise InputError(f"there is no {noun} {name!r}; choose from {', '.join(sorted(table))}")
    return resolve_name(table[name])
