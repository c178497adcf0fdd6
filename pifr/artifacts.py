"""The only code that reads or writes .npz files: plain arrays, plus JSON under `metadata`."""

import hashlib
import json
import math
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from pifr import __version__
from pifr.arrays import Array
from pifr.errors import InputError
from pifr.files import atomic_write

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 8 << 30  # for compressed arrays, which cannot be mapped
_MAP_FROM_BYTES = 32 << 20  # smaller arrays are read, which also checks their CRC
_LOCAL_HEADER = struct.Struct("<26xHH")  # a zip member's header ends in the lengths of its name and extra field
_ZIP64_EXTRA_BYTES = 20
_ALIGNMENT = 64
_PADDING_FIELD = 0xD935


class Writer:
    """Adds arrays to an artifact one by one. `metadata` may be filled in until the file closes."""

    def __init__(self, archive: zipfile.ZipFile, stream: BinaryIO) -> None:
        self.metadata: dict[str, Any] = {}
        self._archive = archive
        self._stream = stream

    def add(self, name: str, array: Array) -> None:
        array = np.asarray(array)
        # Only version 3 spells a table's column names in UTF-8.
        with self._member(name) as member:
            npy.write_array(member, array, version=(3, 0) if array.dtype.names else None, allow_pickle=False)

    def add_rows(self, name: str, shape: tuple[int, ...], dtype: DTypeLike, blocks: Iterable[Array]) -> None:
        """Write an array that need not fit in memory, from blocks of its rows."""
        dtype = np.dtype(dtype)
        written = 0
        with self._member(name) as member:
            npy.write_array_header_1_0(member, {"descr": dtype.str, "fortran_order": False, "shape": shape})
            for block in blocks:
                member.write(np.ascontiguousarray(block, dtype=dtype).reshape(-1).view(np.uint8).data)
                written += block.size
        if written != math.prod(shape):
            raise RuntimeError(f"{name} got {written} values for the shape {shape}")

    def add_table(self, name: str, table: pd.DataFrame) -> None:
        """Write a table as one structured array."""
        columns = {str(key): column_array(table[key]) for key in table.columns}
        records = np.empty(len(table), dtype=[(key, values.dtype) for key, values in columns.items()])
        for key, values in columns.items():
            records[key] = values
        self.add(name, records)

    def _member(self, name: str) -> IO[bytes]:
        # A fixed date makes equal content equal bytes; the padding aligns the data for mapping.
        info = zipfile.ZipInfo(f"{name}.npy")
        header_end = self._stream.tell() + _LOCAL_HEADER.size + len(info.filename.encode()) + 4 + _ZIP64_EXTRA_BYTES
        padding = -header_end % _ALIGNMENT
        info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
        return self._archive.open(info, "w", force_zip64=True)


@contextmanager
def writing(path: Path, kind: str) -> Iterator[Writer]:
    """Write an artifact atomically: an error in the block leaves any earlier file as it was."""
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        writer = Writer(archive, stream)
        yield writer
        header = {"kind": kind, "format_version": FORMAT_VERSION, "pifr_version": __version__}
        writer.add("metadata", np.array(json.dumps(header | writer.metadata, allow_nan=False)))


@dataclass(frozen=True)
class Artifact:
    """An opened artifact. Large arrays are read-only maps of the file."""

    path: Path
    metadata: dict[str, Any]
    arrays: Mapping[str, Array]

    @property
    def kind(self) -> str:
        return self.metadata["kind"]

    def __getitem__(self, name: str) -> Array:
        if name not in self.arrays:
            raise InputError(f"{self.path} is damaged: it lacks the array {name!r}")
        return self.arrays[name]

    def table(self, name: str) -> pd.DataFrame:
        records = self[name]
        return pd.DataFrame({key: np.array(records[key]) for key in records.dtype.names or ()})


def read(path: Path, kind: str | None = None) -> Artifact:
    """Open an artifact, refusing one of another `kind` or a newer format."""
    arrays = read_arrays(path)
    try:
        metadata = json.loads(str(arrays.pop("metadata")))
        found, version = metadata["kind"], int(metadata["format_version"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a pifr artifact: it has no pifr metadata") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this pifr reads up to {FORMAT_VERSION}; upgrade pifr")
    if kind not in (None, found):
        raise InputError(f"{path} is a {found} file, where a {kind} file is needed")
    return Artifact(path, metadata, arrays)


def read_arrays(path: Path) -> dict[str, Array]:
    """The arrays of any .npz file, without pickle."""
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            members = [info for info in archive.infolist() if info.filename.endswith(".npy")]
            if sum(info.file_size for info in members if info.compress_type) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB; save it uncompressed")
            return {info.filename.removesuffix(".npy"): _read_member(archive, stream, info) for info in members}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise InputError(f"{path} is truncated, damaged or not an .npz file ({error})") from None


def content_hash(path: Path) -> str:
    """Identifies an .npz file by its members' names, sizes and checksums, without reading their data."""
    with zipfile.ZipFile(path) as archive:
        listing = [(info.filename, info.file_size, info.CRC) for info in archive.infolist()]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:32]


def file_hash(path: Path) -> str:
    """Identifies any file by all its bytes."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def column_array(column: pd.Series) -> Array:
    """A table's column as a plain array, with text as NumPy strings."""
    values = column.to_numpy()
    return values.astype(str) if values.dtype == object else values


def _read_member(archive: zipfile.ZipFile, stream: BinaryIO, info: zipfile.ZipInfo) -> Array:
    with archive.open(info) as member:
        read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(member)
        header_bytes = member.tell()
        if dtype.hasobject:
            raise InputError(
                f"{info.filename} holds pickled objects, which pifr never loads; save text with numpy.array(..., str)"
            )
        if header_bytes + math.prod(shape) * dtype.itemsize != info.file_size:
            raise ValueError(f"{info.filename} does not hold the shape {shape}")
        if info.compress_type or dtype.names or info.file_size < _MAP_FROM_BYTES:
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)
    stream.seek(info.header_offset)
    offset = info.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size)))
    return np.asarray(np.memmap(stream, dtype, "r", offset + header_bytes, shape, "F" if fortran_order else "C"))
