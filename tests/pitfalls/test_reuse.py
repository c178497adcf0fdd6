"""Stored work: it is reused only for the very same job, and it opens without pickle."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pifr as package
from pifr.landmarks.models import find_model
from tests.people import People

PLUGIN = """
from scaling import SCALE

class Scaled:
    def transform(self, features):
        return features * SCALE + 0
"""
REUSED = "1 of 1 fits are in the cache"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def photos(tmp_path):
    """The arguments that run lda on people's images, always into the same result file."""
    people = People.make(identity=0.7).without("light > 0 or yaw < 0 or who % 2 == 1")
    for path, row in zip(people.samples["path"], people.features, strict=True):
        Image.fromarray((row * 255).astype(np.uint8).reshape(8, 6)).save(tmp_path / path)
    manifest = people.write_sources(tmp_path)[0]
    return ["run", manifest, "--extractor", "pixels", "-o", tmp_path / "result.npz"]


def test_other_parameters_seeds_images_or_labels_are_another_job(pifr, photos, tmp_path):
    def is_reused(*more):
        return REUSED in pifr(*photos, "--method", "lda", *more).stderr

    assert [is_reused(), is_reused()] == [False, True]
    for flags in (["--set", "lda.ridge=3"], ["--seed", 1], ["--size", "8x8"], ["--combine", "mean"]):
        assert not is_reused(*flags)
    image, before = tmp_path / "000.png", (tmp_path / "000.png").stat()
    Image.open(image).rotate(180).save(image)
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [is_reused(), is_reused()] == [False, True]
    photos[1].write_text(photos[1].read_text().replace("000.png,s00", "000.png,s02"))
    assert not is_reused()


def test_other_embeddings_in_the_same_file_are_another_job(cells, tmp_path):
    figures = []
    for identity in (0.0, 0.7):
        sources = People.make(identity).write_sources(tmp_path)
        figures.append(cells("run", *sources, "--method", "e")["e", "average"]["value"])
    assert figures[0] < 50 < figures[1]


OUTSIDE_CODE = {
    "method": "class Mine:\n    def transform(self, features):\n        return features[:, :KEPT]\n",
    "extractor": "class Mine(api.Extractor):\n    def describe(self, frame):\n        return frame.ravel()[:KEPT]\n",
}


@pytest.mark.parametrize("kind", OUTSIDE_CODE)
def test_nothing_that_a_users_code_made_is_reused(cells, heads, tmp_path, monkeypatch, kind):
    """The file stays the same, and what it does changes with the environment."""
    source = "import os\nfrom pifr import api\nKEPT = int(os.environ['KEPT'])\n" + OUTSIDE_CODE[kind]
    (tmp_path / "mine.py").write_text(source)
    figures = []
    for kept in (1, 30_000, 1):
        monkeypatch.setenv("KEPT", str(kept))
        table = cells("run", heads / "manifest.csv", "--extractor", "pixels", "--method", tmp_path / "mine.py")
        figures.append(table["Mine", "average"]["value"])
    assert figures[0] == figures[2] < figures[1]


@pytest.mark.slow
def test_other_weights_under_the_same_name_are_another_job(pifr, photos, predictor, tmp_path):
    (tmp_path / "models").mkdir()
    weights = Path(shutil.copy(predictor, tmp_path / "models"))
    shutil.copy(find_model("dlib-cnn"), weights.parent)
    run = [*photos, "--method", "cosine", "--frame", "aligned", "--detector", "dlib"]
    run += ["--models", weights.parent, "-j", 1]
    assert ["finding landmarks" in pifr(*run).stderr for _ in range(2)] == [True, False]
    with weights.open("ab") as stream:
        stream.write(b"\0")
    assert "finding landmarks" in pifr(*run).stderr


@pytest.mark.slow
def test_an_edit_to_pifrs_own_code_is_another_job(photos, tmp_path):
    code = shutil.copytree(Path(package.__file__).parent, tmp_path / "site" / "pifr")

    def messages():
        command = [sys.executable, "-m", "pifr", *map(str, photos), "--method", "lda"]
        return subprocess.run(command, cwd=code.parent, capture_output=True, text=True, check=True).stderr

    assert [REUSED in messages() for _ in range(2)] == [False, True]
    for module in ("methods/baselines/lda.py", "features/extractors/pixels.py"):
        (code / module).write_text((code / module).read_text() + "# edited\n")
        printed = messages()
        assert REUSED not in printed
    assert "describing" in printed


def test_every_file_that_a_command_writes_opens_without_pickle(pifr, heads, head_features, photos, tmp_path):
    model = tmp_path / "model.npz"
    pifr(*photos, "--method", "lda")
    pifr("train", "pose-classifier+pose-centring+lda", head_features, "-o", model)
    pifr("enroll", head_features, "--model", model, "-o", tmp_path / "gallery.npz")
    pifr("export", "descriptors", head_features, "--model", model, "-o", tmp_path / "descriptors.npz")
    cached = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert {path.parent.name for path in cached} >= {"features", "fits"}
    for path in [*cached, *tmp_path.glob("*.npz"), *head_features.parent.glob("*.npz")]:
        with np.load(path, allow_pickle=False) as arrays:
            assert [arrays[name].dtype.hasobject for name in arrays] == [False] * len(arrays.files)


def test_a_pickle_in_a_users_file_is_never_run(pifr, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    sources = People.make().write_sources(tmp_path)
    np.savez(tmp_path / "given.npz", ids=np.array([Trap()]), features=np.ones((1, 3)))
    assert "pickle" in pifr("run", *sources, code=2).stderr
    assert not (tmp_path / "sprung").exists()
