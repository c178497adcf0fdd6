"""The landmarks and features stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pifr.api import arguments
from pifr.api.arguments import Features, PathLike, Source, optional_path
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.features.embeddings import import_features
from pifr.features.models import on_device
from pifr.features.recipe import Recipe, rendition_of
from pifr.features.stage import needs_landmarks
from pifr.features.store import FeatureSet
from pifr.io.outputs import check_output
from pifr.landmarks.stage import FaceSources, find_landmarks
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import workers
from pifr.parameters import checked
from pifr.protocol.schema import Protocol
from pifr.protocol.selection import select
from pifr.runner.extraction import extraction
from pifr.runner.own_data import kind_of, open_own, with_own_boxes

Size = str | tuple[int, int]


def landmarks(
    source: Source,
    output: PathLike,
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    exclude: Sequence[str] = (),
    pairs: PathLike | None = None,
    annotations: PathLike | None = None,
    use: Literal["auto", "detector", "annotations"] | None = None,
    detector: str | type | None = None,
    protocol: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    sheets: PathLike | None = None,
    models: PathLike | None = None,
) -> LandmarkSet:
    """Find or import the landmarks of each image.

    Args:
        output: The landmarks file to write.
        use: Where faces may come from. "auto" detects only where nothing is annotated.
        protocol, settings: Take only the images that this protocol selects, and its detector.
        sheets: A folder in which to draw the points on contact sheets.
        source, dataset, pattern, exclude, pairs, annotations, detector, models: As for `run`.
    """
    chosen = _protocol(protocol, None, settings)
    own = arguments.own_data(
        source, dataset=_dataset_name(dataset, chosen, source), pattern=pattern, exclude=exclude, pairs=pairs
    )
    check_output(Path(output), "landmarks", [Path(path) for path in (own.source, pairs, annotations) if path])
    opened = open_own(own, samples=arguments.samples_of(source))
    sources = _face_sources(chosen, detector, models)
    sources = replace(sources, annotations=optional_path(annotations), use=use or sources.use)
    with workers():
        found = find_landmarks(_selected(opened, chosen), Path(output), sources)
        if sheets is not None:
            from pifr.landmarks.sheet import write_contact_sheets

            write_contact_sheets(found, Path(sheets))
    return found


def features(
    source: Source,
    output: PathLike,
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    exclude: Sequence[str] = (),
    pairs: PathLike | None = None,
    embeddings: Features | None = None,
    protocol: PathLike | None = None,
    row: str | None = None,
    settings: Mapping[str, Any] | None = None,
    extractor: Any = None,
    parameters: Mapping[str, Any] | None = None,
    frame: str | None = None,
    crop: Size | None = None,
    size: Size | None = None,
    low_resolution: Size | None = None,
    mirror: bool = False,
    flip: bool = False,
    yaw: bool = False,
    detector: str | type | None = None,
    device: str | None = None,
    models: PathLike | None = None,
) -> FeatureSet:
    """Describe each image by a feature vector, or join embeddings to the samples by id.

    Args:
        source: As for `run`, or a landmarks file.
        output: The features file to write.
        embeddings: Features that were made elsewhere, in any form that `run` takes.
        protocol, row, settings: Take only the images that this protocol selects, and start from its row's recipe.
        extractor, parameters, frame, crop, size, low_resolution, mirror, flip, yaw: The fields of a `Recipe`. The
            extractor may also be a network of your own.
        dataset, pattern, exclude, pairs, detector, device, models: As for `run`.
    """
    framing = {"frame": frame, "crop": crop, "size": size, "low_resolution": low_resolution, "mirror": mirror}
    fields = {"extractor": extractor, "parameters": parameters, "flip": flip, "yaw": yaw, **framing}
    fields = {key: value for key, value in fields.items() if value not in (None, False, {})}
    chosen = _protocol(protocol, row, settings)
    own = arguments.own_data(
        source, dataset=_dataset_name(dataset, chosen, source), pattern=pattern, exclude=exclude, pairs=pairs
    )
    embeddings = own.source if kind_of(own.source) == "matlab" else embeddings
    imported = None if embeddings is None else arguments.embeddings_of(embeddings, source)
    inputs = (Path(own.source), optional_path(pairs), imported)
    check_output(Path(output), "features", [path for path in inputs if isinstance(path, Path)])
    opened = open_own(own, imported is None, arguments.samples_of(source))
    if imported is not None:
        if (
            extra := sorted(fields.keys() - {"low_resolution"})
            + ["detector"] * bool(detector)
            + ["device"] * bool(device)
        ):
            raise InputError(f"imported features are taken as they are, so {extra[0]} does not apply")
        rendition = checked(Recipe, extractor="", **fields).low_resolution
        return import_features(_selected(opened, chosen, rendition_of(rendition)), imported, Path(output), rendition)
    found = LandmarkSet.load(Path(own.source)) if kind_of(own.source) == "artifact" else None
    if found and detector:
        raise InputError(f"{own.source} holds its faces already, so --detector does not apply")
    recipe = on_device({"": _recipe(fields, chosen)}, device)[""]
    if detector and not needs_landmarks(with_own_boxes(recipe, opened)):
        raise arguments.faces_unused("--detector")
    opened = _selected(opened, chosen, rendition_of(recipe.low_resolution))
    with workers(), extraction(keeps=False) as stages:
        return stages.described(opened, recipe, _face_sources(chosen, detector, models), found, Path(output))[0]


def _protocol(protocol: PathLike | None, row: str | None, settings: Mapping[str, Any] | None) -> Protocol | None:
    if protocol is None and (row or settings):
        raise InputError(f"a {'row' if row else 'setting'} belongs to a protocol; give --protocol too")
    return None if protocol is None else arguments.protocol_to_run(protocol, [row] if row else [], settings)


def _face_sources(protocol: Protocol | None, detector: str | type | None, models: PathLike | None) -> FaceSources:
    name = arguments.detector_name(detector) or (protocol and protocol.detector) or FaceSources.detector
    return FaceSources(None, protocol.landmarks if protocol else "auto", optional_path(models), detector=name)


def _recipe(fields: dict[str, Any], protocol: Protocol | None) -> Recipe:
    if protocol is None:
        if "extractor" not in fields:
            raise InputError("say how to describe the images, with --extractor, --protocol or --from")
        return arguments.recipe_of(fields)
    used = {row.features for row in protocol.rows.values()}
    base = next(recipe for name, recipe in protocol.features.items() if name in used).model_dump()
    if fields.get("extractor", base["extractor"]) != base["extractor"]:
        return arguments.recipe_of(fields)
    return checked(Recipe, **base | fields | {"parameters": base["parameters"] | fields.get("parameters", {})})


def _dataset_name(given: str | None, protocol: Protocol | None, source: Source) -> str | None:
    """A protocol on one known dataset says what a folder holds."""
    if given or protocol is None or protocol.data or isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return given
    names = protocol.used_datasets
    if len(names) > 1:
        raise InputError(f"{protocol.name} uses {' and '.join(sorted(names))}; say with --dataset which this is")
    return names[0]


def _selected(dataset: Dataset, protocol: Protocol | None, rendition: str | None = None) -> Dataset:
    """What the protocol's selections take of the dataset, from every subject, so that any split can be made of it."""
    if protocol is None:
        return dataset
    ids: set[str] = set()
    for experiment in protocol.used_experiments.values():
        selections = experiment.train + experiment.gallery + experiment.probe
        own = dataset.name in experiment.datasets or (len(protocol.data) == 1 and experiment.dataset in protocol.data)
        if own and (not selections or experiment.dataset in protocol.data):
            return dataset
        for selection in selections:
            fits = rendition in (None, rendition_of(selection.low_resolution))
            if fits and (selection.dataset or experiment.dataset) == dataset.name:
                ids.update(select(selection, dataset)["id"].tolist())
    if not ids:
        raise InputError(f"{protocol.name} uses no image of {dataset.name}{f' at {rendition}' if rendition else ''}")
    return dataset.subset(ids)
