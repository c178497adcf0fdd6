"""Handing crops and descriptors to other programs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pifr import artifacts
from pifr.api.arguments import PathLike, checked, optional_path, paths_by_name
from pifr.api.fitting import open_features
from pifr.api.running import is_protocol, own_protocol
from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.experiment.extraction import Extraction
from pifr.experiment.model import Model
from pifr.experiment.plan import make_plan, open_data
from pifr.experiment.protocol import Row, Selection
from pifr.experiment.protocol_files import load_protocol
from pifr.experiment.selection import select
from pifr.features.export import write_crops
from pifr.features.recipe import Recipe
from pifr.features.stage import complete, needs_landmarks
from pifr.features.store import FeatureSet
from pifr.files import refuse_replacing
from pifr.parallel import row_blocks, workers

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
    """Write the arrays `ids` and `features`, and return the shape of the second."""
    source = open_features(features)
    refuse_replacing(Path(output), source.sets[0].path, *([] if isinstance(model, Model) else [Path(model)]))
    model = model if isinstance(model, Model) else Model.load(Path(model))
    model.refuse_other_features(source)
    chain, own, method = model.only_fit.chain, source.sets[0], _FORMS[form]
    if method and not chain.links[-1].has(method):
        raise InputError(f"{chain.scorer} has no {form} form")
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
    annotations: PathLike | None = None,
    models: PathLike | None = None,
) -> int:
    """Write colour crops of a protocol's samples, or of a user's data, with `samples.csv`. Returns how many.

    Faces get the usual five-point frame and other images stay whole, unless `recipe` names a `frame`. Samples that the
    protocol has at a low resolution are written so.
    """
    if is_protocol(target):
        protocol = load_protocol(os.fspath(target), settings)
        if annotations:
            protocol = protocol.model_copy(
                update={"annotations": dict.fromkeys(protocol.datasets, os.fspath(annotations))}
            )
    else:
        protocol = own_protocol(target, ["cosine"], pattern=pattern, annotations=annotations)
    fields = dict(recipe or {})
    if "crop" not in fields:
        of_faces = protocol.annotations or any(needs_landmarks(complete(own)) for own in protocol.features.values())
        fields.setdefault("frame", "five-point" if of_faces else "whole")
        fields.setdefault("size", _CROP_SIZE)
    wanted = checked(Recipe, extractor="pixels", parameters={"colour": True}, **fields)
    everything = {
        name: Row(features="crops", experiments=[name])
        for name, own in protocol.experiments.items()
        if own.only_subjects is None
    }
    protocol = protocol.model_copy(update={"features": {"crops": wanted}, "embeddings": {}, "rows": everything})
    with workers():
        plan = replace(make_plan(protocol, open_data(protocol, paths_by_name(data))), with_training=True)
        extraction = Extraction(plan, optional_path(models))
        parts = [(dataset, own, extraction.landmarks_for(dataset, own)) for dataset, own in extraction.parts("crops")]
        return write_crops(parts, Path(folder))
