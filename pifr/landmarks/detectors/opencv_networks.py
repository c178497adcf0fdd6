"""Loading a network into OpenCV once for each thread, since a network keeps the image that it is working on."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pifr.arrays import Pixels
from pifr.errors import InputError
from pifr.landmarks.models import weights_hash

_logging: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.12 has its functions at the top
_SILENT = 0
_loading = threading.Lock()  # OpenCV has one log level for all threads


class ThreadNetwork:
    """`load` makes the network from its file's bytes, as OpenCV cannot open every Windows path. This pickles."""

    def __init__(self, file: Path, load: Callable[[Pixels], Any]) -> None:
        self.file, self.sha256, self._load = file, weights_hash(file), load

    def get(self) -> Any:
        held = _held_by_threads(self.sha256, self._load)
        if not hasattr(held, "network"):
            held.network = self._quietly_loaded()
        return held.network

    def _quietly_loaded(self) -> Any:
        """OpenCV 5 warns of settings that it chose itself."""
        with _loading:
            level = _logging.setLogLevel(_SILENT)
            try:
                return self._load(np.fromfile(self.file, np.uint8))
            except cv2.error:
                raise InputError(f"{self.file} is damaged, or is another model; delete it and run again") from None
            finally:
                _logging.setLogLevel(level)


@lru_cache(maxsize=8)
def _held_by_threads(*_key: object) -> threading.local:
    return threading.local()
