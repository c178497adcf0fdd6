"""Frames that are cut while the detector has the image equal those that are cut later, and spare the work."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image

from pifr import api, images
from pifr.datasets.synthetic.trees import write_tree
from pifr.features import early_frames
from pifr.features.store import FeatureSet
from pifr.landmarks.detectors.mesh import MeshDetector

PROTOCOL = """
title = "Frames"
[data.own]
source = "manifest.csv"
[experiments.main]
dataset = "own"
gallery.where = { split = "gallery" }
probe.where = { split = "probe" }
[features]
aligned = { extractor = "sift", frame = "aligned", mirror = true }
small = { extractor = "pixels", frame = "aligned", size = "20x24" }
boxed = { extractor = "pixels", frame = "box", size = "16x16" }
folded = { extractor = "folded-sift", frame = "aligned", size = "48x48" }
[rows]
aligned = { features = "aligned", steps = ["cosine"] }
small = { features = "small", steps = ["cosine"] }
boxed = { features = "boxed", steps = ["cosine"] }
folded = { features = "folded", steps = ["cosine"] }
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory, mesh_models):
    """Three turned images of each of two people, in colour."""
    folder = write_tree("heads", tmp_path_factory.mktemp("photos"), 2, (240, 280), landmarks=False)
    lines = ["path,subject,split"]
    for subject in ("001", "002"):
        for yaw, split in (("+00", "gallery"), ("-30", "probe"), ("+45", "probe")):
            path = f"{subject}/yaw{yaw}_light0.png"
            Image.fromarray((images.load_image(folder / path, True) * (1, 0.8, 0.7)).astype("u1")).save(folder / path)
            lines.append(f"{path},{subject},{split}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    (folder / "frames.toml").write_text(PROTOCOL)
    return folder


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (counts.update([name]), function(*given))[1])

    count(images, "decode"), count(MeshDetector, "detect")
    with api.workers(1):
        yield counts


def features_of_a_run(photos, cache, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(cache))
    monkeypatch.setattr("pifr.datasets.look_alikes.thumbnails", lambda files: np.zeros((len(files), 1024), "f"))
    api.reproduce(photos / "frames.toml")
    made = map(FeatureSet.load, (cache / "features").glob("*.npz"))
    return {str(one.recipe): one.content_hash for one in made}


@pytest.mark.parametrize(("room", "decoded_again"), [(1 << 20, 0), (45_000, 2)])
def test_each_image_is_decoded_and_searched_once_for_all_recipes(
    photos, calls, tmp_path, monkeypatch, room, decoded_again
):
    monkeypatch.setattr(early_frames, "_MOST_BYTES", room)
    early = features_of_a_run(photos, tmp_path / "early", monkeypatch)
    assert calls == {"decode": 6 + 4 * decoded_again, "detect": 6}
    calls.clear()
    monkeypatch.setattr(early_frames, "_MOST_BYTES", 0)
    assert features_of_a_run(photos, tmp_path / "late", monkeypatch) == early
    assert len(early) == 4 and calls["decode"] >= 5 * 6


def test_one_command_gives_the_features_of_two(photos, calls, tmp_path):
    recipe = {"extractor": "lbp", "frame": "five-point"}
    together = api.features(photos / "manifest.csv", tmp_path / "together.npz", **recipe)
    assert calls["decode"] == 6
    api.landmarks(photos / "manifest.csv", tmp_path / "landmarks.npz")
    apart = api.features(tmp_path / "landmarks.npz", tmp_path / "apart.npz", **recipe)
    np.testing.assert_array_equal(together.features, apart.features)
    np.testing.assert_array_equal(together.points, apart.points)
