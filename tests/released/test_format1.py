"""Artifacts of format 1, made from six synthetic heads. They are never made again: later releases must open them."""

import json
from pathlib import Path

import numpy as np
import pytest

from pifr import api, artifacts
from pifr.landmarks.store import LandmarkSet

FOLDER = Path(__file__).parent / "format1"


def test_every_kind_opens(pifr):
    kinds = {json.loads(pifr("inspect", path, "--format", "json").stdout)["kind"] for path in FOLDER.iterdir()}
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


def test_a_gallery_matches_and_a_model_describes_as_they_did(tmp_path):
    matches = {one.image: one for one in api.match([FOLDER / "features.npz"], FOLDER / "gallery.npz")}
    for attempt in api.Result.load(FOLDER / "dpfd-result.npz").attempts("dpfd").itertuples():
        assert dict(matches[attempt.id].candidates)[attempt.subject] == pytest.approx(attempt.genuine, abs=1e-4)
    api.export_descriptors(FOLDER / "features.npz", FOLDER / "dpfd.npz", tmp_path / "descriptors.npz")
    then, now = (artifacts.read(folder / "descriptors.npz")["features"] for folder in (FOLDER, tmp_path))
    np.testing.assert_allclose(now, then, atol=1e-3)
