import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def album(tmp_path):
    """Save images by name, each perhaps with its options for Pillow. Return a manifest of them."""

    def save(images):
        for name, given in images.items():
            image, options = given if isinstance(given, tuple) else (given, {})
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(tmp_path / name, **options)
        (tmp_path / "album.csv").write_text("path,subject\n" + "".join(f"{name},ann\n" for name in images), "utf-8")
        return tmp_path / "album.csv"

    return save


@pytest.fixture
def written(pifr, tmp_path):
    """Run the landmarks or the features stage, and return its arrays of one name by the images' file names."""

    def run(stage, source, *flags, array=None):
        pifr(stage, source, *flags, "-j", 1, "-o", tmp_path / f"{stage}.npz")
        with np.load(tmp_path / f"{stage}.npz") as arrays:
            values = arrays[array or {"landmarks": "points", "features": "features"}[stage]]
            return {name.rpartition("/")[2]: row for name, row in zip(arrays["ids"].tolist(), values, strict=True)}

    return run
