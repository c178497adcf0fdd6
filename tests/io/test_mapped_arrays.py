import numpy as np
import psutil
import pytest

from pifr.errors import InputError
from pifr.io import artifacts
from pifr.io import mapped_arrays as mapping

ROWS, WIDTH = 24_000, 1000


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """96 MB, in which each row holds its number."""
    path = tmp_path_factory.mktemp("large") / "large.npz"
    blocks = (np.arange(start, start + 1000).repeat(WIDTH) for start in range(0, ROWS, 1000))
    with artifacts.writing(path, "features") as writer:
        writer.add_rows("features", (ROWS, WIDTH), np.float32, blocks)
    yield path
    path.unlink()


def test_taking_rows_is_indexing(large):
    mapped, rng = artifacts.read(large)["features"], np.random.default_rng(0)
    for array in (mapped, mapped.reshape(ROWS, 10, -1), mapped[::-1, 3], np.arange(ROWS)):
        for rows in (np.arange(0), np.arange(5, 9), *(rng.integers(-ROWS, ROWS, count) for count in (1, 3, 200))):
            np.testing.assert_array_equal(mapping.take_rows(array, rows), array[rows], strict=True)


def test_a_mapped_file_does_not_stay_in_memory(large):
    def resident():
        return sum(part.rss for part in psutil.Process().memory_maps() if part.path == str(large))

    array = artifacts.read(large)["features"]
    assert resident() == 0
    assert mapping.take_rows(array, np.arange(0, ROWS, 7)).shape[1] == WIDTH
    assert resident() == 0
    assert array[::7].any()
    assert resident() > array.nbytes / 8


def test_a_flipped_bit_in_a_mapped_array_is_found_when_the_array_is_first_used(large, tmp_path):
    content = bytearray(large.read_bytes())
    content[-100_000] ^= 1
    (tmp_path / "flipped.npz").write_bytes(content)
    artifact = artifacts.read(tmp_path / "flipped.npz")
    for _ in range(2):
        with pytest.raises(InputError, match=r"flipped\.npz is damaged: features fails its checksum"):
            artifact["features"]
