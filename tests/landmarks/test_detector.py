import numpy as np
import pytest

from pifr.images import load_image, resize
from pifr.landmarks.detector import detect_face, find_box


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


def test_the_face_over_the_middle_wins_and_else_the_largest(portrait):
    head = portrait[45:205, 45:205]
    scene = np.full((250, 560), 128, np.uint8)
    scene[:, :250], scene[30:210, 380:] = resize(head, (250, 250)), resize(head, (180, 180))
    assert find_box(scene)[2] < 250
    scene[75:175, 230:330] = resize(head, (100, 100))
    left, _, right, _ = find_box(scene)
    assert left < 280 < right


@pytest.mark.parametrize("shape", [(120, 100), (1, 1), (2, 900)])
def test_noise_is_a_miss(predictor, shape):
    face = detect_face(np.random.default_rng(0).integers(0, 256, shape, np.uint8), predictor)
    assert (face.origin, face.yaw) == ("fallback", 0) and np.isfinite(face.points).all()


def test_yaw_rises_as_pointing04_pan_falls(real_data, predictor):
    paths = [next(real_data("pointing04").glob(f"*02/*021??+0{pan:+}.jpg")) for pan in (45, 15, -15, -45)]
    yaws = [detect_face(load_image(path), predictor).yaw for path in paths]
    assert yaws == sorted(yaws) and yaws[0] < -20 and yaws[-1] > 20
