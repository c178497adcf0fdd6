"""A repeated run reads no image, and yet notices a change to any input."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from pifr import images
from pifr.experiment import repeated

SETTLED = 0.03


@pytest.fixture
def table(pifr, heads, tmp_path, monkeypatch):
    """Runs a table on a copy of the heads, and returns what it printed and whether it read any image."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIFR_CACHE", "cache")
    monkeypatch.setattr(repeated, "_SETTLED_NANOSECONDS", int(SETTLED * 1e9))
    shutil.copytree(heads, "heads")
    (tmp_path / "models").mkdir()
    (tmp_path / "half.py").write_text("class Half:\n    def transform(self, features): return features[:, ::2]\n")
    digest, read = images.digest, []
    monkeypatch.setattr(images, "digest", lambda content: read.append(1) or digest(content))

    def run(*more):
        time.sleep(2 * SETTLED)
        read.clear()
        options = [
            "--landmarks",
            "heads/landmarks.csv",
            "--extractor",
            "pixels",
            "--size",
            "12x12",
            "--models",
            "models",
        ]
        printed = pifr("run", "heads/manifest.csv", *options, "--method", "half.py", "--format", "json", *more)
        return printed.stdout, bool(read)

    return run


def rewrite_keeping_size_and_time(path, old, new):
    before, content = path.stat(), path.read_bytes()
    assert old in content and len(old) == len(new)
    path.write_bytes(content.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_repeat_prints_the_same_and_reads_no_image(table):
    first, _ = table()
    assert table() == (first, False)
    assert table("--seed", 1)[1]
    assert table("--metric", "rank-2")[0] != first


def touch_image(folder):
    image = sorted((folder / "heads").rglob("*.png"))[-1]
    rewrite_keeping_size_and_time(image, b"PNG", b"PNG")


CHANGES = {
    "image": touch_image,
    "landmarks": lambda folder: rewrite_keeping_size_and_time(folder / "heads/landmarks.csv", b".5", b".6"),
    "manifest": lambda folder: rewrite_keeping_size_and_time(folder / "heads/manifest.csv", b",30,", b",31,"),
    "plugin": lambda folder: rewrite_keeping_size_and_time(folder / "half.py", b"::2", b"::3"),
    "models": lambda folder: (folder / "models/mmod_human_face_detector.dat").touch(),
    "stand-in marker": lambda folder: (folder / "heads/pifr-stand-in.txt").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_leads_to_the_content_again(table, tmp_path, change):
    table()
    CHANGES[change](tmp_path)
    second, read = table()
    assert read
    assert table() == (second, False)


def test_a_file_that_changed_just_before_the_run_is_not_trusted(table, monkeypatch):
    monkeypatch.setattr(repeated, "_SETTLED_NANOSECONDS", 600 * 10**9)
    table()
    assert table()[1]


def test_an_annotation_file_that_comes_or_changes_beside_a_known_dataset_is_noticed(pifr, table, tmp_path):
    pifr("synthesize", "multipie", "--subjects", 4, "-o", "tree")
    arguments = ["reproduce", "rfsme-table2", "--data", "multipie=tree", "--method", "pixels"]

    def is_recalled():
        time.sleep(2 * SETTLED)
        with pytest.MonkeyPatch.context() as patch:
            kept = []
            keep = repeated.Repeat.keep
            patch.setattr(repeated.Repeat, "keep", lambda *given: kept.append(keep(*given)))
            pifr(*arguments, "--set", "subjects=4", "--set", "train_subjects=2")
        return not kept

    assert [is_recalled(), is_recalled()] == [False, True]
    label = next(tmp_path.glob("tree/**/*_lm.mat"))
    label.write_bytes(label.read_bytes())
    assert [is_recalled(), is_recalled()] == [False, True]
    (label.parent / "new.mat").touch()
    assert not is_recalled()


EVERY_KIND_OF_FILE = """
title = "Every kind of file that a protocol can name"
annotations.mine = "heads/landmarks.csv"
embeddings.given = "given.npz"
data.mine.source = "heads/manifest.csv"
features.face = { extractor = "pixels", frame = "aligned" }
rows.face.features = "face"
rows.given.features = "given"

[experiments.main]
dataset = "mine"
only_subjects = "subjects.txt"
divide = { pick = "first", train = 8 }
gallery.where = { pose = 0, light = 0 }
probe.where = { pose = 30 }
"""
LISTLESS_ROW = 'rows.face.experiments = ["main"]\nrows.few = { features = "face", experiments = ["few"] }'
LISTLESS_EXPERIMENT = """
[experiments.few]
dataset = "mine"
only_subjects = ""
gallery.where = { pose = 0, light = 0 }
probe.where = { pose = 30 }
"""
UNWATCHED = """
import os, sys
from pifr import api
from pifr.experiment import repeated

repeated._SETTLED_NANOSECONDS, opened = 0, []
sys.addaudithook(lambda event, given: event == "open" and opened.append(os.path.abspath(str(given[0]))))
stamps, watched = repeated._stamps, set()
repeated._stamps = lambda files: watched.update(map(os.path.abspath, files)) or stamps(files)
runs = []
for _ in range(2):
    opened.clear()
    api.reproduce("all.toml")
    runs.append({file for file in opened if file.startswith(os.getcwd()) and "/cache/" not in file})
print(len(runs[0]) > len(runs[1]), sorted(runs[0] - runs[1] - watched))
"""


def test_every_file_that_a_run_opens_is_watched_or_read_again(table, tmp_path):
    samples = pd.read_csv("heads/manifest.csv", dtype=str)
    np.savez("given.npz", ids=samples["path"].tolist(), features=np.random.default_rng(0).random((len(samples), 9)))
    (tmp_path / "subjects.txt").write_text("\n".join(samples["subject"].unique()[-3:]))
    (tmp_path / "all.toml").write_text(EVERY_KIND_OF_FILE)
    ran = subprocess.run([sys.executable, "-c", UNWATCHED], capture_output=True, text=True)
    assert ran.stdout == "True []\n", ran.stderr


def test_a_row_that_the_protocol_itself_skips_does_not_stop_the_reuse(pifr, table, tmp_path, monkeypatch):
    unlisted = EVERY_KIND_OF_FILE.replace('rows.given.features = "given"', LISTLESS_ROW)
    (tmp_path / "all.toml").write_text(unlisted.replace('only_subjects = "subjects.txt"', "") + LISTLESS_EXPERIMENT)
    time.sleep(2 * SETTLED)
    first = pifr("reproduce", "all.toml").stdout
    assert "your list" in first
    monkeypatch.delattr(repeated.Repeat, "keep")
    assert pifr("reproduce", "all.toml").stdout == first
