"""One spelling for the subjects and poses that users type or name their files by."""

import re
from collections import Counter
from unicodedata import normalize

import pandas as pd

from pifr.io.numerals import means_no_value
from pifr.io.text_tables import TextTable, respelled
from pifr.poses import canonical_pose

_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def plain(name: str) -> str:
    """Single spaces, nothing invisible, and accents as one character where macOS has two.

    Names that look equal then are.
    """
    return " ".join((name if name.isascii() else normalize("NFC", _INVISIBLE.sub("", name))).split())


def folded(name: str) -> str:
    """Equal for names that differ only in letter case or in how their accents are encoded."""
    return normalize("NFC", name).casefold()


def composed(names: pd.Series) -> pd.Series:
    """Each name `plain`."""
    return respelled(names, plain)


def _distinct(names: pd.Series) -> list[str]:
    return (names.cat.categories if isinstance(names.dtype, pd.CategoricalDtype) else names.unique()).tolist()


def unified_poses(poses: pd.Series) -> pd.Series:
    """Canonical poses. A name that stands in several letter cases goes to lower case."""
    spelling = {pose: canonical_pose(plain(pose)) for pose in _distinct(poses)}
    cases = Counter(name.lower() for name in set(spelling.values()))
    unified = {pose: name.lower() if cases[name.lower()] > 1 else name for pose, name in spelling.items()}
    return respelled(poses, unified.__getitem__)


def known_poses(poses: pd.Series) -> pd.Series:
    """Empty where a table says that it has no value, as R does with NA."""
    return respelled(poses, lambda pose: "" if means_no_value(pose) else pose)


def read_subjects(table: TextTable, *columns: str) -> list[pd.Series]:
    """The columns as subjects. Two that differ only in letter case may be one person or two, and are refused."""
    subjects = [composed(table.cells[column]) for column in columns]
    spellings: dict[str, str] = {}
    for column, names in zip(columns, subjects, strict=True):
        table.refuse(names == "", column, "is empty")
        for name in _distinct(names):
            if (other := spellings.setdefault(name.lower(), name)) != name:
                cause = f"differs from {other!r} only in letter case; spell one subject one way"
                table.refuse(names == name, column, cause)
    return subjects
