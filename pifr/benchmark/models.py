"""The rows of a benchmark, from what the user calls their models."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pifr.benchmark.imported import Table
from pifr.errors import InputError
from pifr.features.embedding_files import check_shape, read_embeddings
from pifr.features.models import is_network, model_name, model_recipe
from pifr.features.recipe import Recipe
from pifr.features.stage import complete
from pifr.plugins import each_file_once

_EMBEDDINGS_SUFFIXES = (".npz", ".npy", ".mat", ".csv", ".tsv", ".txt")
_OF_ANY_EXTRACTOR = ("flip", "device", "size", "low_resolution")


class Imported(NamedTuple):
    tables: dict[str | None, Table]  # by the set that each is for, or None for all


Model = Recipe | Imported


def named(models: Any) -> dict[str, Any]:
    """By the NAME in `NAME=MODEL`, or else by a file's stem, or by its whole path where two would have the same."""
    if isinstance(models, Mapping):
        return dict(models)
    are_several = isinstance(models, list | tuple) and not _is_embeddings(models)
    given = [_split(model) for model in (models if are_several else [models])]
    usual = Counter(name or _usual_name(model) for name, model in given)
    found: dict[str, Any] = {}
    for name, model in given:
        name = name or (_usual_name(model) if usual[_usual_name(model)] == 1 or not _is_text(model) else str(model))
        if name in found:
            raise InputError(f"two models are called {name}; give each a name of its own, as in NAME=MODEL")
        found[name] = model
    return found


@each_file_once()
def open_models(models: Mapping[str, Any], options: Mapping[str, Any], hashes_weights: bool = True) -> dict[str, Model]:
    """`NAME:SET` names the embeddings of one set. `options` that only a network takes go to the networks alone."""
    if not models:
        raise InputError("name at least one model")
    options = {key: value for key, value in options.items() if value is not None}
    general = {key: value for key, value in options.items() if key in _OF_ANY_EXTRACTOR}
    run = [model for model in models.values() if not _is_embeddings(model)]
    unused = options.keys() - general.keys() if run else {key for key in options if options[key] != "cpu"} - {"flip"}
    if unused and not any(map(is_network, run)):
        raise InputError(f"{min(unused)} is an option of a network, and none of the models is one")
    opened: dict[str, Model] = {}
    for name, model in models.items():
        if not _is_embeddings(model):
            own = options if is_network(model) else general
            opened[name] = complete(model_recipe(model, is_stored=hashes_weights, **own))
            continue
        row, _, only = name.partition(":")
        if not isinstance(imported := opened.setdefault(row, Imported({})), Imported):
            raise InputError(f"two models are called {row}; give each a name of its own, as in NAME=MODEL")
        imported.tables[only or None] = _table(name, model)
    return opened


def _split(model: Any) -> tuple[str | None, Any]:
    """A checkpoint may be called epoch=10.onnx."""
    if not isinstance(model, str) or Path(model).is_file():
        return None, model
    name, equals, rest = model.partition("=")
    return (name.strip(), rest.strip()) if equals and name.strip() and rest.strip() else (None, model)


def _usual_name(model: Any) -> str:
    if _is_embeddings(model):
        return Path(model).stem if _is_text(model) else "embeddings"
    return model_name(model)


def _is_text(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def _is_embeddings(model: Any) -> bool:
    if _is_text(model):
        return Path(model).suffix.lower() in _EMBEDDINGS_SUFFIXES
    return isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "shape")


def _table(name: str, model: Any) -> Table:
    if _is_text(model):
        return Table(str(model), *read_embeddings(Path(model).expanduser()))
    ids, values = list(map(str, model[0])), np.asarray(model[1])
    check_shape(name, ids, values)
    return Table(name, ids, values)
