"""Cutting frames while the detector has an image decoded, so that a large image is decoded once for all recipes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pifr.datasets.dataset import Dataset
from pifr.features.extractor import Extractor
from pifr.features.frames import Frame, cut_frames
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS, NETWORKS, build_extractor
from pifr.images import ImageFile
from pifr.landmarks.faces import Faces

_MOST_BYTES = 400 << 20  # any further images are decoded again


@dataclass(frozen=True, eq=False)
class _Cut:
    key: str
    recipe: Recipe
    extractor: Extractor

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.recipe.size or ()) * (3 if self.extractor.colour else 1)


@dataclass(frozen=True)
class _Cuts:
    """All the frames that are wanted of one image."""

    cuts: list[_Cut]

    def __call__(self, image: ImageFile, face: Faces) -> dict[str, Frame]:
        if len(image.content) < sum(cut.frame_bytes for cut in self.cuts):  # quick to decode, and costly to hold
            return {}
        frames, distinct = {}, dict[bytes, bytes]()
        for cut in self.cuts:
            [frame] = cut_frames([image], face, cut.recipe, cut.extractor)
            shared = distinct.setdefault(content := frame.pixels.tobytes(), content)  # many recipes have one frame
            frames[cut.key] = frame._replace(pixels=np.frombuffer(shared, np.uint8).reshape(frame.pixels.shape))
        return frames


class EarlyFrames:
    """The frames that some completed recipes will want of their datasets' samples, all from one set of faces."""

    def __init__(self, wanted: Sequence[tuple[Dataset, Recipe]]) -> None:
        self._frames: dict[str, dict[str, Frame]] = defaultdict(dict)
        by_sample: dict[str, list[_Cut]] = defaultdict(list)
        for dataset, recipe in wanted:
            # Another's extractor may not pickle, or may say what it takes only once it is prepared.
            if recipe.extractor in EXTRACTORS.builtin and recipe.extractor not in NETWORKS:
                cut = _Cut(recipe.model_dump_json(), recipe, build_extractor(recipe))
                for sample_id in dataset.samples["id"].tolist():
                    by_sample[sample_id].append(cut)
        totals = np.cumsum([sum(cut.frame_bytes for cut in cuts) for cuts in by_sample.values()])
        self.uses = {
            sample_id: _Cuts(cuts)
            for (sample_id, cuts), total in zip(by_sample.items(), totals, strict=True)
            if total <= _MOST_BYTES
        }

    def keep(self, sample_id: str, frames: dict[str, Frame]) -> None:
        for key, frame in frames.items():
            self._frames[key][sample_id] = frame

    def take(self, recipe: Recipe) -> dict[str, Frame]:
        """The recipe's frames by sample, which are then no longer held here."""
        return self._frames.pop(recipe.model_dump_json(), {})
