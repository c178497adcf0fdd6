"""The features of a plan's rows. Each depends on its own recipe alone, whichever other rows run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.features.embedding_files import read_embeddings
from pifr.features.embeddings import Embeddings, import_features, join
from pifr.features.lookup import FeatureLookup
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, needs_landmarks, needs_points
from pifr.features.store import FeatureSet
from pifr.io import artifacts, npz
from pifr.landmarks.stage import Finder
from pifr.landmarks.store import LandmarkSet
from pifr.protocol.columns import ESTIMATED
from pifr.runner.extraction import Extraction
from pifr.runner.plan import Plan


class Part(NamedTuple):
    """The samples of one dataset at one resolution, and their completed recipe."""

    dataset: Dataset
    recipe: Recipe


@dataclass
class PlanFeatures:
    plan: Plan
    extraction: Extraction
    with_training: bool = False
    _landmarks: dict[tuple[str, bool], LandmarkSet] = field(default_factory=dict)  # by dataset, and need of points
    _needs: dict[str, dict[str, bool]] = field(default_factory=dict)  # `_point_needs` by dataset

    def lookup(self, name: str) -> FeatureLookup:
        """The features called `name`, for every sample that the rows on them use."""
        if name not in self.plan.embeddings:
            models = next(iter(self.plan.faces.values())).models
            return FeatureLookup(
                [self.extraction.features(*part, self.landmarks_for(part), models) for part in self.parts(name)]
            )
        self._refuse_shared_rows(name)
        (first, *others), files = self.parts(name), self.plan.embeddings[name]
        if not others and (stored := _as_stored(files[first.dataset.name], first)):
            return stored
        return FeatureLookup(
            [
                import_features(
                    replace(dataset, pairs=None), files[dataset.name], self.extraction.new_file(), recipe.low_resolution
                )
                for dataset, recipe in (first, *others)
            ]
        )

    def parts(self, name: str) -> list[Part]:
        parts = []
        for (dataset_name, rendition), group in self._samples[name].groupby(["dataset", "rendition"]):
            recipe = self.plan.recipe_for(name, str(dataset_name))
            if rendition:
                recipe = complete(Recipe.model_validate(recipe.model_dump() | {"low_resolution": rendition}))
            parts.append(Part(self.plan.datasets[str(dataset_name)].subset(group["id"]), recipe))
        return parts

    def landmarks_for(self, part: Part) -> LandmarkSet | None:
        """Found once for all the recipes that ask the same of a dataset's faces."""
        if not needs_landmarks(part.recipe, None if self.plan.faces[part.dataset.name].annotations else part.dataset):
            return None
        dataset = part.dataset.name
        if dataset not in self._needs:
            self._needs[dataset] = self._point_needs(dataset)
        needs = self._needs[dataset]
        key = dataset, (with_points := needs_points(part.recipe) or all(needs.values()))
        if key not in self._landmarks:
            alike = [name for name, need in needs.items() if need == with_points]
            wanted = [one for name in alike for one in self.parts(name) if one.dataset.name == dataset]
            samples = pd.concat(self._samples[name] for name in alike)
            self._landmarks[key] = self._find(samples, dataset, with_points, wanted)
        return self._landmarks[key]

    def estimates(self, for_all: bool) -> pd.DataFrame | None:
        """The angles that the landmarks found so far give, by dataset and id; `for_all` finds those still lacking."""
        if for_all:
            samples = self.plan.samples_of(self.plan.runnable, self.with_training)
            for name, own in samples.groupby("dataset"):
                found = self._landmarks.get((str(name), True))
                if found is None or len(found.digests) < own["id"].nunique():
                    self._landmarks[str(name), True] = self._find(own, str(name), True)
        tables = [_angles(name, found) for (name, with_points), found in self._landmarks.items() if with_points]
        return pd.concat(tables) if tables else None

    def notes(self) -> list[str]:
        """Where the landmarks came from, since a figure depends on that."""
        return [
            f"{'Landmarks' if with_points else 'Face boxes'} of {found.dataset.label}: {found.origin_counts()}"
            + (f" (detector: {found.detector})." if found.detector else ".")
            for (_, with_points), found in self._landmarks.items()
        ]

    @cached_property
    def _samples(self) -> dict[str, pd.DataFrame]:
        rows = self.plan.rows_by_features
        return {name: self.plan.samples_of(own, self.with_training) for name, own in rows.items()}

    def _point_needs(self, dataset: str) -> dict[str, bool]:
        """For the features that need faces, whether they take those that were found with points."""
        recipes = {name: self.plan.recipe_for(name, dataset) for name in self._samples}
        needs = {name: needs_points(recipe) for name, recipe in recipes.items() if needs_landmarks(recipe)}
        if len(set(needs.values())) < 2:
            return needs
        boxed = self._subset(pd.concat(self._samples[name] for name, need in needs.items() if not need), dataset)
        # A second search would find the same faces, unless a box was given and spares it.
        if boxed.samples.empty or Finder(boxed, replace(self.plan.faces[dataset], needs_points=False)).has_bare_boxes:
            return needs
        return dict.fromkeys(needs, True)

    def _subset(self, samples: pd.DataFrame, name: str) -> Dataset:
        return self.plan.datasets[name].subset(samples.loc[samples["dataset"] == name, "id"])

    def _find(self, samples: pd.DataFrame, name: str, with_points: bool, wanted: Sequence[Part] = ()) -> LandmarkSet:
        sources = replace(self.plan.faces[name], needs_points=with_points)
        return self.extraction.landmarks(self._subset(samples, name), sources, wanted)

    def _refuse_shared_rows(self, name: str) -> None:
        """Two datasets may have the same ids, and one row of a file cannot be the features of both their images."""
        files, parts = self.plan.embeddings[name], self.parts(name)
        advice = f"give each dataset a file of its own, as in --features {name}:DATASET=FILE"
        if lacking := [dataset.name for dataset, _ in parts if dataset.name not in files]:
            raise InputError(f"there is no file of the features {name} for {lacking[0]}; {advice}")
        if len({dataset.root.resolve() for dataset, _ in parts}) == 1:
            return
        claims = []
        for dataset, _ in parts:
            file = files[dataset.name]
            rows = join(dataset, read_embeddings(file)[0] if isinstance(file, Path) else list(file[0]), name)
            claims.append(
                pd.DataFrame(
                    {"file": str(file) if isinstance(file, Path) else name, "row": rows, "image": dataset.files()}
                )
            )
        images = pd.concat(claims).drop_duplicates()
        if len(shared := images[images.duplicated(["file", "row"], keep=False)].sort_values(["file", "row"])):
            raise InputError(f"one row of {shared['file'].iloc[0]} fits {some_of(shared['image'][:2])}; {advice}")


def _as_stored(file: Embeddings, part: Part) -> FeatureLookup | None:
    """pifr's own features file of these very samples. An import would lose its missed faces, yaw and recipe."""
    if not isinstance(file, Path) or not file.is_file() or not npz.begins_as_ours(file):
        return None
    if (artifact := artifacts.read(file)).kind != "features":
        return None
    stored = FeatureSet.restore(artifact)
    is_same = (stored.dataset.root, stored.recipe.low_resolution) == (part.dataset.root, part.recipe.low_resolution)
    is_whole = set(stored.dataset.samples["id"].tolist()).issuperset(part.dataset.samples["id"].tolist())
    return FeatureLookup([stored]).renamed(part.dataset.name) if is_same and is_whole else None


def _angles(dataset: str, found: LandmarkSet) -> pd.DataFrame:
    """As text, which is empty where only a box or nothing is known of a face."""
    known = ~np.isin(found.origin, ["box", "fallback"])
    angles = {column: np.where(known, getattr(found.faces, name), np.nan) for name, column in ESTIMATED.items()}
    return estimate_table(found.dataset.samples.assign(dataset=dataset), angles)


def estimate_table(samples: pd.DataFrame, angles: dict[str, np.ndarray]) -> pd.DataFrame:
    texts = {name: np.where(np.isnan(values), "", np.char.mod("%.1f", values)) for name, values in angles.items()}
    return samples[["dataset", "id"]].assign(**texts)
