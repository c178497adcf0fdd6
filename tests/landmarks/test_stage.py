import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pifr.datasets.dataset import Annotation
from pifr.errors import InputError, UnavailableError
from pifr.landmarks import models
from pifr.landmarks.sheet import write_contact_sheets
from pifr.landmarks.stage import Finder, Sources, find_landmarks
from pifr.numerics.face_template import SHAPE

POINTS = SHAPE[:, :2] + (120, 50)
MARKS = {"Zoë/1.png": Annotation(POINTS), "bo/1.png": Annotation(box=np.array([10.0, 20, 90, 100]))}
PREDICTOR = "shape_predictor_68_face_landmarks.dat"


@pytest.fixture
def no_dlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)


def test_an_image_with_no_face_stays_in_the_set(blanks, tmp_path, no_dlib):
    found = find_landmarks(replace(blanks, annotation=MARKS.get), tmp_path / "l.npz", Sources(use="annotations"))
    assert found.origin.tolist() == ["annotated", "box", "fallback"] and found.missed.tolist() == [False, False, True]
    np.testing.assert_array_equal(found.points[0], POINTS)
    np.testing.assert_array_equal(found.box[1:], [[10, 20, 90, 100], [70, 50, 170, 150]])


def test_a_sheet_shows_each_origin_in_its_colour_with_misses_first(blanks, tmp_path):
    found = find_landmarks(replace(blanks, annotation=MARKS.get), tmp_path / "l.npz", Sources(use="annotations"))
    [sheet] = write_contact_sheets(found, tmp_path / "sheets")
    tiles = np.split(np.array(Image.open(sheet))[:198], 3, axis=1)
    for tile, colour in zip(tiles, [(255, 64, 64), (64, 200, 255), (255, 144, 32)], strict=True):
        assert (tile == colour).all(axis=-1).sum() > 400


def test_the_detector_takes_only_what_is_left_to_it(blanks, tmp_path, predictor):
    marked = replace(blanks, annotation=MARKS.get).subset(["Zoë/1.png", "bo/2.v2.png"])
    assert find_landmarks(marked, tmp_path / "l.npz").missed.tolist() == [False, True]
    assert find_landmarks(marked.subset(MARKS), tmp_path / "l.npz", Sources(use="detector")).missed.all()


def test_the_key_follows_annotations_and_needs_no_dlib_for_them(blanks, no_dlib):
    first, same, moved = (
        Finder(replace(blanks, annotation=lambda _, shift=shift: Annotation(POINTS + shift))).key for shift in (0, 0, 1)
    )
    assert first == same != moved
    with pytest.raises(UnavailableError, match=r"pip install dlib"):
        assert Finder(blanks).key
    with pytest.raises(InputError, match="is annotated"):
        assert Finder(blanks, Sources(use="annotations")).key


def test_the_key_follows_the_weights_and_a_damaged_model_is_named(blanks, tmp_path, dlib):
    keys = set()
    for weights in ("one", "other"):
        (tmp_path / PREDICTOR).write_text(weights)
        keys.add(Finder(blanks, Sources(models=tmp_path)).key)
    assert len(keys) == 2
    with pytest.raises(InputError, match=PREDICTOR):
        find_landmarks(blanks, tmp_path / "l.npz", Sources(models=tmp_path))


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
