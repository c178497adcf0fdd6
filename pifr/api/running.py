"""Whole tables: from a protocol, or from a user's own data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pifr.api.arguments import Method, PathLike, checked, optional_path, paths_by_name, protocol_to_run
from pifr.errors import InputError
from pifr.experiment import runner
from pifr.experiment.feature_source import without_rendition
from pifr.experiment.own_data import implied_experiment, open_own, with_split
from pifr.experiment.protocol import Protocol, Source
from pifr.experiment.protocol_files import protocol_names
from pifr.experiment.result import Result
from pifr.experiment.rows import has_pose_groups
from pifr.experiment.views import View
from pifr.features.recipe import Recipe
from pifr.parallel import workers

USUAL_EXTRACTOR = "hog"
RECOMMENDED_EXTRACTOR = "folded-sift"
USUAL_METHODS = ("cosine", "lda", "lsml", "rfsme")
USUAL_METHODS_WITH_POSES = ("dpfd",)


def reproduce(
    protocol: PathLike | Protocol,
    data: Mapping[str, PathLike] | None = None,
    *,
    methods: Sequence[Method] = (),
    features: Mapping[str, PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    view: View | None = None,
    seed: int = 0,
    models: PathLike | None = None,
) -> Result:
    """Run a protocol's rows, or the given `methods`. `data` names datasets' roots, and `features` embeddings."""
    return run_protocol(protocol_to_run(protocol, methods, settings, features, view), data, seed, models)


def run(
    source: PathLike, methods: Sequence[Method] = (), *, seed: int = 0, models: PathLike | None = None, **options: Any
) -> Result:
    """Run methods on a manifest, folder or MATLAB file. The `options` are those of `own_protocol`."""
    return run_protocol(own_protocol(source, methods, **options), {}, seed, models)


def run_protocol(protocol: Protocol, data: Mapping[str, PathLike] | None, seed: int, models: PathLike | None) -> Result:
    with workers():
        return runner.reproduce(protocol, paths_by_name(data), seed, optional_path(models))


def is_protocol(target: PathLike) -> bool:
    """Whether a command's target names a protocol, and not a user's data."""
    return target in protocol_names() or Path(target).suffix.lower() == ".toml" or not Path(target).exists()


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
    """The protocol that a user's data imply. `data` takes the keys of a protocol's `[data.NAME]` table."""
    own = checked(Source, source=source, **data)
    path = Path(source)
    if unknown := [key for key in settings or {} if "." not in key]:
        raise InputError(f"a step's parameter is spelled STEP.{unknown[0]}")
    has_own_features = path.suffix.lower() in (".mat", ".npz")
    describes_images = not has_own_features and bool(recipe or not features)
    dataset = with_split(open_own(own, check_files=describes_images), own)
    if not isinstance(recipe, Recipe):
        extractor = RECOMMENDED_EXTRACTOR if "recommended" in methods else USUAL_EXTRACTOR
        recipe = checked(Recipe, **{"extractor": extractor, **(recipe or {})})
    experiment = implied_experiment(dataset, recipe.low_resolution)
    protocol = Protocol(
        name=path.resolve().stem,
        title=path.resolve().name,
        overrides=dict(settings or {}),
        data={dataset.name: own},
        annotations={dataset.name: str(annotations)} if annotations else {},
        embeddings={"given": str(path)} if has_own_features else {},
        features={recipe.extractor: without_rendition(recipe)} if describes_images else {},
        experiments={"main": experiment},
    )
    if not methods:
        trained = (
            dataset.samples[dataset.samples["split"] == "train"] if "split" in dataset.samples else dataset.samples
        )
        methods = USUAL_METHODS if len(trained) else USUAL_METHODS[:1]
        methods = [*methods, *USUAL_METHODS_WITH_POSES * has_pose_groups(trained["pose"])]
    return protocol_to_run(protocol, methods, features=features, view=view)
