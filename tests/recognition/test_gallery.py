import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks.intervals import false_alarms
from benchmarks.simulated import World
from pifr import api
from pifr.recognition.gallery import Gallery, _best


@pytest.mark.parametrize("subjects", [1, 3, 250])
@pytest.mark.parametrize("count", [1, 3, 200, 201, 1000])
def test_the_best_candidates_are_the_start_of_a_stable_sort(subjects, count):
    scores = np.random.default_rng(0).integers(-3, 3, (20, subjects)).astype(np.float32)
    expected = [sorted(range(subjects), key=lambda place: -row[place])[:count] for row in scores.tolist()]
    places, values = _best(scores, count)
    assert places.tolist() == expected
    assert values.tolist() == [sorted(row, reverse=True)[:count] for row in scores.tolist()]


@pytest.mark.parametrize(("people", "images"), [(2, 1), (2, 20), (10, 1), (10, 20), (100, 4)])
@pytest.mark.parametrize("subject_share", [0.1, 0.6])
def test_the_stated_rate_of_false_alarms_is_not_below_the_true_one(people, images, subject_share):
    found = false_alarms(World(people, images, subject_share), 100)
    assert found.held >= 93
    assert found.true < found.stated
    if people == 100:
        assert 2 < found.true < 5.5 and found.stated < 12


def test_match_states_the_bound_and_none_from_people_who_trained(pifr, vectors, tmp_path):
    rng = np.random.default_rng(0)
    trained, new = (
        vectors([(f"{name}{at // 5}", 0, split, rng.normal(size=16)) for at in range(10)], file)
        for name, split, file in (("t", "train", "trained"), ("n", "gallery", "new"))
    )
    again = vectors([(f"t{at // 5}", 0, "gallery", rng.normal(size=16)) for at in range(10)], "again")
    pifr("train", "pca", trained, "-o", tmp_path / "model.npz")
    said = []
    for source in (new, again):
        pifr("enroll", source, "--model", tmp_path / "model.npz", "-o", tmp_path / "gallery.npz", "--replace")
        said.append(Gallery.load(tmp_path / "gallery.npz").threshold(0.05)[1])
    assert float(re.search(r"about ([\d.]+)%", said[0])[1]) > 72
    assert "%" not in said[1]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads Linux's list of mapped files")
def test_a_gallery_does_not_keep_its_file_mapped(pifr, vectors, tmp_path, monkeypatch):
    monkeypatch.setattr("pifr.io.npz._MAP_FROM_BYTES", 0)
    rows = np.random.default_rng(0).normal(size=(12, 16))
    source = vectors([(f"p{at // 2}", 0, "train" if at < 6 else "gallery", row) for at, row in enumerate(rows)])
    pifr("train", "pca", source, "-o", tmp_path / "model.npz")
    api.enroll(source, tmp_path / "model.npz").save(tmp_path / "gallery.npz")
    gallery = Gallery.load(tmp_path / "gallery.npz")
    assert len(gallery.subjects) == 3
    assert str(tmp_path / "gallery.npz") not in Path("/proc/self/maps").read_text()
