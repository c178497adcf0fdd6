import lzma
import os
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pifr.errors import InputError
from pifr.io.pack_files import read_pack, write_pack

IMAGES = [b"\xff\xd8first", b"\x89second", b"\xff\xd8first", b"\x00\x80fourth"]
SAME = [True, False]
ARRAYS = [np.frombuffer(image, np.uint8).copy() for image in IMAGES]


def read(folder, content):
    (folder / "set.bin").write_bytes(content)
    images, same = read_pack(folder / "set.bin")
    return images, same.tolist()


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(
    "content",
    [
        (IMAGES, SAME),
        [IMAGES, [1, 0]],
        (IMAGES, [1, -1]),
        (ARRAYS, np.array(SAME)),
        ([array[:, None] for array in ARRAYS], list(np.array(SAME))),
        (np.array(IMAGES, object), np.array([[1], [0]], ">i4")),
        (list(map(bytearray, IMAGES)), np.array([1.0, 0.0])),
    ],
)
def test_every_way_of_pickling_a_pack_reads_alike(tmp_path, content, protocol):
    pickled = pickle.dumps(content, protocol)
    assert read(tmp_path, pickled) == read(tmp_path, lzma.compress(pickled)) == (IMAGES, SAME)


def test_python_2_wrote_images_as_text(tmp_path):
    texts = b"".join(b"T" + struct.pack("<i", len(image)) + image for image in IMAGES)
    assert read(tmp_path, b"\x80\x02](" + texts + b"e](\x88\x89e\x86.") == (IMAGES, SAME)


@pytest.mark.parametrize("name", ["set.bin", "set.xz"])
def test_a_written_pack_is_the_pickle_that_others_read(tmp_path, name):
    write_pack(tmp_path / name, IMAGES, np.array(SAME))
    with (lzma.open if name.endswith("xz") else open)(tmp_path / name, "rb") as stream:
        assert pickle.load(stream) == (IMAGES, SAME)


@pytest.mark.parametrize("function", [os.mkdir, np.save, eval])
def test_no_pickled_code_runs(tmp_path, function):
    class Call:
        def __reduce__(self):
            return function, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match="runs no code"):
        read(tmp_path, pickle.dumps(([Call()], SAME)))
    assert [path.name for path in tmp_path.iterdir()] == ["set.bin"]


@pytest.mark.parametrize("pack", [bytes, lzma.compress])
def test_a_pack_cut_anywhere_is_refused_by_name(tmp_path, pack):
    whole = pack(pickle.dumps((ARRAYS, SAME)))
    for length in range(len(whole) - 40):
        with pytest.raises(InputError, match=r"set\.bin is truncated"):
            read(tmp_path, whole[:length])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"weights": 1}, "not a pack"),
        (7, "not a pack"),
        (([np.zeros((4, 4, 3), np.uint8)] * 4, SAME), "encoded images"),
        ((IMAGES[:3], SAME), "3 images and 2 labels"),
        (([], []), "0 images"),
        ((IMAGES, [0, 2]), "labels other than"),
        ((IMAGES, ["yes", "no"]), "labels other than"),
    ],
)
def test_other_pickles_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, pickle.dumps(content))


@given(st.integers(0, 300), st.integers(0, 255))
def test_a_changed_byte_gives_a_pack_or_a_plain_error(tmp_path_factory, place, value):
    content = bytearray(pickle.dumps((ARRAYS, np.array(SAME)), 4))
    content[place] = value
    try:
        images, same = read(tmp_path_factory.mktemp("pack"), content)
    except InputError as error:
        assert "set.bin" in str(error)
    else:
        assert len(images) == 2 * len(same)
