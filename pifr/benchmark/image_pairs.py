"""Pairs of image files, which are aligned crops or else photographs in which pifr finds the faces."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from pifr.benchmark.base import Reading
from pifr.benchmark.crops import Files, SetCrops, Size
from pifr.benchmark.pairs import PairSet
from pifr.datasets.dataset import Dataset
from pifr.images import load_image
from pifr.runner.extraction import extraction

_LARGEST_CROP = 128
_IMAGES_LOOKED_AT = 20


@dataclass(kw_only=True, eq=False)
class ImagePairs(PairSet):
    """Images are taken for crops if they share one size, which is small or is the model's own.

    `dataset` has their annotations, if there are any.
    """

    reading: Reading
    dataset: Dataset | None = None
    _uses: set[str] = field(default_factory=set)

    def crops(self, size: Size) -> SetCrops:
        are_crops = self.reading.frame == "whole"
        if self.reading.frame is None:
            common = self._common_size
            are_crops = common is not None and (max(common) <= _LARGEST_CROP or common == size)
        if are_crops:
            self._uses.add("are taken for aligned crops")
        return self._as_they_are if are_crops else self._aligned

    def remarks(self, with_images: bool) -> list[str]:
        return [f"The images of {self.name}, in {self.root.absolute()}, {use}." for use in sorted(self._uses)]

    @cached_property
    def _common_size(self) -> Size | None:
        files = self.files()[:: max(len(self.ids) // _IMAGES_LOOKED_AT, 1)]
        (height, width), *others = {load_image(file).shape for file in files}
        return None if others else (width, height)

    @cached_property
    def _as_they_are(self) -> Files:
        return Files(self.files())

    @cached_property
    def _aligned(self) -> Files:
        samples = pd.DataFrame({"id": self.ids, "subject": "", "pose": ""})
        dataset = self.dataset or Dataset(self.name, self.root, samples)
        with extraction(self.reading.uses_cache) as finding:
            faces = finding.landmarks(dataset, self.reading.sources).faces
        counts = ", ".join(f"{count:,} {how}" for how, count in Counter(faces.origin.tolist()).most_common())
        self._uses.add(f"are aligned by pifr (faces: {counts})")
        return Files(self.files(), faces.five_points, faces)
