"""A user's list of subjects, one a line."""

import re
from pathlib import Path

from pifr.datasets.labels import folded, plain
from pifr.errors import InputError
from pifr.io.text_files import MAX_LIST_BYTES, line_error, read_text

_FIRST_CELL = re.compile(r'\s*(?:"([^"]*)"|([^,;\t]*))')


def read_subject_list(path: Path, pool: list[str], described: str) -> set[str]:
    """Those of `pool` in the file's first column. Lines before the first of them are a title or header."""
    alike: dict[str, list[str]] = {}
    for subject in pool:
        alike.setdefault(_loosely(subject), []).append(subject)
    listed: set[str] = set()
    for line, text in enumerate(read_text(path, MAX_LIST_BYTES).split("\n"), 1):
        match = _FIRST_CELL.match(text)
        cell = plain(match[1] or match[2] or "") if match else ""
        if not cell or cell[0] == "#":
            continue
        name = cell if _loosely(cell) in alike else cell.split()[0]
        candidates = alike.get(_loosely(name), [])
        if name in candidates or len(candidates) == 1:
            listed.add(name if name in candidates else candidates[0])
        elif candidates:
            raise line_error(path, line, f"{name!r} could be {' or '.join(map(repr, candidates[:5]))}")
        elif listed or name.isdecimal():
            raise line_error(path, line, f"{cell[:200]!r} is not one of the subjects, {described}")
    if not listed:
        raise InputError(f"{path} lists none of the subjects, {described}")
    return listed


def _loosely(subject: str) -> str:
    """Spreadsheets save 007 as 7, and some as 7.0."""
    return folded(subject).removesuffix(".0").lstrip("0")
