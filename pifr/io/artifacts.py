"""Artifacts: plain arrays in an .npz file, plus JSON under `metadata`, which lists them under `contents`."""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from pifr import __version__
from pifr.arrays import Array
from pifr.errors import InputError, explain
from pifr.io import npz
from pifr.io.files import atomic_write, start_writing_back
from pifr.io.mapped_arrays import take_rows as take_rows

if TYPE_CHECKING:
    import pandas as pd
    from pydantic import BaseModel

FORMAT_VERSION = 2
_WRITE_BACK_BYTES = 16 << 20

type Values = Literal["text", "booleans", "integers", "floats"]
type Shape = tuple[int, ...]

_VALUES = {"U": "text", "b": "booleans", "i": "integers", "u": "integers", "f": "floats"}


class Writer:
    """Adds arrays to an artifact one by one. `metadata` may be filled in until the file closes."""

    def __init__(self, archive: zipfile.ZipFile, stream: BinaryIO) -> None:
        self.metadata: dict[str, Any] = {}
        self.contents: dict[str, str] = {}
        self._archive = archive
        self._stream = stream

    def add(self, name: str, array: Array) -> None:
        array = np.asarray(array)
        # Only version 3 spells a table's column names in UTF-8.
        with self._member(name, array.dtype, array.shape) as member:
            npy.write_array(member, array, version=(3, 0) if array.dtype.names else None, allow_pickle=False)

    def add_rows(self, name: str, shape: tuple[int, ...], dtype: DTypeLike, blocks: Iterable[Array]) -> None:
        """Write an array that need not fit in memory, from blocks of its rows."""
        dtype, shape = np.dtype(dtype), tuple(map(int, shape))
        written, unsent = 0, self._stream.tell()
        with self._member(name, dtype, shape) as member:
            npy.write_array_header_1_0(member, {"descr": dtype.str, "fortran_order": False, "shape": shape})
            for block in blocks:
                member.write(np.ascontiguousarray(block, dtype=dtype).reshape(-1).view(np.uint8).data)
                written += block.size
                if self._stream.tell() - unsent >= _WRITE_BACK_BYTES:
                    start_writing_back(self._stream, unsent)
                    unsent = self._stream.tell()
        if written != math.prod(shape):
            raise RuntimeError(f"{name} got {written} values for the shape {shape}")

    def add_table(self, name: str, table: pd.DataFrame) -> None:
        """Write a table as one structured array."""
        columns = {str(key): column_array(table[key]) for key in table.columns}
        records = np.empty(len(table), dtype=[(key, values.dtype) for key, values in columns.items()])
        for key, values in columns.items():
            records[key] = values
        self.add(name, records)

    def _member(self, name: str, dtype: np.dtype, shape: Shape) -> IO[bytes]:
        self.contents[name] = _described(dtype, shape)
        return npz.new_member(self._archive, self._stream, name)


@contextmanager
def writing(path: Path, kind: str) -> Iterator[Writer]:
    """Write an artifact atomically: an error in the block leaves any earlier file as it was."""
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        writer = Writer(archive, stream)
        yield writer
        header = {"kind": kind, "format_version": FORMAT_VERSION, "pifr_version": __version__}
        metadata = header | writer.metadata | {"contents": writer.contents}
        writer.add("metadata", np.array(json.dumps(metadata, allow_nan=False)))


@dataclass(frozen=True)
class Artifact:
    """An opened artifact, whose arrays have the types and shapes that they were written with."""

    path: Path
    metadata: dict[str, Any]
    arrays: npz.Arrays

    @property
    def kind(self) -> str:
        return self.metadata["kind"]

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged: {cause}")

    def __getitem__(self, name: str) -> Array:
        self.layout(name)
        return self.arrays[name]

    def facts[Facts: BaseModel](self, model: type[Facts]) -> Facts:
        """The metadata as a pydantic model."""
        from pydantic import ValidationError

        try:
            return model.model_validate(self.metadata)
        except ValidationError as error:
            raise self.damaged(f"in its metadata, {explain(error)[:300]}") from None

    def expect(self, name: str, values: Values, shape: Shape) -> None:
        """Check an array's type and shape, without reading it."""
        dtype, found = self.layout(name)
        if _VALUES.get(dtype.kind) != values or found != shape:
            raise self.damaged(f"{name} holds {_described(dtype, found)}, where {values} of shape {shape} are needed")

    def array(self, name: str, values: Values, shape: Shape) -> Array:
        self.expect(name, values, shape)
        return self.arrays[name]

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        records = self[name]
        return pd.DataFrame({key: np.array(records[key]) for key in records.dtype.names or ()})

    def layout(self, name: str) -> tuple[np.dtype, tuple[int, ...]]:
        if name not in self.arrays:
            raise self.damaged(f"it lacks the array {name!r}")
        return self.arrays.layout(name)


def read(path: Path, kind: str | None = None) -> Artifact:
    """Open an artifact, refusing one of another `kind` or a newer format."""
    artifact = _opened(path)
    if (version := artifact.metadata["format_version"]) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this pifr reads up to {FORMAT_VERSION}; upgrade pifr")
    if kind not in (None, artifact.kind):
        raise InputError(f"{path} is a {artifact.kind} file, where a {kind} file is needed")
    _refuse_other_contents(artifact)
    return artifact


def may_replace(path: Path, kind: str) -> bool:
    """Whether the file is an artifact of this kind, or one too damaged to be worth keeping."""
    try:
        return _opened(path).kind == kind
    except InputError:
        return npz.begins_as_ours(path)


def column_array(column: pd.Series) -> Array:
    """A table's column as a plain array, with text as NumPy strings."""
    if column.dtype == "category":
        return column_array(column.cat.categories.to_series())[column.cat.codes]
    values = np.asarray(column)
    return values.astype(str) if values.dtype == object else values


def _opened(path: Path) -> Artifact:
    arrays = npz.Arrays(path)
    if "metadata" not in arrays:
        raise InputError(f"{path} is not a pifr artifact: it has no metadata")
    try:
        metadata = json.loads(arrays["metadata"].item())
        kind, version = metadata["kind"], metadata["format_version"]
    except KeyError, TypeError, ValueError:
        kind = version = None
    if type(version) is not int or version < 1 or not isinstance(kind, str):
        raise InputError(f"{path} is damaged, or not a pifr artifact: its metadata name no kind and format_version")
    return Artifact(path, metadata, arrays)


def _refuse_other_contents(artifact: Artifact) -> None:
    """Only the file itself can say which optional arrays it had, and what a method learned."""
    for name, written in artifact.metadata.get("contents", {}).items():
        if (found := _described(*artifact.layout(name))) != written:
            raise artifact.damaged(f"{name} holds {found}, where pifr wrote {written}")


def _described(dtype: np.dtype, shape: Shape) -> str:
    """Artifacts store these words under `contents`, so they are part of the format."""
    if dtype.names:
        columns = ", ".join(f"{key} as {_VALUES.get(dtype[key].kind, 'other')}" for key in dtype.names)
        return f"a table ({columns}) of shape {shape}"
    return f"{_VALUES.get(dtype.kind, 'other values')} of shape {shape}"
