import pandas as pd
import pytest
from PIL import Image

from pifr.datasets.dataset import Dataset
from pifr.errors import UnavailableError
from pifr.landmarks.models import find_model


@pytest.fixture
def blanks(tmp_path):
    """Three images with no face in them."""
    ids = ["Zoë/1.png", "bo/1.png", "bo/2.v2.png"]
    for shade, sample_id in enumerate(ids):
        (tmp_path / "images" / sample_id).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (240, 200), shade).save(tmp_path / "images" / sample_id)
    return Dataset("blanks", tmp_path / "images", pd.DataFrame({"id": ids, "subject": "a", "pose": ""}))


@pytest.fixture(scope="session")
def predictor(dlib):
    try:
        return find_model("dlib-68")
    except UnavailableError as error:
        pytest.skip(str(error))
