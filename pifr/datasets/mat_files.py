"""Variables of MATLAB files. SciPy trusts their sizes and types, and crashes on some, so those are checked first."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse

from pifr.arrays import Array
from pifr.errors import InputError

MAX_VALUES = 2**29
MAX_SAMPLES = 10_000_000
MAX_POINT_VALUES = 10_000  # in a file for one image

# The numbers are those of MathWorks' "MAT-File Format", for level 5 files.
_FILE_HEADER, _TAG = 128, 8
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_CELL, _CHAR, _SPARSE, _NUMERIC = 1, 4, 5, range(6, 16)
_OTHER_CLASSES = {_CELL: "cell", 2: "struct", 3: "object", _CHAR: "char", 16: "function", 17: "opaque"}
_COMPLEX_FLAG = 0x800
_VARIABLE_HEADER = 1024  # flags, dimensions and name lie within so many bytes
_BYTES_PER_VALUE = {_CELL: 1024, _SPARSE: 24}  # at most; others take 8


def load_variables(path: Path, names: Collection[str], limit: int = MAX_VALUES, text: bool = False) -> dict[str, Array]:
    """Those of the named variables that the file has, as dense arrays of real numbers, or else of `text`."""
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            level = scipy.io.matlab.matfile_version(stream)[0]
            if level == 2:
                raise InputError("it is in MATLAB's v7.3 format; save it again with -v7")
            checked = _checked_copy(stream, names, limit, text) if level else stream
            found = scipy.io.loadmat(checked, variable_names=list(names), squeeze_me=text)
        return {name: _dense(name, found[name], limit, text) for name in names if name in found}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # SciPy raises a dozen types for a damaged file
        cause = " ".join(str(error).split())[:200] or "a variable is incomplete"
        raise InputError(f"cannot read {path} as a MATLAB file: {cause}") from error


def _dense(name: str, array: Any, limit: int, text: bool) -> Array:
    _refuse_too_many(name, np.shape(array), limit)  # level 4 files come unchecked, as they hold nothing compressed
    if scipy.sparse.issparse(array):
        array = array.tocsc()
        array.check_format(full_check=True)
        array = array.toarray()
    if not text and array.dtype.kind not in "biuf":
        raise InputError(f"{name!r} does not hold real numbers")
    return np.asarray(array)


def _room(shape: tuple[int, ...]) -> int:
    """An empty side counts as one, since SciPy makes a text for each of a billion rows of no length."""
    return math.prod(max(side, 1) for side in shape)


def _refuse_too_many(name: str, shape: tuple[int, ...], limit: int) -> None:
    if _room(shape) > limit:
        raise InputError(f"{name!r} is over the limit of {limit:,} values")


def _checked_copy(stream: BinaryIO, names: Collection[str], limit: int, text: bool) -> BinaryIO:
    """A file with only the named variables, uncompressed."""
    copy = io.BytesIO()
    copy.write(header := stream.read(_FILE_HEADER))
    order = "<" if header[-2:] == b"IM" else ">"
    due, file_size = set(names), stream.seek(0, io.SEEK_END)
    start = _FILE_HEADER
    while due and start < file_size:
        stream.seek(start)
        kind, size = struct.unpack(f"{order}II", stream.read(_TAG))
        if (start := start + _TAG + size) > file_size:
            raise ValueError("it is cut short")
        if kind != _COMPRESSED:
            stream.seek(-_TAG, io.SEEK_CUR)
        blocks = _inflated(stream, size) if kind == _COMPRESSED else _blocks(stream, _TAG + size)
        head = next(blocks)
        kind, size = struct.unpack_from(f"{order}II", head)
        parts = _elements(memoryview(head)[_TAG:_VARIABLE_HEADER], order)
        flags, shape, name = _described(parts, order)
        if kind != _MATRIX or name not in due:
            continue
        due.remove(name)
        _refuse_class(name, flags, text)
        _refuse_too_many(name, shape, min(limit, MAX_SAMPLES) if flags & 0xFF == _CELL else limit)
        if size > _room(shape) * _BYTES_PER_VALUE.get(flags & 0xFF, 8) + _VARIABLE_HEADER:
            raise ValueError(f"{name!r} is larger than its shape {shape} allows")
        first = copy.tell()
        copy.write(head)
        while copy.tell() < first + _TAG + size:
            copy.write(next(blocks))
        copy.truncate(copy.seek(first + _TAG + size))
        with copy.getbuffer() as content:
            _check_matrix(content[first + _TAG :], order)
    copy.seek(0)
    return copy


def _blocks(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while size and (block := stream.read(min(size, 1 << 14))):  # which inflates to 17 MB at most
        size -= len(block)
        yield block
    raise ValueError("a variable is cut short")


def _inflated(stream: BinaryIO, size: int) -> Iterator[bytes]:
    return map(zlib.decompressobj().decompress, _blocks(stream, size))


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and data of each element. One of up to four bytes shares its tag."""
    start = 0
    while start < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, start)
        small = kind >> 16
        first, size = (start + 4, small) if small else (start + _TAG, size)
        if small > 4 or first + size > len(content):
            raise ValueError("a part of a variable reaches past its end")
        yield kind & 0xFFFF, content[first : first + size]
        start = first + size + -(first + size) % 8


def _described(parts: Iterator[tuple[int, memoryview]], order: str) -> tuple[int, tuple[int, ...], str]:
    """The flags, shape and name that a variable starts with."""
    flags, _ = struct.unpack(f"{order}II", next(parts)[1])
    if flags & 0xFF == 17:  # MATLAB's own objects, such as strings and tables, have no shape
        return flags, (), bytes(next(parts)[1]).decode("latin-1")
    shape = tuple(np.frombuffer(bytes(next(parts)[1]), f"{order}u4").tolist())
    return flags, shape, bytes(next(parts)[1]).decode("latin-1")


def _refuse_class(name: str, flags: int, text: bool) -> None:
    kind = flags & 0xFF
    if text and kind not in (_CELL, _CHAR):
        raise InputError(f"{name!r} must be a cell or char array of text")
    if not text and kind in _OTHER_CLASSES:
        raise InputError(f"{name!r} is a {_OTHER_CLASSES[kind]} array, not numbers")
    if flags & _COMPLEX_FLAG:
        raise InputError(f"{name!r} does not hold real numbers")


def _check_matrix(content: memoryview, order: str, in_cell: bool = False) -> None:
    parts = _elements(content, order)
    flags, shape, _ = _described(parts, order)
    kind, count, values = flags & 0xFF, 0, math.prod(shape)
    if in_cell and _room(shape) > len(content):
        raise ValueError(f"a cell is smaller than its shape {shape}")
    if len(shape) < 2 or (in_cell and kind != _CHAR) or kind not in (_CELL, _CHAR, _SPARSE, *_NUMERIC):
        raise ValueError("a variable is damaged, or a cell holds something other than text")
    for data_type, data in parts:
        count += 1
        if data_type not in ({_MATRIX} if kind == _CELL else _DATA_TYPES):
            raise ValueError(f"a variable has the unknown data type {data_type}")
        if kind == _CELL:
            _check_matrix(data, order, in_cell=True)
    if count != {_CELL: values, _SPARSE: 3}.get(kind, 1):
        raise ValueError("a variable has too few parts, or too many")
