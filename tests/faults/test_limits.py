"""Input past a limit is refused without the memory that it asks for."""

import io
import struct
import zipfile
import zlib

import pytest
from numpy.lib import format as npy

from pifr import images
from pifr.io import npz

pytestmark = pytest.mark.slow

CAP = {"RLIMIT_AS": 200 << 20}


def header(descr, shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return stream.getvalue()


def write_claim(path, name, content, claimed=0):
    """One member, which the directory says is `claimed` bytes longer."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.filelist[0].file_size += claimed


def write_long_directory(path, count):
    entry = struct.pack("<4s24xH16x", b"PK\1\2", 5) + b"x.npy"
    path.write_bytes(entry * count + struct.pack("<4s8xII2x", b"PK\5\6", len(entry) * count, 0))


UNPACKED, METADATA = npz.MAX_UNPACKED_BYTES + 1, npz.MAX_METADATA_BYTES + 4
FILES = {
    "unpacks to over": lambda path: write_claim(path, "x.npy", header("|u1", (UNPACKED,)), UNPACKED),
    "metadata take over": lambda path: write_claim(path, "metadata.npy", header(f"<U{METADATA // 4}", ()), METADATA),
    "100,000 arrays, which": lambda path: write_long_directory(path, npz.MAX_ARRAYS + 1),
    "does not hold the shape": lambda path: write_claim(path, "x.npy", header("<f8", (10**12,))),
    "is empty, yet": lambda path: write_claim(path, "ids.npy", header("<U0", (10**12,))),
    "header of x.npy is over": lambda path: write_claim(path, "x.npy", b"\x93NUMPY\2\0\xff\xff\xff\x7f"),
}


@pytest.mark.parametrize("cause", FILES)
def test_an_artifact_past_a_limit_is_refused(launch, tmp_path, cause):
    FILES[cause](tmp_path / "x.npz")
    for command in ("inspect x.npz", "features {0}/heads/manifest.csv --from x.npz -o out.npz"):
        ended = launch(tmp_path, command, limits=CAP)
        assert (ended.code, cause in ended.stderr) == (2, True), ended.stderr


def png(side):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    size = struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", zlib.compress(bytes(100))) + chunk(b"IEND", b"")


def jpeg(side):
    stream = io.BytesIO()
    images.Image.new("RGB", (8, 8)).save(stream, "JPEG")
    start = stream.getvalue().index(b"\xff\xc0") + 5
    return stream.getvalue()[:start] + struct.pack(">HH", side, side) + stream.getvalue()[start + 4 :]


@pytest.mark.parametrize("image", [png, jpeg])
@pytest.mark.parametrize("side", [int(images.MAX_PIXELS**0.5) + 1, 60_000])
def test_an_image_past_the_limit_is_refused(launch, tmp_path, image, side):
    (tmp_path / "large.png").write_bytes(image(side))
    (tmp_path / "manifest.csv").write_text("path,subject\nlarge.png,a\n")
    ended = launch(tmp_path, "features manifest.csv --extractor pixels -j 1 -o out.npz", limits=CAP)
    assert (ended.code, "pixels, which is the limit" in ended.stderr) == (2, True), ended.stderr


def test_an_image_file_past_the_limit_is_not_read(launch, tmp_path):
    with (tmp_path / "large.png").open("wb") as sparse:
        sparse.truncate(images.MAX_FILE_BYTES + 1)
    (tmp_path / "manifest.csv").write_text("path,subject\nlarge.png,a\n")
    ended = launch(tmp_path, "features manifest.csv --extractor pixels -j 1 -o out.npz", limits=CAP)
    assert (ended.code, "limit for an image" in ended.stderr) == (2, True), ended.stderr


def test_a_sound_artifact_opens_under_the_same_cap(launch, tmp_path):
    assert launch(tmp_path, "inspect {0}/result.npz", limits=CAP).code == 0
