import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pifr.datasets.registry import open_dataset
from pifr.datasets.synthetic import trees
from pifr.datasets.synthetic.heads import heads_folder
from pifr.errors import InputError
from pifr.images import load_image, resize
from pifr.methods.baselines.lda import Lda
from pifr.methods.scorers import Cosine


@pytest.fixture(scope="module")
def heads():
    return open_dataset("heads", heads_folder())


def test_the_demo_set_is_split_by_subject(heads):
    samples = heads.samples
    assert heads.name == "heads" and heads.stand_in
    assert samples["split"].value_counts().to_dict() == {"train": 900, "probe": 800, "gallery": 50, "unused": 50}
    assert set(samples["pose"]) == {str(yaw) for yaw in range(-60, 61, 15)}
    assert ((samples["split"] == "train") == (samples["subject"] <= "050")).all()
    assert set(samples.query("split == 'gallery'")[["pose", "light"]].itertuples(index=False)) == {("0", "0")}
    assert {heads.annotation(sample_id).points.shape for sample_id in samples["id"]} == {(68, 2)}


def test_raw_pixels_fail_at_large_yaw_and_learning_helps(heads):
    def face(sample_id):
        left, top, right, bottom = heads.annotation(sample_id).box.clip(0).round().astype(int)
        pixels = resize(load_image(heads.root / sample_id)[top:bottom, left:right], (20, 20)).ravel()
        return (pixels - pixels.mean()) / pixels.std()

    features = np.array([face(sample_id) for sample_id in heads.samples["id"]], np.float32)
    subjects, poses, splits = (heads.samples[column].to_numpy(str) for column in ("subject", "pose", "split"))

    def accuracy(rows, yaw):
        probes, gallery = (splits == "probe") & (np.abs(poses.astype(int)) == yaw), splits == "gallery"
        return (
            subjects[gallery][Cosine().compare(rows[probes], rows[gallery]).argmax(axis=1)] == subjects[probes]
        ).mean()

    learned = Lda().fit(features[splits == "train"], subjects[splits == "train"]).transform(features)
    assert accuracy(features, 60) < 0.2
    assert accuracy(features, 30) + 0.2 < accuracy(learned, 30) < 1
    assert accuracy(learned, 60) < accuracy(learned, 15)


def test_reading_the_cached_set_loads_no_renderer(heads):
    script = (
        "import sys; from pifr.datasets.registry import *; open_dataset('heads', locate('heads', {}));"
        "print(sorted({'cv2', 'numba', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_two_commands_that_race_get_one_whole_folder(tmp_path, monkeypatch):
    write_tree, both_written = trees.write_tree, threading.Barrier(2)

    def write_in_step(layout, folder):
        write_tree(layout, folder, subjects=2)
        both_written.wait(60)
        return folder

    monkeypatch.setenv("PIFR_CACHE", str(tmp_path))
    monkeypatch.setattr(trees, "write_tree", write_in_step)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: heads_folder(), range(2))
    assert [first] == [second] == list(tmp_path.iterdir())
    assert len(open_dataset("heads", first).samples) == 36


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no manifest\.csv"):
        open_dataset("heads", tmp_path)
