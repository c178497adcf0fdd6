"""Reusing finished work. A key covers the inputs' content, the parameters, and the code that would do the work."""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path
from typing import TypeVar

import pifr
from pifr.errors import InputError
from pifr.files import cache_folder, is_partial, remove_abandoned

T = TypeVar("T")

logger = logging.getLogger(__name__)

# For each kind of entry, the packages of pifr and the libraries that decide its content.
_IMAGE_CODE = ("datasets", "landmarks", "numerics"), ("numpy", "pillow", "opencv")
_CODE = {
    "landmarks": _IMAGE_CODE,
    "features": ((*_IMAGE_CODE[0], "features"), _IMAGE_CODE[1]),
    "fits": (("experiment", "methods", "metrics", "numerics"), ("numpy", "scipy", "numba", "scikit-learn")),
}
KINDS = tuple(_CODE)
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.npz")
_OPENCV_DISTRIBUTIONS = [f"opencv{part}-python{form}" for part in ("", "-contrib") for form in ("", "-headless")]


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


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


def load_entry(path: Path, load: Callable[[Path], T]) -> T | None:
    """The entry, or None where it is absent or damaged and has to be made again."""
    if not path.is_file():
        return None
    try:
        return load(path)
    except InputError as error:
        logger.warning("making a cache entry again: %s", error)
        return None


@cache
def code_version(kind: str) -> str:
    """Stands for the code that makes this kind of entry."""
    packages, libraries = _CODE[kind]
    root = Path(pifr.__file__).parent
    files = [*root.glob("*.py"), *(file for package in packages for file in (root / package).rglob("*.py"))]
    source = hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()
    return fingerprint(source, *map(_library_version, libraries))


@cache
def _library_version(name: str) -> str:
    if name != "opencv":
        return version(name)
    if installed := [found.version for own in _OPENCV_DISTRIBUTIONS for found in distributions(name=own)]:
        return " ".join(installed)
    import cv2  # slow, and only a system's own build has no metadata

    return cv2.__version__
