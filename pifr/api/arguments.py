"""Turning the API's plain arguments into pifr's own types."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from pifr.errors import InputError, explain
from pifr.experiment.protocol import Protocol
from pifr.experiment.protocol_files import load_protocol
from pifr.experiment.rows import choose_rows
from pifr.experiment.views import View
from pifr.methods.registry import register

PathLike: TypeAlias = str | os.PathLike[str]
Method: TypeAlias = str | type  # a row's id, `[FEATURES+]STEP+...`, or a class with the `Step` interface
M = TypeVar("M", bound=BaseModel)


def checked(model: type[M], **fields: Any) -> M:
    """Build a model from the fields that are given, with paths as text."""
    given = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in fields.items()
        if value is not None
    }
    try:
        return model(**given)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def method_name(method: Method) -> str:
    return method if isinstance(method, str) else register(method)


def paths_by_name(paths: Mapping[str, PathLike] | None) -> dict[str, Path]:
    return {name: Path(path).expanduser() for name, path in (paths or {}).items()}


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def protocol_to_run(
    protocol: PathLike | Protocol,
    methods: Sequence[Method] = (),
    settings: Mapping[str, Any] | None = None,
    features: Mapping[str, PathLike] | None = None,
    view: View | None = None,
) -> Protocol:
    """The protocol with the user's settings, rows and view."""
    loaded = protocol if isinstance(protocol, Protocol) else load_protocol(os.fspath(protocol), settings)
    return (view or View()).laid_over(choose_rows(loaded, list(map(method_name, methods)), paths_by_name(features)))
