"""A user's own data: opening them, splitting them, and the experiment that they imply."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.own.gallery_choice import matching, spelled
from pifr.datasets.own.holdout import assign_split
from pifr.datasets.own.manifest import read_manifest
from pifr.datasets.own.paired import open_paired, with_pairs
from pifr.datasets.own.split_files import split_path
from pifr.datasets.registry import DATASETS, open_source
from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.features.registry import NETWORKS
from pifr.features.stage import complete, needs_landmarks
from pifr.features.store import IMPORTED
from pifr.io import artifacts
from pifr.protocol.schema import IN_MEMORY, Experiment, OwnData, Selection

logger = logging.getLogger(__name__)

DRAWING = ("split_file", "split_seed", "train_share", "keep_together")


def kind_of(source: str | Path) -> Literal["artifact", "matlab", "images"]:
    suffix = Path(source).suffix.lower()
    return "artifact" if suffix == ".npz" else "matlab" if suffix == ".mat" else "images"


def open_own(
    own: OwnData, check_files: bool = True, samples: pd.DataFrame | None = None, pairs: pd.DataFrame | None = None
) -> Dataset:
    """The samples of a manifest, folder, MATLAB file or artifact, with their pairs if the user names any.

    `samples` stand for a manifest, and `pairs` for the list of pairs.
    """
    path, kind = Path(own.source), kind_of(own.source)
    listed = Path(own.pairs or "") if pairs is None else pairs
    if kind != "images" or samples is not None:
        own.refuse_given("pattern", "dataset", "exclude", because=f"{own.source} lists its own samples")
    if own.pairs and kind == "images" and not (own.dataset or own.pattern):
        return open_paired(path if samples is None else samples, listed, own.split_seed, check_files, own.exclude)
    if samples is not None:
        opened = read_manifest(samples, check_files)
    elif kind == "matlab":
        from pifr.datasets.own.matlab import read_mat  # SciPy is slow to import

        opened, _ = read_mat(path)
    elif kind == "artifact":
        opened = Dataset.restore(artifacts.read(path))
    else:
        opened = open_source(path, own.dataset, own.pattern, check_files, own.exclude)
    return with_pairs(opened, listed, own.split_seed) if own.pairs else opened


def with_split(dataset: Dataset, own: OwnData) -> Dataset:
    """Give data that have neither a split nor pairs a subject-disjoint split, which is kept beside the source."""
    drawing = ("split_file", "train_share", "keep_together", "repeats")
    if dataset.pairs is not None:
        seed = () if own.pairs else ("split_seed",)  # which draws the folds of a list that has none
        own.refuse_given(*drawing, *seed, "gallery", because="these data are tested by their pairs")
        return dataset
    if "split" in dataset.samples:
        own.refuse_given(*drawing, "split_seed", because=f"{own.source} has a split of its own")
        return _with_gallery(dataset, own) if own.gallery else dataset
    if own.train_share == 1:
        return replace(dataset, samples=dataset.samples.assign(split="train"))
    path = Path(own.split_file) if own.split_file else None
    if path is None and own.source != IN_MEMORY:
        path = split_path(Path(own.source), dataset)
    dataset = _drawn(dataset, own, path, 1)
    if path:
        logger.info("the split is saved in %s", path)
    return dataset


def further_splits(dataset: Dataset, own: OwnData) -> list[Dataset]:
    """The dataset with each repeat's split after the first."""
    return [_drawn(dataset, own, None, repeat) for repeat in range(2, own.repeats + 1)]


def _drawn(dataset: Dataset, own: OwnData, path: Path | None, repeat: int) -> Dataset:
    return assign_split(
        dataset,
        path,
        seed=own.split_seed,
        train_share=own.train_share,
        keep_together=own.keep_together,
        gallery=own.gallery,
        repeat=repeat,
    )


def _with_gallery(dataset: Dataset, own: OwnData) -> Dataset:
    """The tested images are divided afresh, and those that train stay as they are."""
    split, enrolled = dataset.samples["split"], matching(dataset.samples, spelled(own.gallery))
    split = split.mask(split.isin(["gallery", "probe"]), enrolled.map({True: "gallery", False: "probe"}))
    return replace(dataset, samples=dataset.samples.assign(split=split))


def with_own_boxes(recipe: Recipe, dataset: Dataset) -> Recipe:
    """A user who lists boxes in a manifest means them to be used, unless the recipe says where to look.

    In a dataset of objects, a user's network sees the whole image, as there is no face to align.
    """
    of_objects = dataset.name in DATASETS and not DATASETS[dataset.name].shows_faces
    if of_objects and recipe.extractor in NETWORKS and not (recipe.frame or recipe.crop):
        return recipe.model_copy(update={"frame": "whole"})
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
        shared = _has_subject_in_two_folds(samples, dataset.pairs)
        return Experiment(
            dataset=dataset.name, task="verification", shared_subjects=shared, low_resolution=low_resolution
        )
    if "split" not in samples:
        raise InputError(f"{dataset.label} does not say which images train and which are tested; give --protocol")
    trains, tested = samples["split"] == "train", samples["split"].isin(["gallery", "probe"])
    roles: dict[str, Any] = {
        role: [Selection(among={"split": [role]}, low_resolution=low_resolution)]
        for role in ("train", "gallery", "probe")
    }
    shared = bool(samples.loc[tested, "subject"].isin(samples.loc[trains, "subject"]).any())
    return Experiment(dataset=dataset.name, shared_subjects=shared, **roles)


def _has_subject_in_two_folds(samples: pd.DataFrame, pairs: pd.DataFrame) -> bool:
    subjects = pd.Series(pd.factorize(samples["subject"].mask(samples["subject"] == ""))[0], samples["id"])
    sides = (pairs[side].astype("category").cat for side in ("first", "second"))
    people = np.stack([subjects.reindex(ids.categories, fill_value=-1).to_numpy()[ids.codes] for ids in sides])
    folds, one_fold = pairs["fold"].astype("category").cat.codes.to_numpy(), np.zeros(len(samples) + 1, int)
    one_fold[people] = folds
    return bool(((one_fold[people] != folds) & (people >= 0)).any())
