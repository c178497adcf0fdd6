"""A user's own data: opening them, and the protocol that they imply."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pifr import artifacts
from pifr.datasets.dataset import Dataset
from pifr.datasets.holdout import assign_split
from pifr.datasets.registry import DATASETS, open_source
from pifr.errors import InputError
from pifr.experiment.protocol import Experiment, Selection, Source
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, needs_landmarks
from pifr.features.store import IMPORTED

logger = logging.getLogger(__name__)


def open_own(source: Source, dataset: str | None = None, check_files: bool = True) -> Dataset:
    """The samples of a manifest, folder, MATLAB file or artifact, with their pairs if the source names any."""
    path = Path(source.source)
    if path.suffix.lower() == ".mat":
        from pifr.datasets.matlab import read_mat

        opened, _ = read_mat(path)
    elif path.suffix.lower() == ".npz":
        opened = Dataset.restore(artifacts.read(path))
    else:
        opened = open_source(path, dataset, source.pattern, check_files)
    if source.pairs is None:
        return opened
    from pifr.datasets.pair_lists import with_pairs

    return with_pairs(opened, Path(source.pairs), source.split_seed)


def has_roles(dataset: Dataset) -> bool:
    return "split" in dataset.samples or dataset.pairs is not None


def with_split(dataset: Dataset, source: Source) -> Dataset:
    """Give data that have neither a split nor pairs a subject-disjoint split, which is kept beside the source."""
    if has_roles(dataset):
        return dataset
    if source.train_share == 1:
        return replace(dataset, samples=dataset.samples.assign(split="train"))
    origin = Path(source.source).resolve()
    path = Path(source.split_file or origin.with_name(f"{origin.stem}.split.csv"))
    if not path.exists() and path.parent.exists() and not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot keep the split in {path}, as its folder is read-only; name a place with --split-file")
    dataset = assign_split(
        dataset, path, seed=source.split_seed, train_share=source.train_share, keep_together=source.keep_together
    )
    logger.info("the split is kept in %s", path)
    return dataset


def with_own_boxes(recipe: Recipe, dataset: Dataset) -> Recipe:
    """A user who lists boxes in a manifest means them to be used, unless the recipe says where to look."""
    if (
        recipe.frame
        or recipe.crop
        or recipe.extractor == IMPORTED
        or dataset.name in DATASETS
        or not dataset.annotation
    ):
        return recipe
    marks = [mark for mark in map(dataset.annotation, dataset.samples["id"].tolist()) if mark]
    if not marks or any(mark.points is not None for mark in marks) or needs_landmarks(complete(recipe)):
        return recipe
    return recipe.model_copy(update={"frame": "box"})


def implied_experiment(dataset: Dataset, low_resolution: tuple[int, int] | None = None) -> Experiment:
    """Verify the dataset's pairs, or else train on its `train` rows and match `probe` against `gallery`."""
    samples = dataset.samples
    if dataset.pairs is not None:
        folds = dataset.pairs.melt("fold", ["first", "second"]).merge(
            samples, left_on="value", right_on="id", suffixes=("", "_")
        )
        shared = bool((folds.groupby("subject")["fold"].nunique() > 1).any())
        return Experiment(
            dataset=dataset.name, task="verification", shared_subjects=shared, low_resolution=low_resolution
        )
    if "split" not in samples:
        raise InputError(f"{dataset.name} does not say which images train and which are tested; give --protocol")
    trains, tested = samples["split"] == "train", samples["split"].isin(["gallery", "probe"])
    roles: dict[str, Any] = {
        role: [Selection(among={"split": [role]}, low_resolution=low_resolution)]
        for role in ("train", "gallery", "probe")
    }
    shared = bool(samples.loc[tested, "subject"].isin(samples.loc[trains, "subject"]).any())
    return Experiment(dataset=dataset.name, shared_subjects=shared, **roles)
