"""The features stage: images and a recipe in, a features artifact out."""

import hashlib
import json
import logging
import math
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from pifr.arrays import Floats, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.features.describer import Describer
from pifr.features.extractor import Extractor
from pifr.features.frames import Frame, all_aligned, cut_frames
from pifr.features.recipe import Recipe, Size
from pifr.features.registry import EXTRACTORS, build_extractor
from pifr.features.store import IMPORTED, FeatureSet
from pifr.images import refuse_missing
from pifr.io import artifacts
from pifr.landmarks.faces import Faces
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks
from pifr.parameters import parameters_of

logger = logging.getLogger(__name__)

_SIZE: TypeAdapter[tuple[int, int]] = TypeAdapter(Size)
_BLOCK_BYTES = 16 << 20
_LEAST_BLOCKS = 16  # so that a few large images still reach every worker
_PART_BYTES = 1 << 30  # workers never run further ahead of the disk than this


class _Task(NamedTuple):
    files: Sequence[str]
    faces: Faces | None
    frames: Sequence[Frame | None]  # where they have been cut already

    def part(self, rows: slice) -> _Task:
        return _Task(self.files[rows], self.faces and self.faces[rows], self.frames[rows])


class _Block(NamedTuple):
    features: Floats  # (n, blocks, values)
    points: Floats | None  # (n, 68, 2) in the frames
    digests: Sequence[str]
    as_they_are: Sequence[bool]


def complete(recipe: Recipe, has_landmarks: bool = False) -> Recipe:
    """The recipe with every default written out, so that equal work has equal recipes."""
    if recipe.extractor == IMPORTED:
        return recipe
    extractor = build_extractor(recipe)
    aligned = "aligned" if extractor.needs_points or has_landmarks else "whole"
    frame = recipe.frame or ("centre" if recipe.crop else extractor.face_frame or aligned)
    if frame == "centre" and not recipe.crop:
        raise InputError("the centre frame needs a crop; give one such as --crop 120x150")
    if frame != "centre" and recipe.crop:
        raise InputError(f"a crop belongs to the centre frame, not the {frame} frame")
    size = recipe.size or recipe.crop or _usual_size(extractor, frame)
    if recipe.low_resolution and any(low > full for low, full in zip(recipe.low_resolution, size, strict=True)):
        raise InputError("low_resolution {}x{} exceeds the size, {}x{}".format(*recipe.low_resolution, *size))
    extractor.settle(frame, size)
    try:
        settled = {key: value for key, value in parameters_of(extractor).items() if value is not None}
        parameters = json.loads(json.dumps(settled, default=os.fspath))  # as they come back from an artifact
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"{recipe.extractor} must keep each argument of its constructor, as a plain value, in an attribute of the "
            f"same name: {error}"
        ) from None
    parameters = {key: None for key, value in recipe.parameters.items() if value is None} | parameters
    return recipe.model_copy(update={"frame": frame, "size": size, "parameters": parameters})


def _usual_size(extractor: Extractor, frame: str) -> tuple[int, int]:
    size = extractor.size_for(frame)
    try:
        return _SIZE.validate_python(size)
    except ValidationError:
        raise InputError(f"the size of {type(extractor).__name__} must be (width, height), not {size!r}") from None


def needs_landmarks(recipe: Recipe, dataset: Dataset | None = None) -> bool:
    """Whether the recipe needs faces to be found: in any image, or in those of `dataset`.

    Leave the dataset out where the user has named a file of annotations, so that the file is used.
    """
    if recipe.extractor == IMPORTED:
        return False
    recipe = complete(recipe)
    extractor = build_extractor(recipe)
    if recipe.yaw or recipe.mirror or extractor.needs_points:
        return True
    return recipe.frame not in ("whole", "centre") and not (dataset and all_aligned(dataset, recipe, extractor))


def needs_points(recipe: Recipe) -> bool:
    """Whether it takes more of a face than its box."""
    return needs_landmarks(recipe.model_copy(update={"frame": "whole"}) if recipe.frame == "box" else recipe)


def is_cacheable(recipe: Recipe) -> bool:
    """Whether pifr's own code alone makes these features. Other code can change in ways that no hash shows."""
    return recipe.extractor == IMPORTED or (recipe.extractor in EXTRACTORS.builtin and recipe.extractor != "network")


def extract_features(
    dataset: Dataset,
    recipe: Recipe,
    output: Path,
    landmarks: LandmarkSet | None = None,
    models: Path | None = None,
    frames: Mapping[str, Frame] | None = None,
) -> FeatureSet:
    """Describe every image of `dataset`, writing to `output` as the work goes.

    `frames` has those that were already cut, with these landmarks, by sample.
    """
    recipe = complete(recipe, landmarks is not None).model_copy(update={"detector": landmarks and landmarks.detector})
    files, faces = dataset.files(), faces_for(dataset, recipe, landmarks)
    refuse_missing(files)
    if not files:
        raise InputError("there are no images to describe")
    whole = _Task(files, faces, list(map((frames or {}).get, dataset.samples["id"].tolist())))
    digests: list[str] = []
    as_they_are: list[bool] = []
    points: list[Floats] = []

    def features(blocks: Iterator[_Block]) -> Iterator[Floats]:
        for block in blocks:
            if block.features.shape[1:] != block_shape:
                raise InputError(f"{recipe.name} gave rows of {block_shape}, and then of {block.features.shape[1:]}")
            digests.extend(block.digests)
            as_they_are.extend(block.as_they_are)
            if block.points is not None:
                points.append(block.points.astype(np.float32))
            yield block.features

    with Describer(recipe, models) as describer, artifacts.writing(output, "features") as writer:
        first = _describe_block(describer, whole.part(slice(1))).features
        block_shape, blocks = first.shape[1:], _describe_blocks(describer, whole, first.nbytes)
        dataset.store(writer)
        with closing(blocks):
            writer.add_rows("features", (len(files), first.size), np.float32, features(blocks))
        if any(as_they_are):
            logger.info("%d images are of the model's size, and were taken as already aligned", sum(as_they_are))
        writer.add("digests", stored := np.array(digests))
        inputs = {"images": hashlib.sha256(stored.tobytes()).hexdigest()[:32]}
        if landmarks and faces:
            refuse_changed(dataset, stored, landmarks)
            inputs["landmarks"] = landmarks.content_hash
            writer.add("missed", faces.missed & ~np.array(as_they_are))
            writer.add("yaw", np.abs(faces.yaw) if recipe.mirror else faces.yaw)
            writer.add_rows("points", faces.points.shape, np.float32, points)
        # Without the device, as a gallery that was made on a GPU must replay on any machine.
        stored_recipe = recipe.model_dump(mode="json", exclude={"parameters": {"device"}})
        writer.metadata |= {"recipe": stored_recipe, "block_shape": block_shape, "inputs": inputs}
    return FeatureSet.load(output)


def faces_for(dataset: Dataset, recipe: Recipe, landmarks: LandmarkSet | None) -> Faces | None:
    """The face of each sample."""
    if landmarks is None:
        if needs_landmarks(recipe, dataset):
            raise InputError(f"{recipe} needs landmarks; run `pifr landmarks` first, and pass its output")
        return None
    return landmarks.faces[landmarks.rows_of(dataset.samples["id"].tolist())]


def refuse_changed(dataset: Dataset, digests: Texts, landmarks: LandmarkSet) -> None:
    """Faces hold only for the very images that they were found in."""
    ids = dataset.samples["id"]
    if (changed := landmarks.digests[landmarks.rows_of(ids.tolist())] != digests).any():
        raise InputError(f"{some_of(ids[changed])} changed after {landmarks.path} was made; find the landmarks again")


def _describe_blocks(describer: Describer, whole: _Task, row_bytes: int) -> Generator[_Block]:
    """One batch a task. A network may round differently in another batch, so the workers have no say in its size."""
    files, extractor, pixels = whole.files, describer.extractor, math.prod(describer.recipe.size or ())
    images = max(1, min(extractor.batch_size, _BLOCK_BYTES // max(row_bytes, pixels), len(files) // _LEAST_BLOCKS))
    spans = row_blocks(len(files), images)
    parts = row_blocks(len(spans), max(1, _PART_BYTES // (images * row_bytes)))
    for number, part in enumerate(parts, 1):
        yield from parallel_map(
            partial(_describe_block, describer),
            [whole.part(span) for span in spans[part]],
            "features" if len(parts) == 1 else f"features {number}/{len(parts)}",
            extractor.parallel == "processes",
            remote=True,
        )


def _describe_block(describer: Describer, task: _Task) -> _Block:
    cut = task.frames if all(task.frames) else cut_frames(task.files, task.faces, describer.recipe, describer.extractor)
    frames, marks, digests, as_they_are = zip(*cut, strict=True)
    points = None if marks[0] is None else np.array(marks)
    return _Block(describer.describe(np.array(frames), points), points, digests, as_they_are)
