import cv2
import numpy as np
import pytest
from skimage.transform import SimilarityTransform

from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features
from pifr.images import load_image
from pifr.landmarks.models import find_model

RECIPE = Recipe(extractor="sface")
ARCFACE = [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]


def test_embeddings_equal_the_plain_procedure(dataset, landmarks, tmp_path):
    network = cv2.dnn.readNet(str(find_model("sface")))
    found = extract_features(dataset, RECIPE, tmp_path / "f.npz", landmarks)
    for path, points, features in zip(dataset.paths(), landmarks.faces.five_points, found.features, strict=True):
        matrix = SimilarityTransform.from_estimate(points.astype(float), np.array(ARCFACE)).params[:2]
        network.setInput(cv2.dnn.blobFromImage(cv2.warpAffine(load_image(path, True), matrix, (112, 112))), "data")
        np.testing.assert_allclose(features, network.forward()[0], atol=5e-3)


def test_other_weights_are_refused(dataset, landmarks, tmp_path):
    (tmp_path / find_model("sface").name).write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        extract_features(dataset, RECIPE, tmp_path / "f.npz", landmarks, tmp_path)
