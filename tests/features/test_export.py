import numpy as np
import pandas as pd
import pytest

from pifr.errors import InputError
from pifr.features.embeddings import import_features
from pifr.features.export import write_crops
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features
from pifr.images import load_image

RECIPE = Recipe(extractor="pixels", parameters={"colour": True}, frame="five-point")


def test_crops_come_back_as_the_features_of_the_same_samples(dataset, landmarks, tmp_path):
    assert write_crops([(dataset, RECIPE, landmarks)], tmp_path / "out") == 5
    table = pd.read_csv(tmp_path / "out" / "samples.csv").iloc[::-1]
    assert not table["id"].str.startswith("=").any()  # a spreadsheet would run it
    crops = np.array([load_image(tmp_path / "out" / path, colour=True) for path in table["path"]])
    assert crops.shape == (5, 112, 112, 3)
    np.savez(tmp_path / "e.npz", ids=table["id"].tolist(), features=crops.reshape(5, -1) / np.float32(255))
    back = import_features(dataset, tmp_path / "e.npz", tmp_path / "back.npz")
    direct = extract_features(dataset, RECIPE, tmp_path / "direct.npz", landmarks)
    np.testing.assert_array_equal(back.features, direct.features)


def test_a_folder_in_use_is_refused(dataset, landmarks, tmp_path):
    with pytest.raises(InputError, match="is not empty"):
        write_crops([(dataset, RECIPE, landmarks)], tmp_path)
