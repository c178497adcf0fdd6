"""Turning the API's plain arguments into pifr's own types."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pifr.arrays import Array
from pifr.chain.registry import METHODS, plain_parameters
from pifr.datasets.own.manifest import frame_ids
from pifr.errors import InputError
from pifr.features.embeddings import Embeddings
from pifr.features.models import is_model, model_name, model_recipe, on_device
from pifr.features.recipe import Recipe
from pifr.landmarks.registry import DETECTORS
from pifr.parameters import arguments_of, checked
from pifr.plugins import each_file_once
from pifr.protocol.loading import load_protocol
from pifr.protocol.rows import choose_rows
from pifr.protocol.schema import IN_MEMORY, OwnData, Protocol, parameters_in, settings_in
from pifr.protocol.views import View

type PathLike = str | os.PathLike[str]
type Source = PathLike | pd.DataFrame  # a DataFrame has a manifest's columns
type Method = str | object  # a row's id, `[FEATURES+]STEP+...`, a class or instance like a `Step`, or a model
# A file; (ids, values); a DataFrame whose index has the ids; or an array with a row for each line of the samples.
type Features = PathLike | tuple[Sequence[str], Array] | pd.DataFrame | Array


def own_data(source: Source, **fields: Any) -> OwnData:
    return checked(OwnData, source=IN_MEMORY if isinstance(source, pd.DataFrame) else source, **fields)


def samples_of(source: Source | None) -> pd.DataFrame | None:
    return source if isinstance(source, pd.DataFrame) else None


def listed(given: Any) -> list[Any]:
    """One thing may stand for a list of one. A pipeline or a module is one thing, though it has parts."""
    return list(given) if isinstance(given, Collection | Iterator) and not isinstance(given, str) else [given]


def method_names(methods: Sequence[Method]) -> list[str]:
    """Two instances of one class get a name each."""
    names: list[str] = []
    for method in methods:
        kind = method if isinstance(method, type) else type(method)
        builtin = {path: name for name, path in METHODS.builtin.items()}.get(f"{kind.__module__}:{kind.__name__}")
        if isinstance(method, str):
            names.append(method)
        elif builtin:  # by its name, so that a saved model opens anywhere
            usual = {key: parameter.default for key, parameter in arguments_of(kind).items()}
            own = {} if method is kind else plain_parameters(method)
            changed = (f"{key}={json.dumps(value)}" for key, value in own.items() if value != usual[key])
            names.append(f"{builtin}({', '.join(changed)})")
        else:
            count = sum(name.partition("#")[0] == kind.__name__ for name in names)
            names.append(METHODS.register(method, f"{kind.__name__}#{count + 1}" if count else None))
    return names


def recipe_of(fields: Mapping[str, Any] | None, usual_extractor: str | None = None) -> Recipe:
    """From some of a recipe's fields, as a user gave them. The extractor may be any model."""
    fields = dict(fields or {})
    return model_recipe(fields.pop("extractor", usual_extractor), **fields)


def detector_name(detector: str | type | None) -> str | None:
    if isinstance(detector, type):
        return DETECTORS.register(detector)
    if detector is not None:
        DETECTORS.find(detector := DETECTORS.resolve(detector))
    return detector


def faces_unused(option: str) -> InputError:
    return InputError(
        f"{option} changes nothing, as these features do not follow the faces; drop it, or describe the faces, "
        "as with --frame aligned"
    )


def embeddings_of(features: Features, source: Source | None = None) -> Embeddings:
    if isinstance(features, str | os.PathLike):
        return Path(features).expanduser()
    if isinstance(features, tuple):
        return list(map(str, features[0])), np.asarray(features[1])
    ids = frame_ids(source) if isinstance(source, pd.DataFrame) else None
    if isinstance(features, pd.DataFrame) and not isinstance(features.index, pd.RangeIndex):
        shares_index = ids is not None and features.index.equals(ids.index)
        if ids is None or (ids.name and (ids.isin(features.index).all() or not shares_index)):
            return list(map(str, features.index)), features.to_numpy()
        if not shares_index:
            raise InputError("the samples have no path or id, so the features need the samples' own index")
    if ids is None:
        raise InputError("a bare array goes with a DataFrame of samples; otherwise give the pair (ids, features)")
    return list(map(str, ids)), np.asarray(features)


def named_embeddings(
    features: Mapping[str, Features] | Features | None, source: Source | None = None
) -> dict[str, Embeddings]:
    named = features if isinstance(features, Mapping) else {} if features is None else {"features": features}
    return {name: embeddings_of(own, source) for name, own in named.items()}


def in_memory(embeddings: Mapping[str, Embeddings]) -> dict[str, Embeddings]:
    return {name: own for name, own in embeddings.items() if not isinstance(own, Path)}


def paths_by_name(paths: Mapping[str, PathLike] | None) -> dict[str, Path]:
    return {name: Path(path).expanduser() for name, path in (paths or {}).items()}


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def only_parameters(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """Where there is no protocol, whose settings they could be."""
    if unknown := next(iter(settings_in(settings or {})), None):
        raise InputError(f"the setting {unknown!r} needs a protocol; a step's parameter is spelled STEP.{unknown}")
    return parameters_in(settings or {})


def protocol_to_run(
    protocol: PathLike | Protocol,
    methods: Sequence[Method] = (),
    settings: Mapping[str, Any] | None = None,
    embeddings: Mapping[str, Embeddings] | None = None,
    view: View | None = None,
    detector: str | type | None = None,
    device: str | None = None,
) -> Protocol:
    """The protocol with the user's settings, rows, view, detector and device."""
    if isinstance(protocol, Protocol):
        loaded = protocol.model_copy(update={"overrides": protocol.overrides | only_parameters(settings)})
    else:
        loaded = load_protocol(os.fspath(protocol), settings)
    if name := detector_name(detector):
        loaded = loaded.model_copy(update={"detector": name, "overrides": loaded.overrides | {"detector": name}})
    files = {name: str(own) if isinstance(own, Path) else IN_MEMORY for name, own in (embeddings or {}).items()}
    features, named = dict(loaded.features), list[Method]()
    with each_file_once():
        for method in listed(methods):
            if is_model(method):  # a row of its own, and features that an expression can name
                name = model_name(method)
                name += f"#{len(named) + 1}" * (name in features or name in loaded.rows or name in METHODS)
                features[name], method = model_recipe(method), name
            named.append(method)
        chosen = choose_rows(loaded.model_copy(update={"features": features}), method_names(named), files)
    used = on_device(
        {name: chosen.features[name] for row in chosen.rows.values() for name in row.tried_features}, device
    )
    return (view or View()).laid_over(chosen.model_copy(update={"features": chosen.features | used}))
