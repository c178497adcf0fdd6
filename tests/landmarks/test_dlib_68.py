import numpy as np
import pytest

from pifr.datasets.registry import open_dataset
from pifr.errors import UnavailableError
from pifr.images import load_image, resize
from pifr.landmarks.detectors.dlib_search import find_face, overlap
from pifr.landmarks.registry import build_detector


def detect_face(image, box=None):
    return build_detector("dlib").detect([image], [box])[0]


@pytest.fixture(scope="module")
def portrait(real_data, predictor):
    return load_image(next(real_data("lfw").glob("*/Aaron_Eckhart/*.jpg")))


def test_mirrored_and_sliced_arrays_give_the_points_of_their_copies(portrait, predictor):
    for view in (portrait[:, ::-1], portrait[20:230, 10:240], np.asfortranarray(portrait)):
        face = detect_face(view)
        assert face.origin == "detected"
        np.testing.assert_array_equal(face.points, detect_face(view.copy()).points)


@pytest.mark.parametrize("side", [48, 1000])
def test_small_and_large_images_give_the_same_face(portrait, predictor, side):
    points = (detect_face(resize(portrait, (side, side))).points + 0.5) * 250 / side - 0.5
    assert np.linalg.norm(points - detect_face(portrait).points, axis=1)[17:].mean() < 5


@pytest.mark.parametrize("shape", [(120, 100), (1, 1), (2, 900)])
def test_noise_is_a_miss(predictor, shape):
    assert detect_face(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) is None


def test_yaw_rises_as_pointing04_pan_falls(real_data, predictor):
    paths = [next(real_data("pointing04").glob(f"*02/*021??+0{pan:+}.jpg")) for pan in (45, 15, -15, -45)]
    yaws = [detect_face(load_image(path)).yaw for path in paths]
    assert yaws == sorted(yaws) and yaws[0] < -20 and yaws[-1] > 20


def test_a_profile_is_found_on_and_off_centre_and_its_points_are_marked(real_data, predictor):
    pointing = open_dataset("pointing04", real_data("pointing04"))
    profiles = pointing.samples["id"][pointing.samples["pose"].isin(["-90", "90"])]
    missed_by_hog = (name for name in profiles if find_face(load_image(pointing.root / name)) is None)
    for name, shift in zip(missed_by_hog, (0, 50), strict=False):
        face = detect_face(np.pad(load_image(pointing.root / name), ((0, 0), (shift, 0)), "edge"))
        assert face.origin == "doubtful"
        assert overlap(face.box, pointing.annotation(name).box + np.array([shift, 0, shift, 0])) >= 0.4


def test_a_given_box_gets_real_points_if_it_holds_a_face(portrait, predictor):
    scene = np.hstack([np.full_like(portrait, 90), portrait])
    whole = detect_face(portrait)
    boxed = detect_face(scene, whole.box + np.array([250, 0, 250, 0]))
    assert np.linalg.norm(boxed.points - (250, 0) - whole.points, axis=1).mean() < 4
    assert detect_face(scene, whole.box) is None


def test_dlib_is_handed_only_contiguous_bytes(portrait, dlib, monkeypatch):
    """A given box is a slice of its image."""
    handed = []
    for owner, name in ((dlib.shape_predictor, "__call__"), (dlib.fhog_object_detector, "run")):

        def spy(self, image, *rest, real=getattr(owner, name)):  # noqa: B008
            handed.append(image.flags.c_contiguous and image.dtype == np.uint8)
            return real(self, image, *rest)

        monkeypatch.setattr(owner, name, spy)
    detect_face(portrait[:, ::-1])
    detect_face(np.hstack([portrait, portrait]), np.array([325.0, 80, 425, 180]))
    assert len(handed) >= 4 and all(handed)


def test_points_on_a_turned_head_are_marked_as_doubtful(real_data, predictor):
    paths = [next(real_data("pointing04").glob(f"*02/*021??+0{pan:+}.jpg")) for pan in (0, 60)]
    assert [detect_face(load_image(path)).origin for path in paths] == ["detected", "doubtful"]


def test_the_cnn_is_sought_only_for_an_image_that_needs_it_and_is_then_required(portrait, monkeypatch):
    def absent(name, models):
        raise UnavailableError(name)

    detector, with_cnn = build_detector("dlib"), detect_face(portrait)
    monkeypatch.setattr("pifr.landmarks.detectors.dlib_68.find_model", absent)
    np.testing.assert_array_equal(detector.detect([portrait], [None])[0].points, with_cnn.points)
    with pytest.raises(UnavailableError, match="dlib-cnn"):
        detector.detect([np.zeros_like(portrait)], [None])
