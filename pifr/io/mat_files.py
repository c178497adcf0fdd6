"""Variables of MATLAB files, read by SciPy."""

import math
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from pifr.arrays import Array
from pifr.errors import InputError
from pifr.io.file_kinds import MATLAB, refuse_other_kind

MAX_VALUES = 2**29
MAX_SAMPLES = 10_000_000
MAX_POINT_VALUES = 10_000  # in a file for one image
_NOT_NUMBERS = ("cell", "char", "struct", "object", "function", "opaque")


def load_variables(path: Path, names: Collection[str], limit: int = MAX_VALUES, text: bool = False) -> dict[str, Array]:
    """Those of the named variables that the file has, as dense arrays of real numbers, or else of `text`."""
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            if scipy.io.matlab.matfile_version(stream)[0] == 2:
                raise InputError("it is in MATLAB's v7.3 format; save it again with -v7")
            with suppress(TypeError):  # SciPy can load from a file that has a MATLAB string or table, but not list it
                for name, shape, kind in scipy.io.whosmat(stream):
                    if name in names:
                        _check(name, shape, kind, limit, text)
            found = scipy.io.loadmat(stream, variable_names=list(names), squeeze_me=text)
        return {name: _dense(name, found[name], text) for name in names if name in found}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # SciPy raises a dozen types for a damaged file
        refuse_other_kind(path, MATLAB, "a MATLAB file, saved with -v7")
        cause = " ".join(str(error).split())[:200] or "a variable is incomplete"
        raise InputError(f"cannot read {path} as a MATLAB file: {cause}") from error


def _check(name: str, shape: tuple[int, ...], kind: str, limit: int, text: bool) -> None:
    if text and kind not in ("cell", "char"):
        raise InputError(f"{name!r} must be a cell or char array of text")
    if not text and kind in _NOT_NUMBERS:
        raise InputError(f"{name!r} is a {kind} array, not numbers")
    if math.prod(map(int, shape)) > limit:
        raise InputError(f"{name!r} is over the limit of {limit:,} values")


def _dense(name: str, array: Any, text: bool) -> Array:
    if scipy.sparse.issparse(array):
        array = array.tocsc()
        array.check_format(full_check=True)
        array = array.toarray()
    if not text and array.dtype.kind not in "biuf":
        raise InputError(f"{name!r} does not hold real numbers")
    return np.asarray(array)
