"""Finding dlib and model files. pifr ships neither."""

import logging
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from pifr.errors import InputError, UnavailableError
from pifr.io.files import file_hash
from pifr.io.model_downloads import MODELS, fetch_model, fetched_models

logger = logging.getLogger(__name__)

_DEBIAN_FOLDER = Path("/usr/share/dlib")
_FETCHED_ON_FIRST_USE = ("yunet", "mesh", "sface", "dlib-cnn")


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
    return [*([Path(named).expanduser().resolve()] if named else []), _DEBIAN_FOLDER, fetched_models()]


def installed_model(name: str, models: Path | None = None) -> Path | None:
    """The file that `pifr fetch NAME` would bring, if it is on this machine."""
    paths = (folder / MODELS[name].files[0].result for folder in model_folders(models))
    return next((path for path in paths if path.is_file()), None)


def find_model(name: str, models: Path | None = None) -> Path:
    """The file that `pifr fetch NAME` would bring. A small, openly licensed model is downloaded if it is absent."""
    if path := installed_model(name, models):
        return path
    file = MODELS[name].files[0]
    if name not in _FETCHED_ON_FIRST_USE:
        raise UnavailableError(
            f"{file.result} is in none of {', '.join(map(str, model_folders(models)))}; "
            f"run `pifr fetch {name}`, or name its folder with --models or $PIFR_MODELS"
        )
    logger.info("downloading %s into %s, once. %s", file.result, fetched_models(), MODELS[name].note)
    try:
        return fetch_model(name, source=os.environ.get("PIFR_MODEL_MIRROR") or None)
    except (InputError, UnavailableError) as error:
        raise UnavailableError(
            f"the model {file.result} is not on this machine, and the download failed ({error}). "
            f"Save {file.url} on another machine, copy it here, and run `pifr fetch {name} --from FILE`; "
            "or name a folder that has the model with --models or $PIFR_MODELS"
        ) from error


def weights_hash(path: Path) -> str:
    """The file's SHA-256, computed again only once the file has changed."""
    status = path.stat()
    return _sha256(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=16)
def _sha256(path: Path, *_version: int) -> str:
    return file_hash(path)
