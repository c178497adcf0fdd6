"""What methods that learn from labelled pairs ask of them, and how they hold some out."""

import numpy as np

from pifr.arrays import Bools, Ints, Texts
from pifr.errors import InputError


def has_both_kinds(same: Bools) -> bool:
    return bool(same.any() and not same.all())


def require_both_kinds(same: Bools, method: str) -> None:
    if not has_both_kinds(same):
        raise InputError(f"{method} needs both matched and mismatched training pairs")


def validation_parts(same: Bools, folds: Texts | None, count: int) -> Ints:
    """Deal the pairs into `count` parts: whole folds where there are several, or else each kind of pair in turn."""
    if folds is not None and len(set(folds)) > 1:
        return np.unique(folds, return_inverse=True)[1] % count
    return np.where(same, np.cumsum(same), np.cumsum(~same)) % count
