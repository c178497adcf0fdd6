"""Finding dlib and model files. pifr ships neither, and downloads nothing unasked."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from pifr.downloads import DOWNLOADS, fetched_folder, how_to_obtain
from pifr.errors import InputError, UnavailableError

_DEBIAN_FOLDER = Path("/usr/share/dlib")


def import_dlib() -> Any:
    try:
        import dlib
    except ImportError as error:
        raise UnavailableError(
            f"this needs dlib ({error}); run `pip install dlib`, which needs a C++ compiler, "
            "or `conda install -c conda-forge dlib`"
        ) from None
    return dlib


def model_folders(models: Path | None = None) -> list[Path]:
    """Where model files are looked for, in order."""
    named = models or os.environ.get("PIFR_MODELS")
    if named and not Path(named).expanduser().is_dir():
        raise InputError(f"the models folder {named} does not exist, or is not a folder")
    return [*([Path(named).expanduser().resolve()] if named else []), _DEBIAN_FOLDER, fetched_folder("dlib-68")]


def find_model(name: str, models: Path | None = None) -> Path:
    """The file that `pifr fetch NAME` would bring."""
    file_name, folders = DOWNLOADS[name].files[0].result, model_folders(models)
    for folder in folders:
        if (folder / file_name).is_file():
            return folder / file_name
    raise UnavailableError(
        f"{file_name} is in none of {', '.join(map(str, folders))}; "
        f"{how_to_obtain(name)}, or name its folder with --models or $PIFR_MODELS"
    )


def weights_hash(path: Path) -> str:
    """The file's SHA-256, computed again only once the file has changed."""
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=16)
def _sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
