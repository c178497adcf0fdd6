"""Reusing finished work. A key covers the inputs' content, the parameters, and the code that would do the work."""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import pifr
from pifr.errors import InputError
from pifr.io.files import cache_folder, is_partial, remove_abandoned

logger = logging.getLogger(__name__)

# An entry's key covers all of pifr's source but these folders, which cannot change it. New code thus counts by default.
_PRESENTATION = ("cli", "figures", "report")
_LEARNING = ("api", "runner", "recognition", "results", "tasks", "protocol", "methods", "chain", "metrics")
_UNRELATED = {
    "landmarks": (*_PRESENTATION, *_LEARNING, "features", "benchmark"),
    "features": (*_PRESENTATION, *_LEARNING),
    "fits": _PRESENTATION,
}
KINDS = tuple(_UNRELATED)
FOLDERS = (*KINDS, "look-alikes")
_LIBRARIES = ("numpy", "scipy", "numba", "pillow")
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.npz")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):  # whose repr leaves values out
        return value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
    return repr(value)


def entry_path(kind: str, *key: object) -> Path:
    return cache_folder() / kind / f"{fingerprint(code_version(kind), *key)}.npz"


def entries(kind: str) -> list[Path]:
    """The files that pifr itself put there, unfinished ones too. `$PIFR_CACHE` may be a folder that holds others."""
    return sorted(
        path for path in (cache_folder() / kind).glob("*") if _ENTRY_NAME.fullmatch(path.name) or is_partial(path)
    )


def clear(kind: str) -> None:
    """A running command keeps what it is writing, and what it has opened."""
    remove_abandoned(cache_folder() / kind)
    for path in entries(kind):
        if not is_partial(path):
            path.unlink(missing_ok=True)


def load_entry[T](path: Path, load: Callable[[Path], T]) -> T | None:
    """The entry, or None where it is absent or damaged and has to be made again."""
    if not path.is_file():
        return None
    try:
        return load(path)
    except InputError as error:
        logger.warning("a cache entry is damaged, and will be made again: %s", error)
        path.unlink(missing_ok=True)
        return None


@cache
def code_version(kind: str) -> str:
    """Stands for the code that makes this kind of entry."""
    import cv2  # which goes by several names as a package

    root = Path(pifr.__file__).parent
    files = [file for file in root.rglob("*.py") if file.relative_to(root).parts[0] not in _UNRELATED[kind]]
    source = hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()
    return fingerprint(source, cv2.__version__, *map(version, _LIBRARIES))
