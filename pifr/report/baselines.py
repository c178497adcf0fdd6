"""Baselines: the figures that a result is held to, as JSON that pifr writes or a person types."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, FailFast, ValidationError

from pifr.datasets.labels import plain
from pifr.errors import InputError, explain
from pifr.io.files import atomic_write
from pifr.io.numerals import to_number
from pifr.io.text_files import MAX_LIST_BYTES, line_error, read_text
from pifr.results.measures import Metric
from pifr.results.result import Result
from pifr.results.summary import Summary

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}]')


def _figure(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a figure in percent")
    return (
        number
        if isinstance(value, str) and (number := to_number(value.strip().removesuffix("%"))) is not None
        else value
    )


def _percent(value: float | None) -> float | None:
    """Any result would pass against a figure outside this range. A NaN fails the check instead."""
    if value is not None and math.isfinite(value) and not 0 <= round(value, 6) <= 100:
        raise ValueError(f"it must be from 0 to 100, not {value:g}")
    return value


Keyword = Annotated[str, AfterValidator(lambda text: plain(text).lower())]


class Expected(BaseModel):
    """The part of a cell that a check needs, so that a baseline can also be typed by hand."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    method: str
    column: str
    value: Annotated[float | None, BeforeValidator(_figure), AfterValidator(_percent)]
    metric: Annotated[str, AfterValidator(lambda name: name and str(Metric.parse(name)))] | None = None
    status: Keyword | None = None
    total: int | None = None
    data: Keyword | None = None


class BaselineRow(BaseModel):
    id: str
    split_hash: str | None = None
    images_hash: str | None = None


class Baseline(BaseModel):
    cells: Annotated[list[Expected], FailFast()]
    rows: Annotated[list[BaselineRow], FailFast()] = []
    made_by: str | None = None


_KEYS = {*Expected.model_fields, *BaselineRow.model_fields, *Baseline.model_fields}


def read_baseline(path: Path) -> Baseline:
    """From JSON, or from a saved result."""
    text = None if path.suffix.lower() == ".npz" else read_text(path, MAX_LIST_BYTES)
    try:
        document = (
            Result.load(path).summary.model_dump()
            if text is None
            else json.loads(text, object_pairs_hook=_with_known_keys)
        )
        return Baseline.model_validate(document)
    except json.JSONDecodeError as error:
        raise line_error(path, error.lineno, f"this is not JSON: {error.msg}, at character {error.colno}") from None
    except ValidationError as error:
        cause = f"this is not a baseline: {explain(error)[:300]}"
        line = text and _line_of(text, error.errors()[0]["loc"][:2])
        raise (line_error(path, line, cause) if line else InputError(f"{path}: {cause}")) from None
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not the JSON that `--format json` prints: {str(error)[:200]}") from None


def write_baseline(summary: Summary, path: Path) -> int:
    """Save what a check needs and no more, one cell to a line, and return how many cells have figures."""
    baseline = Baseline.model_validate(summary.model_dump())
    cells = [cell for cell in baseline.cells if cell.value is not None]
    lists: dict[str, Sequence[BaseModel]] = {"rows": baseline.rows, "cells": cells}
    parts = [
        f'"{key}": [\n  ' + ",\n  ".join(item.model_dump_json() for item in items) + "\n]"
        for key, items in lists.items()
    ]
    with atomic_write(path) as stream:
        stream.write(("{" + ", ".join([f'"made_by": {json.dumps(summary.made_by)}', *parts]) + "}\n").encode())
    return len(cells)


def _with_known_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A baseline's keys count in any letter case, and once: else a figure or its metric could be passed over."""
    known: dict[str, Any] = {}
    for typed, value in pairs:
        key = typed.strip().lower()
        if key in _KEYS and known.setdefault(key, value) is not value:
            raise ValueError(f"the key {key!r} appears twice")
    return known


def _line_of(text: str, keys: Sequence[Any]) -> int | None:
    """The line of the cell or row under these keys. json keeps no positions, but it builds objects as they close."""
    opened, starts = [], []
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            opened.append(token.start())
        elif token[0] == "}":
            starts.append(opened.pop())
    places = iter(starts)
    document = json.loads(text, object_pairs_hook=lambda pairs: _with_known_keys(pairs) | {"start": next(places)})
    entry = document[keys[0]][keys[1]] if len(keys) == 2 else None
    return text.count("\n", 0, entry["start"]) + 1 if isinstance(entry, dict) else None
