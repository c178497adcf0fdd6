"""insightface's packs: one pickle of encoded images, two for each pair, and of whether each pair is matched."""

import lzma
import pickle
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from pifr.arrays import Array, Bools
from pifr.errors import InputError
from pifr.io.files import atomic_write

PACK_SUFFIXES = (".bin", ".xz")
_XZ_START = b"\xfd7zXZ"


def read_pack(path: Path) -> tuple[list[bytes], Bools]:
    """The images and labels of a pack, plain or in LZMA. No code that the file names is run."""
    try:
        with path.open("rb") as stream, lzma.open(stream) if _is_xz(stream.peek()) else nullcontext(stream) as source:
            content = _DataUnpickler(source, encoding="bytes").load()
    except InputError as error:
        raise InputError(f"{path} is not a pack: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception:  # pickle raises a dozen kinds of error on damaged input
        raise InputError(f"{path} is truncated, damaged or not a pack; copy or download it again") from None
    try:
        images, labels = map(_plain, content)
        encoded, same = [_encoded(_plain(image)) for image in images], np.array([*map(_plain, labels)]).ravel()
    except TypeError, ValueError:
        raise InputError(f"{path} is not a pack, which holds a list of encoded images and a list of labels") from None
    if not len(same) or len(encoded) != 2 * len(same):
        raise InputError(f"{path} has {len(encoded)} images and {len(same)} labels; a pack has two images per label")
    if same.dtype.kind not in "biuf" or not np.isin(same, (-1, 0, 1)).all():
        raise InputError(f"{path} has labels other than true and false, or 1 and 0")
    return encoded, same > 0


def write_pack(path: Path, images: Sequence[bytes], same: Bools) -> None:
    """In LZMA if the name ends in .xz. An image that is listed several times as one object is stored once."""
    is_xz = path.suffix.lower() == ".xz"
    # The images are compressed already, so a higher preset would gain nothing.
    with atomic_write(path) as stream, lzma.open(stream, "wb", preset=0) if is_xz else nullcontext(stream) as target:
        pickle.dump((list(images), same.tolist()), target, protocol=4)


def _is_xz(start: bytes) -> bool:
    return start.startswith(_XZ_START)


def _encoded(image: object) -> bytes:
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.size in image.shape:
        return image.tobytes()
    if isinstance(image, bytes | bytearray):
        return bytes(image)
    raise TypeError


class _Dtype:
    """Stands for NumPy's, which would trust the pickle's word on whether bytes are pointers to objects."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self.dtype = np.dtype(code.decode() if isinstance(code, bytes) else code)
        if self.dtype.kind not in "biufO":
            raise InputError(f"it holds an array of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] in (">", b">") else "<")


class _Array:
    """Stands for a NumPy array, which a pickle first makes and then fills."""

    def __init__(self, *_: object) -> None:
        self.values: Array | list[object] = []

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, in_columns, content = state
        self.values = content if isinstance(content, list) else _array(content, dtype, shape, "CF"[in_columns])


def _array(content: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> Array:
    return np.frombuffer(content, dtype.dtype).reshape(shape, order=order)


def _plain(value: Any) -> Any:
    return value.values if isinstance(value, _Array) else value


_STAND_INS: dict[tuple[str, str], object] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy", "_reconstruct"): _Array,
    ("numpy", "_frombuffer"): _array,
    ("numpy", "scalar"): lambda dtype, content: _array(content, dtype, (), "C").item(),
    ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),  # bytes, as Python 3 writes them for Python 2
    **dict.fromkeys([("builtins", "bytearray"), ("__builtin__", "bytearray")], lambda content: content),
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (stand_in := _STAND_INS.get((module.partition(".")[0], name))) is None:
            raise InputError(f"it asks to run {module[:60]}.{name[:60]}, and pifr runs no code from a file")
        return stand_in
