"""The container of artifacts: .npz files without pickle, whose large arrays are written in blocks and mapped."""

import hashlib
import math
import mmap
import os
import struct
import threading
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO, cast

import numpy as np
from numpy.lib import format as npy

from pifr.arrays import Array
from pifr.errors import InputError
from pifr.io.file_kinds import NPZ, refuse_other_kind
from pifr.io.files import cache_folder
from pifr.io.mapped_arrays import checksum

MAX_UNPACKED_BYTES = 8 << 30  # for compressed arrays, which cannot be mapped
MAX_ARRAYS = 100_000
MAX_METADATA_BYTES = 128 << 20
MAX_EMPTY_SIZE = 100_000_000  # of an array with no values, whose shape the file's size does not bound
_MAX_HEADER_BYTES = 1 << 20  # NumPy's own limit would refuse a table of some 400 columns
_MAP_FROM_BYTES = 32 << 20
_LOCAL_HEADER = struct.Struct("<26xHH")  # a zip member's header ends in the lengths of its name and extra field
_ZIP64_EXTRA_BYTES = 20
_ALIGNMENT = 64
_PADDING_FIELD = struct.pack("<H", 0xD935)


def new_member(archive: zipfile.ZipFile, stream: BinaryIO, name: str) -> IO[bytes]:
    # A fixed date makes equal content equal bytes; the padding aligns the data for mapping.
    info = zipfile.ZipInfo(f"{name}.npy")
    header_end = stream.tell() + _LOCAL_HEADER.size + len(info.filename.encode()) + 4 + _ZIP64_EXTRA_BYTES
    padding = -header_end % _ALIGNMENT
    info.extra = _PADDING_FIELD + struct.pack("<H", padding) + bytes(padding)
    return archive.open(info, "w", force_zip64=True)


def begins_as_ours(path: Path) -> bool:
    """Whether pifr wrote the file's first member, whatever has happened to the rest."""
    with path.open("rb") as stream:
        header = stream.read(_LOCAL_HEADER.size)
        if len(header) < _LOCAL_HEADER.size or not header.startswith(b"PK\3\4"):
            return False
        stream.seek(_LOCAL_HEADER.unpack(header)[0], os.SEEK_CUR)
        return stream.read(2) == _PADDING_FIELD


@dataclass(frozen=True)
class _Unchecked:
    mapping: mmap.mmap
    span: range
    crc: int


class Arrays(Mapping[str, Array]):
    """The arrays of a file as it was when opened. None is handed out before its checksum has been verified.

    Small arrays are read at once. Large ones are read-only maps of the file, and are verified when first asked for, so
    a run that finds its results in the cache never reads them.
    """

    def __init__(self, path: Path, wanted: str = "an .npz file that pifr wrote") -> None:
        self.path = path
        self._arrays: dict[str, Array] = {}
        self._unchecked: dict[str, _Unchecked] = {}
        self._lock = threading.Lock()
        try:
            with path.open("rb") as stream:
                try:
                    self.content_hash = self._read(stream)
                except InputError as error:
                    refuse_other_kind(path, NPZ, wanted)
                    raise InputError(f"cannot read {path}: {error}") from None
                except MemoryError, OSError:
                    raise
                except Exception as error:  # zipfile and NumPy raise a dozen kinds of error on damaged input
                    refuse_other_kind(path, NPZ, wanted)
                    cause = " ".join(str(error).split())[:200]
                    raise InputError(f"{path} is truncated, damaged or not an .npz file ({cause})") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from None
        if not self._arrays:
            refuse_other_kind(path, NPZ, wanted)

    def __getitem__(self, name: str) -> Array:
        with self._lock:
            if stored := self._unchecked.get(name):
                if checksum(stored.mapping, stored.span) != stored.crc:
                    raise InputError(f"{self.path} is damaged: {name} fails its checksum{self._remedy()}")
                del self._unchecked[name]
        return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def layout(self, name: str) -> tuple[np.dtype, tuple[int, ...]]:
        """An array's type and shape, which need no checksum of its values."""
        return self._arrays[name].dtype, self._arrays[name].shape

    def read_into_memory(self) -> None:
        """Let go of the file."""
        self._arrays = {name: np.require(self[name], requirements="O") for name in self}

    def _remedy(self) -> str:
        cached = self.path.parent.parent == cache_folder()
        return "; delete this cache entry, and pifr makes it again" if cached else ""

    def _read(self, stream: BinaryIO) -> str:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            _refuse_excess(members)
            for info in members:
                with archive.open(info) as member:  # which compares the directory's name with the member's own
                    if info.filename.endswith(".npy"):
                        self._read_member(member, stream, info)
        listing = [(info.filename, info.file_size, info.CRC) for info in members]
        return hashlib.sha256(repr(listing).encode()).hexdigest()[:32]

    def _read_member(self, member: IO[bytes], stream: BinaryIO, info: zipfile.ZipInfo) -> None:
        name = info.filename.removesuffix(".npy")
        shape, fortran_order, dtype = _read_header(cast(zipfile.ZipExtFile, member), info)
        header_bytes = member.tell()
        if info.compress_type or dtype.kind not in "biuf" or info.file_size < _MAP_FROM_BYTES:
            member.seek(0)
            self._arrays[name] = npy.read_array(member, allow_pickle=False, max_header_size=_MAX_HEADER_BYTES)
            return
        stream.seek(info.header_offset)
        start = info.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size)))
        skipped = start % mmap.ALLOCATIONGRANULARITY
        mapping = mmap.mmap(stream.fileno(), skipped + info.file_size, access=mmap.ACCESS_READ, offset=start - skipped)
        order = "F" if fortran_order else "C"
        self._arrays[name] = np.ndarray(shape, dtype, mapping, skipped + header_bytes, order=order)  # type: ignore[arg-type]
        self._unchecked[name] = _Unchecked(mapping, range(skipped, len(mapping)), info.CRC)


def _refuse_excess(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_ARRAYS:
        raise InputError(f"it holds over {MAX_ARRAYS:,} arrays, which is the limit")
    if sum(info.file_size for info in members if info.compress_type) > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, which is the limit; save it uncompressed")
    if any(info.filename == "metadata.npy" and info.file_size > MAX_METADATA_BYTES for info in members):
        raise InputError(f"its metadata take over {MAX_METADATA_BYTES >> 20} MiB, which is the limit")


def _read_header(member: zipfile.ZipExtFile, info: zipfile.ZipInfo) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy.read_magic(member) == (1, 0):
        shape, fortran_order, dtype = npy.read_array_header_1_0(member, _MAX_HEADER_BYTES)
    elif int.from_bytes(member.peek(4)[:4], "little") > _MAX_HEADER_BYTES:  # NumPy would read it all before it refused
        raise InputError(f"the header of {info.filename} is over {_MAX_HEADER_BYTES >> 20} MiB, which is the limit")
    else:
        shape, fortran_order, dtype = npy.read_array_header_2_0(member, _MAX_HEADER_BYTES)
    if dtype.hasobject:
        raise InputError(
            f"{info.filename} holds pickled objects, which pifr never loads; save text with numpy.array(..., str)"
        )
    value_bytes = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or member.tell() + value_bytes != info.file_size:
        raise ValueError(f"{info.filename} does not hold the shape {shape}")
    if not value_bytes and math.prod(filter(None, shape)) > MAX_EMPTY_SIZE:
        raise InputError(f"{info.filename} is empty, yet has the shape {shape}; the limit is {MAX_EMPTY_SIZE:,}")
    return shape, fortran_order, dtype
