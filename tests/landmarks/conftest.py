import pandas as pd
import pytest
from PIL import Image

from pifr.datasets.dataset import Dataset


@pytest.fixture
def blanks(tmp_path):
    """Three images with no face in them."""
    ids = ["Zoë/1.png", "bo/1.png", "bo/2.v2.png"]
    for shade, sample_id in enumerate(ids):
        (tmp_path / "images" / sample_id).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (240, 200), shade).save(tmp_path / "images" / sample_id)
    return Dataset("blanks", tmp_path / "images", pd.DataFrame({"id": ids, "subject": "a", "pose": ""}))
