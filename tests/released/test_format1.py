"""Artifacts of format 1, made from six synthetic heads by commit 999de75. Later releases must open them as they are.

`methods` has a model of each method that learns from subjects, and the scores that it gave. `pairs` is verification.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from pifr import api
from pifr.io import artifacts
from pifr.landmarks.store import LandmarkSet

FOLDER = Path(__file__).parent / "format1"


def test_every_kind_opens(pifr):
    kinds = {json.loads(pifr("inspect", path, "--format", "json").stdout)["kind"] for path in FOLDER.glob("*.npz")}
    assert kinds == {"landmarks", "features", "model", "gallery", "result", "descriptors"}
    assert LandmarkSet.load(FOLDER / "landmarks.npz").points.shape == (36, 68, 2)


@pytest.mark.parametrize("method", ["dpfd", "rfsme"])
def test_a_model_gives_the_scores_and_the_split_that_it_gave(method):
    then, now = (
        api.Result.load(FOLDER / f"{method}-result.npz"),
        api.evaluate(FOLDER / "features.npz", FOLDER / f"{method}.npz"),
    )
    np.testing.assert_allclose(now.comparisons(method).scores, then.comparisons(method).scores, atol=1e-4)
    assert now.row(method).split_hash == then.row(method).split_hash


@pytest.mark.parametrize("method", np.load(FOLDER / "methods/scores.npz").files)
def test_a_model_of_each_method_gives_the_scores_that_it_gave(method):
    then = np.load(FOLDER / "methods/scores.npz")[method]
    now = api.evaluate(FOLDER / "features.npz", FOLDER / f"methods/{method}.npz").comparisons(method).scores
    # OpenCV 4 resamples at whole 32nds of a pixel, and these scores are from OpenCV 5.
    share = 0.05 if method == "elastic-model" and cv2.__version__.startswith("4") else 1e-3
    np.testing.assert_allclose(now, then, atol=share * np.abs(then).max())


@pytest.mark.parametrize("method", ["csml", "multi-one-shot", "pair-svm"])
def test_a_model_of_several_folds_decides_as_it_did(method):
    then = api.Result.load(FOLDER / f"pairs/{method}-result.npz").attempts(method)
    now = api.evaluate(FOLDER / "pairs/features.npz", FOLDER / f"pairs/{method}.npz").attempts(method)
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-3 * then["score"].abs().max())
    assert now["accepted"].tolist() == then["accepted"].tolist()


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*-result.npz")), ids=lambda path: path.stem)
def test_a_result_is_measured_again_as_it_was(cells, path):
    then = cells("inspect", path)
    now = cells("inspect", path, "--metric", next(reversed(then.values()))["metric"])
    assert {key: cell["value"] for key, cell in now.items()} == pytest.approx(
        {key: cell["value"] for key, cell in then.items()}
    )


def test_a_gallery_matches_and_a_model_describes_as_they_did(tmp_path):
    matches = {one.image: one for one in api.match([FOLDER / "features.npz"], FOLDER / "gallery.npz")}
    for attempt in api.Result.load(FOLDER / "dpfd-result.npz").attempts("dpfd").itertuples():
        assert dict(matches[attempt.id].candidates)[attempt.subject] == pytest.approx(attempt.genuine, abs=1e-4)
    api.export_descriptors(FOLDER / "features.npz", FOLDER / "dpfd.npz", tmp_path / "descriptors.npz")
    then, now = (artifacts.read(folder / "descriptors.npz")["features"] for folder in (FOLDER, tmp_path))
    np.testing.assert_allclose(now, then, atol=1e-3)


def test_a_gallery_of_detected_faces_replays_dlib(pifr, predictor, tmp_path, monkeypatch):
    """`detected` is from commit e558865, whose only detector was dlib. The heads are drawn again here."""
    monkeypatch.chdir(tmp_path)
    api.synthesize("heads", "heads", subjects=8)
    then = json.loads((FOLDER / "detected/matches.json").read_text())["matches"]
    now = api.match([one["image"] for one in then], FOLDER / "detected/gallery.npz", top=2)
    for earlier, match in zip(then, now, strict=True):
        scores = {candidate["subject"]: candidate["score"] for candidate in earlier["candidates"]}
        assert dict(match.candidates) == pytest.approx(scores, abs=0.03)
    assert LandmarkSet.load(FOLDER / "detected/landmarks.npz").detector == "dlib"


def test_a_result_that_is_saved_again_keeps_its_attempts(tmp_path):
    for path in FOLDER.rglob("*-result.npz"):
        then = api.Result.load(path)
        then.save(tmp_path / "again.npz")
        now = api.Result.load(tmp_path / "again.npz")
        assert now.summary == then.summary
        assert all(now.attempts(row).equals(then.attempts(row)) for row in then.outcomes)


def test_the_released_names_are_there():
    names = "Gallery InputError Model Recipe Result Step View check compare enroll evaluate export_crops "
    names += (
        "export_descriptors features landmarks match own_protocol report reproduce run scheduler train tune workers"
    )
    assert all(callable(getattr(api, name)) for name in names.split())
