"""The datasets that pifr knows by name, with their official pairs and folds, from their photographs."""

from pathlib import Path

import pandas as pd

from pifr.benchmark.base import Reading
from pifr.benchmark.image_pairs import ImagePairs
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import DATASETS, locate, open_dataset
from pifr.errors import InputError
from pifr.io.pack_files import PACK_SUFFIXES


def is_dataset(path: Path) -> bool:
    """Whether it is a dataset's name, or a folder of that name that holds no pack."""
    if path.name not in DATASETS:
        return False
    if path.is_dir():
        return not any(inner.suffix.lower() in PACK_SUFFIXES for inner in path.iterdir())
    return len(path.parts) == 1 and not path.exists()


def read(path: Path, name: str, reading: Reading) -> ImagePairs:
    roots = ({path.name: path} if path.is_dir() else {}) | dict(reading.roots)
    dataset = open_dataset(path.name, locate(path.name, roots), next(iter(reading.known_ids), ()))
    if dataset.pairs is None:
        raise InputError(
            f"{path} has no official pairs; test a model on one of its protocols with `pifr reproduce PROTOCOL "
            "--method MODEL`"
        )
    return of_dataset(dataset, name, reading)


def of_dataset(dataset: Dataset, name: str, reading: Reading) -> ImagePairs:
    assert dataset.pairs is not None
    paired = dataset.subset([*dataset.pairs["first"], *dataset.pairs["second"]])
    samples = paired.samples
    places = {side: pd.Index(samples["id"]).get_indexer(pd.Index(dataset.pairs[side])) for side in ("first", "second")}
    return ImagePairs(
        name=name,
        root=dataset.root,
        ids=samples["id"].tolist(),
        stand_in=dataset.stand_in,
        pairs=dataset.pairs.assign(**places),
        subjects=samples["subject"].tolist() if (samples["subject"] != "").all() else None,
        reading=reading,
        dataset=paired,
    )
