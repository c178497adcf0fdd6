"""The features stage: images and a recipe in, a features artifact out."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pifr import artifacts
from pifr.arrays import Floats, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.features.extractor import Extractor
from pifr.features.frames import cut_frames
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS
from pifr.features.store import IMPORTED, FeatureSet
from pifr.images import refuse_missing
from pifr.landmarks.alignment import FIVE_POINT_SIZE
from pifr.landmarks.faces import Faces
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks
from pifr.parameters import construct, parameters_of
from pifr.registry import look_up

_BLOCK_IMAGES = 64
_BLOCK_BYTES = 16 << 20
_LEAST_BLOCKS = 16  # so that a few large images still reach every worker
_PART_BYTES = 1 << 30  # workers never run further ahead of the disk than this


class _Block(NamedTuple):
    features: Floats  # (n, blocks, values)
    points: Floats | None  # (n, 68, 2) in the frames
    digests: Sequence[str]


def complete(recipe: Recipe, has_landmarks: bool = False) -> Recipe:
    """The recipe with every default written out, so that equal work has equal recipes."""
    if recipe.extractor == IMPORTED:
        return recipe
    extractor = build_extractor(recipe)
    aligned = "aligned" if extractor.needs_points or has_landmarks else "whole"
    frame = recipe.frame or ("centre" if recipe.crop else extractor.face_frame or aligned)
    if frame == "centre" and not recipe.crop:
        raise InputError("the centre frame needs a crop, such as 120x150")
    if frame != "centre" and recipe.crop:
        raise InputError(f"a crop belongs to the centre frame, not the {frame} frame")
    size = recipe.size or recipe.crop or {"five-point": FIVE_POINT_SIZE, **extractor.sizes}[frame]
    if recipe.low_resolution and any(low > full for low, full in zip(recipe.low_resolution, size, strict=True)):
        raise InputError("low_resolution {}x{} exceeds the size, {}x{}".format(*recipe.low_resolution, *size))
    extractor.settle(frame, size)
    parameters = json.loads(json.dumps(parameters_of(extractor)))  # as they come back from an artifact
    return recipe.model_copy(update={"frame": frame, "size": size, "parameters": parameters})


def needs_landmarks(recipe: Recipe) -> bool:
    if recipe.extractor == IMPORTED:
        return False
    recipe = complete(recipe)
    on_face = recipe.frame not in ("whole", "centre")
    return recipe.yaw or recipe.mirror or on_face or build_extractor(recipe).needs_points


def needs_points(recipe: Recipe) -> bool:
    """Whether it takes more of a face than its box."""
    return needs_landmarks(recipe.model_copy(update={"frame": "whole"}) if recipe.frame == "box" else recipe)


def build_extractor(recipe: Recipe) -> Extractor:
    if recipe.extractor == IMPORTED:
        raise InputError("these features were made outside pifr, so pifr cannot make them for other images")
    return construct(look_up(EXTRACTORS, recipe.extractor, "extractor"), recipe.parameters, recipe.extractor)


def extract_features(
    dataset: Dataset, recipe: Recipe, output: Path, landmarks: LandmarkSet | None = None, models: Path | None = None
) -> FeatureSet:
    """Describe every image of `dataset`, writing to `output` as the work goes."""
    recipe = complete(recipe, landmarks is not None)
    files, faces = dataset.files(), faces_for(dataset, recipe, landmarks)
    refuse_missing(files)
    block_shape, blocks = _describe(files, faces, recipe, models)
    digests: list[str] = []
    points = []

    def features() -> Iterator[Floats]:
        for block in blocks:
            digests.extend(block.digests)
            if block.points is not None:
                points.append(block.points.astype(np.float32))
            yield block.features

    with artifacts.writing(output, "features") as writer:
        dataset.store(writer)
        writer.add_rows("features", (len(files), block_shape[0] * block_shape[1]), np.float32, features())
        writer.add("digests", stored := np.array(digests))
        inputs = {"images": hashlib.sha256(stored.tobytes()).hexdigest()[:32]}
        if landmarks and faces:
            refuse_changed(dataset, stored, landmarks)
            inputs["landmarks"] = landmarks.content_hash
            writer.add("missed", faces.missed)
            writer.add("yaw", np.abs(faces.yaw) if recipe.mirror else faces.yaw)
            writer.add_rows("points", faces.points.shape, np.float32, points)
        writer.metadata |= {"recipe": recipe.model_dump(mode="json"), "block_shape": block_shape, "inputs": inputs}
    return FeatureSet.load(output)


def faces_for(dataset: Dataset, recipe: Recipe, landmarks: LandmarkSet | None) -> Faces | None:
    """The face of each sample."""
    if landmarks is None:
        if needs_landmarks(recipe):
            raise InputError(f"{recipe} needs landmarks; run `pifr landmarks` first, and pass its output")
        return None
    return landmarks.faces[landmarks.rows_of(dataset.samples["id"].tolist())]


def refuse_changed(dataset: Dataset, digests: Texts, landmarks: LandmarkSet) -> None:
    """Faces hold only for the very images that they were found in."""
    ids = dataset.samples["id"]
    if (changed := landmarks.digests[landmarks.rows_of(ids.tolist())] != digests).any():
        raise InputError(f"{some_of(ids[changed])} changed after {landmarks.path} was made; find the landmarks again")


def _describe(
    files: Sequence[str], faces: Faces | None, recipe: Recipe, models: Path | None
) -> tuple[tuple[int, int], Iterator[_Block]]:
    """The block shape, which the first image shows, and the images' features a few at a time."""
    if not files:
        raise InputError("there are no images to describe")
    extractor = build_extractor(recipe)
    extractor.prepare(models)
    describe = partial(_describe_block, recipe, extractor)

    def tasks(spans: Sequence[slice]) -> list[tuple[Sequence[str], Faces | None]]:
        return [(files[span], faces and faces[span]) for span in spans]

    def blocks() -> Iterator[_Block]:
        # Each image is described alone, so the size of a block changes no value.
        images = max(
            1,
            min(
                _BLOCK_BYTES // max(first.nbytes, math.prod(recipe.size or ())),
                _BLOCK_IMAGES,
                len(files) // _LEAST_BLOCKS,
            ),
        )
        spans = row_blocks(len(files), images)
        parts = row_blocks(len(spans), max(1, _PART_BYTES // (images * first.nbytes)))
        for number, part in enumerate(parts, 1):
            label = "features" if len(parts) == 1 else f"features {number}/{len(parts)}"
            yield from parallel_map(describe, tasks(spans[part]), label, extractor.holds_gil, remote=True)

    first = describe(*tasks([slice(1)])).features
    return (first.shape[1], first.shape[2]), blocks()


def _describe_block(recipe: Recipe, extractor: Extractor, task: tuple[Sequence[str], Faces | None]) -> _Block:
    frames, marks, digests = zip(*cut_frames(*task, recipe, extractor), strict=True)
    points = None if marks[0] is None else np.array(marks)
    return _Block(extractor.describe_all(frames, points), points, digests)
