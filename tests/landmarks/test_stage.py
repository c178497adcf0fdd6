import hashlib
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pifr.datasets.dataset import Annotation
from pifr.datasets.registry import open_dataset
from pifr.errors import InputError, UnavailableError
from pifr.images import load_image
from pifr.io.downloads import Download, RemoteFile
from pifr.io.model_downloads import MODELS, fetch_model
from pifr.landmarks import models
from pifr.landmarks.detector import Detector
from pifr.landmarks.faces import Faces
from pifr.landmarks.registry import DETECTORS, build_detector
from pifr.landmarks.sheet import write_contact_sheets
from pifr.landmarks.stage import FaceSources, Finder, find_landmarks
from pifr.numerics.face_template import SHAPE

POINTS = SHAPE[:, :2] + (120, 50)
MARKS = {"Zoë/1.png": Annotation(POINTS), "bo/1.png": Annotation(box=np.array([10.0, 20, 90, 100]))}
FIVE = np.array([[90.0, 70], [150, 70], [120, 104], [95, 137], [145, 137]])
PREDICTOR = "shape_predictor_68_face_landmarks.dat"


@pytest.fixture
def no_dlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)


def test_an_image_with_no_face_stays_in_the_set(blanks, tmp_path, no_dlib):
    found = find_landmarks(replace(blanks, annotation=MARKS.get), tmp_path / "l.npz", FaceSources(use="annotations"))
    assert found.origin.tolist() == ["annotated", "box", "fallback"] and found.missed.tolist() == [False, False, True]
    np.testing.assert_array_equal(found.points[0], POINTS)
    np.testing.assert_array_equal(found.box[1:], [[10, 20, 90, 100], [70, 50, 170, 150]])


def test_a_sheet_shows_each_origin_in_its_colour_with_misses_first(blanks, tmp_path):
    found = find_landmarks(replace(blanks, annotation=MARKS.get), tmp_path / "l.npz", FaceSources(use="annotations"))
    [sheet] = write_contact_sheets(found, tmp_path / "sheets")
    tiles = np.split(np.array(Image.open(sheet))[:198], 3, axis=1)
    for tile, colour in zip(tiles, [(255, 64, 64), (64, 200, 255), (255, 144, 32)], strict=True):
        assert (tile == colour).all(axis=-1).sum() > 400


def test_the_detector_takes_only_what_is_left_to_it(blanks, tmp_path):
    marked = replace(blanks, annotation=MARKS.get).subset(["Zoë/1.png", "bo/2.v2.png"])
    assert find_landmarks(marked, tmp_path / "l.npz").missed.tolist() == [False, True]
    assert find_landmarks(marked.subset(MARKS), tmp_path / "l.npz", FaceSources(use="detector")).missed.all()


def test_the_key_follows_annotations_and_needs_no_dlib_for_them(blanks, no_dlib):
    first, same, moved = (
        Finder(replace(blanks, annotation=lambda _, shift=shift: Annotation(POINTS + shift))).key for shift in (0, 0, 1)
    )
    assert first == same != moved
    with pytest.raises(UnavailableError, match=r"pip install dlib"):
        assert Finder(blanks, FaceSources(detector="dlib")).key
    with pytest.raises(InputError, match="is annotated"):
        assert Finder(blanks, FaceSources(use="annotations")).key


def test_the_key_follows_the_weights_and_a_damaged_model_is_named(blanks, tmp_path, dlib):
    keys = set()
    for weights in ("one", "other"):
        (tmp_path / PREDICTOR).write_text(weights)
        keys.add(Finder(blanks, FaceSources(models=tmp_path, detector="dlib")).key)
    assert len(keys) == 2
    with pytest.raises(InputError, match=PREDICTOR):
        find_landmarks(blanks, tmp_path / "l.npz", FaceSources(models=tmp_path, detector="dlib"))


def test_a_box_never_goes_without_points_for_lack_of_a_detector(blanks, no_dlib):
    boxed = replace(blanks, annotation=lambda _: MARKS["bo/1.png"])
    with pytest.raises(UnavailableError, match="pip install dlib"):
        Finder(boxed, FaceSources(detector="dlib"))
    assert Finder(boxed, FaceSources(detector="dlib", needs_points=False)).detector is None


class FivePoints(Detector):
    """Sees a face in every image that is not black, and moves it right by the size of its batch."""

    batch_size = 2

    def detect(self, images, boxes):
        return [FIVE + np.array([len(images), 0]) if image.any() else None for image in images]


def test_a_users_detector_gets_batches_and_may_return_bare_points(blanks, tmp_path):
    found = find_landmarks(blanks, tmp_path / "l.npz", FaceSources(detector=DETECTORS.register(FivePoints)))
    assert (found.detector, found.origin.tolist()) == ("FivePoints", ["fallback", "detected", "detected"])
    np.testing.assert_allclose(found.faces.five_points[1:], FIVE + np.array([[[2, 0]], [[1, 0]]]), atol=0.05)
    assert found.faces.faces_seen.tolist() == [0, -1, -1]


@pytest.mark.parametrize(
    ("answer", "cause"), [([], "returned 0 faces for 1 images"), ([np.ones((7, 2))], "Wrong has points of shape")]
)
def test_a_detector_that_breaks_the_contract_is_named(blanks, tmp_path, answer, cause):
    wrong = type("Wrong", (Detector,), {"detect": lambda *_: answer})
    with pytest.raises(InputError, match=cause):
        find_landmarks(blanks, tmp_path / "l.npz", FaceSources(detector=DETECTORS.register(wrong)))


def test_the_file_keeps_all_that_the_mesh_found(heads, tmp_path):
    dataset = open_dataset("heads", heads)
    dataset = dataset.subset(dataset.samples.drop_duplicates("pose")["id"].tolist())
    stored = find_landmarks(dataset, tmp_path / "l.npz", FaceSources(use="detector"))
    images = [load_image(file, colour=True) for file in dataset.files()]
    direct = Faces.stack(build_detector("mesh").detect(images, [None] * len(images)))
    np.testing.assert_equal(vars(stored.faces), vars(direct))
    assert stored.detector == "mesh" and (direct.faces_seen == 1).all() and not direct.visible.all()
    assert np.isfinite([direct.pitch, direct.roll]).all()


def test_an_open_model_comes_on_first_use_and_offline_the_error_says_how(tmp_path, monkeypatch, caplog):
    (mirror := tmp_path / "mirror").mkdir()
    file = RemoteFile("yunet.onnx", "http://127.0.0.1/yunet.onnx", (hashlib.sha256(b"weights").hexdigest(),))
    monkeypatch.setitem(MODELS, "yunet", Download((file,), "By its makers."))
    monkeypatch.setattr(models, "fetch_model", fetch_model)
    monkeypatch.setenv("PIFR_MODEL_MIRROR", str(mirror))
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models.logger, "handlers", [caplog.handler])
    with pytest.raises(UnavailableError, match=f"Save {file.url} on another machine.*pifr fetch yunet --from FILE"):
        models.find_model("yunet")
    (mirror / file.name).write_bytes(b"weights")
    with caplog.at_level("INFO", models.logger.name):
        assert models.find_model("yunet").read_bytes() == b"weights"
        assert "downloading yunet.onnx" in caplog.text and "By its makers." in caplog.text
        caplog.clear()
        assert models.find_model("yunet").is_relative_to(tmp_path / "cache") and not caplog.text


def test_models_are_sought_in_order(tmp_path, monkeypatch):
    folders = [tmp_path / name for name in ("named", "environment", "debian", "cache/models")]
    monkeypatch.setenv("PIFR_MODELS", str(folders[1]))
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_DEBIAN_FOLDER", folders[2])
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / PREDICTOR).touch()
    assert models.find_model("dlib-68", folders[0]).parent == folders[0]
    for folder in folders[1:]:
        assert models.find_model("dlib-68").parent == folder
        (folder / PREDICTOR).unlink()
    with pytest.raises(UnavailableError, match="pifr fetch dlib-68"):
        models.find_model("dlib-68")
    with pytest.raises(InputError, match="typo"):
        models.find_model("dlib-68", tmp_path / "typo")
