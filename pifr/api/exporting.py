"""Handing crops, descriptors, scores and baselines to other programs, and taking their scores."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pifr.api.arguments import PathLike, detector_name, faces_unused, optional_path, paths_by_name
from pifr.api.fitting import open_features, open_model
from pifr.api.results import Result
from pifr.api.running import is_protocol, own_protocol
from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.features.export import write_crops
from pifr.features.recipe import Recipe
from pifr.features.stage import needs_landmarks
from pifr.features.store import FeatureSet
from pifr.io import artifacts
from pifr.io.outputs import check_output
from pifr.parallel import row_blocks, workers
from pifr.parameters import checked
from pifr.protocol.loading import load_protocol
from pifr.protocol.schema import Row, Selection
from pifr.protocol.selection import select
from pifr.results.cells import fill_in, parse_metrics
from pifr.runner.extraction import extraction
from pifr.runner.model import Model
from pifr.runner.plan import make_plan, open_data
from pifr.runner.plan_features import PlanFeatures
from pifr.tasks.pair_test import PairTest

_FORMS = {"compact": None, "explicit": "explicit", "frontal": "virtual_frontal"}
_CROP_SIZE = (112, 112)
_BLOCK_ROWS = (32, 1024)  # the least and the most; explicit descriptors have millions of values each
_BLOCK_VALUES = 1 << 20


def export_descriptors(
    features: PathLike | FeatureSet,
    model: Model | PathLike,
    output: PathLike,
    form: Literal["compact", "explicit", "frontal"] = "compact",
    role: str = "probe",
) -> tuple[int, int]:
    """Write what a model makes of each sample as the arrays `ids` and `features`, and return the latter's shape.

    Args:
        features, model: A features file and a trained model.
        output: The .npz file to write.
        form: What pifr matches, DPFD's explicit vectors, or RF-SME's virtual frontal faces.
        role: "gallery" or "probe", for methods that treat the two differently.
    """
    source = open_features(features)
    check_output(
        Path(output), "descriptors", [source.sets[0].path, *([] if isinstance(model, Model) else [Path(model)])]
    )
    model = open_model(model)
    model.refuse_other_features(source)
    chain, own, method = model.only_fit.chain, source.sets[0], _FORMS[form]
    if method and not chain.links[-1].has(method):
        raise InputError(f"{chain.scorer} has no {form} form; leave out --form")
    samples = select(Selection(low_resolution=own.recipe.low_resolution), own.dataset)

    def described(rows: slice) -> Floats:
        batch = source.batch(samples.iloc[rows])
        return chain.through_last(method, batch, role) if method else chain.describe(batch, role)

    with workers(), artifacts.writing(Path(output), "descriptors") as writer:
        shape = len(samples), described(slice(1)).shape[1]
        writer.metadata |= {"form": form, "method": model.method}
        writer.add("ids", artifacts.column_array(samples["id"]))
        blocks = row_blocks(len(samples), int(np.clip(_BLOCK_VALUES // shape[1], *_BLOCK_ROWS)))
        writer.add_rows("features", shape, "float32", map(described, blocks))
    return shape


def export_crops(
    target: PathLike,
    folder: PathLike,
    data: Mapping[str, PathLike] | None = None,
    *,
    recipe: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    pattern: str | None = None,
    exclude: Sequence[str] = (),
    annotations: PathLike | None = None,
    detector: str | type | None = None,
    models: PathLike | None = None,
) -> int:
    """Write colour crops of a protocol's samples, or of a user's data, with `samples.csv`. Returns how many.

    Faces get the usual five-point frame and other images stay whole, unless `recipe` names a `frame`. Samples that the
    protocol has at a low resolution are written so.

    Args:
        target: A protocol, or your own data as for `run`.
        folder: A new or empty folder.
        data, recipe, settings, pattern, exclude, annotations, detector, models: As for `reproduce` and `run`.
    """
    if is_protocol(target):
        if pattern or exclude:
            raise InputError("a protocol states its own data, so --pattern and --exclude do not apply")
        protocol = load_protocol(os.fspath(target), settings)
        if annotations:
            protocol = protocol.model_copy(
                update={"annotations": dict.fromkeys(protocol.datasets, os.fspath(annotations))}
            )
    elif data or settings:
        raise InputError(f"--data and --set belong to a protocol, but {target} is not one")
    else:
        protocol = own_protocol(target, ["cosine"], pattern=pattern, exclude=exclude, annotations=annotations)
    fields = dict(recipe or {})
    if "crop" not in fields:
        of_faces = detector or protocol.annotations or any(map(needs_landmarks, protocol.features.values()))
        fields.setdefault("frame", "five-point" if of_faces else "whole")
        fields.setdefault("size", _CROP_SIZE)
    wanted = checked(Recipe, extractor="pixels", parameters={"colour": True}, **fields)
    everything = {
        name: Row(features="crops", experiments=[name])
        for name, own in protocol.experiments.items()
        if own.only_subjects is None
    }
    changes = {"features": {"crops": wanted}, "embeddings": {}, "rows": everything}
    protocol = protocol.model_copy(update=changes | {"detector": detector_name(detector) or protocol.detector})
    with workers(), extraction(keeps=True) as stages:
        plan = make_plan(protocol, open_data(protocol, paths_by_name(data)), optional_path(models))
        if detector and not plan.finds_faces:
            raise faces_unused("--detector")
        crops = PlanFeatures(plan, stages, with_training=True)
        return write_crops([(*part, crops.landmarks_for(part)) for part in crops.parts("crops")], Path(folder))


def export_scores(result: Result | PathLike, output: PathLike, method: str | None = None) -> int:
    """Write a row's scores as a CSV that bob reads, and return how many.

    Args:
        result, output: A result or its file, and the file to write.
        method: The row, where the result has several.
    """
    from pifr.results.score_files import write_scores

    loaded = _to_export(result, output)
    if loaded.summary.is_benchmark and [trial.kind for trial in loaded.trials.values()] != [PairTest.kind]:
        raise InputError("a file of scores holds one list of pairs; run `pifr benchmark` on that set alone")
    if method is None and len(loaded.outcomes) > 1:
        raise InputError(f"the result has the rows {', '.join(loaded.outcomes)}; name one with --method")
    return write_scores(loaded, method or next(iter(loaded.outcomes)), Path(output))


def export_baseline(result: Result | PathLike, output: PathLike) -> int:
    """Write a small baseline for `check`, with no path or image name in it, and return its number of cells.

    Args:
        result, output: A result or its file, and the JSON file to write.
    """
    from pifr.report.baselines import write_baseline

    return write_baseline(_to_export(result, output).summary, Path(output))


def import_scores(
    scores: PathLike | pd.DataFrame,
    *,
    name: str | None = None,
    by: str | None = None,
    distances: bool | None = None,
    impostors: PathLike | None = None,
    true_pairs: PathLike | None = None,
    metrics: Sequence[str] = (),
) -> Result:
    """Measure scores that were made elsewhere.

    Args:
        scores: A score file, or a DataFrame with its columns.
        name: The row's id. The default is the file's name.
        by: The column that makes the table's columns.
        distances: Whether lower means more alike. By default higher does, and scores that say otherwise are refused.
        impostors: The impostor scores, where `scores` has only the genuine ones.
        true_pairs: Lines of a probe and its true reference, where `scores` names no subjects.
        metrics: The default is rank-1 for identification, and eer and auc for verification.
    """
    from pifr.results.score_files import read_scores

    table = scores if isinstance(scores, pd.DataFrame) else Path(scores)
    others = {"impostors": optional_path(impostors), "true_pairs": optional_path(true_pairs)}
    with workers():
        result = read_scores(table, name, by, distances=distances, **others)
        usual = next(iter(result.trials.values())).usual_metrics
        return Result.of(fill_in(result, parse_metrics(metrics or usual, result.summary.task)))


def _to_export(result: Result | PathLike, output: PathLike) -> Result:
    check_output(Path(output), None, [] if isinstance(result, Result) else [Path(result)])
    return Result.of(result)
