"""TinyFace: tiny probes, searched for among a few true matches and 153,000 distractors."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pifr.benchmark.base import BenchmarkSet, Reading, is_stand_in
from pifr.benchmark.crops import Files, SetCrops, Size
from pifr.datasets.listing import Listing
from pifr.errors import InputError, some_of
from pifr.io.mat_files import load_variables
from pifr.tasks.search_test import SearchTest
from pifr.tasks.set_test import SetTest

_PROBE_LIST, _GALLERY_LIST = "probe_img_ID_pairs.mat", "gallery_match_img_ID_pairs.mat"
_DISTRACTORS = "Gallery_Distractor"


@dataclass(kw_only=True, eq=False)
class TinyFace(BenchmarkSet):
    """The ids are those of the `probes`, and then the gallery's. A distractor's subject is ""."""

    probes: int
    subjects: list[str]

    def crops(self, size: Size) -> SetCrops:
        return self._crops

    def tests(self, metric_kinds: Collection[str]) -> list[SetTest]:
        images = self.image_table(self.subjects)
        return [SearchTest.of(images[self.probes :].assign(draw=0).reset_index(drop=True), images[: self.probes])]

    def remarks(self, with_images: bool) -> list[str]:
        return [f"The images of {self.name}, in {self.root}, are scaled and not aligned."] * with_images

    @cached_property
    def _crops(self) -> Files:
        return Files(self.files())


def find(path: Path, is_named: bool) -> list[Path]:
    return [path] * (_lists_folder(path) is not None)


def read(path: Path, name: str, reading: Reading) -> TinyFace:
    lists = _lists_folder(path) or path
    root = reading.roots.get(name, lists)
    probes, probe_subjects = _listed(lists / _PROBE_LIST, "probe", "Probe")
    matches, match_subjects = _listed(lists / _GALLERY_LIST, "gallery", "Gallery_Match")
    if strangers := set(probe_subjects) - set(match_subjects):
        raise InputError(f"{lists / _GALLERY_LIST} has no image of the probes' subjects {some_of(sorted(strangers))}")
    distractors = _distractors(root, reading)
    return TinyFace(
        name=name,
        root=root,
        ids=probes + matches + distractors,
        stand_in=is_stand_in(lists),
        probes=len(probes),
        subjects=probe_subjects + match_subjects + [""] * len(distractors),
    )


def _lists_folder(path: Path) -> Path | None:
    return next((folder for folder in (path, path / "Testing_Set") if (folder / _PROBE_LIST).is_file()), None)


def _listed(path: Path, key: str, folder: str) -> tuple[list[str], list[str]]:
    """The ids and the subjects in one of the two lists."""
    names = np.ravel(load_variables(path, [f"{key}_set"], text=True).get(f"{key}_set", []))
    subjects = np.ravel(load_variables(path, [f"{key}_ids"]).get(f"{key}_ids", []))
    if not 0 < len(names) == len(subjects):
        raise InputError(f"{path} needs the variables {key}_set and {key}_ids, with one subject for each image")
    return [f"{folder}/{str(name).strip()}" for name in names], subjects.astype(int).astype(str).tolist()


def _distractors(root: Path, reading: Reading) -> list[str]:
    """No list names them, so they are what their folder holds, or else what the embeddings call so."""
    names = Listing.of(root / _DISTRACTORS).images(".*")["id"].tolist() if (root / _DISTRACTORS).is_dir() else []
    typed = (name.replace("\\", "/").partition(f"{_DISTRACTORS}/")[2] for ids in reading.known_ids for name in ids)
    if not (names := names or list(set(filter(None, typed)))):
        raise InputError(f"{root / _DISTRACTORS} holds no images, and without its distractors TinyFace is far easier")
    return [f"{_DISTRACTORS}/{name}" for name in sorted(names)]
