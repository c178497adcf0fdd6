"""Users' text files as text or as lines of words, and the names of their columns."""

import re
import stat
from codecs import BOM_UTF8
from pathlib import Path
from unicodedata import normalize

from pifr.errors import InputError
from pifr.io.file_kinds import TEXT, refuse_other_kind

MAX_LIST_BYTES = 64 << 20
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


def line_error(path: Path, line: object, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def read_utf8(path: Path, limit: int, wanted: str = "plain text") -> bytes:
    """A UTF-8 file of at most `limit` bytes, without a byte-order mark, and with a line feed at each line's end."""
    try:
        status = path.stat()
        if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            raise InputError(f"{path} is a device, not a file")
        if status.st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20:,} MB for such a file")
        content = path.read_bytes().removeprefix(BOM_UTF8)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        if not content.isascii():
            content.decode()
        fault, cause = content.find(b"\0"), "there is a NUL character"  # NumPy and pandas would cut a name short there
    except UnicodeDecodeError as error:
        fault, cause = error.start, "this is not UTF-8 text"
    if fault < 0:
        return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
    refuse_other_kind(path, TEXT, wanted)
    raise line_error(path, content.count(b"\n", 0, fault) + 1, f"{cause}; save it as UTF-8, or as 'CSV UTF-8'")


def read_text(path: Path, limit: int = MAX_LIST_BYTES) -> str:
    return read_utf8(path, limit).decode()


def read_words(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered lines of a list with no header, cut at spaces and separators. Blank and `#` lines are left out."""
    text = read_text(path).replace(";", " ").replace('"', " ")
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
