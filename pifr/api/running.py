"""Whole tables, and searches for parameters: from a protocol, or from a user's own data."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pifr.api import arguments
from pifr.api.arguments import Features, Method, PathLike, Source, optional_path, paths_by_name
from pifr.api.results import Result
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.features.embeddings import Embeddings
from pifr.features.lookup import without_rendition
from pifr.features.recipe import Recipe
from pifr.features.registry import build_extractor
from pifr.io.outputs import check_output
from pifr.parallel import workers
from pifr.plugins import plugin_files
from pifr.protocol.loading import paper_tables, protocol_names
from pifr.protocol.rows import has_pose_groups
from pifr.protocol.schema import IN_MEMORY, OwnData, Protocol
from pifr.protocol.views import View
from pifr.runner import tabulating, tuning
from pifr.runner.own_data import implied_experiment, kind_of, open_own, with_split
from pifr.runner.plan import Plan, make_plan, open_data

USUAL_EXTRACTOR = "folded-sift"
_FRAMING = {"frame", "crop", "size", "mirror", "flip", "yaw"}
USUAL_METHODS = ("cosine", "lda", "lsml", "rfsme")
USUAL_METHODS_WITH_POSES = ("dpfd",)


def reproduce(
    protocol: PathLike | Protocol,
    data: Mapping[str, PathLike] | None = None,
    *,
    methods: Sequence[Method] = (),
    features: Mapping[str, Features] | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    detector: str | type | None = None,
    device: str | None = None,
    seed: int = 0,
    models: PathLike | None = None,
    fetch: bool = False,
) -> Result:
    """Run a protocol, from the images to the table.

    Args:
        protocol: A built-in name, or a TOML file.
        data: Each dataset's folder, by name. The default is `$PIFR_DATA/NAME`.
        methods: The rows to run, in place of the protocol's: ids, expressions such as "pca+lda", classes or instances.
            A network or an extractor is a row of its own, and expressions can name it.
        features: Embeddings by name, or by "NAME:DATASET". Each gets a row unless a method uses it.
        settings: The protocol's settings, and parameters spelled "STEP.PARAMETER".
        view: The metrics and the table's columns.
        detector: The face detector, in place of the protocol's.
        device: Where your own networks run: "cpu", "cuda" or "cuda:N".
        seed: Seeds the methods, never the split.
        models: A folder of model files.
        fetch: Download any public dataset that the protocol needs and that is not found.
    """
    embeddings = arguments.named_embeddings(features)
    chosen = arguments.protocol_to_run(protocol, methods, settings, embeddings, view, detector, device)
    with workers():
        plan = _plan(chosen, open_data(chosen, paths_by_name(data), fetch), embeddings, models, detector)
        return Result.of(tabulating.reproduce(plan, seed))


def tables(
    data: Mapping[str, PathLike] | None = None, *, seed: int = 0, models: PathLike | None = None
) -> Iterator[tuple[str, Result | InputError]]:
    """Run each table of the two papers, and yield its name with its result or with the reason why it cannot run.

    Args:
        data, seed, models: As for `reproduce`.
    """
    for name in paper_tables():
        try:
            yield name, reproduce(name, data, seed=seed, models=models)
        except InputError as error:
            yield name, error


def run(
    source: Source,
    methods: Sequence[Method] = (),
    *,
    dataset: str | None = None,
    pattern: str | None = None,
    exclude: Sequence[str] = (),
    pairs: PathLike | pd.DataFrame | None = None,
    recipe: Recipe | Mapping[str, Any] | None = None,
    features: Mapping[str, Features] | Features | None = None,
    annotations: PathLike | None = None,
    detector: str | type | None = None,
    device: str | None = None,
    gallery: Mapping[str, Any] | None = None,
    repeats: int | None = None,
    split_file: PathLike | None = None,
    split_seed: int | None = None,
    train_share: float | None = None,
    keep_together: str | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    save_protocol: PathLike | None = None,
    seed: int = 0,
    models: PathLike | None = None,
) -> Result:
    """Run methods on your own data.

    Args:
        source: A manifest, a folder, a MATLAB or features file, or a DataFrame with a manifest's columns.
        methods: Expressions such as "pca+lda", classes or instances. The default is a few usual methods.
        dataset: The name of the known dataset whose folder `source` is.
        pattern: How the files in `source` are named, such as "{subject}_{pose}.jpg".
        exclude: Globs of files to leave out.
        pairs: A list of pairs to verify, or a DataFrame with its columns.
        recipe: How to describe the images: a `Recipe`, or some of its fields. Its `extractor` may be any network.
        features: Embeddings, or several by name. A bare array has a row for each line of a DataFrame `source`.
        annotations: Your own points or boxes.
        gallery: The values of the gallery's images, such as {"pose": 0}. A subject's other images are its probes.
        repeats: How many splits to draw.
        split_file, split_seed, train_share, keep_together: For data without a split: where to keep the one that pifr
            draws, its seed, the share of subjects that train, and a column whose groups stay on one side.
        save_protocol: Write this run as a protocol file.
        detector, device, settings, view, seed, models: As for `reproduce`.
    """
    listed = arguments.samples_of(pairs)
    layout = {"dataset": dataset, "pattern": pattern, "exclude": exclude, "gallery": gallery}
    drawing = {"split_file": split_file, "split_seed": split_seed, "train_share": train_share, "repeats": repeats}
    own = arguments.own_data(
        source, **layout, **drawing, keep_together=keep_together, pairs=pairs if listed is None else IN_MEMORY
    )
    embeddings = arguments.named_embeddings(features, source)
    if save_protocol is not None:
        if IN_MEMORY in (own.source, own.pairs) or arguments.in_memory(embeddings):
            raise InputError("a protocol file can only name files, and these samples, pairs or features are in memory")
        named = (own.source, own.pairs, own.split_file, annotations, *embeddings.values())
        check_output(Path(save_protocol), None, [Path(str(path)) for path in named if path])
    with workers():
        protocol, opened = _implied(
            own, source, methods, recipe, embeddings, annotations, settings, view, detector, device, listed
        )
        plan = _plan(protocol, {opened.name: opened}, embeddings, models, detector, annotations)
        if save_protocol is not None:
            from pifr.protocol.writing import write_protocol

            check_output(Path(save_protocol), None, plugin_files())  # only now have the rows' files been run
            write_protocol(protocol, Path(save_protocol))
        return Result.of(tabulating.reproduce(plan, seed))


def tune(
    protocol: Source | Protocol,
    method: Method,
    grid: Mapping[str, list[Any]] | None = None,
    data: Mapping[str, PathLike] | None = None,
    *,
    features: Mapping[str, Features] | Features | None = None,
    settings: Mapping[str, Any] | None = None,
    recipe: Recipe | Mapping[str, Any] | None = None,
    annotations: PathLike | None = None,
    detector: str | type | None = None,
    own_data: Mapping[str, Any] | None = None,
    split: int = 1,
    seed: int = 0,
    models: PathLike | None = None,
) -> tuning.Tuning:
    """Try a method's parameters on development data only.

    Args:
        protocol: A protocol, or your own data as for `run`.
        method: One of the `methods` that `run` takes.
        grid: The values to try, by "PARAMETER" or "STEP.PARAMETER". The default is the row's grid, or the method's.
        own_data: For your own data, the keys of a protocol's `[data.NAME]` table, such as `pattern`.
        split: Whose training data to use, where the protocol has no development experiments.
        data, features, settings, recipe, annotations, detector, seed, models: As for `reproduce` and `run`.
    """
    given = {key: value for key, value in (own_data or {}).items() if value not in (None, (), {})}
    embeddings = arguments.named_embeddings(features, None if isinstance(protocol, Protocol) else protocol)
    with workers():
        if isinstance(protocol, Protocol) or (not isinstance(protocol, pd.DataFrame) and is_protocol(protocol)):
            if given or recipe or annotations:
                raise InputError("a protocol states its own data and features, so the options for those do not apply")
            chosen = arguments.protocol_to_run(protocol, [method], settings, embeddings, None, detector)
            datasets = open_data(chosen, paths_by_name(data))
        elif data:
            raise InputError("--data names the folders of a protocol's datasets, so it does not apply to your own data")
        else:
            own = arguments.own_data(protocol, **given)
            chosen, opened = _implied(
                own, protocol, [method], recipe, embeddings, annotations, settings, None, detector
            )
            datasets = {opened.name: opened}
        if len(chosen.rows) > 1:
            example = "+".join(reversed(chosen.rows))
            raise InputError(f"to tune on imported features, name them in the method, as in {example}")
        plan = _plan(chosen, datasets, embeddings, models, detector, annotations)
        return tuning.tune(plan, chosen.development, grid or {}, split, seed)


def own_protocol(
    source: PathLike,
    methods: Sequence[Method] = (),
    *,
    recipe: Recipe | Mapping[str, Any] | None = None,
    features: Mapping[str, PathLike] | None = None,
    annotations: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    **data: Any,
) -> Protocol:
    """The protocol that `run` would follow. `data` takes the keys of a protocol's `[data.NAME]` table."""
    own, embeddings = arguments.own_data(source, **data), arguments.named_embeddings(features)
    return _implied(own, source, methods, recipe, embeddings, annotations, settings, view, None)[0]


def is_protocol(target: PathLike) -> bool:
    """Whether a command's target names a protocol, and not a user's data."""
    return target in protocol_names() or Path(target).suffix.lower() == ".toml" or not Path(target).exists()


def _plan(
    protocol: Protocol,
    datasets: Mapping[str, Dataset],
    embeddings: Mapping[str, Embeddings],
    models: PathLike | None,
    detector: str | type | None,
    annotations: PathLike | None = None,
) -> Plan:
    plan = make_plan(protocol, datasets, optional_path(models), arguments.in_memory(embeddings))
    if (detector or annotations) and not plan.finds_faces:
        raise arguments.faces_unused("--detector" if detector else "--landmarks")
    return plan


def _implied(
    own: OwnData,
    source: Source,
    methods: Sequence[Method],
    recipe: Recipe | Mapping[str, Any] | None,
    embeddings: Mapping[str, Embeddings],
    annotations: PathLike | None,
    settings: Mapping[str, Any] | None,
    view: View | None,
    detector: str | type | None,
    device: str | None = None,
    pairs: pd.DataFrame | None = None,
) -> tuple[Protocol, Dataset]:
    """The protocol that a user's data imply, and those data with their split."""
    path, overrides = Path(own.source), arguments.only_parameters(settings)
    has_own_features = kind_of(path) != "images"
    if has_own_features and (recipe or annotations or detector):
        raise InputError(f"{path} holds its features, so the options for describing images do not apply")
    describes_images = not has_own_features and bool(recipe or annotations or detector or not embeddings)
    dataset = with_split(open_own(own, describes_images, arguments.samples_of(source), pairs), own)
    is_described = bool(recipe)
    stated = [] if isinstance(recipe, Recipe) else sorted(dict(recipe or {}).keys() - {"low_resolution", "extractor"})
    recipe = recipe if isinstance(recipe, Recipe) else arguments.recipe_of(recipe, USUAL_EXTRACTOR)
    protocol = Protocol(
        name=path.resolve().stem,
        title=path.resolve().name,
        overrides=overrides,
        data={dataset.name: own},
        annotations={dataset.name: str(annotations)} if annotations else {},
        embeddings={"given": str(path)} if has_own_features else {},
        features={recipe.extractor: without_rendition(recipe)} if describes_images else {},
        experiments={"main": implied_experiment(dataset, recipe.low_resolution)},
    )
    chosen = arguments.protocol_to_run(
        protocol, methods or _usual_methods(dataset), None, embeddings, view, detector, device
    )
    if is_described and all(row.features in chosen.embeddings for row in chosen.rows.values()):
        raise InputError("every row is on imported features, so the options for describing images do not apply")
    chosen, framed = _framed_alike(chosen, recipe)
    stated = [key for key in stated if not (framed and key in _FRAMING)]
    if stated and not any(row.features.partition("(")[0] == recipe.extractor for row in chosen.rows.values()):
        raise InputError(
            f"the option {stated[0]!r} changes nothing, as every row names features of its own; "
            "name the extractor with --extractor, or put the option in the row, as in sface(flip=true)+lda"
        )
    return chosen, dataset


def _framed_alike(protocol: Protocol, recipe: Recipe) -> tuple[Protocol, bool]:
    """Rows that name another extractor get the same frame, so that they compare. A face network keeps its own."""
    framing = recipe.model_dump(include=_FRAMING, exclude_defaults=True)
    others = {row.features for row in protocol.rows.values()} - {recipe.extractor, *protocol.embeddings}
    changed = {
        name: Recipe(**framing | own.model_dump(exclude_defaults=True))
        for name in (others if framing else ())
        if not build_extractor(own := protocol.features[name]).face_frame
    }
    return protocol.model_copy(update={"features": protocol.features | changed}), bool(changed)


def _usual_methods(dataset: Dataset) -> list[str]:
    trained = dataset.samples[dataset.samples["split"] == "train"] if "split" in dataset.samples else dataset.samples
    if trained.empty or (dataset.pairs is not None and dataset.pairs["fold"].nunique() < 2):
        return list(USUAL_METHODS[:1])
    return [*USUAL_METHODS, *USUAL_METHODS_WITH_POSES * has_pose_groups(trained["pose"])]
