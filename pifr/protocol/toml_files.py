"""One protocol file's TOML: reading it within limits, and finding the line of a key."""

import math
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pifr.errors import InputError
from pifr.io.text_files import line_error, read_text

MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 32
# tomllib's time and memory grow with the square of a dotted key's length.
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
_AT_LINE = "-at-line-"

Keys = Sequence[str | int]


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_FILE_BYTES)
    if match := _LONG_KEY.search(text):
        raise line_error(path, text.count("\n", 0, match.start()) + 1, f"a key is over the limit of {MAX_DEPTH} parts")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is over the limit of {MAX_DEPTH} levels of nesting") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {str(error)[:300]}{_hint(text, str(error))}") from None
    _check_values(path, document, ())
    return document


def key_error(paths: Sequence[Path], keys: Keys, cause: str) -> InputError:
    """An error at the line that spells most of `keys`, in the first of the files that has one."""
    names = [key for key in keys if isinstance(key, str)]
    cause = f"{'.'.join(map(str, keys))}: {cause}" if keys else cause
    for length in range(len(names), 0, -1):
        for path in paths:
            if line := _line_of(read_text(path), names[:length]):
                return line_error(path, line, cause)
    return InputError(f"{paths[0]}: {cause}")


def _hint(text: str, message: str) -> str:
    """The usual causes that tomllib's message does not name."""
    place = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    for pattern, hint in (
        (r'"[^"]*\\', "write a Windows path with / or between single quotes"),
        ("[\xa0\u2018\u2019\u201c\u201d]", "the line has a word processor's spaces or quotation marks"),
        (r"=\s*[+-]?\d+,\d+\s*(?:#|$)", "numbers take a decimal point"),
        (r"=\s*(?:True|False|TRUE|FALSE)\b", "true and false are in lower case"),
        (r"=\s*0\d", 'text such as "07" needs quotation marks'),
    ):
        if re.search(pattern, line[:1000]):
            return f"; {hint}"
    return ""


def _check_values(path: Path, value: Any, keys: Keys) -> None:
    if len(keys) > MAX_DEPTH:
        raise key_error([path], keys[:3], f"it is over the limit of {MAX_DEPTH} levels of nesting")
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(path, item, (*keys, key))
    elif isinstance(value, float) and math.isnan(value):
        raise key_error([path], keys, "it is not a number")


def _line_of(text: str, names: list[str]) -> int | None:
    """tomllib keeps no positions, so the last name gets its line's number wherever it is a key, and is parsed again."""
    name = re.escape(names[-1])
    as_key = re.compile(rf"""(?<![\w-]){name}(?=["']?[ \t]*+[=.\]])""")
    lines = enumerate(text.split("\n"), 1)
    try:
        tables = [tomllib.loads("\n".join(as_key.sub(rf"\g<0>{_AT_LINE}{number}", line) for number, line in lines))]
    except ValueError:
        return None
    found: list[tuple[str, Any]] = []
    for wanted in names:
        found = [entry for table in tables for entry in table.items() if entry[0].partition(_AT_LINE)[0] == wanted]
        values = [item for _, value in found for item in (value if isinstance(value, list) else [value])]
        tables = [value for value in values if isinstance(value, dict)]
    numbers = (key.rpartition(_AT_LINE)[2] for key, _ in found if _AT_LINE in key)
    return min((int(number) for number in numbers if number.isdecimal()), default=None)
