"""Users' text files as text or as lines of words, and the names of their columns."""

import re
import stat
from pathlib import Path
from unicodedata import normalize

from pifr.errors import InputError

MAX_TEXT_BYTES = 4 << 30
MAX_LIST_BYTES = 64 << 20
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


def line_error(path: Path, line: object, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file of at most `limit` bytes, with or without a byte-order mark, and with any line ends."""
    try:
        status = path.stat()
        if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            raise InputError(f"{path} is a device, not a file")
        if status.st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20:,} MB for such a file")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise line_error(path, line, "this is not UTF-8 text; save it as UTF-8, or as 'CSV UTF-8'") from error
    if (place := text.find("\0")) >= 0:  # NumPy and pandas would cut a name short there
        raise line_error(path, text.count("\n", 0, place) + 1, "there is a NUL character; save it as UTF-8 text")
    return text


def read_words(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered lines of a list with no header, cut at spaces and separators. Blank and `#` lines are left out."""
    text = read_text(path, MAX_LIST_BYTES).replace(";", " ").replace('"', " ")
    lines = enumerate(map(_words if "," in text else str.split, text.split("\n")), 1)
    return [(line, words) for line, words in lines if words and words[0][0] != "#"]


def _words(line: str) -> list[str]:
    """The comma separates in `1,2` and in `1, 2`, and is a decimal mark in `1,5 2,5`."""
    parts = line.split()
    if len(parts) > 1 and all("," not in part or _WITH_DECIMAL_COMMA.fullmatch(part) for part in parts):
        return parts
    return line.replace(",", " ").split()


def column_name(heading: str) -> str:
    """One spelling for a heading: `Visit Date` and `visit-date` are both `visit_date`."""
    return re.sub(r"[\s_-]+", "_", normalize("NFC", heading).strip().lstrip("#\ufeff").strip().lower())
