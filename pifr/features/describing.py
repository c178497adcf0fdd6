"""Both stages in one, for images that come without a landmarks file."""

import tempfile
from dataclasses import replace
from pathlib import Path

from pifr.datasets.dataset import Dataset
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features, needs_landmarks, needs_points
from pifr.features.store import FeatureSet
from pifr.files import scratch_folder
from pifr.landmarks.stage import Sources, find_landmarks
from pifr.landmarks.store import LandmarkSet


def describe_images(
    dataset: Dataset, recipe: Recipe, output: Path, landmarks: LandmarkSet | None, sources: Sources
) -> FeatureSet:
    """Extract features, after finding landmarks in `sources` if the recipe needs them and there are none."""
    if landmarks is not None or not needs_landmarks(recipe):
        return extract_features(dataset, recipe, output, landmarks, sources.models)
    with scratch_folder(Path(tempfile.gettempdir())) as scratch:
        found = find_landmarks(dataset, scratch / "landmarks.npz", replace(sources, needs_points=needs_points(recipe)))
        return extract_features(dataset, recipe, output, found, sources.models)
