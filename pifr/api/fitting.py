"""The train and evaluate stages."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pifr.api import arguments
from pifr.api.arguments import Features, Method, PathLike
from pifr.api.results import Result
from pifr.errors import InputError
from pifr.features.embeddings import import_features
from pifr.features.lookup import FeatureLookup
from pifr.features.store import FeatureSet
from pifr.parallel import workers
from pifr.parameters import checked
from pifr.protocol.loading import load_protocol
from pifr.protocol.schema import IN_MEMORY, OwnData, settings_in
from pifr.protocol.views import View
from pifr.runner.extraction import extraction
from pifr.runner.model import Model
from pifr.runner.own_data import DRAWING, open_own
from pifr.runner.stages import Part, Stage

type FeatureFiles = PathLike | FeatureSet | Sequence[PathLike | FeatureSet]


def train(
    method: Method,
    features: FeatureFiles | Features,
    *,
    samples: pd.DataFrame | None = None,
    parameters: Mapping[str, Any] | None = None,
    protocol: PathLike | None = None,
    row: str | None = None,
    split: int | None = None,
    column: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    true_poses: bool = False,
    split_file: PathLike | None = None,
    split_seed: int | None = None,
    train_share: float | None = None,
    keep_together: str | None = None,
) -> Model:
    """Fit a method on the features' `train` rows, or on a protocol's training samples.

    Args:
        method: A name or chain such as "pca+lda", a class or an instance.
        features: One or more features files; or, with `samples`, an array with a row for each of their lines.
        samples: A DataFrame with a manifest's columns.
        parameters: The method's own.
        protocol, row: The protocol to follow, and its row. The default row has the method's name.
        split, column: Only this split, counted from 1, and this column of the table.
        true_poses: Leave out the steps that estimate a test image's pose.
        settings, seed, split_file, split_seed, train_share, keep_together: As for `run`.
    """
    (name,) = arguments.method_names([method])
    drawing = dict(zip(DRAWING, (split_file, split_seed, train_share, keep_together), strict=True))
    with _stage(features, samples, protocol, settings, View(), drawing) as stage:
        return stage.train(name, Part(row, split, column), seed, parameters or {}, true_poses)


def evaluate(
    features: FeatureFiles | Features,
    model: Model | PathLike | None = None,
    *,
    samples: pd.DataFrame | None = None,
    protocol: PathLike | None = None,
    row: str | None = None,
    split: int | None = None,
    column: str | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    split_file: PathLike | None = None,
    split_seed: int | None = None,
    train_share: float | None = None,
    keep_together: str | None = None,
) -> Result:
    """Test a model on the features' `gallery` and `probe` rows or pairs, or by a protocol.

    Args:
        model: A trained model, or its file. Without one, the score is the features' cosine.
        view: The metrics and the table's columns.
        features, samples, protocol, row, split, column, settings, split_file, split_seed, train_share, keep_together:
            As for `train`.
    """
    model = None if model is None else open_model(model)
    if model and protocol is not None and Path(protocol).stem == model.protocol:
        settings = settings_in(model.overrides) | dict(settings or {})  # they also choose the tested samples
    drawing = dict(zip(DRAWING, (split_file, split_seed, train_share, keep_together), strict=True))
    with _stage(features, samples, protocol, settings, view or View(), drawing) as stage:
        return Result.of(stage.evaluate(model, Part(row, split, column)))


def open_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else Model.load(Path(model))


def open_features(features: Any) -> FeatureLookup:
    listed = features if isinstance(features, list | tuple) else [features]
    if not all(isinstance(item, str | os.PathLike | FeatureSet) for item in listed):
        raise InputError("features in memory need `samples`, a DataFrame that says whom each row shows")
    return FeatureLookup([item if isinstance(item, FeatureSet) else FeatureSet.load(Path(item)) for item in listed])


@contextmanager
def _stage(
    features: Any,
    samples: pd.DataFrame | None,
    protocol: PathLike | None,
    settings: Mapping[str, Any] | None,
    view: View,
    drawing: Mapping[str, Any],
) -> Iterator[Stage]:
    with workers(), extraction(keeps=False) as scratch:
        if samples is None:
            lookup = open_features(features)
            own = checked(OwnData, source=lookup.sets[0].path, **drawing)
        else:
            own = checked(OwnData, source=IN_MEMORY, **drawing)
            dataset = open_own(own, check_files=False, samples=samples)
            lookup = FeatureLookup(
                [import_features(dataset, arguments.embeddings_of(features, samples), scratch.new_file())]
            )
        if protocol is None:
            yield Stage.by_own_split(lookup, own, arguments.only_parameters(settings), view)
        else:
            own.refuse_given(*DRAWING, because="the protocol states the split")
            yield Stage.by_protocol(lookup, view.laid_over(load_protocol(os.fspath(protocol), settings)))
