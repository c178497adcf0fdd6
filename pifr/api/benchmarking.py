"""Trained networks on the field's test sets: once, or after each epoch of training."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pifr.api.arguments import PathLike, detector_name, optional_path, paths_by_name
from pifr.api.results import Result
from pifr.benchmark.base import Reading
from pifr.benchmark.models import Imported, Model, named, open_models
from pifr.benchmark.suite import Suite
from pifr.benchmark.tabulating import tabulated
from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.landmarks.alignment import FIVE_POINT_SIZE
from pifr.landmarks.registry import DEFAULT_DETECTOR
from pifr.landmarks.stage import FaceSources
from pifr.parallel import workers
from pifr.parameters import checked
from pifr.results.measures import Metric

Frame = Literal["whole", "five-point"]


class IncompleteError(InputError):
    """Some sets or models failed. `result` has the figures of all the others."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def benchmark(
    sets: PathLike | Sequence[PathLike],
    models: Any,
    *,
    metrics: Sequence[str] = (),
    by: Sequence[str] = (),
    bins: Sequence[float] | None = None,
    flip: bool = True,
    device: str | None = None,
    scaling: str | None = None,
    channels: str | None = None,
    size: str | tuple[int, int] | None = None,
    parameters: Mapping[str, Any] | None = None,
    data: Mapping[str, PathLike] | None = None,
    frame: Frame | None = None,
    detector: str | type | None = None,
    models_folder: PathLike | None = None,
) -> Result:
    """Measure models on test sets, each by the rule of its community.

    If some sets or models fail, the others are still measured, and an `IncompleteError` carries their result.

    Args:
        sets: Packs, pair lists, IJB or TinyFace folders, names of datasets, or folders of such sets.
        models: One model, a list, or a dictionary by name. A model is an ONNX file, an extractor, `FILE.py:name`, a
            PyTorch module, any callable, a file of embeddings, or the tuple (ids, features).
        metrics: Figures to measure on each set that has them. The default is each set's usual one.
        by: "yaw-gap", or columns of a pair list, by which to break each figure down.
        bins: The edges at which to bin the first of those.
        flip: Add the embedding of each image's mirror image, as published figures do.
        device: "cpu" or "cuda". This and the next four apply to all networks; `network` gives one its own.
        scaling: The range of the input: "arcface", "unit", "none" or "imagenet".
        channels: "rgb", "bgr" or "grey".
        size: The crops' width and height, for networks that do not say.
        parameters: The networks' `mean`, `std`, `output` or `batch`, or a recipe's `low_resolution`.
        data: The folder of a set's images, by the set's name.
        frame: "whole" takes listed images as aligned crops, and "five-point" finds and aligns their faces. By default,
            their sizes tell.
        detector: What finds the faces in photographs.
        models_folder: A folder of pifr's own model files.
    """
    asked = _metrics(metrics)
    options = _options(parameters, flip=flip, device=device, scaling=scaling, channels=channels, size=size)
    with workers():
        opened = open_models(named(models), options)
        tables = [table for own in opened.values() if isinstance(own, Imported) for table in own.tables.values()]
        reading = Reading(paths_by_name(data), frame, _sources(detector, models_folder), [own.ids for own in tables])
        suite = Suite(_listed(sets), reading, asked, _listed(by), bins)
        return _measured(suite, opened)


class Benchmark:
    """Test sets that are read and decoded once, for a training loop to call with its model after each epoch.

    A call returns figures in percent, such as `{"lfw/accuracy": 99.4, "average/accuracy": 97.1}`. It writes no file,
    and leaves a PyTorch module in the mode and on the device that it was in. The arguments are those of `benchmark`.
    """

    def __init__(
        self,
        sets: PathLike | Sequence[PathLike],
        *,
        metrics: Sequence[str] = (),
        by: Sequence[str] = (),
        bins: Sequence[float] | None = None,
        flip: bool = True,
        device: str | None = None,
        scaling: str | None = None,
        channels: str | None = None,
        size: str | tuple[int, int] | None = None,
        parameters: Mapping[str, Any] | None = None,
        data: Mapping[str, PathLike] | None = None,
        frame: Frame | None = None,
        detector: str | type | None = None,
        models_folder: PathLike | None = None,
    ) -> None:
        self._options = _options(parameters, flip=flip, device=device, scaling=scaling, channels=channels, size=size)
        reading = Reading(paths_by_name(data), frame, _sources(detector, models_folder), uses_cache=False)
        with workers():
            self._suite = Suite(_listed(sets), reading, _metrics(metrics), _listed(by), bins, keeps_crops=True)
            if self._suite.unread:  # now, and not after the first epoch
                raise InputError(_first_of(list(self._suite.unread.values())))
            crop_size = checked(Recipe, extractor="", size=self._options["size"]).size or FIVE_POINT_SIZE
            for one in self._suite.sets.values():
                self._suite.embedder.distinct(one, crop_size)

    def __call__(self, model: Any) -> dict[str, float]:
        summary = self._result(model, hashes_weights=False).summary
        figures = {f"{cell.column}/{cell.metric}": cell.value for cell in summary.cells}
        figures |= {f"{cell.column}/{cell.metric}/{cell.by} {cell.group}": cell.value for cell in summary.groups}
        return {key: value for key, value in figures.items() if value is not None}

    def result(self, model: Any) -> Result:
        """The whole result, with its intervals, which can be printed, saved and compared."""
        return self._result(model, hashes_weights=True)

    def _result(self, model: Any, hashes_weights: bool) -> Result:
        with workers():
            return _measured(self._suite, open_models(named([model]), self._options, hashes_weights))


def _measured(suite: Suite, models: Mapping[str, Model]) -> Result:
    rows = {name: suite.measure(name, model) for name, model in models.items()}
    errors = list(dict.fromkeys(error for row in rows.values() for error in row.failures.values()))
    if not any(row.outcomes for row in rows.values()):
        raise InputError(_first_of(errors))
    result = Result.of(tabulated(suite, rows))
    if errors:
        raise IncompleteError(_first_of(errors), result)
    return result


def _options(parameters: Mapping[str, Any] | None, **named_options: Any) -> dict[str, Any]:
    return {**named_options, **(parameters or {})}


def _first_of(errors: list[str]) -> str:
    return errors[0] + "".join(f". Also, {error}" for error in errors[1:3])


def _metrics(names: Sequence[str]) -> list[Metric]:
    return list(dict.fromkeys(map(Metric.parse, _listed(names))))


def _sources(detector: str | type | None, models: PathLike | None) -> FaceSources:
    """Faces come from the photographs alone, even where a dataset's owners marked points."""
    return FaceSources(
        use="detector", models=optional_path(models), detector=detector_name(detector) or DEFAULT_DETECTOR
    )


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)
