"""Constructor parameters of methods and extractors: reading them, and checking users' values."""

import inspect
import json
import os
from annotationlib import Format
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from pifr.errors import InputError, explain


def arguments_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A user's annotations may name types that only a type checker imports, so none has to be defined."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def parameters_of(instance: object) -> dict[str, Any]:
    """The constructor's arguments, which the instance keeps under their own names."""
    return {name: getattr(instance, name) for name in arguments_of(type(instance))}


def literal(text: str) -> Any:
    """A number, true, false, null or [list] where the text spells one; `1,2` is a list too."""
    try:
        return json.loads(text)
    except ValueError:
        return [literal(item) for item in text.split(",")] if "," in text else text


def checked[M: BaseModel](model: type[M], /, **fields: Any) -> M:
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


def construct[T](cls: type[T], parameters: Mapping[str, Any], name: str) -> T:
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
    try:
        arguments: Iterable[inspect.Parameter] = inspect.signature(cls, eval_str=True).parameters.values()
    except NameError:  # a type that only a type checker imports; the values then go unchecked
        arguments = [own.replace(annotation=Any) for own in arguments_of(cls).values()]
    fields: dict[str, Any] = {
        own.name: (
            Any if own.annotation is own.empty else own.annotation,
            ... if own.default is own.empty else own.default,
        )
        for own in arguments
    }
    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, protected_namespaces=())
    return create_model(cls.__name__, __config__=config, **fields)
