"""Reusing finished work. A key covers the inputs' content, the parameters, and the code that would do the work."""

import hashlib
import json
import logging
import re
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import pifr
from pifr.errors import InputError
from pifr.files import cache_folder

T = TypeVar("T")

logger = logging.getLogger(__name__)

# For each kind of entry, the packages of pifr and the libraries that decide its content.
_IMAGE_CODE = ("datasets", "landmarks", "numerics"), ("numpy", "pillow")
_CODE = {
    "landmarks": _IMAGE_CODE,
    "features": ((*_IMAGE_CODE[0], "features"), _IMAGE_CODE[1]),
    "fits": (("experiment", "methods", "metrics", "numerics"), ("numpy", "scipy", "numba", "scikit-learn")),
}
KINDS = tuple(_CODE)
_OWN_NAME = re.compile(r"[0-9a-f]{32}\.npz|\.pifr-[0-9a-f]{32}\.partial")


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def entry_path(kind: str, *key: object) -> Path:
    return cache_folder() / kind / f"{fingerprint(_code_version(kind), *key)}.npz"


def entries(kind: str) -> list[Path]:
    """The files that pifr itself put there, unfinished ones too. `$PIFR_CACHE` may be a folder that holds others."""
    return sorted(path for path in (cache_folder() / kind).glob("*") if _OWN_NAME.fullmatch(path.name))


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
def _code_version(kind: str) -> str:
    import cv2  # it has several distributions, so its version is not in any one's metadata

    packages, libraries = _CODE[kind]
    root = Path(pifr.__file__).parent
    files = [*root.glob("*.py"), *(file for package in packages for file in (root / package).rglob("*.py"))]
    source = hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(files))).hexdigest()
    return fingerprint(source, cv2.__version__, *map(version, libraries))
