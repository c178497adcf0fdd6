import numpy as np
import pytest

from pifr import api
from pifr.errors import InputError, UnavailableError
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features
from pifr.images import load_image
from pifr.landmarks.models import find_model
from pifr.landmarks.registry import build_detector

RECIPE = Recipe(extractor="dlib-resnet")


def test_embeddings_are_dlibs_own(dlib, real_data, tmp_path):
    try:
        network = dlib.face_recognition_model_v1(str(find_model("dlib-resnet")))
        find_model("dlib-68")
    except UnavailableError as error:
        pytest.skip(str(error))

    paths = [next(real_data("lfw").glob("*/Aaron_Guiel/*.jpg"))]  # his head is tilted
    image = load_image(paths[0], colour=True)
    points = build_detector("mesh").detect([image], [None])[0].points.round()
    shape = dlib.full_object_detection(dlib.rectangle(), [dlib.point(int(x), int(y)) for x, y in points])
    theirs = np.array(network.compute_face_descriptor(image.copy(), shape))
    # Only the interpolation differs. Two images of one person are about 0.4 apart.
    (tmp_path / "one.csv").write_text(f"path,subject\n{paths[0]},a", encoding="utf-8")
    ours = api.features(tmp_path / "one.csv", tmp_path / "f.npz", extractor="dlib-resnet")
    assert np.linalg.norm(ours.features[0] - theirs) < 0.06


def test_other_weights_under_the_name_are_refused(dlib, dataset, landmarks, tmp_path):
    (tmp_path / "dlib_face_recognition_resnet_model_v1.dat").write_text("other")
    with pytest.raises(InputError, match="checksum"):
        extract_features(dataset, RECIPE, tmp_path / "f.npz", landmarks, tmp_path)
