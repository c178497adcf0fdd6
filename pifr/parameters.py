"""Constructor parameters of methods and extractors: reading them, and checking users' values."""

import inspect
import json
import os
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from pifr.errors import InputError, explain

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


def parameters_of(instance: object) -> dict[str, Any]:
    """The constructor's arguments, which the instance keeps under their own names."""
    return {name: getattr(instance, name) for name in inspect.signature(type(instance)).parameters}


def literal(text: str) -> Any:
    """A number, true, false, null or [list] where the text spells one; `1,2` is a list too."""
    try:
        return json.loads(text)
    except ValueError:
        return [literal(item) for item in text.split(",")] if "," in text else text


def checked(model: type[M], /, **fields: Any) -> M:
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


def construct(cls: type[T], parameters: Mapping[str, Any], name: str) -> T:
    """Build `cls`, once the parameters have been checked against its annotations. Errors call it `name`."""
    model = _parameter_model(cast(Hashable, cls))
    for key in parameters:
        if key not in model.model_fields:
            raise InputError(f"{name} has no parameter {key!r}; it takes {', '.join(model.model_fields) or 'none'}")
    try:
        return cls(**dict(model(**parameters)))
    except ValidationError as error:
        raise InputError(f"{name}.{explain(error)}") from None


@cache
def _parameter_model(cls: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for name, parameter in inspect.signature(cls, eval_str=True).parameters.items()
    }
    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, protected_namespaces=())
    return create_model(cls.__name__, __config__=config, **fields)
