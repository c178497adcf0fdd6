"""The train and evaluate stages."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pifr.api.arguments import Method, PathLike, checked, method_name
from pifr.errors import InputError
from pifr.experiment import stages
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.model import Model
from pifr.experiment.own_data import with_split
from pifr.experiment.protocol import Protocol, Source
from pifr.experiment.protocol_files import load_protocol
from pifr.experiment.result import Result
from pifr.experiment.views import View
from pifr.features.store import FeatureSet
from pifr.parallel import workers

Features = PathLike | FeatureSet | Sequence[PathLike | FeatureSet]


def train(
    method: Method,
    features: Features,
    *,
    parameters: Mapping[str, Any] | None = None,
    protocol: PathLike | None = None,
    row: str | None = None,
    split: int | None = None,
    column: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    true_poses: bool = False,
    **holdout: Any,
) -> Model:
    """Fit a method on the features' `train` rows, or on a `protocol`'s training samples.

    `parameters` are the method's own. `true_poses` leaves out the steps that estimate a test image's pose.
    `holdout` takes `split_file`, `split_seed`, `train_share` and `keep_together`,
    for features that have no split.
    """
    name = method_name(method)
    source, loaded = _open(features, protocol, settings, holdout)
    with workers():
        return stages.train(name, source, loaded, stages.Part(row, split, column), seed, parameters or {}, true_poses)


def evaluate(
    features: Features,
    model: Model | PathLike | None = None,
    *,
    protocol: PathLike | None = None,
    row: str | None = None,
    split: int | None = None,
    column: str | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    **holdout: Any,
) -> Result:
    """Test a model, or with none the cosine of the features, on their `gallery` and `probe` rows or by a `protocol`."""
    model = model if model is None or isinstance(model, Model) else Model.load(Path(model))
    if model is not None and protocol is not None and Path(protocol).stem == model.protocol:
        # The settings that chose the training samples also choose the tested ones.
        settings = {key: value for key, value in model.overrides.items() if "." not in key} | dict(settings or {})
    source, loaded = _open(features, protocol, settings, holdout)
    with workers():
        return stages.evaluate(source, model, (view or View()).laid_over(loaded), stages.Part(row, split, column))


def open_features(features: Features) -> FeatureSource:
    listed = [features] if isinstance(features, str | os.PathLike | FeatureSet) else features
    return FeatureSource([item if isinstance(item, FeatureSet) else FeatureSet.load(Path(item)) for item in listed])


def _open(
    features: Features, protocol: PathLike | None, settings: Mapping[str, Any] | None, holdout: Mapping[str, Any]
) -> tuple[FeatureSource, Protocol]:
    source = open_features(features)
    if protocol is not None:
        loaded = load_protocol(os.fspath(protocol), settings)
        if len(loaded.data) == len(source.datasets) == 1:
            ((name, own),) = loaded.data.items()
            source.rename_dataset(name)
            source.datasets[name] = with_split(source.datasets[name], own)
        return source, loaded
    if unknown := [key for key in settings or {} if "." not in key]:
        raise InputError(
            f"the setting {unknown[0]!r} needs a --protocol; a step's parameter is spelled STEP.{unknown[0]}"
        )
    if len(source.datasets) == 1:
        own = checked(Source, source=source.sets[0].path, **holdout)
        source.datasets = {name: with_split(dataset, own) for name, dataset in source.datasets.items()}
    return source, stages.implied_protocol(source).model_copy(update={"overrides": dict(settings or {})})
