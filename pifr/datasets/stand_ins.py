"""Telling generated images from real ones, by the marker file of the tree that they lie in."""

import os
from dataclasses import replace
from functools import cache

from pifr.datasets.dataset import STAND_IN_MARKER, Dataset
from pifr.datasets.true_landmarks import with_true_marks


def mark_stand_in(dataset: Dataset) -> Dataset:
    """The dataset, as a stand-in if the marker lies in any folder above one of its images, through links too."""

    # Plain strings, since a Path for each of Multi-PIE's 40,000 folders would cost more than the look-ups.
    @cache
    def is_marked(folder: str) -> bool:
        return os.access(f"{folder}{os.sep}{STAND_IN_MARKER}", os.F_OK) or lies_under_marker(folder)

    def lies_under_marker(path: str) -> bool:
        parent = os.path.dirname(path)  # noqa: PTH120
        if parent != path and is_marked(parent):
            return True
        return os.path.islink(path) and (target := os.path.realpath(path)) != path and is_marked(target)  # noqa: PTH114

    root = str(dataset.root.absolute())
    one_per_folder = {sample_id.rpartition("/")[0]: sample_id for sample_id in dataset.samples["id"].tolist()}
    images = (os.path.normpath(os.path.join(root, sample_id)) for sample_id in one_per_folder.values())  # noqa: PTH118
    if not any(map(lies_under_marker, images)):
        return dataset
    return with_true_marks(replace(dataset, stand_in=True))
