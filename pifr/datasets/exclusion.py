"""Leaving out the files that a user names by globs, such as masks and thumbnails."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from pifr.errors import InputError

logger = logging.getLogger(__name__)


def excluded(root: Path, paths: Sequence[str], globs: Sequence[str]) -> set[str]:
    """The paths from `root` whose end a glob fits, in any letter case, and those in folders whose end it fits."""
    found: set[str] = set()
    for glob in globs:
        if own := _fitting(root.absolute().as_posix(), paths, glob):
            logger.info("left out %d files that fit %s, such as %s", len(own), glob, min(own))
        else:
            logger.warning("no file fits %s, so it leaves nothing out", glob)
        found |= own
    return found


def _fitting(start: str, paths: Sequence[str], glob: str) -> set[str]:
    pattern = glob.replace("\\", "/").lower()
    if not PurePosixPath(pattern).parts:
        raise InputError(f"the glob {glob!r} names no file; write one such as '*_mask.png'")

    @cache
    def fits(path: str) -> bool:
        return bool(path) and (fits(path.rpartition("/")[0]) or PurePosixPath(f"{start}/{path}".lower()).match(pattern))

    return set(filter(fits, paths))
