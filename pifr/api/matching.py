"""Using a trained model: enrolling people, and naming the people in new images."""

import logging
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pifr import artifacts
from pifr.api.arguments import PathLike, checked, optional_path
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.gallery import Gallery, Match
from pifr.experiment.model import Model
from pifr.experiment.own_data import open_own
from pifr.experiment.protocol import Selection, Source
from pifr.experiment.selection import select
from pifr.features.store import FeatureSet
from pifr.files import scratch_folder
from pifr.parallel import workers

logger = logging.getLogger(__name__)


def enroll(
    source: PathLike,
    model: Model | PathLike | None = None,
    gallery: Gallery | None = None,
    *,
    held_out: PathLike | None = None,
    dataset: str | None = None,
    pattern: str | None = None,
    annotations: PathLike | None = None,
    models: PathLike | None = None,
) -> Gallery:
    """A gallery of the source's people, added to `gallery` if there is one.

    Where the source has a split, its `gallery` rows are enrolled, and its `probe` rows help to place the threshold,
    as do the images of `held_out`.
    """
    model = Model.load(Path(model)) if isinstance(model, str | os.PathLike) else model
    if gallery is not None and model is not None and not model.is_same_as(gallery.model):
        raise InputError("the gallery was made with another model; enroll everyone again, with --replace")
    model = gallery.model if gallery else model
    if model is None:
        raise InputError("a new gallery needs --model")
    opened = open_own(checked(Source, source=source, pattern=pattern), dataset)
    split = opened.samples.get("split", pd.Series("gallery", opened.samples.index))
    enrolled = opened.samples["id"][split == "gallery"]
    if enrolled.empty:
        raise InputError(f"{source} has a split column, and no gallery row in it")
    with workers():
        with _described(
            source, opened.subset(opened.samples["id"][split.isin(["gallery", "probe"])]), model, annotations, models
        ) as (features, samples):
            chosen = samples["id"].isin(enrolled)
            added = Gallery.of(model, features, samples[chosen]).with_held_out(features, samples[~chosen])
        if held_out is not None:
            with _described(held_out, open_own(checked(Source, source=held_out)), model, annotations, models) as (
                features,
                samples,
            ):
                added = added.with_held_out(features, samples)
    return gallery.joined(added) if gallery else added


def match(
    images: Sequence[PathLike],
    gallery: Gallery | PathLike,
    *,
    false_alarms: float = 0.05,
    threshold: float | None = None,
    top: int = 3,
    annotations: PathLike | None = None,
    models: PathLike | None = None,
) -> list[Match]:
    """Name the person in each image, or in each sample of one features or landmarks file."""
    if math.isnan(false_alarms if threshold is None else threshold):
        raise InputError("NaN is no threshold, and no share of false alarms")
    gallery = gallery if isinstance(gallery, Gallery) else Gallery.load(Path(gallery))
    paths = list(dict.fromkeys(Path(image).as_posix() for image in images))
    if len(paths) == 1 and paths[0].lower().endswith(".npz"):
        opened = open_own(Source(source=paths[0]))
    else:
        opened = Dataset("images", Path(), pd.DataFrame({"id": paths, "subject": "", "pose": ""}, dtype=str))
    with workers():
        if threshold is None:
            threshold, origin = gallery.threshold(false_alarms)
            logger.info("threshold %.4g: %s", threshold, origin)
        with _described(paths[0], opened, gallery.model, annotations, models) as (features, samples):
            return gallery.match(features, samples, threshold, top)


@contextmanager
def _described(
    source: PathLike, dataset: Dataset, model: Model, annotations: PathLike | None, models: PathLike | None
) -> Iterator[tuple[FeatureSource, pd.DataFrame]]:
    """The samples with features as the model's were made: from the source if it is a features file, and else anew."""
    path = Path(source)
    artifact = artifacts.read(path) if path.suffix.lower() == ".npz" else None
    with ExitStack() as stack:
        if artifact and artifact.kind == "features":
            features = FeatureSet.restore(artifact)
        else:
            from pifr.features.describing import describe_images
            from pifr.landmarks.stage import Sources
            from pifr.landmarks.store import LandmarkSet

            output = stack.enter_context(scratch_folder(Path(tempfile.gettempdir()))) / "features.npz"
            sources = Sources(optional_path(annotations), "auto", optional_path(models))
            features = describe_images(
                dataset, model.recipe, output, LandmarkSet.load(path) if artifact else None, sources
            )
        rendition = Selection(low_resolution=features.recipe.low_resolution)
        yield FeatureSource([features]), select(rendition, replace(dataset, name=features.dataset.name))
