import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pifr.datasets.look_alikes import MIN_LIKENESS, alike_rows, look_alikes


@given(st.integers(0, 999), st.integers(0, 600))
def test_the_coarse_look_misses_no_pair(seed, count):
    rng = np.random.default_rng(seed)
    smooth = np.kron(rng.normal(size=(40, 8, 8)), np.ones((4, 4))).reshape(40, -1)
    noise = np.kron(rng.normal(size=(count, 8, 8)), np.ones((4, 4))).reshape(count, 1024)
    rows = smooth[rng.integers(40, size=count)] + rng.uniform(0.05, 0.2, (count, 1)) * noise
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows[::7] = 0
    assert alike_rows(rows).tolist() == np.argwhere(np.triu(rows @ rows.T >= MIN_LIKENESS, 1)).tolist()


def test_only_copies_look_alike_and_a_changed_file_is_seen(tmp_path):
    first, second = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)).resize((150, 120))
        for seed in range(2)
    )
    blank = Image.new("L", (40, 40), 77)
    images = {"a.png": first, "b.png": second, "small.jpg": first.resize((90, 72)), "grey.webp": second.convert("L")}
    for name, image in (images := images | {"blank.png": blank, "blank.bmp": blank}).items():
        image.save(tmp_path / name)
    (tmp_path / "text.jpg").write_text("no image")
    files = [tmp_path / name for name in [*images, "text.jpg", "absent.jpg"]]
    assert look_alikes(files).tolist() == look_alikes(files).tolist() == [[0, 2], [1, 3]]
    second.save(tmp_path / "small.jpg")
    assert look_alikes(files).tolist() == [[1, 2], [1, 3], [2, 3]]
