import numpy as np
import pytest

from pifr.datasets.registry import open_dataset
from pifr.images import load_image, resize
from pifr.landmarks.detector import Detector
from pifr.landmarks.search import find_face, overlap


def detect_face(image, predictor):
    return Detector(predictor).face(image)


@pytest.fixture(scope="module")
def portrait(real_data, predictor):
    return load_image(next(real_data("lfw").glob("*/Aaron_Eckhart/*.jpg")))


def test_mirrored_and_sliced_arrays_give_the_points_of_their_copies(portrait, predictor):
    for view in (portrait[:, ::-1], portrait[20:230, 10:240], np.asfortranarray(portrait)):
        face = detect_face(view, predictor)
        assert face.origin == "detected"
        np.testing.assert_array_equal(face.points, detect_face(view.copy(), predictor).points)


@pytest.mark.parametrize("side", [48, 1000])
def test_small_and_large_images_give_the_same_face(portrait, predictor, side):
    points = (detect_face(resize(portrait, (side, side)), predictor).points + 0.5) * 250 / side - 0.5
    assert np.linalg.norm(points - detect_face(portrait, predictor).points, axis=1)[17:].mean() < 5


@pytest.mark.parametrize("shape", [(120, 100), (1, 1), (2, 900)])
def test_noise_is_a_miss(predictor, shape):
    face = detect_face(np.random.default_rng(0).integers(0, 256, shape, np.uint8), predictor)
    assert (face.origin, face.yaw) == ("fallback", 0) and np.isfinite(face.points).all()


def test_yaw_rises_as_pointing04_pan_falls(real_data, predictor):
    paths = [next(real_data("pointing04").glob(f"*02/*021??+0{pan:+}.jpg")) for pan in (45, 15, -15, -45)]
    yaws = [detect_face(load_image(path), predictor).yaw for path in paths]
    assert yaws == sorted(yaws) and yaws[0] < -20 and yaws[-1] > 20


def test_a_profile_is_found_on_and_off_centre_and_its_points_are_marked(real_data, predictor):
    detector = Detector.find()
    if detector.network_file is None:
        pytest.skip("needs dlib's CNN detector: pifr fetch dlib-cnn")
    pointing = open_dataset("pointing04", real_data("pointing04"))
    profiles = pointing.samples["id"][pointing.samples["pose"].isin(["-90", "90"])]
    missed_by_hog = (name for name in profiles if find_face(load_image(pointing.root / name)) is None)
    for name, shift in zip(missed_by_hog, (0, 50), strict=False):
        face = detector.face(np.pad(load_image(pointing.root / name), ((0, 0), (shift, 0)), "edge"))
        assert face.origin == "doubtful"
        assert overlap(face.box, pointing.annotation(name).box + np.array([shift, 0, shift, 0])) >= 0.4


def test_a_given_box_gets_real_points_if_it_holds_a_face(portrait, predictor):
    scene, detector = np.hstack([np.full_like(portrait, 90), portrait]), Detector(predictor)
    whole = detector.face(portrait)
    boxed = detector.face_in(scene, whole.box + np.array([250, 0, 250, 0]))
    assert np.linalg.norm(boxed.points - (250, 0) - whole.points, axis=1).mean() < 4
    assert detector.face_in(scene, whole.box) is None
