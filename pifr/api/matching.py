"""Using a model: enrolling people, and naming the people in new images."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pifr.api import arguments
from pifr.api.arguments import PathLike, Source, optional_path
from pifr.api.fitting import open_model
from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing
from pifr.errors import InputError, some_of
from pifr.features.lookup import FeatureLookup
from pifr.features.models import is_network, on_device
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS
from pifr.features.store import FeatureSet
from pifr.io import artifacts
from pifr.landmarks.stage import FaceSources
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import workers
from pifr.parameters import checked
from pifr.protocol.schema import OwnData, Selection
from pifr.protocol.selection import select
from pifr.recognition.gallery import Gallery, Match
from pifr.runner.extraction import Extraction, extraction
from pifr.runner.model import Model
from pifr.runner.own_data import kind_of, open_own

logger = logging.getLogger(__name__)

USUAL_NETWORK = "sface"


def enroll(
    source: Source,
    model: Model | PathLike | object = None,
    gallery: Gallery | None = None,
    *,
    recipe: Mapping[str, Any] | None = None,
    held_out: PathLike | None = None,
    dataset: str | None = None,
    pattern: str | None = None,
    exclude: Sequence[str] = (),
    annotations: PathLike | None = None,
    detector: str | type | None = None,
    device: str | None = None,
    models: PathLike | None = None,
) -> Gallery:
    """A gallery of the source's people.

    Args:
        source: As for `run`, or a landmarks or features file. Where it has a split, its `gallery` rows are enrolled,
            and its `probe` rows help to place the threshold.
        model: A trained model or its file. Otherwise nothing is trained, and the score is the cosine of the features
            of the extractor or network given here, or the source's own, or the `recipe`'s, by default sface.
        gallery: A gallery to add the people to. It holds its own model.
        held_out: More labelled images that the model never saw, to place the threshold.
        recipe, dataset, pattern, exclude, annotations, detector, device, models: As for `run`.
    """
    if model is not None and _is_untrained(model):
        model, recipe = None, {**(recipe or {}), "extractor": model}
    model = open_model(model) if isinstance(model, Model | str | os.PathLike) else None
    if gallery and model and not model.is_same_as(gallery.model):
        raise InputError("the gallery was made with another model; enroll everyone again, with --replace")
    model = gallery.model if gallery else model
    own = arguments.own_data(source, dataset=dataset, pattern=pattern, exclude=exclude)
    opened = open_own(own, samples=arguments.samples_of(source))
    ids, split = opened.samples["id"], opened.samples.get("split", pd.Series("gallery", opened.samples.index))
    if not (split == "gallery").any():
        raise InputError(f"{own.source} has a split column, and no gallery row in it")
    if (opened.samples["subject"] == "").any():
        raise InputError(f"{own.source} does not name its subjects, so nobody can be enrolled from it")
    wanted = model.recipe if model and not recipe else arguments.recipe_of(recipe, USUAL_NETWORK)
    wanted = wanted.model_copy(update={"detector": arguments.detector_name(detector) or wanted.detector})
    with workers(), extraction(keeps=False) as stages:
        describer = _Describer(stages, optional_path(annotations), optional_path(models), device)
        lookup, samples = describer.described(own.source, opened.subset(ids[split.isin(["gallery", "probe"])]), wanted)
        if (recipe or detector) and lookup.sets[0].path == Path(own.source):
            raise InputError(f"{own.source} holds its features, so the options for describing images do not apply")
        model, chosen = model or Model.untrained(lookup), samples["id"].isin(ids[split == "gallery"])
        added = Gallery.of(model, lookup, samples[chosen]).with_held_out(lookup, samples[~chosen])
        if held_out is not None:
            more = open_own(checked(OwnData, source=held_out))
            added = added.with_held_out(*describer.described(os.fspath(held_out), more, model.recipe))
    if crowded := [name for name, count in describer.faces_seen.items() if count > 1]:
        logger.warning(
            "there are several faces in %s; pifr took the central one, or else the largest", some_of(crowded)
        )
    return gallery.joined(added) if gallery else added


def match(
    images: Sequence[PathLike] | PathLike,
    gallery: Gallery | PathLike,
    *,
    false_alarms: float = 0.05,
    threshold: float | None = None,
    top: int = 3,
    annotations: PathLike | None = None,
    device: str | None = None,
    models: PathLike | None = None,
) -> list[Match]:
    """Name the person in each image, or say that they are unknown.

    Args:
        images: Image files and folders of them, or one features or landmarks file.
        gallery: From `enroll`, or its file.
        false_alarms: The share of unknown people that may get a name.
        threshold: Your own threshold, in place of the one that `false_alarms` gives.
        top: How many candidates to list.
        annotations, device, models: As for `run`.
    """
    if math.isnan(false_alarms if threshold is None else threshold):
        raise InputError("the threshold and the share of false alarms must be numbers, not NaN")
    gallery = gallery if isinstance(gallery, Gallery) else Gallery.load(Path(gallery))
    named = [images] if isinstance(images, str | os.PathLike) else images
    paths = list(dict.fromkeys(file for image in named for file in _images_in(Path(image))))
    if len(paths) == 1 and kind_of(paths[0]) == "artifact":
        opened = open_own(OwnData(source=paths[0]))
    else:
        opened = Dataset("images", Path(), pd.DataFrame({"id": paths, "subject": "", "pose": ""}, dtype=str))
    with workers(), extraction(keeps=False) as stages:
        if threshold is None:
            threshold, origin = gallery.threshold(false_alarms)
            logger.info("threshold %.4g: %s", threshold, origin)
        describer = _Describer(stages, optional_path(annotations), optional_path(models), device)
        matches = gallery.match(*describer.described(paths[0], opened, gallery.model.recipe), threshold, top)
    return [replace(one, faces_seen=describer.faces_seen.get(one.image)) for one in matches]


def _is_untrained(model: object) -> bool:
    if isinstance(model, str | os.PathLike):
        return is_network(model) or (str(model) in EXTRACTORS and not Path(model).exists())
    return not isinstance(model, Model)


def _images_in(path: Path) -> list[str]:
    if not path.is_dir():
        return [path.as_posix()]
    if not (ids := sorted(Listing.of(path).images("(?s:.+)")["id"])):
        raise InputError(f"there is no image in {path}")
    return [(path / name).as_posix() for name in ids]


@dataclass(frozen=True)
class _Describer:
    stages: Extraction
    annotations: Path | None
    models: Path | None
    device: str | None
    faces_seen: dict[str, int] = field(default_factory=dict)  # by image

    def described(self, source: str, dataset: Dataset, recipe: Recipe) -> tuple[FeatureLookup, pd.DataFrame]:
        """The samples with their features: the source's if it is a features file, and else made by the recipe."""
        artifact = artifacts.read(Path(source)) if kind_of(source) == "artifact" else None
        recipe = on_device({"": recipe}, self.device)[""]
        if artifact and artifact.kind == "features":
            features = FeatureSet.restore(artifact)
        else:
            sources = FaceSources(self.annotations, "auto", self.models)
            features, found = self.stages.described(
                dataset, recipe, sources, LandmarkSet.load(artifact.path) if artifact else None
            )
            if found:
                counts = zip(found.dataset.samples["id"].tolist(), found.faces.faces_seen.tolist(), strict=True)
                self.faces_seen.update((name, count) for name, count in counts if count >= 0)
        rendition = Selection(low_resolution=features.recipe.low_resolution)
        return FeatureLookup([features]), select(rendition, replace(dataset, name=features.dataset.name))
