"""The landmarks and features stages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pifr.api.arguments import PathLike, checked, optional_path, protocol_to_run
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.experiment.own_data import open_own, with_own_boxes
from pifr.experiment.plan import used_datasets, used_experiments
from pifr.experiment.protocol import Protocol, Source
from pifr.experiment.selection import rendition_of, select
from pifr.features.describing import describe_images
from pifr.features.embeddings import import_features
from pifr.features.recipe import Recipe
from pifr.features.stage import complete
from pifr.features.store import FeatureSet
from pifr.landmarks.stage import Sources, find_landmarks
from pifr.landmarks.store import LandmarkSet


def landmarks(
    source: PathLike,
    output: PathLike,
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    pairs: PathLike | None = None,
    annotations: PathLike | None = None,
    use: Literal["auto", "detector", "annotations"] | None = None,
    protocol: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
) -> LandmarkSet:
    """Find or import the landmarks of every image in `source`, or of those that a `protocol` selects."""
    chosen = protocol_to_run(protocol, settings=settings) if protocol else None
    opened = open_own(
        checked(Source, source=source, pattern=pattern, pairs=pairs), _dataset_name(dataset, chosen, source)
    )
    sources = Sources(
        optional_path(annotations), use or (chosen.landmarks if chosen else "auto"), optional_path(models)
    )
    return find_landmarks(_selected(opened, chosen) if chosen else opened, Path(output), sources)


def features(
    source: PathLike,
    output: PathLike,
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    pairs: PathLike | None = None,
    embeddings: PathLike | None = None,
    protocol: PathLike | None = None,
    row: str | None = None,
    settings: Mapping[str, Any] | None = None,
    models: PathLike | None = None,
    **recipe: Any,
) -> FeatureSet:
    """Describe the images of `source` by the `Recipe` whose fields are given, or join `embeddings` to them by id.

    With a `protocol`, only the samples that it selects are read, and the recipe starts as its `row`'s.
    """
    recipe = {key: value for key, value in recipe.items() if value not in (None, False, {})}
    chosen = protocol_to_run(protocol, [row] if row else [], settings) if protocol else None
    if row and not chosen:
        raise InputError("a row belongs to a protocol; give --protocol too")
    if Path(source).suffix.lower() == ".mat":
        embeddings = source
    found = LandmarkSet.load(Path(source)) if Path(source).suffix.lower() == ".npz" else None
    own = checked(Source, source=source, pattern=pattern, pairs=pairs)
    opened = open_own(own, _dataset_name(dataset, chosen, source), check_files=embeddings is None)
    if embeddings is not None:
        if extra := sorted(recipe.keys() - {"low_resolution"}):
            raise InputError(f"imported features are taken as they are, so {extra[0]} does not apply")
        rendition = checked(Recipe, extractor="", **recipe).low_resolution
        opened = _selected(opened, chosen, rendition_of(rendition)) if chosen else opened
        return import_features(opened, Path(embeddings), Path(output), rendition)

    wanted = _recipe(recipe, chosen)
    opened = _selected(opened, chosen, rendition_of(wanted.low_resolution)) if chosen else opened
    wanted = complete(with_own_boxes(wanted, opened), found is not None)
    sources = Sources(None, chosen.landmarks if chosen else "auto", optional_path(models))
    return describe_images(opened, wanted, Path(output), found, sources)


def _recipe(fields: dict[str, Any], protocol: Protocol | None) -> Recipe:
    if protocol is None:
        if "extractor" not in fields:
            raise InputError("say how to describe the images, with --extractor, --protocol or --from")
        return checked(Recipe, **fields)
    used = {row.features for row in protocol.rows.values()}
    base = next(recipe for name, recipe in protocol.features.items() if name in used).model_dump()
    if fields.get("extractor", base["extractor"]) != base["extractor"]:
        return checked(Recipe, **fields)
    return checked(Recipe, **base | fields | {"parameters": base["parameters"] | fields.get("parameters", {})})


def _dataset_name(given: str | None, protocol: Protocol | None, source: PathLike) -> str | None:
    """A protocol on one known dataset says what a folder holds."""
    if given or protocol is None or protocol.data or not Path(source).is_dir():
        return given
    names = used_datasets(protocol)
    if len(names) > 1:
        raise InputError(f"{protocol.name} uses {' and '.join(sorted(names))}; say with --dataset which this is")
    return names[0]


def _selected(dataset: Dataset, protocol: Protocol, rendition: str | None = None) -> Dataset:
    """What the protocol's selections take of the dataset, from every subject, so that any split can be made of it."""
    ids: set[str] = set()
    for experiment in used_experiments(protocol).values():
        own = dataset.name in experiment.datasets or (len(protocol.data) == 1 and experiment.dataset in protocol.data)
        if own and (experiment.task == "verification" or experiment.dataset in protocol.data):
            return dataset
        for selection in experiment.train + experiment.gallery + experiment.probe:
            if (selection.dataset or experiment.dataset) == dataset.name and rendition in (
                None,
                rendition_of(selection.low_resolution),
            ):
                ids.update(select(selection, dataset)["id"].tolist())
    if not ids:
        raise InputError(f"{protocol.name} uses no image of {dataset.name}{f' at {rendition}' if rendition else ''}")
    return dataset.subset(ids)
