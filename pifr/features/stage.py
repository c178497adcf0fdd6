"""The features stage: images and a recipe in, a features artifact out."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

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
from pifr.images import digest_files
from pifr.landmarks.alignment import FIVE_POINT_SIZE
from pifr.landmarks.faces import Faces
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks
from pifr.parameters import construct, parameters_of
from pifr.registry import look_up

_BLOCK_IMAGES = 64
_BLOCK_BYTES = 16 << 20
_PART_BYTES = 1 << 30  # workers never run further ahead of the disk than this

Block = tuple[Floats, Floats | None]  # (n, blocks, values) features, and (n, 68, 2) points in the frames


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
    paths = dataset.paths()
    digests = digest_files(paths)
    faces = faces_for(dataset, digests, recipe, landmarks)
    block_shape, blocks = _describe(paths, faces, recipe, models)
    points = []

    def features() -> Iterator[Floats]:
        for values, frame_points in blocks:
            points.append(frame_points)
            yield values

    with artifacts.writing(output, "features") as writer:
        inputs = {"images": hashlib.sha256(digests.tobytes()).hexdigest()[:32]}
        dataset.store(writer)
        writer.add("digests", digests)
        writer.add_rows("features", (len(paths), block_shape[0] * block_shape[1]), np.float32, features())
        if landmarks and faces:
            inputs["landmarks"] = artifacts.content_hash(landmarks.path)
            writer.add("missed", faces.missed)
            writer.add("yaw", _frame_yaw(faces, recipe))
            writer.add("points", np.concatenate(points))  # type: ignore[arg-type]
        writer.metadata |= {"recipe": recipe.model_dump(mode="json"), "block_shape": block_shape, "inputs": inputs}
    return FeatureSet.load(output)


def faces_for(dataset: Dataset, digests: Texts, recipe: Recipe, landmarks: LandmarkSet | None) -> Faces | None:
    """The face of each sample, provided that it was found in the very image that `digests` identify."""
    if landmarks is None:
        if needs_landmarks(recipe):
            raise InputError(f"{recipe} needs landmarks; run `pifr landmarks` first, and pass its output")
        return None
    ids = dataset.samples["id"]
    rows = landmarks.rows_of(ids)
    if (changed := landmarks.digests[rows] != digests).any():
        raise InputError(f"{some_of(ids[changed])} changed after {landmarks.path} was made; find the landmarks again")
    return landmarks.faces[rows]


def _frame_yaw(faces: Faces, recipe: Recipe) -> Floats:
    return np.abs(faces.yaw) if recipe.mirror else faces.yaw


def _describe(
    paths: Sequence[Path], faces: Faces | None, recipe: Recipe, models: Path | None
) -> tuple[tuple[int, int], Iterator[Block]]:
    """The block shape, which the first image shows, and the images' features a few at a time."""
    if not paths:
        raise InputError("there are no images to describe")
    extractor = build_extractor(recipe)
    extractor.prepare(models)

    def tasks(spans: Sequence[slice]) -> list[tuple[Sequence[Path], Faces | None, Recipe, Extractor]]:
        return [(paths[span], faces and faces[span], recipe, extractor) for span in spans]

    def blocks() -> Iterator[Block]:
        images = int(np.clip(_BLOCK_BYTES // first.nbytes, 1, _BLOCK_IMAGES))
        spans = row_blocks(len(paths), images)
        parts = row_blocks(len(spans), max(1, _PART_BYTES // (images * first.nbytes)))
        labels = ["features" if len(parts) == 1 else f"features {n + 1}/{len(parts)}" for n in range(len(parts))]
        return chain.from_iterable(
            parallel_map(_describe_block, tasks(spans[part]), label, extractor.holds_gil)
            for part, label in zip(parts, labels, strict=True)
        )

    first, _ = _describe_block(*tasks([slice(1)]))
    return (first.shape[1], first.shape[2]), blocks()


def _describe_block(task: tuple[Sequence[Path], Faces | None, Recipe, Extractor]) -> Block:
    _, faces, _, extractor = task
    features, points = zip(
        *((extractor.describe(frame, points), points) for frame, points in cut_frames(*task)), strict=True
    )
    return np.array(features, np.float32), np.array(points, np.float32) if faces else None
