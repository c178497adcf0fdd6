"""Saying what a file is, when it is not what was asked for."""

from pathlib import Path

from pifr.errors import InputError

TEXT, NPZ, MATLAB = "a text file", "a NumPy .npz file", "a MATLAB file"
_HEAD_BYTES = 128
_WORKBOOK = "a spreadsheet, whose sheet can be saved as 'CSV UTF-8'"
_BY_START: dict[bytes | tuple[bytes, ...], str] = {
    b"\x93NUMPY": "a NumPy .npy file, which holds one array and no names",
    b"MATLAB": MATLAB,
    b"\x89HDF": "an HDF5 file",
    b"PAR1": "a Parquet file",
    b"ARROW1": "a Feather file",
    b"SQLite": "an SQLite database",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file",
    b"%PDF": "a PDF document",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle",
    (
        b"\x1f\x8b",
        b"BZh9",
        b"\xfd7zXZ",
        b"7z\xbc\xaf",
        b"Rar!",
        b"\x28\xb5\x2f\xfd",
    ): "a compressed file",
    (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*"): "an image",
}
_BY_FIRST_MEMBER = {b".npy": NPZ, b"data.pkl": "a PyTorch file"}
_ZIPPED_BY_SUFFIX = dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers"), _WORKBOOK)
_ZIPPED_BY_SUFFIX |= dict.fromkeys((".docx", ".odt"), "a word processor's document") | {".npz": NPZ}


def refuse_other_kind(path: Path, expected: str, wanted: str) -> None:
    """For a file that could not be read: raise if it is no damaged file of the `expected` kind, but something else."""
    if (kind := _kind_of(path)) not in (None, expected):
        raise InputError(f"{path} is {kind}. Here pifr reads {wanted}") from None


def _kind_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"PK\3\4"):
        by_suffix = _ZIPPED_BY_SUFFIX.get(path.suffix.lower(), "a ZIP archive")
        return next((kind for member, kind in _BY_FIRST_MEMBER.items() if member in head), by_suffix)
    if head[6:10] == b'\0\0{"':
        return "a safetensors file"
    is_text = len(head) > 8 and min(head) >= ord("\t")
    return next((kind for start, kind in _BY_START.items() if head.startswith(start)), TEXT if is_text else None)
