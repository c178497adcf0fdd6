"""The one error that users are meant to see, and help with wording it."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class InputError(ValueError):
    """Bad input or usage. The command line prints the message alone and exits 2."""


class UnavailableError(InputError):
    """Something optional, such as a dataset, dlib or a model file, is not on this machine."""


class UnsuitedError(InputError):
    """A method cannot work on these data, as one that needs poses where there are none. Other rows can go on."""


def one_line(text: str) -> str:
    """Without the control characters that would break a line or steer a terminal."""
    return _CONTROL.sub(" ", text)


def some_of(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def likely_fix(typed: str, known: Iterable[str], otherwise: str = "") -> str:
    """The nearest known name, or else `otherwise`, or else the first few names."""
    names = list(known)
    if near := get_close_matches(typed.lower()[:100], names, 1):
        return f"did you mean {near[0]}?"
    return otherwise or f"choose from {some_of(names, 12) or 'none'}"


def explain(error: ValidationError) -> str:
    """A pydantic error as `key: cause` clauses on one line."""
    clauses = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        cause = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("extra_forbidden", "missing", "value_error"):
            cause += f", not {problem['input']!r}"
        clauses.append(f"{key}: {cause}" if key else cause)
    return "; ".join(clauses)
