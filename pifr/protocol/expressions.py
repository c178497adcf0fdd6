"""Rows as users type them: `[FEATURES+]STEP+STEP...`, where a part may be `name(key=value, ...)` or `FILE.py:Class`.

The features may also be a network: `FILE.onnx` or `FILE.py:name`.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from pifr.chain.registry import METHODS, USUAL_CHAINS
from pifr.errors import InputError, likely_fix
from pifr.features.models import changed_recipe, is_network, model_name, model_recipe
from pifr.features.recipe import Recipe
from pifr.features.registry import EXTRACTORS
from pifr.parameters import literal
from pifr.plugins import file_reference, load_plugin
from pifr.protocol.schema import Row

RAW = "raw"  # the features alone
_PLUS = re.compile(r"\+(?![^()]*\))")
_COMMA = re.compile(r",(?=\s*\w+\s*=)")
_CALL = re.compile(r"(.+?)\s*\((\s*\w+\s*=.*|\s*)\)")


class _Part(NamedTuple):
    name: str
    parameters: dict[str, Any]
    is_network: bool = False  # then the name is a file's

    def __str__(self) -> str:
        listed = ", ".join(f"{key}={value}" for key, value in self.parameters.items())
        return f"{self.name}({listed})" if listed else self.name


def spelled_row(
    expression: str, row_ids: Collection[str], features: Mapping[str, Recipe]
) -> tuple[str, Row, dict[str, Recipe]]:
    """Its id, the row, and its recipe if that is none of the known `features`. By default it runs on their first."""
    parts = [_part(typed.strip()) for typed in _PLUS.split(expression)]
    if late := [part.name for part in parts[1:] if part.is_network]:
        raise InputError(f"{late[0]} is not a method; put a network first in its row, as in {late[0]}+lda")
    first, recipes = parts[0], {}
    recipe = _recipe(first, features)
    if first.is_network:
        short = first._replace(name=model_name(first.name))
        is_taken = short.name in row_ids or short.name in METHODS or features.get(str(short), recipe) != recipe
        parts[0] = first if is_taken else short
    row_id = "+".join(map(str, parts))
    if recipe:
        recipes[name := str(parts.pop(0))] = recipe
    elif len(parts) == 1 and first.name not in METHODS and first.name != RAW:
        known = [*row_ids, *features, *METHODS.names(), *EXTRACTORS.names()]
        hint = likely_fix(first.name, known, "`pifr methods` lists the methods")
        raise InputError(f"there is no row, method or extractor {expression!r}; {hint}")
    elif not features:
        raise InputError(f"the protocol has no features; name an extractor first, as in pixels+{expression}")
    else:
        name = next(iter(features))
    steps = [{"step": part.name, **part.parameters} for part in parts if part != _Part(RAW, {})]
    if len(steps) == 1:
        chain = USUAL_CHAINS.get(steps[0]["step"], steps)
        steps = [{**step, **(steps[0] if step["step"] == steps[0]["step"] else {})} for step in chain]
    return row_id, Row(features=name, steps=steps), recipes


def _recipe(part: _Part, features: Mapping[str, Recipe]) -> Recipe | None:
    """None if the part names no features. Its parameters may also be the recipe's own settings, such as `flip`."""
    if part.name not in features:
        return (
            model_recipe(part.name, parameters=part.parameters) if part.is_network or part.name in EXTRACTORS else None
        )
    return changed_recipe(features[part.name], part.parameters)


def _part(typed: str) -> _Part:
    name, listed = match.groups() if (match := _CALL.fullmatch(typed)) else (typed, "")
    items = (item.partition("=") for item in _COMMA.split(listed) if item.strip())
    parameters = {key.strip(): literal(value.strip()) for key, _, value in items}
    if "step" in parameters:
        raise InputError(f"{name} has no parameter 'step'")
    if (reference := file_reference(name)) is None:
        return _Part(name, parameters, is_network(name))
    defined = load_plugin(reference[0])
    if reference[1] not in defined["method"] + defined["extractor"] and (reference[1] or not any(defined.values())):
        return _Part(name, parameters, is_network=True)
    is_extractor = reference[1] in defined["extractor"] or (defined["extractor"] and not defined["method"])
    return _Part((EXTRACTORS if is_extractor else METHODS).named_in(reference, defined), parameters)
