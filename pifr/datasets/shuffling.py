"""Seeded order."""

import hashlib
from collections.abc import Iterable


def shuffled(names: Iterable[str], *seed: object) -> list[str]:
    """A random order that depends on neither the given order, nor the other names, nor any library's version."""
    prefix = "".join(f"{part}:" for part in seed)
    return sorted(names, key=lambda name: hashlib.sha256(f"{prefix}{name}".encode(errors="replace")).digest())
