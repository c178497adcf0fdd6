"""Running a network, or the estimate of yaw, once on each distinct crop of a set."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from pifr.arrays import Array, Floats, Pixels
from pifr.benchmark.base import BenchmarkSet, Reading
from pifr.benchmark.crops import Crops, Decoded, Distinct, Size
from pifr.benchmark.framing import Framing
from pifr.errors import InputError
from pifr.features.describer import Describer
from pifr.features.stage import is_cacheable
from pifr.io import artifacts
from pifr.landmarks.alignment import FIVE_POINT_SIZE
from pifr.landmarks.crop_yaw import yaw_of_crops
from pifr.parallel import parallel_map, row_blocks
from pifr.runner import cache
from pifr.tasks.set_test import Embeddings

logger = logging.getLogger(__name__)

_TASK_CROPS = 64
_MOST_KEPT_BYTES = 2 << 30  # of one set's crops; IJB-C's would take 18 GB, and are cut again each time


@dataclass
class Embedder:
    """With `keeps_crops`, each set is decoded once for all the models that follow."""

    reading: Reading
    keeps_crops: bool = False
    _kept: dict[str, tuple[Size, Distinct]] = field(default_factory=dict)

    def embeddings(self, one: BenchmarkSet, describer: Describer, name: str) -> tuple[Embeddings, str]:
        """The set's embeddings by the model of this `name`, and the hash of its images."""
        recipe, extractor = describer.recipe, describer.extractor
        framing = Framing.of(describer)
        faces = one.crops(framing.crop_size).faces
        if faces and extractor.face_frame and recipe.frame == "whole":
            raise InputError(f"{name} takes whole images, and {one.name}'s faces were aligned; give --frame whole")
        distinct = self.distinct(one, framing.crop_size)

        def describe() -> Array:
            if not self.keeps_crops:
                logger.info("describing %d images of %s by %s", len(distinct.firsts), one.name, name)
            size = extractor.batch_size * math.ceil(_TASK_CROPS / extractor.batch_size)
            task = partial(_described, describer, framing)
            return _for_each_crop(task, distinct, one.name, size, extractor.parallel == "processes")

        values = (
            self._cached(describe, distinct, recipe.model_dump(mode="json")) if is_cacheable(recipe) else describe()
        )
        missed = faces.missed if faces else np.zeros(len(one.ids), bool)
        return Embeddings(values, distinct.rows, missed), distinct.images_hash

    def yaws(self, one: BenchmarkSet) -> Floats:
        """Each image's yaw, from its photograph if pifr aligned that, and else from its crop. NaN where unknown."""
        crops = one.crops(FIVE_POINT_SIZE)
        if crops.faces:
            return np.where(crops.faces.missed, np.nan, crops.faces.yaw)
        distinct = crops.distinct

        def estimate() -> Array:
            logger.info("estimating yaw in %d images of %s", len(distinct.firsts), one.name)
            return _for_each_crop(partial(_yaws, self.reading.sources.models), distinct, one.name)

        return self._cached(estimate, distinct, "yaw")[distinct.rows]

    def distinct(self, one: BenchmarkSet, size: Size) -> Distinct:
        distinct = one.crops(size).distinct
        if not self.keeps_crops or 3 * math.prod(size) * len(distinct.firsts) > _MOST_KEPT_BYTES:
            return distinct
        if one.name not in self._kept or self._kept[one.name][0] != size:
            pixels = _for_each_crop(partial(_cut, size), distinct, one.name)
            self._kept[one.name] = size, replace(distinct, crops=Decoded(pixels))
        return self._kept[one.name][1]

    def _cached(self, compute: Callable[[], Array], distinct: Distinct, key: object) -> Array:
        if not self.reading.uses_cache:
            return compute()
        entry = cache.entry_path("features", "benchmark", distinct.crops_hash, key)
        if (values := cache.load_entry(entry, lambda path: artifacts.read(path, "descriptors")["features"])) is None:
            values = compute()
            try:
                with artifacts.writing(entry, "descriptors") as writer:
                    writer.add("features", values)
            except OSError as error:  # a full disk must not cost the figures
                logger.warning("cannot keep the work in the cache: %s", error)
        return values


def _for_each_crop(
    task: Callable[[Crops], Array], distinct: Distinct, label: str, size: int = _TASK_CROPS, processes: bool = False
) -> Array:
    spans = row_blocks(len(distinct.firsts), size)
    parts = parallel_map(task, [distinct.crops[span] for span in spans], label, processes, remote=True)
    for span, part in zip(spans, parts, strict=True):
        if not span.start:
            whole: Array = np.empty((len(distinct.firsts), *part.shape[1:]), part.dtype)
        if part.shape[1:] != whole.shape[1:]:
            raise InputError(f"the model gave rows of {whole.shape[1]} values, and then of {part.shape[1]}")
        whole[span] = part
    return whole


def _cut(size: Size, crops: Crops) -> Pixels:
    return crops.cut(size)


def _described(describer: Describer, framing: Framing, crops: Crops) -> Floats:
    return describer.embed(framing.frames(crops))


def _yaws(models: Path | None, crops: Crops) -> Floats:
    return yaw_of_crops(crops.cut(FIVE_POINT_SIZE), models)
