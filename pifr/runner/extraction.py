"""From images to features: the landmarks stage where a recipe needs it, and then the features stage."""

import logging
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pifr.datasets.dataset import Dataset
from pifr.features.early_frames import EarlyFrames
from pifr.features.frames import Frame
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, extract_features, is_cacheable, needs_landmarks, needs_points
from pifr.features.store import FeatureSet
from pifr.images import digest_files, refuse_missing
from pifr.io.files import cache_folder, scratch_folder
from pifr.landmarks.registry import DETECTORS
from pifr.landmarks.stage import FaceSources, Finder
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks
from pifr.runner import cache
from pifr.runner.own_data import with_own_boxes

logger = logging.getLogger(__name__)

_HASHED_FILES = 256  # in one task


@dataclass
class Extraction:
    """Work is reused from the cache where that `keeps` it and pifr's own code made it. The rest goes to `scratch`."""

    scratch: Path
    keeps: bool
    _digests: dict[str, str] = field(default_factory=dict)
    _early: dict[str, EarlyFrames] = field(default_factory=dict)  # by the hash of their landmarks

    def landmarks(
        self, dataset: Dataset, sources: FaceSources, wanted: Sequence[tuple[Dataset, Recipe]] = ()
    ) -> LandmarkSet:
        """`wanted` says which of these samples will then be described, by which completed recipes."""
        finder = Finder(dataset, sources)

        def find(path: Path) -> LandmarkSet:
            logger.info("finding landmarks in %d images of %s", len(dataset.samples), dataset.label)
            early = EarlyFrames(wanted if finder.detector in DETECTORS.builtin else ())  # another may draw on an image
            found = finder.write(path, early)
            self._early[found.content_hash] = early
            return found

        if not self.keeps or finder.detector not in (None, *DETECTORS.builtin):
            return find(self.new_file())
        return _kept(cache.entry_path("landmarks", self._content(dataset), finder.key), LandmarkSet.load, find)

    def features(
        self, dataset: Dataset, recipe: Recipe, landmarks: LandmarkSet | None, models: Path | None
    ) -> FeatureSet:
        frames = self._early_frames(recipe, landmarks)

        def describe(path: Path) -> FeatureSet:
            logger.info("describing %d images of %s by %s", len(dataset.samples), dataset.label, recipe.extractor)
            return extract_features(dataset, recipe, path, landmarks, models, frames)

        if not self.keeps or not is_cacheable(recipe):
            return describe(self.new_file())
        key = self._content(dataset), recipe.model_dump(mode="json"), landmarks and landmarks.content_hash
        return _kept(cache.entry_path("features", *key), FeatureSet.load, describe)

    def described(
        self,
        dataset: Dataset,
        recipe: Recipe,
        sources: FaceSources,
        found: LandmarkSet | None,
        output: Path | None = None,
    ) -> tuple[FeatureSet, LandmarkSet | None]:
        """Both stages for one recipe, on the landmarks that were `found`, or else those of the recipe's detector."""
        recipe = complete(with_own_boxes(recipe, dataset), bool(found or sources.annotations))
        if found is None and needs_landmarks(recipe, None if sources.annotations else dataset):
            sources = replace(sources, needs_points=needs_points(recipe), detector=recipe.detector or sources.detector)
            found = self.landmarks(dataset, sources, [(dataset, recipe)])
        frames = self._early_frames(recipe, found)
        return extract_features(dataset, recipe, output or self.new_file(), found, sources.models, frames), found

    def new_file(self) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.npz"

    def _early_frames(self, recipe: Recipe, landmarks: LandmarkSet | None) -> dict[str, Frame]:
        early = self._early.get(landmarks.content_hash) if landmarks else None
        return early.take(recipe) if early else {}

    def _content(self, dataset: Dataset) -> str:
        """Stands for the images' names and bytes. Each file is read once, however many recipes use it."""
        files = dataset.files()
        new = [file for file in files if file not in self._digests]
        refuse_missing(new)
        blocks = [new[span] for span in row_blocks(len(new), _HASHED_FILES)]
        for block, digests in zip(blocks, parallel_map(digest_files, blocks, "reading images"), strict=True):
            self._digests.update(zip(block, digests.tolist(), strict=True))
        return cache.fingerprint(dataset.name, dataset.samples["id"].tolist(), [self._digests[file] for file in files])


@contextmanager
def extraction(keeps: bool) -> Iterator[Extraction]:
    """A cluster's workers can reach the cache, and a stage command must work where there is none."""
    with scratch_folder(cache_folder() if keeps else Path(tempfile.gettempdir())) as scratch:
        yield Extraction(scratch, keeps)


def _kept[T](entry: Path, load: Callable[[Path], T], make: Callable[[Path], T]) -> T:
    return cache.load_entry(entry, load) or make(entry)
