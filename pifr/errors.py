"""The one error that users are meant to see, and help with wording it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class InputError(ValueError):
    """Bad input or usage. The command line prints the message alone and exits 2."""


class UnavailableError(InputError):
    """Something optional, such as a dataset, dlib or a model file, is not on this machine."""


def one_line(text: str) -> str:
    """Without the control characters that would break a line or steer a terminal."""
    return _CONTROL.sub(" ", text)


def some_of(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def explain(error: "ValidationError") -> str:
    """A pydantic error as `key: cause` clauses on one line."""
    clauses = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        cause = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("extra_forbidden", "missing", "value_error"):
            cause += f", not {problem['input']!r}"
        clauses.append(f"{key}: {cause}" if key else cause)
    return "; ".join(clauses)
