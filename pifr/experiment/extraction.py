"""Running the landmarks and features stages for a plan, through the cache."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from pifr import artifacts
from pifr.datasets.dataset import Dataset
from pifr.experiment import cache
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.own_data import with_own_boxes
from pifr.experiment.plan import Plan
from pifr.features.embeddings import import_features
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, extract_features, needs_landmarks, needs_points
from pifr.features.store import FeatureSet
from pifr.images import digest_files
from pifr.landmarks.stage import Finder, Sources
from pifr.landmarks.store import LandmarkSet

logger = logging.getLogger(__name__)


@dataclass
class Extraction:
    plan: Plan
    models: Path | None = None
    _digests: dict[str, str] = field(default_factory=dict)
    _landmarks: dict[str, LandmarkSet] = field(default_factory=dict)

    def source(self, name: str) -> FeatureSource:
        """The features called `name`, for every sample that the rows on them use."""
        file = self.plan.protocol.embeddings.get(name)
        return FeatureSource(
            [self._imported(*part, Path(file)) if file else self._extracted(*part) for part in self.parts(name)]
        )

    def parts(self, name: str) -> list[tuple[Dataset, Recipe]]:
        """Those samples by dataset and rendition, each with its completed recipe."""
        protocol = self.plan.protocol
        samples = self.plan.samples_of(row for row in self.plan.runnable if protocol.rows[row].features == name)
        parts = []
        for (dataset_name, rendition), group in samples.groupby(["dataset", "rendition"]):
            dataset = self.plan.datasets[str(dataset_name)].subset(group["id"])
            fields = protocol.features[name].model_dump() | ({"low_resolution": rendition} if rendition else {})
            parts.append((dataset, self._completed(Recipe.model_validate(fields), self.plan.datasets[dataset.name])))
        return parts

    def landmarks_for(self, dataset: Dataset, recipe: Recipe) -> LandmarkSet | None:
        return self._all_landmarks(dataset.name) if needs_landmarks(recipe) else None

    def notes(self) -> list[str]:
        """Where the landmarks came from, since a figure depends on that."""
        return [f"Landmarks of {name}: {found.origin_counts()}." for name, found in self._landmarks.items()]

    def _all_landmarks(self, name: str) -> LandmarkSet:
        """The landmarks of every image of one dataset for which some row needs them."""
        if name not in self._landmarks:
            protocol, whole = self.plan.protocol, self.plan.datasets[name]
            recipes = {
                row: self._completed(protocol.features[protocol.rows[row].features], whole)
                for row in self.plan.runnable
            }
            samples = self.plan.samples_of(row for row, recipe in recipes.items() if needs_landmarks(recipe))
            dataset = whole.subset(samples.loc[samples["dataset"] == name, "id"])
            annotations = Path(protocol.annotations[name]) if name in protocol.annotations else None
            sources = Sources(annotations, protocol.landmarks, self.models, any(map(needs_points, recipes.values())))
            finder = Finder(dataset, sources)
            path = cache.entry_path("landmarks", self._content(dataset), finder.key)
            found = cache.load_entry(path, LandmarkSet.load)
            if found is None:
                logger.info("finding landmarks in %d images of %s", len(dataset.samples), name)
                found = finder.write(path)
            self._landmarks[name] = found
        return self._landmarks[name]

    def _completed(self, recipe: Recipe, dataset: Dataset) -> Recipe:
        return complete(with_own_boxes(recipe, dataset), dataset.name in self.plan.protocol.annotations)

    def _extracted(self, dataset: Dataset, recipe: Recipe) -> FeatureSet:
        content = self._content(dataset)
        landmarks = self.landmarks_for(dataset, recipe)
        path = cache.entry_path("features", content, recipe.model_dump(mode="json"), landmarks and landmarks.path.name)
        if found := cache.load_entry(path, FeatureSet.load):
            return found
        logger.info("describing %d images of %s by %s", len(dataset.samples), dataset.name, recipe.extractor)
        return extract_features(dataset, recipe, path, landmarks, self.models)

    def _imported(self, dataset: Dataset, recipe: Recipe, file: Path) -> FeatureSet:
        # Joined again each time, as checking the file and the images would cost as much.
        content = artifacts.file_hash(file)
        path = cache.entry_path(
            "features", dataset.name, dataset.samples["id"].tolist(), recipe.low_resolution, content
        )
        return import_features(dataset, file, path, recipe.low_resolution, content)

    def _content(self, dataset: Dataset) -> str:
        """Stands for the images' names and bytes. Each file is read once, however many recipes use it."""
        files = dataset.files()
        new = [file for file in files if file not in self._digests]
        self._digests.update(zip(new, digest_files(new).tolist(), strict=True))
        return cache.fingerprint(dataset.name, dataset.samples["id"].tolist(), [self._digests[file] for file in files])
