"""An extractor at work: batches, mirror images, checks on what it returns, and copies in other processes."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError
from pifr.features.extractor import Extractor
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS, build_extractor
from pifr.numerics.face_template import MIRRORED
from pifr.parallel import parallel_map, row_blocks

_rebuilding = threading.Lock()


class Describer:
    """Describes frames by a completed recipe, inside a `with` block. Threads may share it, and it can be pickled."""

    def __init__(self, recipe: Recipe, models: Path | None = None) -> None:
        self.recipe, self._models = recipe, models
        self._extractor = build_extractor(recipe)
        self._needs_points = self._extractor.needs_points  # which takes as long to find out as a small batch to scale
        self._token = uuid.uuid4().hex
        self._turn = nullcontext() if self._extractor.parallel == "threads" else threading.Lock()
        self._state, self._is_open, self._running = threading.Condition(), False, 0

    @property
    def extractor(self) -> Extractor:
        return self._extractor

    def __enter__(self) -> Self:
        self._extractor.prepare(self._models)
        self._is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        # After an error other threads may still be at work, and a module that is back in training mode would learn.
        with self._state:
            self._is_open = False
            self._state.wait_for(lambda: not self._running)
        self._extractor.release()

    @contextmanager
    def _call(self) -> Iterator[None]:
        with self._state:
            if not self._is_open:
                raise RuntimeError("a Describer works only inside its `with` block")
            self._running += 1
        try:
            with self._turn:
                yield
        finally:
            with self._state:
                self._running -= 1
                self._state.notify_all()

    def embed(self, frames: Pixels) -> Floats:
        """(n, values) float32 for any number of RGB frames of the recipe's size, on all workers."""
        if not self.extractor.colour:
            grey = cv2.cvtColor(frames.reshape(len(frames), -1, 3), cv2.COLOR_RGB2GRAY)
            frames = np.asarray(grey, np.uint8).reshape(frames.shape[:3])
        batches = [frames[span] for span in row_blocks(len(frames), self.extractor.batch_size)]
        described = parallel_map(self.describe, batches, processes=self.extractor.parallel == "processes")
        return np.concatenate(list(described)).reshape(len(frames), -1)

    def describe(self, frames: Pixels, points: Floats | None = None) -> Floats:
        """(n, blocks, values) float32 for one batch."""
        if self._needs_points and points is None:
            raise InputError(f"{self.recipe.name} needs landmarks, so it cannot describe bare crops")
        features = self._described(frames, points)
        if self.recipe.flip:
            mirrored = None if points is None else points[:, MIRRORED] * (-1, 1) + (frames.shape[2] - 1, 0)
            features += self._described(_mirrored(frames), mirrored)
            features /= 2
        return features

    def _described(self, frames: Pixels, points: Floats | None) -> Floats:
        extractor, name = self._extractor, self.recipe.name
        if self.recipe.extractor not in EXTRACTORS.builtin:
            frames = frames.copy()  # which a user's code may change in place
        with self._call():
            given = extractor.describe_all(frames, points) if self._needs_points else extractor.describe_all(frames)
            try:
                features = np.array(given, np.float32)  # a copy, as a network may use its buffer again
            except (TypeError, ValueError, RuntimeError) as error:
                raise InputError(f"{name} must return an array of numbers: {error}") from None
        if features.ndim < 2 or len(features) != len(frames) or not features.size:
            raise InputError(f"{name} must return one row for each image, but gave {features.shape} for {len(frames)}")
        if not np.isfinite(features).all():
            raise InputError(f"{name} gives NaN or infinity; check its weights, and how its input is scaled")
        return features.reshape(len(frames), features.shape[1] if features.ndim == 3 else 1, -1)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds and prepares an extractor of its own, so extractors need not pickle."""
        files = self._extractor.model_files(self._models)
        imports = self._extractor.imports()
        return _Elsewhere, (self._token, imports, self.recipe, files[0].parent if files else self._models)


class _Elsewhere(Describer):
    """Builds its extractor in the first task, where an error reaches the user, and keeps it for the later tasks."""

    def __init__(self, token: str, imports: Sequence[Callable[[], object]], recipe: Recipe, models: Path | None):
        self._token, self._imports, self.recipe, self._models = token, imports, recipe, models

    @property
    def extractor(self) -> Extractor:
        return self._local().extractor

    def describe(self, frames: Pixels, points: Floats | None = None) -> Floats:
        return self._local().describe(frames, points)

    def _local(self) -> Describer:
        with _rebuilding:
            if not (kept := _kept(self._token)):
                for call in self._imports:
                    call()
                kept.append(Describer(self.recipe, self._models).__enter__())
            return kept[0]


@lru_cache(maxsize=2)
def _kept(_token: str) -> list[Describer]:
    return []


def _mirrored(frames: Pixels) -> Pixels:
    """OpenCV turns colour pixels round twenty times as fast as NumPy."""
    rows = frames.reshape(-1, *frames.shape[2:])
    return np.asarray(cv2.flip(rows, 1), np.uint8).reshape(frames.shape)
